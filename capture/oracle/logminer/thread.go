package logminer

import (
	"context"
	"slices"
	"time"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/threads"
	"redoline/pkg/stop"
)

// windowLogs is the most logs of a backlog that one window takes. The log before
// a window is read twice, and the server's memory grows while one lasts.
const windowLogs = 8

// thread mines the logs of one thread, window by window.
type thread struct {
	merge  *merge
	miner  *miner
	place  threads.Place
	listed threads.Thread
	replay replay

	window *window
	spare  chan *batch
	// batch holds the next record at index next, or is nil.
	batch *batch
	next  int

	// strikes counts the windows that failed in a row, and failures are of the
	// copies of the log at place.
	strikes  int
	failures []threads.Failure
	state    state
	// looked is when the last window began.
	looked time.Time
}

// state says why a thread has nothing to give until the next round.
type state byte

const (
	reading state = iota
	// caughtUp is at the end of the log being written, and ended after a finished one.
	caughtUp
	ended
	troubled
)

func (t *thread) head() *record { return &t.batch.records[t.next] }

func (t *thread) advance() {
	r := t.head()
	if r.sequence != t.place.Sequence {
		t.enter(r.sequence)
	}
	if t.place.Last = r.spot; r.commits {
		t.place.Floor = max(t.place.Floor, r.scn)
	}
	t.replay.pass(r.address)
	if t.next++; t.next == len(t.batch.records) {
		select {
		case t.spare <- t.batch:
		default:
		}
		t.batch, t.next = nil, 0
	}
}

// enter moves to the head of a log.
func (t *thread) enter(sequence uint32) {
	t.place.Sequence, t.place.Block, t.place.Index, t.place.Last = sequence, redo.FirstBlock, 0, 0
	t.failures = nil
}

func (t *thread) atHead() bool { return t.place.Block == redo.FirstBlock && t.place.Index == 0 }

// idle reports whether the thread needs a window.
func (t *thread) idle() bool { return t.state == reading && t.window == nil }

// fill reads on until the thread has a record, or nothing to give.
func (t *thread) fill(ctx context.Context) (err error) {
	for err == nil && t.batch == nil && t.state == reading {
		if t.window == nil {
			err = t.begin(ctx)
		} else if t.batch = <-t.window.batches; t.batch == nil {
			err = t.conclude(ctx)
		}
	}
	return err
}

// begin launches the next window, if its first log can be had.
func (t *thread) begin(ctx context.Context) error {
	m := t.merge
	w := &window{resetlogs: m.at.Resetlogs, from: t.place, filter: m.objects.filter(), alone: len(m.survey.Threads) == 1, spare: t.spare}
	if t.plan(w); len(w.files) == 0 {
		return t.lack(ctx)
	}
	if t.place.Last != 0 {
		w.marks = append(w.marks, address{t.place.Sequence, t.place.Last})
	}
	if mark, ok := t.replay.mark(); ok {
		w.marks = append(w.marks, mark)
	}
	if t.listed.Closed {
		w.floor = m.survey.Horizon
	}
	t.window, t.looked, w.path = w, m.surveyed, w.files[0].path
	w.launch(ctx, t.miner)
	return nil
}

// plan chooses as many consecutive logs as the backlog has, and a copy of each.
func (t *thread) plan(w *window) {
	logs := t.listed.Logs
	first := slices.IndexFunc(logs, func(l threads.Log) bool { return l.Sequence == t.place.Sequence })
	if first < 0 {
		return
	}
	untried := slices.IndexFunc(logs[first].Paths, func(path string) bool {
		return !slices.ContainsFunc(t.failures, func(f threads.Failure) bool { return f.Path == path })
	})
	if untried < 0 {
		return
	}
	if w.files = []file{{logs[first], logs[first].Paths[untried]}}; t.narrow() {
		return
	}
	joined := func(i int) bool {
		a, b := logs[i-1], logs[i]
		return a.Sequence+1 == b.Sequence && a.NextSCN == b.LowSCN && len(a.Paths) > 0 && len(b.Paths) > 0
	}
	if t.atHead() && first > 0 && joined(first) {
		w.lead = &file{logs[first-1], logs[first-1].Paths[0]}
	}
	for i := first + 1; i < len(logs) && len(w.files) < windowLogs && joined(i); i++ {
		w.files = append(w.files, file{logs[i], logs[i].Paths[0]})
	}
}

