package applier

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"redoline/pkg/plans"
	"redoline/pkg/table"
	"redoline/pkg/wait"
)

const (
	// longestPause bounds the live writer's wait for tables that are catching up.
	longestPause = 1500 * time.Millisecond
	// busyPause follows a try that a reader's lock defeated.
	busyPause = 5 * time.Second
	// A table is reloaded for mostGaps gaps in a row. Being live for calmAfter ends a row.
	mostGaps  = 3
	calmAfter = time.Hour
)

// errSettled ends the applier once its loads need nothing more.
var errSettled = errors.New("the loads are over")

// holding is the live writer's view of loads.
type holding struct {
	loader *loader
	Overview
	// anyHeld is set if a table waits for the writer's position.
	anyHeld bool
	// boardChanged is closed, or nil, if the board may have news.
	boardChanged <-chan struct{}
	// restUntil puts off the next look at it, and busyUntil handovers too.
	restUntil, busyUntil time.Time
	// synced is set once the board has been read to its end.
	synced bool
	// checked spares the next pass the check of every table, for which they all wait.
	checked bool
	// caughtUp is set once all that Until asks for is applied, and the writer only
	// goes on for the loads.
	caughtUp bool
	// selection holds the tables of selectionID.
	selection   []*table.Table
	selectionID string
}

// during calls run, and meanwhile shows that the applier is not frozen.
func (w *writer) during(ctx context.Context, run func() error) error {
	done := make(chan error, 1)
	go func() { done <- run() }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(pingEvery):
			_ = w.session.Ping(ctx) // The next use of the session fails as well.
		}
	}
}

// survey reads what the target holds about loads.
func (w *writer) survey(ctx context.Context) (err error) {
	if w.Overview, err = w.leader.Overview(ctx); err != nil {
		return err
	}
	if len(w.Floors) > 0 {
		if err := w.syncBoard(ctx); err != nil {
			return err
		}
		// A repair leaves a floor in the task's own name, which is of its own source.
		database := w.loader.task().Database
		maps.DeleteFunc(w.Floors, func(_ table.Name, f Floor) bool { return f.Task != w.Task.Name && f.Database != database })
	}
	w.anyHeld = false
	for _, l := range w.Loads {
		w.anyHeld = w.anyHeld || l.Held() && !l.Cancelled
	}
	if len(w.Loads) > 0 {
		w.loader.poke()
	}
	return nil
}

func (w *writer) syncBoard(ctx context.Context) error {
	return w.during(ctx, func() error {
		_, err := w.loader.boards.sync(ctx)
		return ofKafka(err)
	})
}

// syncAndHold is hold for all loads that were stored before the call.
func (w *writer) syncAndHold(ctx context.Context, insist bool) error {
	if err := w.syncBoard(ctx); err != nil {
		return err
	}
	return w.hold(ctx, insist)
}

// hold takes the tables that have a new load out of live, and then returns
// errReadAgain. Unless it must insist, it leaves that for later if a reader is
// in the way: a table that stays live meanwhile is no less right.
func (w *writer) hold(ctx context.Context, insist bool) error {
	if !insist && time.Now().Before(w.restUntil) {
		return nil
	}
	w.boardChanged = w.loader.boards.changed()
	news := unseen(latestLoads(w.loader.boards.current(), w.leader.ID()), w.Loads)
	if len(news) == 0 {
		w.restUntil = time.Now().Add(plans.Rest(len(w.Loads)))
		return nil
	}
	// The loader has changed the records since they were read.
	if err := w.survey(ctx); err != nil {
		return err
	}
	return w.changeLoads(ctx, insist, func(tx Tx) error {
		for _, plan := range news {
			l := &TableLoad{Table: plan.Table, ID: plan.ID, Stage: Waiting, Wish: plan.Wish}
			if before := w.Loads[plan.Table]; before.Held() && before.Stop == nil {
				l.Gaps = before.Gaps
			}
			if l.Cancelled = isCancelled(plan); l.Cancelled && tx.IsLive(l.Table) {
				l.Stage = Live
			}
			if err := tx.SetLoad(ctx, l); err != nil {
				return err
			}
		}
		return nil
	})
}

