package health

import (
	"context"
	"log/slog"
	"time"

	"redoline/applier"
	"redoline/capture"
	"redoline/capture/postgres"
	"redoline/pkg/stop"
	"redoline/pkg/topics"
	"redoline/pkg/wait"
	"redoline/validator"
)

// Observer reads one task's health, for one goroutine at a time. Its reports get
// better as it goes on: they learn capture's clock, and the task's pace.
type Observer struct {
	Task topics.Task
	// Target is nil if there is none to ask. The position is then the one that the
	// task's appliers last told Kafka.
	Target *Questions
	// Source, if set, is asked for the task's slot.
	Source *postgres.Database

	facts   facts
	clock   clock
	history History
	// peeked is the offset that facts.next is of.
	peeked int64
	// The slow parts of the facts are read again from these times on.
	retentionDue, detailsDue time.Time
}

// Questions are those that a target answers.
type Questions struct {
	// Name holds no secret.
	Name string
	// Journal is as in [applier.Target]: its tables cannot be compared or repaired.
	Journal bool

	Status      func(context.Context) (applier.Status, error)
	Validations func(context.Context) ([]*validator.Result, error)
}

// facts are what the servers last said. A server that is away leaves its own as they were.
type facts struct {
	task topics.Task
	// now is the time by our clock, and ahead how far capture's is ahead of that.
	now   time.Time
	ahead time.Duration

	head      *topics.Status
	stalls    []topics.Stall
	vitals    capture.Vitals
	retention time.Duration
	slot      *postgres.Slot
	// asked is zero if no target is asked, and target nil until one has answered.
	asked  Questions
	target *applier.Status
	// applied is nil if no target's place is known, and next is what follows it.
	applied *place
	next    topics.Next

	plans       applier.Planned
	validations []*validator.Result
	faults      Faults
}

// place is an offset of the changes topic, with the number of changes before it.
type place struct{ offset, published int64 }

const (
	// askFor bounds a question to a server, and readFor one whose answer grows with the task.
	askFor  = 20 * time.Second
	readFor = time.Minute
	// stalledFor takes the place of both for Kafka during a stall, behind which a read may wait for ever.
	stalledFor = 5 * time.Second
	// A first look waits up to beatWithin for a watermark, unless the last is younger than that.
	beatWithin = 2 * time.Second
	// Reading the plans takes at most one part in detailShare of the time.
	detailShare    = 20
	retentionEvery = time.Minute
)

// Observe reads what it can, and reports the rest as problems.
func (o *Observer) Observe(ctx context.Context) *Report {
	f := &o.facts
	f.task = o.Task
	f.task.Log = slog.New(slog.DiscardHandler)
	// In this order, a target that has all of the head is as fresh as that.
	f.faults.Kafka = o.readHead(ctx)
	// The report is as of the question, so that a slow answer does not count as latency.
	if f.now, f.ahead = o.clock.looked, o.clock.ahead; f.faults.Kafka != nil || f.head.Heartbeat.IsZero() {
		f.now = time.Now()
	}
	f.faults.Target = o.readTarget(ctx)
	if f.faults.Kafka == nil {
		f.faults.Kafka = o.readBacklog(ctx)
	}
	f.faults.Source = o.readSlot(ctx)
	if !time.Now().Before(o.detailsDue) {
		began := time.Now()
		o.readDetails(ctx)
		if took := time.Since(began); took > 100*time.Millisecond && f.faults.Kafka == nil {
			o.detailsDue = began.Add(min(detailShare*took, time.Minute))
		}
	}
	r := f.assess(o.history)
	o.history = o.history.with(f.sample(r))
	return r
}

// History returns the samples of the reports so far.
func (o *Observer) History() History { return o.history }

func (o *Observer) readHead(ctx context.Context) error {
	f := &o.facts
	if f.head == nil || f.faults.Kafka != nil {
		if err := f.task.Reach(ctx); err != nil {
			return err
		}
	}
	o.readStalls(ctx)
	first := f.head == nil
	err := o.look(ctx)
	for until := time.Now().Add(beatWithin); first && err == nil && o.inDoubt() && time.Now().Before(until); {
		if err = wait.For(ctx, beatWithin/8); err == nil {
			err = o.look(ctx)
		}
	}
	return err
}

// readStalls leaves Kafka's faults to the questions that follow.
func (o *Observer) readStalls(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, stalledFor)
	defer cancel()
	t := o.facts.task
	if stalls, err := t.Stalls(ctx, t.Changes(), t.State(), t.Plans()); err == nil {
		o.facts.stalls = stalls
	}
}

// limit bounds a read of the task's topics.
func (o *Observer) limit(ctx context.Context, usual time.Duration) (context.Context, context.CancelFunc) {
	if len(o.facts.stalls) > 0 {
		return context.WithTimeout(ctx, stalledFor)
	}
	return context.WithTimeout(ctx, usual)
}