// conclude takes the outcome of a window whose records have all been passed.
func (t *thread) conclude(ctx context.Context) error {
	w := t.window
	w.cancel()
	if t.window = nil; ctx.Err() != nil {
		return ctx.Err()
	} else if w.err != nil {
		return t.fail(ctx, w)
	}
	if t.strikes, t.failures = 0, nil; w.blind {
		t.state = troubled
		t.merge.warnBlind()
	}
	if len(w.files) == 0 {
		return nil
	}
	last := w.last()
	if last.NextSCN != threads.Never {
		t.enter(last.Sequence + 1)
		t.place.Floor = max(t.place.Floor, last.NextSCN)
	} else {
		// Even with no rows the place leaves the head, so the log before is done with.
		next := address{last.Sequence, spotOf(redo.FirstBlock, 1)}
		if w.highest.sequence == last.Sequence {
			next.spot = w.highest.spot + 1
		}
		if t.place.Last = 0; lowest(t.place).before(next) {
			t.place.Sequence, t.place.Block, t.place.Index = next.sequence, next.block(), next.offset()
		}
		t.place.Floor, t.state = max(t.place.Floor, last.LowSCN, w.floor), caughtUp
	}
	return t.replay.reach(last.Sequence, t.place)
}

// fail tries again in the next round, with the logs listed anew. If that fails
// too, it takes one log alone, and each copy of that in turn.
func (t *thread) fail(ctx context.Context, w *window) error {
	failure, outage, narrow := threads.Failure{Path: w.path, Err: w.err}, connect.Retryable(w.err), t.narrow()
	if stop.Is(w.err) {
		return w.err
	}
	if !outage || connect.HasCode(w.err, oraNoMemory, oraPGALimit) {
		t.strikes++
	}
	if outage || t.strikes == 1 {
		t.state = troubled
		return t.merge.logs.Trouble(ctx, t.trouble(true, failure))
	}
	if narrow {
		t.failures = append(t.failures, failure)
	}
	return nil
}

func (t *thread) narrow() bool { return t.strikes > 1 }

func (t *thread) trouble(overtaken bool, failures ...threads.Failure) threads.Trouble {
	return threads.Trouble{Thread: t.place.Thread, Sequence: t.place.Sequence, SCN: t.place.Floor, Overtaken: overtaken, Failures: failures}
}

// lack handles a log of which no copy is left to try.
func (t *thread) lack(ctx context.Context) error {
	m, logs := t.merge, t.listed.Logs
	trouble := t.trouble(len(logs) > 0 && logs[len(logs)-1].Sequence >= t.place.Sequence, t.failures...)
	if t.state, t.failures, t.looked = troubled, nil, m.surveyed; !trouble.Overtaken && t.atHead() && t.place.Last == 0 {
		if t.state = ended; t.listed.Closed {
			t.place.Floor = max(t.place.Floor, m.survey.Horizon)
		}
	}
	if branch := m.survey.Branch; branch != nil {
		if t.reaches(branch) {
			return nil
		}
		trouble.Overtaken = true
	}
	return m.logs.Trouble(ctx, trouble)
}

// reaches reports whether the thread has given all that comes before a branch.
func (t *thread) reaches(branch *threads.Branch) bool {
	if t.batch != nil {
		return t.head().scn >= branch.SCN
	}
	return branch.Reached(t.place.Floor, t.state == ended, t.listed.Closed)
}

// interrupt drops what has been fetched and not passed.
func (t *thread) interrupt() {
	if t.window != nil {
		t.window.abandon()
	}
	t.window, t.batch, t.next = nil, nil, 0
}
