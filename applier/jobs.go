package applier

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"redoline/pkg/plans"
	"redoline/pkg/table"
)

// need is what a load waits for: a kind of job, or one of the last three.
type need uint8

const (
	preparing need = iota
	keying
	bridging
	completing
	chasing
	validating
	jobKinds

	// working means that this applier or the copiers are at it.
	working
	capturing
	nothing
)

// mostJobs bounds the jobs of each kind that run at once.
var mostJobs = [jobKinds]int{preparing: 1, keying: 1, bridging: 1, completing: 2, chasing: 2, validating: 1}

const (
	// A job takes up to batchSize tables of no more than smallTable rows, or one larger.
	batchSize  = 16
	smallTable = 100_000
)

// job is work that takes a while, with a session of its own. It owns its loads
// until it is done.
type job struct {
	kind  need
	loads []*TableLoad
	keys  []PendingKey
	// ids are those of the loads at the start.
	ids map[table.Name]int64
	// retry is set if it is to find out whether a stop is over.
	retry bool
	// pokes is the loader's count at the start.
	pokes   int64
	session LoadSession
	cancel  context.CancelFunc

	done atomic.Bool
	// failures holds what went wrong for each.
	failures map[subject]error
}

type subject struct {
	table table.Name
	key   string
}

// setback spaces the tries of what has failed.
type setback struct {
	pause backoff
	until time.Time
	// pokes is that of the job which failed last.
	pokes int64
}

func (s *setback) extend() { s.until = time.Now().Add(s.pause.next(longestStopPause)) }

// isOutdated reports whether a subject last failed in a job from before the last
// poke. The live writer may have mended the cause since, so that stop does not count.
func (l *loader) isOutdated(s subject) bool {
	return l.setbacks[s] != nil && l.setbacks[s].pokes < l.pokes.Load()
}

func (l *loader) mayTry(s subject) bool {
	return l.setbacks[s] == nil || l.isOutdated(s) || time.Now().After(l.setbacks[s].until)
}

func (l *loader) isBusy(name table.Name) bool {
	return slices.ContainsFunc(l.jobs, func(j *job) bool { _, ok := j.ids[name]; return ok })
}

func (l *loader) hasRoom(kind need) bool {
	n := 0
	for _, j := range l.jobs {
		if j.kind == kind {
			n++
		}
	}
	return n < mostJobs[kind]
}

// cancelStale ends the jobs of loads that were replaced. They could commit nothing.
func (l *loader) cancelStale(loads []*TableLoad) {
	for _, load := range loads {
		for _, j := range l.jobs {
			if id, ok := j.ids[load.Table]; ok && (id != load.ID || load.Stage == Ended || load.Asked != nil) {
				j.cancel()
			}
		}
	}
}

func (l *loader) launch(ctx context.Context, o *outlook) {
	for kind, ready := range o.ready {
		for kind := need(kind); len(ready) > 0 && l.hasRoom(kind); {
			j := &job{kind: kind, ids: map[table.Name]int64{}, retry: ready[0].Stop != nil}
			cohort := kind == bridging || kind == chasing
			alone := func(load *TableLoad) bool { return load.Stop != nil || !cohort && load.Rows > smallTable }
			ready = slices.DeleteFunc(ready, func(load *TableLoad) bool {
				if len(j.loads) > 0 && (alone(j.loads[0]) || alone(load) || !cohort && len(j.loads) == batchSize) {
					return false
				}
				j.loads, j.ids[load.Table] = append(j.loads, load), load.ID
				return true
			})
			l.start(ctx, j)
		}
	}
}

func (l *loader) validateKeys(ctx context.Context, o *outlook) error {
	keys, err := l.control.PendingKeys(ctx)
	j := &job{kind: validating, retry: true}
	for _, k := range keys {
		s := subject{k.Table, k.Name}
		if k.Stop != nil && !l.isOutdated(s) {
			o.stops = append(o.stops, k.Stop.Err())
		} else {
			o.underWay++
		}
		if l.mayTry(s) {
			j.keys, j.retry = append(j.keys, k), j.retry && k.Stop != nil
		}
	}
	if len(j.keys) > 0 && l.hasRoom(validating) {
		l.start(ctx, j)
	}
	return err
}