// inDoubt reports whether the last watermark may be of a running capture whose clock is not ours.
func (o *Observer) inDoubt() bool {
	head := o.facts.head
	age := time.Since(head.Heartbeat)
	return !o.clock.beat && !head.Heartbeat.IsZero() && !head.Last.Final && (age < 0 || age > beatWithin)
}

func (o *Observer) look(ctx context.Context) error {
	ctx, cancel := o.limit(ctx, askFor)
	defer cancel()
	f, began := &o.facts, time.Now()
	head, err := f.task.Status(ctx)
	if err != nil {
		return err
	}
	if !head.Heartbeat.IsZero() {
		o.clock.see(head.Last.Sequence, head.Heartbeat, began, time.Now())
		// A watermark from our future that no other follows is not a sign of life.
		if head.Judge(began.Add(o.clock.ahead)); !o.clock.beat && time.Until(head.Heartbeat) > beatWithin && !o.wasRunning() {
			head.State = topics.NotRunning
		}
	}
	f.head, f.vitals = head, capture.VitalsOf(head.Last)
	return nil
}

func (o *Observer) wasRunning() bool {
	return o.facts.head != nil && o.facts.head.State == topics.Running
}

func (o *Observer) readTarget(ctx context.Context) error {
	if o.Target == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, askFor)
	defer cancel()
	o.facts.asked = *o.Target
	status, err := o.Target.Status(ctx)
	if err == nil {
		o.facts.target, o.facts.applied = &status, &place{status.Offset, status.Published}
	}
	return err
}

// readBacklog finds what the target needs next.
func (o *Observer) readBacklog(ctx context.Context) (err error) {
	ctx, cancel := o.limit(ctx, readFor)
	defer cancel()
	f := &o.facts
	if f.now.After(o.retentionDue) {
		if f.retention, err = f.task.Retention(ctx); err != nil && !stop.Is(f.task.Explain(err)) {
			return err
		}
		o.retentionDue = f.now.Add(retentionEvery)
	}
	if o.Target == nil {
		if err := o.findPlace(ctx); err != nil {
			return err
		}
	}
	switch at := f.applied; {
	case at == nil || at.offset < f.head.FirstOffset || at.offset >= f.head.NextOffset:
		f.next = topics.Next{}
	case at.offset != o.peeked || f.next.Written.IsZero() || f.next.Committed.IsZero() && at.published < f.head.Changes:
		next, err := f.task.Peek(ctx, at.offset, f.head.NextOffset, at.published < f.head.Changes)
		if err != nil {
			return err
		}
		f.next, o.peeked = next, at.offset
	}
	return nil
}

// findPlace is for a target that cannot be asked.
func (o *Observer) findPlace(ctx context.Context) error {
	f := &o.facts
	asking, cancel := context.WithTimeout(ctx, beatWithin)
	defer cancel()
	// Only lag tools need the group, so a client may lack the right to it.
	offset, _ := f.task.Committed(asking, applier.ConsumerGroup(f.task))
	switch {
	case offset <= 0 || f.applied != nil && f.applied.offset == offset:
	case offset >= f.head.NextOffset:
		f.applied = &place{offset, f.head.Changes}
	default:
		last, err := f.task.Checkpoint(ctx, topics.Extent{Start: min(f.head.FirstOffset, offset), End: offset})
		if err != nil {
			return err
		}
		if f.applied = (&place{offset: offset}); last != nil {
			f.applied.published = last.Published
		}
	}
	return nil
}

// readSlot asks the source if it can, and else goes by a running capture.
func (o *Observer) readSlot(ctx context.Context) error {
	f := &o.facts
	if f.slot = nil; f.head == nil || f.head.Last.Read == "" {
		return nil
	}
	reading := capture.Reading{Cursor: f.head.Last.Read}
	switch name := postgres.SlotOf(reading); {
	case name != "" && o.Source != nil:
		slot, err := o.Source.Slot(ctx, reading)
		if err != nil {
			return err
		}
		f.slot = &slot
	case name != "" && f.head.State == topics.Running:
		f.slot = &postgres.Slot{Name: name, Active: true, HeldBytes: f.vitals.HeldBytes, LeftBytes: f.vitals.LeftBytes}
	}
	return nil
}

func (o *Observer) readDetails(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, readFor)
	defer cancel()
	f := &o.facts
	if o.Target != nil && f.faults.Target == nil {
		if results, err := o.Target.Validations(ctx); err == nil {
			f.validations = results
		} else {
			f.faults.Target = err
		}
	}
	if f.faults.Kafka != nil {
		return
	}
	ctx, cancel = o.limit(ctx, readFor)
	defer cancel()
	if plans, err := applier.ReadPlans(ctx, f.task, f.target); err == nil {
		f.plans = plans
	} else {
		f.faults.Kafka = err
	}
}
