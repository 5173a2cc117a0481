package applier

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"redoline/pkg/plans"
	"redoline/pkg/stop"
	"redoline/pkg/table"
	"redoline/pkg/wait"
)

const (
	// tickEvery is how often the target is asked what other appliers have done.
	tickEvery    = 100 * time.Millisecond
	unblockEvery = 300 * time.Millisecond
	// hangUpAfter is how long the loader keeps its sessions with nothing to do.
	hangUpAfter = time.Second
	// stalledAfter is how long other tables may make no progress, before a table's
	// stop ends an applier that is not to wait. They may need the room in Kafka
	// that its chunks take.
	stalledAfter = 10 * time.Second
)

// crew is what an applier's loader and copier share.
type crew struct {
	*Applier
	log    *slog.Logger
	meter  *meter
	boards *boards
	crowd  *crowd
	// The bells spare each the wait for its next tick: wake is the loader's, and due the copier's.
	wake, due wait.Bell
}

// loader takes the held tables from stage to stage, while its applier leads. It
// keeps nothing that matters: each tick starts from the target and the board.
type loader struct {
	crew
	target string

	// live is the live writer's stored position, which no table may pass.
	live      atomic.Pointer[Position]
	handovers chan *handover
	// drained is set once the live writer has all that will ever be published.
	drained atomic.Bool
	// A verdict counts only if it was reached after the last poke.
	pokes   atomic.Int64
	verdict atomic.Pointer[verdict]
	// news tells the live writer of a handover or a verdict.
	news wait.Bell

	// synced is set once the board shows all that an earlier leader can have acted on.
	synced  bool
	control LoadSession
	spare   []LoadSession
	jobs    []*job
	running sync.WaitGroup
	// setbacks are by table, and for a foreign key by its name too.
	setbacks map[subject]*setback
	// asked is when the requests were last seen to, and unblocked the locks.
	asked, unblocked time.Time
	// progress is a sum that changes whenever a load gets on, as it did at movedAt.
	progress int64
	movedAt  time.Time
}

// verdict is what the loads still need.
type verdict struct {
	pokes int64
	// over is set if waiting will bring nothing, and err then says what is not live.
	over bool
	err  error
	// fault ends the applier.
	fault error
}

func (l *loader) poke() {
	l.pokes.Add(1)
	l.wake.Ring()
}

// latest returns nil if there is no verdict that counts.
func (l *loader) latest() *verdict {
	if v := l.verdict.Load(); v != nil && v.pokes == l.pokes.Load() {
		return v
	}
	return nil
}

func (l *loader) run(ctx context.Context) {
	defer l.hangUp()
	defer func() { _ = l.reap(ctx) }() // With ctx ended, it only collects the sessions.
	defer l.running.Wait()
	var next, idle <-chan time.Time
	for pause := backoff(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-l.wake:
		case <-next:
		case <-idle:
			l.hangUp()
			continue
		}
		if rest := l.crowd.rest(); rest > 0 {
			l.hangUp()
			next = time.After(rest)
			continue
		}
		pokes := l.pokes.Load()
		o, err := l.tick(ctx)
		switch next, idle = time.After(tickEvery), nil; {
		case stop.Is(err):
			l.pronounce(&verdict{pokes: pokes, fault: err})
		case err != nil && ctx.Err() == nil:
			l.log.Warn("loading was interrupted; it goes on from what the target has", "cause", err)
			l.hangUp()
			next = time.After(pause.next(5 * time.Second))
		case err == nil:
			pause = 0
			l.pronounce(l.judge(o, pokes))
			if o.underWay+len(o.stops)+len(o.stranded)+len(l.jobs) == 0 {
				next, idle = nil, time.After(hangUpAfter)
			}
			_ = wait.For(ctx, plans.Rest(o.underWay))
		}
	}
}

func (l *loader) pronounce(v *verdict) {
	if last := l.verdict.Swap(v); last == nil || last.pokes != v.pokes || last.over != v.over {
		l.news.Ring()
	}
}

func (l *loader) hangUp() {
	for _, j := range l.jobs {
		if j.done.Load() {
			l.spare, j.session = append(l.spare, j.session), nil
		}
	}
	for _, s := range append(l.spare, l.control) {
		if s != nil {
			s.Close()
		}
	}
	l.control, l.spare = nil, nil
}

// outlook is what one tick has found.
type outlook struct {
	underWay int
	stops    []error
	// stranded are the tables that wait for a capture which has ended.
	stranded []table.Name
	// doomed holds the tables whose load is about to be replaced.
	doomed map[table.Name]bool
	// blocking is set if capture may be waiting for a load that has stopped.
	blocking bool
	// ready lists the loads that wait for each kind of job.
	ready [jobKinds][]*TableLoad
}

