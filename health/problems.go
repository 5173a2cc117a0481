package health

import (
	"errors"
	"fmt"
	"time"

	"redoline/applier"
	"redoline/capture"
	"redoline/capture/postgres"
	"redoline/pkg/display"
	"redoline/pkg/plans"
	"redoline/pkg/stop"
	"redoline/pkg/table"
	"redoline/pkg/topics"
	"redoline/validator"
)

// A task is at risk with less than so much time left.
const (
	logRisk   Seconds = 3600
	kafkaRisk Seconds = 6 * 3600
)

func problemOf(verdict Verdict, stage Stage, e *stop.Error) Problem {
	p := Problem{verdict, stage, e.Subject, e.Problem, e.Remedy}
	if e.Position != "" {
		p.Subject += ", at " + e.Position
	}
	return p
}

func (f *facts) stops(r *Report) (problems []Problem) {
	var stops []*applier.Stop
	if f.target != nil {
		stops = f.target.Stops()
	}
	for _, t := range f.plans.Unlive {
		// The target's own are listed already, and may be newer.
		if t.Stop != nil && (f.target == nil || t.Stop.Time.IsZero()) {
			stops = append(stops, t.Stop)
		}
	}
	for _, s := range stops {
		stage := Apply
		if s.Time.IsZero() { // Only a failure of capture's has none.
			stage = Capture
		}
		problems = append(problems, problemOf(Stopped, stage, s.Err()))
	}
	if r.Stops = len(stops); f.slot != nil && f.slot.Lost {
		problems = append(problems, Problem{Stopped, Source, "slot " + f.slot.Name, "it is gone or invalidated, so changes are missing", postgres.LostRemedy})
	}
	for _, s := range f.stalls {
		problems = append(problems, problemOf(Stopped, Kafka, f.task.ExplainStall(s)))
	}
	if f.expired() && f.target != nil && !f.ended() {
		problems = append(problems, problemOf(Stopped, Kafka, f.task.Lost(f.task.Changes(), "records that the target has not read have expired")))
	}
	return problems
}

func (f *facts) outages(r *Report) (problems []Problem) {
	unread := func(stage Stage, subject string, err error) {
		switch e, isStop := errors.AsType[*stop.Error](err); {
		case isStop:
			problems = append(problems, problemOf(Down, stage, e))
		case errors.Is(err, topics.ErrNoTask):
			problems = append(problems, Problem{Down, Capture, "capture", "it has never run for this task, or the task was retired", "check --task and --kafka, or start `redoline capture`"})
		case err != nil:
			problems = append(problems, Problem{Down, stage, subject, "it cannot be read: " + err.Error(), "check that it is running, and that this host can reach it"})
		}
	}
	unread(Kafka, "Kafka", f.faults.Kafka)
	unread(Target, "the target", f.faults.Target)
	unread(Source, "the source", f.faults.Source)
	// A stall hides or halts the heartbeats of a capture that is running.
	if f.faults.Kafka == nil && f.head.State != topics.Running && !f.ended() && len(f.stalls) == 0 {
		what := "it has published nothing yet"
		if r.HeartbeatAge != nil {
			what = fmt.Sprintf("it is not running, and was last heard from %v ago", r.HeartbeatAge)
		}
		problems = append(problems, Problem{Down, Capture, "capture", what, "start `redoline capture`; if it ends again or is running already, its log names the cause"})
	}
	if f.faults.Kafka == nil && f.cutOff() {
		problems = append(problems, Problem{
			Down, Source, "capture", fmt.Sprintf("it cannot read its source: it is running, and has had no answer for %v", seconds(f.unheard())),
			"look at capture's log, which names the cause, such as a refused login or a source that is down; it keeps trying",
		})
	}
	done := f.ended() && r.Load == nil && r.Pending != nil && *r.Pending == 0
	if f.faults.Target == nil && f.target != nil && !f.target.Running && !done {
		p := Problem{Down, Apply, "the applier", "it is not running", "start `redoline apply`; it goes on from the target's position"}
		if f.target.State == applier.NeverApplied {
			p.Problem = "it has never run for this task on " + f.asked.Name
			p.Remedy = "check --target, with its database or prefix; if that is the target you mean, start `redoline apply`"
		}
		problems = append(problems, p)
	}
	return problems
}

