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
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"redoline/pkg/stop"
	"redoline/pkg/topics"
)

// DefaultMemory is the default of [Applier.Memory].
const DefaultMemory = 64 << 20

// groupsInMemory divides the budget: one group is written, one is filled, and
// one transaction is read, and the garbage collector doubles all that.
const groupsInMemory = 6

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
	// published, and returns a refusal instead of waiting for it to be mended.
	Until <-chan struct{}
	// Log and Metrics may be nil.
	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// Run applies transactions until ctx ends, which is a clean stop, or as Until
// says. It waits out faults of Kafka and the target. An error is a [stop.Error].
func (a *Applier) Run(ctx context.Context) error {
	if err := a.Task.Reach(ctx); stop.Is(err) {
		return err
	}
	log := cmp.Or(a.Log, slog.Default())
	meter := newMeter(a.Metrics)
	background, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer cancel()
	helpers.Go(func() { meter.logProgress(background, log) })
	helpers.Go(func() { reportOffsets(background, a.Task, &meter.offset, log) })

	var pause backoff
	for {
		commits := meter.commits.Load()
		err := a.lead(ctx, log, meter)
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
		sleep(ctx, pause.next(5*time.Second))
	}
}

// lead applies through one session of the target.
func (a *Applier) lead(ctx context.Context, log *slog.Logger, meter *meter) error {
	session, err := a.Target.Lead(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	meter.leader.Set(1)
	defer meter.leader.Set(0)

	w := &writer{
		Applier: a, log: log, meter: meter, session: session,
		limit: cmp.Or(a.Memory, DefaultMemory) / groupsInMemory,
		saved: session.Position(), savedAt: time.Now(), stopped: session.Stopped(),
	}
	if w.saved.Offset < meter.offset.Load() {
		log.Warn("the target has lost commits, as after a failover or a restore; they will be applied again")
	}
	log.Info("applying", "position", w.saved.Source, "offset", w.saved.Offset)
	meter.reached(w.saved)
	return w.run(ctx)
}

// backoff is a pause that doubles.
type backoff time.Duration

func (b *backoff) next(longest time.Duration) time.Duration {
	*b = backoff(min(max(2*time.Duration(*b), 100*time.Millisecond), longest))
	return time.Duration(*b)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