func (l *loader) judge(o *outlook, pokes int64) *verdict {
	v := &verdict{pokes: pokes, err: errors.Join(o.stops...)}
	if len(l.jobs) > 0 && v.err == nil || slices.ContainsFunc(l.jobs, func(j *job) bool { return !j.retry }) {
		l.movedAt = time.Now()
	}
	v.over = o.underWay == 0 || v.err != nil && time.Since(l.movedAt) > stalledAfter
	if v.err == nil && len(o.stranded) > 0 {
		v.err = &stop.Error{
			Subject: "table " + o.stranded[0].String(), Problem: "capture has ended before the table was loaded",
			Remedy: "run the task again, and the load goes on",
		}
	}
	if v.over && l.EndAtTableStop && o.blocking {
		v.fault = v.err
	}
	l.meter.loading.Set(float64(o.underWay + len(o.stranded)))
	l.meter.loadStops.Set(float64(len(o.stops)))
	return v
}

func (l *loader) tick(ctx context.Context) (_ *outlook, err error) {
	if l.control == nil {
		if l.control, err = l.crowd.openLoads(ctx); err != nil {
			return nil, err
		}
	}
	if err := l.reap(ctx); err != nil {
		return nil, err
	}
	if time.Since(l.unblocked) >= unblockEvery {
		if err := l.control.Unblock(ctx); err != nil {
			return nil, err
		}
		l.unblocked = time.Now()
	}
	board := l.boards.current()
	if !l.synced || l.drained.Load() {
		if board, err = l.boards.sync(ctx); err != nil {
			return nil, err
		}
		l.synced = true
	}
	if board == nil {
		return &outlook{}, nil
	}
	// The position is read first, so that the loads show each DROP before it.
	live := *l.live.Load()
	loads, err := l.control.Loads(ctx)
	if err != nil {
		return nil, err
	}
	l.cancelStale(loads)
	if err := l.postRequests(ctx, loads); err != nil {
		return nil, err
	}
	done := doneReports(board, loads)
	o, progress := &outlook{doomed: l.doomed(board, loads)}, int64(0)
	for _, load := range loads {
		if !load.Held() || load.Cancelled {
			continue
		}
		if err := l.consider(ctx, o, board, load, live); err != nil {
			return nil, err
		}
		if load.Stop == nil {
			progress += load.Version + int64(load.Chunks)
		}
	}
	if progress != l.progress || l.movedAt.IsZero() {
		l.progress, l.movedAt = progress, time.Now()
	}
	l.launch(ctx, o)
	return o, errors.Join(l.validateKeys(ctx, o), board.Post(ctx, done...))
}

// doomed finds the tables that have a newer load, or an operator's request for one.
// What holds their present load up may not hold up the next.
func (l *loader) doomed(board *plans.Board, loads []*TableLoad) map[table.Name]bool {
	requests, latest := board.Requests(), board.Latest(l.target)
	doomed := map[table.Name]bool{}
	for _, load := range loads {
		asked := func(r *plans.Request) bool { return r.Table == load.Table && (r.Target == "" || r.Target == l.target) }
		newer := latest[load.Table] != nil && latest[load.Table].ID > load.ID
		doomed[load.Table] = newer || load.Asked == nil && load.Stage == Waiting && slices.ContainsFunc(requests, asked)
	}
	return doomed
}

// consider enters a held table in the outlook.
func (l *loader) consider(ctx context.Context, o *outlook, board *plans.Board, load *TableLoad, live Position) (err error) {
	if o.doomed[load.Table] && l.drained.Load() {
		o.stranded = append(o.stranded, load.Table)
		return nil
	} else if o.doomed[load.Table] {
		o.underWay++
		return nil
	}
	next, busy, s := working, l.isBusy(load.Table), subject{table: load.Table}
	if !busy {
		if next, err = l.advance(ctx, board, load, live); err != nil {
			return err
		}
	}
	if next < jobKinds && l.mayTry(s) {
		o.ready[next] = append(o.ready[next], load)
	}
	switch {
	case next == nothing:
	case (busy || next < jobKinds) && l.isOutdated(s):
		o.underWay++
	case load.Stop != nil:
		plan := board.Load(load.ID)
		o.stops, o.blocking = append(o.stops, load.Stop.Err()), o.blocking || plan != nil && hasChunks(plan)
	case next == capturing && l.drained.Load():
		o.stranded = append(o.stranded, load.Table)
	default:
		o.underWay++
	}
	return nil
}

// advance takes the steps that are quick, and returns what the load needs next.
func (l *loader) advance(ctx context.Context, board *plans.Board, load *TableLoad, live Position) (need, error) {
	switch plan := board.Load(load.ID); {
	case load.Stage == Indexing:
		return completing, nil
	case load.Stage == CatchingUp && live.Watermark >= load.At && (!live.Altered || !l.drained.Load()):
		return chasing, nil
	case load.Stage == CatchingUp:
		return capturing, nil
	case load.Asked != nil:
		if task := board.Task(); task != nil && !task.Loadable {
			return capturing, l.report(ctx, load, &Refusal{
				Problem: "it must be loaded again, as " + load.Asked.Reason + ", and capture has no database to load it from",
				Remedy:  "run `redoline capture` for the task with the database as --source",
			})
		} else if !load.Selected {
			return nothing, nil
		}
		return capturing, nil
	case plan == nil:
		load.ask(l.target, "its load is gone")
		return working, l.control.Save(ctx, load)
	case plan.Phase == plans.Cancelled:
		load.Stage, load.Cancelled = Waiting, true
		return nothing, l.control.Save(ctx, load)
	case plan.Phase == plans.Failed:
		return capturing, l.report(ctx, load, &Refusal{Problem: plan.Note, Remedy: plan.Remedy})
	case plan.Phase == plans.Pending:
		return capturing, nil
	default:
		return l.advanceCopy(ctx, load, plan)
	}
}

