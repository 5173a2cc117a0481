package follow

import (
	"context"
	"time"

	"redoline/capture/oracle/redo"
	"redoline/capture/sorter"
	"redoline/pkg/table"
)

// Unlogged asks the database for the SCN of its last write that made no redo,
// and if that is above since, for the tables that such writes can reach.
type Unlogged func(ctx context.Context, since redo.SCN) (last redo.SCN, tables []table.Name, err error)

const unloggedEvery = 2 * time.Second

// watchUnlogged publishes gaps for loads that the records do not show. It runs
// only when the reader is idle, by when all that an earlier run published has
// been passed, and its gaps are a batch of their own. So they never shift the
// entries that a restart must give again.
func (r *Reader) watchUnlogged(ctx context.Context, ending bool) error {
	if r.Unlogged == nil || !r.merge.Replayed() || !ending && time.Since(r.watched) < unloggedEvery {
		return nil
	}
	r.watched = time.Now()
	last, tables, err := r.Unlogged(ctx, r.Catalog.UnloggedUpTo())
	if stop := r.Window.Stop.Position; err != nil || last <= r.Catalog.UnloggedUpTo() || stop != 0 && last > stop {
		return err
	}
	rows := r.sorter.Begin(r.recent)
	r.Catalog.GapUnlogged(rows, last, tables)
	r.sorter.Commit(rows, sorter.Commit{Position: max(r.at.Position, r.merge.Cursor().SCN), Time: r.at.Time})
	return r.progress(ctx, true)
}