func (f *facts) risks(r *Report) (problems []Problem) {
	v := f.vitals
	if r.LogLeft != nil && *r.LogLeft < logRisk && !f.logsAreBrief(r) {
		p := Problem{AtRisk, Source, "the source's log", "what capture needs " + mayGo(*r.LogLeft), "keep the archived logs for longer, and get capture running and caught up"}
		if r.LogBasis == capture.Slot {
			p.Remedy = "raise max_slot_wal_keep_size, and get capture running and caught up"
		}
		if o := f.head.Oldest; o != nil && r.LogBasis != capture.Slot && time.Duration(v.Fresh-v.Needed)*time.Millisecond > time.Minute {
			p.Remedy += "; or end transaction " + o.ID + ", which needs the old logs"
		}
		problems = append(problems, p)
	}
	if r.KafkaLeft != nil && !f.expired() && *r.KafkaLeft < min(kafkaRisk, *seconds(f.retention / 2)) {
		problems = append(problems, Problem{
			AtRisk, Kafka, "topic " + f.task.Changes(), "the next record that is needed " + mayGo(*r.KafkaLeft),
			"raise the topic's retention.ms with kafka-configs, and get both services running and caught up",
		})
	}
	return problems
}

// logsAreBrief reports whether less than half of the time for which logs are kept
// is used up. Where that time is short, a task that keeps up would always be at risk.
func (f *facts) logsAreBrief(r *Report) bool {
	kept := time.Duration(f.vitals.Expires-f.vitals.Needed) * time.Millisecond
	return r.LogBasis != capture.Slot && *r.LogLeft > *seconds(kept / 2)
}

func mayGo(left Seconds) string {
	if left == 0 {
		return "may be deleted at any moment, or be gone"
	}
	return fmt.Sprintf("may be deleted in %v", left)
}

// delays leaves out a latency that a stop or an outage explains.
func (f *facts) delays(r *Report) []Problem {
	if r.Latency() < Late || f.faults.Kafka != nil || len(f.stalls) > 0 {
		return nil
	}
	p := Problem{Verdict: Behind, Stage: r.Slow, Problem: fmt.Sprintf("it is %v behind", r.Latency())}
	switch {
	case r.Slow == Source && !f.cutOff():
		p.Subject, p.Problem = "the source", fmt.Sprintf("it has given nothing newer than %v ago", r.SourceLatency)
		p.Remedy = "capture has read all that it was given: check that the source is up, that a standby gets its primary's redo, or that logs reach the folder"
	case r.Slow == Capture && f.head.State == topics.Running:
		p.Subject, p.Problem = "capture", fmt.Sprintf("it is %v behind the source", r.SourceLatency)
		p.Remedy = "look in its log for retries, and at its CPU and the speed at which the source's logs can be read"
	case r.Slow == Apply && f.target == nil:
		p.Subject, p.Problem = "an applier", fmt.Sprintf("it is %v and %s behind", r.TargetLatency, display.Count(f.pending(), "change"))
		p.Remedy = "it may be dead or wait at a stop, which only its target shows: run `redoline status --target` for each target, or open the applier's page"
	case r.Slow == Apply && f.target.Running && f.target.Stop == nil:
		p.Subject, p.Problem = "the applier", fmt.Sprintf("it is %v and %s behind", r.TargetLatency, display.Count(f.pending(), "change"))
		p.Remedy = "look at the target for locks, slow disks and missing indexes; `redoline plan` shows a split into more tasks"
	default:
		return nil
	}
	if r.CatchUp != nil {
		p.Remedy = fmt.Sprintf("none, if you can wait: it will catch up in about %v", r.CatchUp)
	}
	return []Problem{p}
}

func (f *facts) blemishes() (problems []Problem) {
	reload := func(name table.Name, what, afterwards string) {
		remedy := plans.ReloadCommand(f.task.Name, name) + afterwards
		if !f.asked.Journal {
			remedy = "`redoline validate --repair`, or " + remedy
		}
		problems = append(problems, Problem{Degraded, Target, "table " + name.String(), what, remedy})
	}
	if f.vitals.Unfit != "" {
		problems = append(problems, Problem{Degraded, Capture, "a selected table", "it is not replicated: " + f.vitals.Unfit, "mend it, and capture takes it in; capture's log names all such tables"})
	}
	if f.plans.Refused != "" {
		problems = append(problems, Problem{Degraded, Capture, "the mapping", "an edit is refused, and the last rules still hold: " + f.plans.Refused, "mend or undo the edit"})
	}
	if f.target != nil {
		for _, d := range f.target.Diverged {
			reload(d.Name, "it has diverged, as changes were skipped", "")
		}
	}
	for _, v := range f.validations {
		if v.State == validator.Different {
			reload(v.Table, "its last validation found "+v.String(), " and then `redoline validate`")
		}
	}
	for _, t := range f.plans.Unlive {
		if t.State == "held" && t.Stop == nil {
			problems = append(problems, Problem{Degraded, Apply, "table " + t.Name.String(), "it gets no changes, as its load was cancelled", plans.ReloadCommand(f.task.Name, t.Name)})
		}
	}
	return problems
}
