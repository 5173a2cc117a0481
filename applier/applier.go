// Package applier carries a task's transactions from Kafka to a target.
//
// The target's position moves in the same transaction as its rows, and only
// from one edge of a source transaction to a later one (P1, P2). So the applier
// keeps nothing else: after any fault it asks the target where it stands, and
// reads on from there.
package applier

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"redoline/pkg/policy"
	"redoline/pkg/stop"
	"redoline/pkg/topics"
	"redoline/pkg/wait"
)

// DefaultMemory is the default of [Applier.Memory].
const DefaultMemory = 64 << 20

// groupsInMemory divides the budget: one group is written, one is filled, and
// one transaction is read.
const groupsInMemory = 3

// Applier applies one task to one target.
type Applier struct {
	Task   topics.Task
	Target Target
	// Memory bounds the bytes of changes held. Zero is [DefaultMemory].
	Memory int64
	// SpillDir takes the files in which a transaction larger than Memory is
	// reduced, if it cannot be written in slices. Empty is the system's default.
	SpillDir string
	// Once Until is closed, Run returns when it has applied all that is
	// published, and every load that it knows is live with its keys valid. It then
	// returns a stop instead of waiting for that to be mended.
	Until <-chan struct{}
	// CaptureEnded, which may be nil, is closed with Until if nothing more will be
	// published. A load that capture has left unfinished is then a stop.
	CaptureEnded <-chan struct{}
	// EndAtTableStop has Run return the stop of a table's load even before Until is
	// closed, for a caller that would close it only when the loads are done.
	EndAtTableStop bool
	// EndWhenLive has Run return when all tables are live, once in the task's life.
	EndWhenLive bool

	// Copiers is how many chunks are copied at once. Zero is [DefaultCopiers].
	Copiers int
	// Preparation may destroy a table or its rows only with the user's Consent.
	Preparation Preparation
	Consent     bool
	// ReloadOnGap loads a table again at a gap, instead of stopping.
	ReloadOnGap bool

	// Policy is for live tables. A load ends exact, or stops.
	Policy policy.Apply

	// Log and Metrics may be nil.
	Log     *slog.Logger
	Metrics prometheus.Registerer

	meter atomic.Pointer[meter]
}

// Run applies transactions until ctx ends, which is a clean stop, or as Until
// says. It waits out faults of Kafka and the target. An error is a [stop.Error].
func (a *Applier) Run(ctx context.Context) error {
	if err := a.Task.Reach(ctx); stop.Is(err) {
		return err
	}
	log := cmp.Or(a.Log, slog.Default())
	meter := newMeter(a.Metrics)
	a.meter.Store(meter)
	background, cancel := context.WithCancel(context.WithoutCancel(ctx))
	boards := &boards{task: a.Task}
	crew := crew{Applier: a, log: log, meter: meter, boards: boards, crowd: &crowd{target: a.Target}, wake: wait.NewBell(), due: wait.NewBell()}
	defer boards.close()
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer cancel()
	helpers.Go(func() { meter.logProgress(background, log) })
	helpers.Go(func() { reportOffsets(background, a.Task, &meter.offset, log) })
	helpers.Go(func() { boards.keep(background) })
	helpers.Go(func() { (&copier{crew: crew}).run(background) })

	target := a.withPatience()
	var pause backoff
	for {
		commits := meter.commits.Load()
		err := crew.lead(ctx, target)
		if ctx.Err() != nil {
			return nil
		}
		if err == nil || stop.Is(err) {
			return err
		}
		if meter.commits.Load() != commits {
			pause = 0
		}
		meter.retries.Inc()
		log.Warn("applying was interrupted; it goes on from the target's position", "cause", err)
		_ = wait.For(ctx, pause.next(5*time.Second))
	}
}

// lead applies through one session of the target.
func (c crew) lead(ctx context.Context, target Target) error {
	a, log, meter := c.Applier, c.log, c.meter
	session, err := target.Lead(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	meter.leading.Store(true)
	defer meter.leading.Store(false)

	l := &loader{
		crew: c, target: session.ID(),
		handovers: make(chan *handover), news: wait.NewBell(), setbacks: map[subject]*setback{},
	}
	l.live.Store(new(session.Position()))
	c.due.Ring()
	leading, cancel := context.WithCancel(ctx)
	var loading sync.WaitGroup
	defer loading.Wait()
	defer cancel()
	loading.Go(func() { l.run(leading) })

	w := &writer{
		Applier: a, log: log, meter: meter, session: session, leader: session, holding: holding{loader: l}, limit: a.groupLimit(),
		policy: a.Policy, saved: session.Position(), savedAt: time.Now(), stopped: session.Stopped(),
	}
	if w.saved.Offset < meter.offset.Load() {
		log.Warn("the target has lost commits, as after a failover or a restore; they will be applied again")
	}
	log.Info("applying", "position", w.saved.Source, "offset", w.saved.Offset)
	meter.reached(w.saved)
	return w.run(ctx)
}

func (a *Applier) groupLimit() int64 { return cmp.Or(a.Memory, DefaultMemory) / groupsInMemory }

// backoff is a pause that doubles.
type backoff time.Duration

func (b *backoff) next(longest time.Duration) time.Duration {
	*b = backoff(min(max(2*time.Duration(*b), 100*time.Millisecond), longest))
	return time.Duration(*b)
}