func (l *loader) start(ctx context.Context, j *job) {
	if n := len(l.spare); n > 0 {
		j.session, l.spare = l.spare[n-1], l.spare[:n-1]
	}
	ctx, j.cancel = context.WithCancel(ctx)
	j.pokes, j.failures, l.jobs = l.pokes.Load(), map[subject]error{}, append(l.jobs, j)
	l.running.Go(func() {
		defer l.due.Ring()
		defer l.wake.Ring()
		defer j.done.Store(true)
		defer j.cancel()
		err := l.work(ctx, j)
		if err != nil && j.session != nil {
			j.session.Close()
			j.session = nil
		}
		if err == nil || ctx.Err() != nil {
			return
		}
		for _, load := range j.loads {
			j.failures[subject{table: load.Table}] = err
		}
		for _, k := range j.keys {
			j.failures[subject{k.Table, k.Name}] = err
		}
	})
}

// work returns an error that concerns the whole job, and notes the others.
func (l *loader) work(ctx context.Context, j *job) (err error) {
	if j.session == nil {
		if j.session, err = l.crowd.openLoads(ctx); err != nil {
			return err
		}
	}
	s := j.session
	each := func(do func(*TableLoad) error) error {
		for _, load := range j.loads {
			if err := j.note(subject{table: load.Table}, do(load)); err != nil {
				return err
			}
		}
		return nil
	}
	switch j.kind {
	case preparing:
		return each(func(load *TableLoad) error {
			plan := l.boards.current().Load(load.ID)
			if plan == nil || len(plan.Rounds) == 0 {
				return nil
			}
			definition, err := l.boards.definitions.Table(ctx, l.Task, plan.Schema)
			if err != nil {
				return err
			}
			load.Stage, load.Schema, load.At, load.Place = Copying, plan.Schema, plan.Rounds[0].Position, plan.From
			load.Omitted = plan.Omitted
			return s.Prepare(ctx, load, Outline{definition, plan.Design, l.Preparation, l.Consent, plan.Origin})
		})
	case keying:
		return each(func(load *TableLoad) error {
			load.Keyed = true
			return s.Key(ctx, load)
		})
	case completing:
		return each(func(load *TableLoad) error {
			load.Stage, load.Keyed = CatchingUp, true
			return s.Complete(ctx, load)
		})
	case bridging, chasing:
		return l.follow(ctx, j)
	default:
		for _, k := range j.keys {
			if err := j.note(subject{k.Table, k.Name}, s.Validate(ctx, k)); err != nil {
				return err
			}
		}
		return nil
	}
}

// note keeps an error that concerns one subject, and returns any other.
func (j *job) note(s subject, err error) error {
	if !isTableStop(err) && !errors.Is(err, ErrBusy) {
		return err
	}
	j.failures[s] = err
	return nil
}

// reap takes in the jobs that are done.
func (l *loader) reap(ctx context.Context) (err error) {
	l.jobs = slices.DeleteFunc(l.jobs, func(j *job) bool {
		if !j.done.Load() {
			return false
		}
		if j.session != nil {
			l.spare = append(l.spare, j.session)
		}
		if ctx.Err() == nil {
			err = errors.Join(err, l.account(ctx, j))
		}
		return true
	})
	return err
}

func (l *loader) account(ctx context.Context, j *job) (err error) {
	var passing error
	failed := func(s subject) (cause error) {
		if cause = j.failures[s]; cause == nil {
			delete(l.setbacks, s)
			return nil
		}
		if l.setbacks[s] == nil {
			l.setbacks[s] = &setback{}
		}
		l.setbacks[s].pokes = j.pokes
		if l.setbacks[s].extend(); isTableStop(cause) {
			return cause
		}
		passing = cause
		return nil
	}
	for _, load := range j.loads {
		if cause := failed(subject{table: load.Table}); cause != nil {
			err = errors.Join(err, l.report(ctx, load, cause))
		}
	}
	for _, k := range j.keys {
		if cause := failed(subject{k.Table, k.Name}); cause != nil && k.Stop == nil {
			s := l.tableStop(k.Table, cause)
			logTableStop(l.log, s)
			err = errors.Join(err, l.control.ReportKey(ctx, k, s))
		}
	}
	if passing != nil {
		l.log.Warn("a step of a load was interrupted, and will be taken again", "cause", passing)
	}
	return err
}

func (l *loader) task() plans.Task {
	if board := l.boards.current(); board != nil && board.Task() != nil {
		return *board.Task()
	}
	return plans.Task{}
}
