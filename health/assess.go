package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"redoline/pkg/topics"
)

// Late is the latency from which a task is behind.
const Late Seconds = 30

// assess does no I/O.
func (f *facts) assess(h History) *Report {
	r := &Report{
		Task: f.task.Name, Time: f.now.UTC(), Target: f.asked.Name, Slot: f.slot, Capture: f.head, Apply: f.target, Refused: f.plans.Refused,
		Stalls: f.stalls, Validations: f.validations, Faults: f.faults, Pace: h.pace(f.now, f.counts()),
	}
	f.listTables(r)
	f.sumLoads(r, h)
	f.measure(r)
	// All targets share the consumer group, so its offset can show that one is late, and never that none is.
	if f.target == nil && r.Pending != nil && (*r.Pending == 0 || r.TargetLatency != nil && *r.TargetLatency < Late) {
		r.Pending, r.TargetLatency = nil, nil
	}
	if latency := r.Latency(); latency >= Late {
		if r.Slow = f.slowStage(r); !f.cutOff() {
			r.CatchUp = h.catchUp(f.now, latency)
		}
	} else if r.Load != nil {
		r.Slow = f.slowLoadStage()
	}
	r.Problems = slices.Concat(f.stops(r), f.outages(r), f.risks(r), f.delays(r), f.blemishes())
	slices.SortStableFunc(r.Problems, func(a, b Problem) int { return a.Verdict.Compare(b.Verdict) })
	r.Verdict, r.Summary = f.judge(r)
	return r
}

// Latency is that of as much of the route as is known, or 0.
func (r *Report) Latency() Seconds { return routeLatency(r.SourceLatency, r.TargetLatency) }

// ended reports whether the task is a full load that reads no more.
func (f *facts) ended() bool { return f.plans.Ended != 0 }

// unheardFor is how long a source that is read can go without a word.
const unheardFor = 20 * time.Second

// cutOff reports whether a running capture, which was waiting for more, has ceased to hear from its source.
func (f *facts) cutOff() bool {
	return f.head != nil && f.head.State == topics.Running && !f.ended() && f.vitals.Drained && f.vitals.Heard != 0 && f.unheard() >= unheardFor
}

func (f *facts) unheard() time.Duration { return f.head.Heartbeat.Sub(time.UnixMilli(f.vitals.Heard)) }

func (f *facts) pending() int64 { return max(f.head.Changes-f.applied.published, 0) }

// measure fills in the times. All are worked out by capture's clock.
func (f *facts) measure(r *Report) {
	if f.head == nil || f.head.Heartbeat.IsZero() {
		return
	}
	v, now := f.vitals, f.now.Add(f.ahead)
	ofSource := func(at time.Time) *Seconds {
		return seconds(now.Sub(at) + time.Duration(v.SkewMillis)*time.Millisecond)
	}
	if f.applied != nil {
		r.Pending = new(f.pending())
	}
	if f.ended() {
		return
	}
	r.HeartbeatAge, r.OldestOpen = seconds(now.Sub(f.head.Heartbeat)), seconds(0)
	if o := f.head.Oldest; o != nil {
		r.OldestOpen = ofSource(o.Began)
	}
	if v.Fresh != 0 {
		r.SourceLatency, r.SourceAhead = seconds(now.Sub(time.UnixMilli(v.Fresh))), new(Seconds(v.SkewMillis)/1000)
	}
	if v.Expires != 0 {
		r.LogLeft, r.LogBasis = seconds(time.UnixMilli(v.Expires).Sub(now)), v.Basis
	}
	if f.applied == nil {
		return
	}
	switch {
	case f.expired():
		r.KafkaLeft = seconds(0)
		return
	case f.retention > 0:
		// With nothing to read, it is capture's checkpoint that expires.
		r.KafkaLeft = seconds(cmp.Or(f.next.Written, f.head.Heartbeat).Add(f.retention).Sub(now))
	}
	if r.TargetLatency = r.SourceLatency; f.pending() > 0 && !f.next.Committed.IsZero() {
		r.TargetLatency = new(max(*ofSource(f.next.Committed), routeLatency(r.SourceLatency, nil)))
	}
}

// expired reports whether Kafka has deleted records that the target has not read.
func (f *facts) expired() bool {
	return f.head != nil && f.applied != nil && f.applied.offset > 0 && f.applied.offset < f.head.FirstOffset
}

func (f *facts) slowStage(r *Report) Stage {
	switch source := routeLatency(r.SourceLatency, nil); {
	case f.faults.Kafka != nil:
		return Kafka
	case source < r.Latency()/2 && f.faults.Target != nil:
		return Target
	case source < r.Latency()/2:
		return Apply
	case f.head.State == topics.Running && f.vitals.Drained && f.head.Last.Ahead == 0:
		return Source
	}
	return Capture
}

func (f *facts) judge(r *Report) (Verdict, string) {
	switch {
	case len(r.Problems) > 0:
		p := r.Problems[0]
		if more := len(r.Problems) - 1; more > 0 {
			return p.Verdict, fmt.Sprintf("%s, and %s", headline(p), count(more, "more problem"))
		}
		return p.Verdict, headline(p)
	case r.Load != nil:
		return Loading, r.Load.String()
	case f.ended():
		return Finished, fmt.Sprintf("the full load has ended at position %d", f.plans.Ended)
	case r.TargetLatency != nil:
		return Healthy, fmt.Sprintf("the target is within %v of the source", r.TargetLatency)
	case r.SourceLatency != nil:
		return Healthy, fmt.Sprintf("Kafka is within %v of the source; no target was looked at, which `redoline status --target` does", r.SourceLatency)
	}
	return Healthy, "capture is running, and has not told yet how far behind it is"
}

func headline(p Problem) string {
	if p.Verdict == Stopped {
		return p.Subject + " needs an operator"
	}
	what, _, _ := strings.Cut(p.Problem, ": ")
	return p.Subject + ": " + what
}

func count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
