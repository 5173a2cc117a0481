package follow

import (
	"context"
	"time"

	"redoline/capture/oracle/database"
	"redoline/capture/oracle/redo"
	"redoline/capture/sorter"
)

// Unlogged asks the database for its writes above an SCN that made no redo.
type Unlogged func(ctx context.Context, since redo.SCN) (database.Unlogged, error)

const unloggedEvery = 2 * time.Second

// watchUnlogged publishes gaps for loads that the records do not show.
func (r *Reader) watchUnlogged(ctx context.Context, ending bool) error {
	if r.Unlogged == nil || !r.merge.Replayed() || !r.start.Time.IsZero() || !ending && time.Since(r.watched) < unloggedEvery {
		return nil
	}
	r.watched = time.Now()
	writes, err := r.Unlogged(ctx, r.Catalog.UnloggedUpTo())
	if stop := r.Window.Stop.Position; err != nil || !ending && stop != 0 && writes.Last > stop {
		return err
	}
	// A write past the stop can hide one before it, and counts again if the task goes on.
	upTo := writes.Last
	if ending && !r.Window.Stop.IsZero() {
		upTo = min(upTo, r.at.Position)
	}
	r.Catalog.SetUnloggedUpTo(max(upTo, r.Catalog.UnloggedUpTo()))
	return r.publishGaps(ctx, func(rows *sorter.Transaction) { r.Catalog.GapUnlogged(rows, writes.Last, writes.Tablespaces) })
}

// unmute lets the tables whose direct loads have paused have gaps again. That
// changes the entries to come, so it waits until those of an earlier run are passed,
// and none goes out before its checkpoint.
func (r *Reader) unmute(ctx context.Context) error {
	if r.Live == nil || !r.merge.Replayed() || r.at.Position < r.From.Ahead || !r.Catalog.Unmute() {
		return nil
	}
	r.at.Awaited = true
	defer func() { r.at.Awaited = false }()
	return r.progress(ctx, true)
}

// doubtSpanning makes the writes from before the start count, if a transaction
// that was open by then has committed since. It may have made them.
func (r *Reader) doubtSpanning() {
	if began, ok := r.decoder.Spanned(); ok && r.Unlogged != nil {
		r.Catalog.SetUnloggedUpTo(min(began-1, r.Catalog.UnloggedUpTo()))
	}
}

// publishGaps is for gaps that no record gives. It is called only when the reader
// is idle or at its stop, by when all that an earlier run published has been
// passed. So they never shift the entries that a restart must give again.
func (r *Reader) publishGaps(ctx context.Context, add func(*sorter.Transaction)) error {
	rows := r.sorter.Begin(r.recent)
	if add(rows); rows.Empty() {
		r.sorter.Discard(rows)
	} else {
		r.sorter.Commit(rows, sorter.Commit{Position: max(r.at.Position, r.merge.Cursor().SCN), Time: r.at.Time})
	}
	return r.progress(ctx, true)
}