func (l *loader) advanceCopy(ctx context.Context, load *TableLoad, plan *plans.Load) (need, error) {
	read := plan.Phase == plans.Read || plan.Phase == plans.Released
	// A load can be released with its round open, and only closing that shows that no row has moved.
	whole := read && load.Chunks == plan.Chunks && len(plan.Rounds) > 0 && plan.Rounds[len(plan.Rounds)-1].Closed
	switch {
	case plan.Phase == plans.Released && !whole:
		load.ask(l.target, "Kafka no longer has the chunks that this target lacks")
		return working, l.control.Save(ctx, load)
	case load.Stage == Waiting && len(plan.Rounds) > 0:
		return preparing, nil
	case load.Stage == Waiting:
		return capturing, nil
	case whole:
		// A round that has no chunks need not be reached.
		if load.Stage = Indexing; load.Resume != nil {
			load.Place, load.Resume = *load.Resume, nil
		}
		l.wake.Ring()
		return working, l.control.Save(ctx, load)
	}
	due := 0
	for _, round := range plan.Rounds[:load.Round+1] {
		due += round.Chunks
	}
	switch {
	case load.Round+1 < len(plan.Rounds) && load.Chunks == due && due < plan.Chunks && load.Keyed:
		return bridging, nil
	case load.Round+1 < len(plan.Rounds) && load.Chunks == due && due < plan.Chunks:
		return keying, nil
	case read:
		return working, nil
	}
	return capturing, nil
}

// doneReports let capture drop the chunks and plans that are needed no more.
func doneReports(board *plans.Board, loads []*TableLoad) (done []plans.Entry) {
	for _, load := range loads {
		if load.Stage != Indexing && load.Stage != Ended {
			continue
		}
		if plan := board.Load(load.ID); plan != nil && plan.Phase == plans.Read && !board.IsDone(load.ID) {
			done = append(done, plans.Entry{Done: &plans.Done{Load: load.ID}})
		}
	}
	return done
}

// postRequests posts those that capture has neither got nor answered.
func (l *loader) postRequests(ctx context.Context, loads []*TableLoad) error {
	asks := func(load *TableLoad) bool { return load.Asked != nil && load.Selected }
	if !slices.ContainsFunc(loads, asks) || time.Since(l.asked) < time.Second {
		return nil
	}
	l.asked = time.Now()
	board, err := l.boards.sync(ctx)
	if err != nil {
		return err
	}
	// Capture takes a request as it stores the load, so the requests are read first.
	waiting := board.Requests()
	if err := board.Sync(ctx); err != nil {
		return err
	}
	latest := board.Latest(l.target)
	var entries []plans.Entry
	for _, load := range loads {
		answered := latest[load.Table] != nil && latest[load.Table].ID > load.ID
		if asks(load) && !answered && !slices.ContainsFunc(waiting, func(r *plans.Request) bool { return r.ID == load.Asked.ID }) {
			l.log.Info("asking capture to load a table", "table", load.Table.String(), "reason", load.Asked.Reason)
			entries = append(entries, plans.Entry{Request: load.Asked})
		}
	}
	return board.Post(ctx, entries...)
}

// report stores a table's stop, and tells of one that is new.
func (l *loader) report(ctx context.Context, load *TableLoad, cause error) error {
	s := l.tableStop(load.Table, cause)
	if load.Stop != nil && load.Stop.Problem == s.Problem && load.Stop.Position == s.Position {
		return nil
	}
	load.Stop = &s
	logTableStop(l.log, s)
	return l.control.Report(ctx, load, s)
}

func logTableStop(log *slog.Logger, s Stop) {
	log.Error("a table's load has stopped; the other tables go on", "subject", s.Subject, "at", s.Position, "problem", s.Problem, "remedy", s.Remedy)
}

// tableStop returns the stop for a halt, a refusal or a [stop.Error].
func (a *Applier) tableStop(name table.Name, cause error) Stop {
	e := &stop.Error{Subject: "table " + name.String()}
	if h, ok := errors.AsType[*halt](cause); ok {
		e.Position, e.Problem, e.Remedy = h.Position, h.Problem, h.Remedy
	} else if r := asRefusal(cause); r != nil {
		e.Problem, e.Remedy = r.Error(), r.Remedy
	} else if fault, ok := errors.AsType[*stop.Error](cause); ok {
		e.Problem, e.Remedy = fault.Subject+": "+fault.Problem, "load the table again: "+plans.ReloadCommand(a.Task.Name, name)+"; or "+fault.Remedy
	}
	return newStop(e)
}

// isTableStop reports whether trying again is unlikely to get past an error.
func isTableStop(err error) bool {
	return asRefusal(err) != nil || stop.Is(err) || errors.As(err, new(*halt))
}