// changeLoads commits a change of the held tables, and returns errReadAgain.
func (w *writer) changeLoads(ctx context.Context, insist bool, change func(Tx) error) error {
	err := w.transact(ctx, &Progress{To: w.seen}, func(tx Tx) error {
		if !insist {
			if err := tx.Hurry(ctx); err != nil {
				return err
			}
		}
		return change(tx)
	})
	if errors.Is(err, ErrBusy) && !insist {
		w.log.Warn("a foreign key cannot be dropped or added while another session has its table locked; trying again later")
		w.busyUntil = time.Now().Add(busyPause)
		w.boardChanged, w.restUntil = nil, w.busyUntil
		return nil
	} else if err != nil {
		return w.haltIfRefused(err, nil)
	}
	w.checked = true
	return errReadAgain
}

// tend does what the loads need of the live writer, between two of its transactions.
func (w *writer) tend(ctx context.Context) error {
	if w.boardChanged == nil || wait.IsOver(w.boardChanged) {
		if err := w.hold(ctx, false); err != nil {
			return err
		}
	}
	select {
	case h := <-w.loader.handovers:
		if err := w.takeOver(ctx, h); err != nil {
			return err
		}
	default:
	}
	if err := w.markEnded(ctx); err != nil {
		return err
	}
	v := w.loader.latest()
	switch {
	case v == nil:
		return nil
	case v.fault != nil:
		return v.fault
	case w.EndWhenLive && !w.AllLive && v.over && v.err == nil && w.saved.Selection != "":
		return w.endAllLive(ctx)
	case !w.caughtUp || !v.over:
		return nil
	case v.err != nil:
		return v.err
	}
	return w.settle(ctx)
}

// settle returns errSettled, unless a load has come meanwhile.
func (w *writer) settle(ctx context.Context) error {
	if err := w.syncAndHold(ctx, true); err != nil {
		return err
	}
	if err := w.markEnded(ctx); err != nil {
		return err
	}
	if w.seen != w.saved {
		if err := w.savePosition(ctx); err != nil {
			return err
		}
	}
	return errSettled
}

func (w *writer) endAllLive(ctx context.Context) error {
	if err := w.settle(ctx); !errors.Is(err, errSettled) {
		return err
	}
	if err := w.transact(ctx, &Progress{To: w.seen}, func(tx Tx) error { return tx.MarkAllLive(ctx) }); err != nil {
		return err
	}
	w.log.Info("all tables are live; ending, as the task's settings ask")
	return errSettled
}

// linger follows a pass that has caught up, and returns once the loads are over,
// or with errReadAgain if they need the writer to go on.
func (w *writer) linger(ctx context.Context) error {
	if len(w.Loads) == 0 {
		return w.settle(ctx)
	}
	// A pass that began with this set could end only because capture has.
	drained := w.caughtUp
	if w.caughtUp = true; drained {
		w.loader.drained.Store(true)
	}
	for w.loader.poke(); ; _ = w.loader.news.For(ctx, patience) {
		if err := errors.Join(w.keepAlive(ctx), ctx.Err()); err != nil {
			return err
		}
		if err := w.tend(ctx); err != nil {
			return err
		}
		if v := w.loader.latest(); !drained && v != nil && !v.over {
			return errReadAgain
		}
	}
}

// takeOver stands still while tables catch up to the writer's very place, and
// makes them live there.
func (w *writer) takeOver(ctx context.Context, h *handover) (err error) {
	defer close(h.over)
	if w.seen != w.saved {
		if err := w.savePosition(ctx); err != nil {
			return err
		}
	}
	if w.saved.Altered || time.Now().Before(w.busyUntil) {
		return nil
	}
	h.place <- w.saved
	var loads []*TableLoad
	select {
	case loads = <-h.arrived:
	case <-time.After(longestPause):
	case <-ctx.Done():
		return ctx.Err()
	}
	if len(loads) == 0 {
		return nil
	}
	selection, err := w.selected(ctx)
	if err != nil {
		return err
	}
	for _, l := range loads {
		l.Stage, l.LiveAt = Live, time.Now().UTC()
	}
	err = w.changeLoads(ctx, false, func(tx Tx) error { return tx.Release(ctx, loads, selection) })
	if errors.Is(err, errReadAgain) {
		for _, l := range loads {
			w.log.Info("a table is live", "table", l.Table.String(), "rows_loaded", l.Rows, "position", w.saved.Source)
		}
	}
	return err
}

