package follow

import (
	"context"
	"fmt"
	"time"

	"redoline/capture"
	"redoline/capture/oracle/threads"
	"redoline/capture/sorter"
	"redoline/pkg/stop"
	"redoline/pkg/wait"
)

// The pause between looks at a log that has no more to give doubles from minRest.
const (
	minRest = 2 * time.Millisecond
	maxRest = 50 * time.Millisecond
	// flushLag is ample time for a commit to reach the log that is read.
	flushLag = 5 * time.Second
)

// idle is called when no record can be released. It reports whether the window has ended.
func (r *Reader) idle(ctx context.Context, rest time.Duration) (done bool, err error) {
	if err := r.progress(ctx, true); err != nil {
		return false, err
	}
	cursor := r.merge.Cursor()
	if branch := r.merge.Branch(); branch != nil && (cursor.SCN >= branch.SCN || r.merge.Branched() != nil) {
		return false, r.branch(ctx, cursor, branch)
	}
	if err := r.unmute(ctx); err != nil {
		return false, err
	}
	done = r.ended()
	settled, err := r.watchNames(ctx, done)
	if done = done && settled; err == nil {
		err = r.watchUnlogged(ctx, done)
	}
	if done || err != nil {
		return done, err
	}
	if err := wait.For(ctx, rest); err != nil {
		return false, err
	}
	return false, r.merge.Retry(ctx)
}

func (r *Reader) ended() bool {
	w, m := r.Window, r.merge
	switch {
	case w.Stop.Position != 0 && r.at.Position >= w.Stop.Position:
		return true
	case r.Live == nil:
		if w.UntilCaughtUp && !m.AtEnd() {
			r.Log.Warn("a thread's logs end here, so what other threads have after this waits for its next log", "position", r.at.Position)
		}
		return w.UntilCaughtUp
	case !w.Stop.Time.IsZero() && m.AtEnd() && m.Looked().Sub(w.Stop.Time)+r.Live.Skew > flushLag:
		return true
	}
	return w.UntilCaughtUp && (r.From.Needed == nil || !r.From.Needed()) && (m.AtEnd() || r.at.Position >= r.Live.SCN)
}

// branch moves on to the next incarnation, in which open transactions never commit.
func (r *Reader) branch(ctx context.Context, old threads.Cursor, branch *threads.Branch) (err error) {
	overrun := old.SCN >= branch.SCN
	if overrun && r.handed {
		return capture.ErrReopen
	}
	next := threads.Cursor{Reader: old.Reader, Database: old.Database, Resetlogs: branch.Resetlogs}
	merge, err := r.Logs.Merge(ctx, next, threads.Cursor{}, r.Catalog)
	if err != nil {
		return err
	}
	r.sorter.DiscardOpen()
	if overrun {
		if err := r.abandon(ctx, branch); err != nil {
			return err
		}
	}
	if r.merge != nil {
		r.merge.Close()
	}
	r.Log.Warn("following the source into a new incarnation", "resetlogs_id", branch.Resetlogs, "scn", branch.SCN)
	if r.start.IsZero() {
		r.began = min(r.began, branch.SCN)
	}
	r.merge, r.decoder, r.at.Position = merge, r.newDecoder(), branch.SCN-1
	r.watchNamesFrom(branch.SCN)
	return r.progress(ctx, true)
}

// abandon publishes a gap for each table that has published commits past a branch.
func (r *Reader) abandon(ctx context.Context, branch *threads.Branch) error {
	changed, err := r.From.Changed(ctx, branch.SCN)
	if err != nil {
		return err
	}
	if len(changed) > 0 && r.Live == nil {
		return &stop.Error{
			Subject: fmt.Sprintf("the logs with RESETLOGS id %d", branch.Resetlogs), Position: fmt.Sprintf("SCN %d", branch.SCN),
			Problem: "their incarnation of the database abandons commits that the task has published",
			Remedy:  "move those logs out of the folder, or capture the whole folder under a new --task into a target restored to before that SCN",
		}
	}
	rows := r.sorter.Begin("")
	r.Catalog.Abandon(branch.SCN, changed, rows)
	r.sorter.Commit(rows, sorter.Commit{Position: branch.SCN - 1, Time: r.at.Time})
	return nil
}