// selected returns the task's tables where the writer stands.
func (w *writer) selected(ctx context.Context) ([]*table.Table, error) {
	id := w.saved.Selection
	if w.selectionID == id {
		return w.selection, nil
	}
	tables, err := w.loader.boards.definitions.Selected(ctx, w.Task, id)
	if err != nil {
		return nil, err
	}
	w.selection, w.selectionID = tables, id
	return tables, nil
}

// selectTables first makes sure that no table with a load is made live and empty.
func (w *writer) selectTables(ctx context.Context, g *group) error {
	if err := w.syncAndHold(ctx, true); err != nil {
		return err
	}
	floors := w.Floors
	if err := w.survey(ctx); err != nil {
		return err
	}
	if !maps.EqualFunc(floors, w.Floors, func(a, b Floor) bool { return a.Position == b.Position }) {
		return errReadAgain
	}
	if err := w.checkJoins(g.tables); err != nil {
		return err
	}
	if err := w.transact(ctx, &Progress{To: g.end}, func(tx Tx) error { return tx.Select(ctx, g.tables) }); err != nil {
		return w.haltIfRefused(err, nil)
	}
	if w.selection, w.selectionID = g.tables, g.end.Selection; len(w.Loads) > 0 {
		w.loader.poke()
	}
	return nil
}

// checkJoins refuses a table that another task left before this one's changes of it begin.
func (w *writer) checkJoins(tables []*table.Table) error {
	began := max(w.loader.task().Began, w.seen.Watermark)
	for _, t := range tables {
		if f, ok := w.Floors[t.Name]; ok && !f.Taken && began > f.Position && !w.Loads[t.Name].Held() {
			return w.haltAt(&Refusal{
				Table:   t.Name,
				Problem: fmt.Sprintf("task %s left it at position %d, and this task has its changes only after %d", f.Task, f.Position, began),
				Remedy: fmt.Sprintf("capture under a new --task with --mode cdc --start-at %d, or load the table again: %s",
					f.Position, plans.ReloadCommand(w.Task.Name, t.Name)),
			}, nil)
		}
	}
	return nil
}

// markEnded lets other tasks take over from a full load that has ended.
func (w *writer) markEnded(ctx context.Context) error {
	ended := w.loader.task().Ended
	if ended == 0 || ended == w.Ended || w.anyHeld || w.seen.Watermark < ended {
		return nil
	}
	// The task may have been started again, and the writer have got further.
	if err := w.syncAndHold(ctx, true); err != nil || w.loader.task().Ended != ended {
		return err
	}
	if err := w.transact(ctx, &Progress{To: w.seen}, func(tx Tx) error { return tx.MarkEnded(ctx, ended, w.loader.task().Database) }); err != nil {
		return err
	}
	w.Ended = ended
	return nil
}

// askAtGap gives l up for a gap, if that is to be done without an operator.
func (a *Applier) askAtGap(l *TableLoad, task plans.Task, target string) bool {
	if !l.Held() && time.Since(l.LiveAt) > calmAfter {
		l.Gaps = 0
	}
	if !a.ReloadOnGap || !task.Loadable || l.Gaps >= mostGaps {
		return false
	}
	l.Gaps, l.Wish = l.Gaps+1, plans.Wish{Replace: true}
	l.ask(target, "it has a gap")
	return true
}

// reconsider returns errReadAgain in place of a halt that a load gets past.
func (w *writer) reconsider(ctx context.Context, h *halt) error {
	if err := w.syncAndHold(ctx, true); err != nil {
		return err
	}
	if h.refusal.Rule != GapRule {
		return h
	}
	l := TableLoad{Table: h.refusal.Table, Stage: Live, Unplanned: true}
	if before := w.Loads[l.Table]; before != nil {
		l.ID, l.Gaps, l.LiveAt = before.ID, before.Gaps, before.LiveAt
	}
	if !w.askAtGap(&l, w.loader.task(), w.leader.ID()) {
		return h
	}
	w.log.Warn("a table has a gap, and will be loaded again", "table", l.Table.String(), "at", h.Position, "problem", h.Problem)
	return w.changeLoads(ctx, true, func(tx Tx) error { return tx.SetLoad(ctx, &l) })
}
