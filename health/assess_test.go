package health

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"redoline/applier"
	"redoline/capture"
	"redoline/pkg/plans"
	"redoline/pkg/table"
	"redoline/pkg/topics"
	"redoline/validator"
)

var (
	noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	emp  = table.Name{Schema: "hr", Table: "emp"}
)

func before(d time.Duration) int64 { return noon.Add(-d).UnixMilli() }

// well returns the facts of a task that is caught up.
func well() *facts {
	return &facts{
		task: topics.Task{Name: "hr"}, now: noon, retention: 168 * time.Hour,
		head:   &topics.Status{State: topics.Running, Heartbeat: noon, Changes: 100, NextOffset: 500},
		vitals: capture.Vitals{Fresh: before(time.Second), Drained: true},
		target: &applier.Status{Running: true}, applied: &place{500, 100},
		plans: applier.Planned{Task: plans.Task{Tables: []plans.Member{{Target: emp}}}},
	}
}

func (f *facts) fallBehind(d time.Duration) {
	f.applied, f.next = &place{400, 60}, topics.Next{Written: noon.Add(-d), Committed: noon.Add(-d)}
}

func (f *facts) load(read, copied int) {
	f.plans.Unlive = []applier.TableStatus{{
		Name: emp, State: "loading", Chunks: 100, ChunksRead: read, ChunksCopied: copied, Rounds: 1, Bytes: 1 << 30, Began: noon.Add(-10 * time.Minute),
	}}
}

func (f *facts) keepLogs(kept, used time.Duration) {
	f.vitals.Needed, f.vitals.Expires, f.vitals.Basis = before(used), before(used-kept), capture.Stated
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		change  func(*facts)
		verdict Verdict
		slow    Stage
		summary string
	}{
		{func(*facts) {}, Healthy, "", "the target is within 1.0s"},
		{func(f *facts) { f.target, f.applied = nil, nil }, Healthy, "", "no target was looked at"},
		{func(f *facts) { f.target = nil }, Healthy, "", "no target was looked at"},
		{func(f *facts) { f.vitals.Fresh, f.vitals.Heard = before(time.Hour), before(time.Second) }, Behind, Source, "nothing newer"},
		{func(f *facts) { f.vitals.Fresh, f.vitals.Heard = before(time.Hour), before(time.Hour) }, Down, Source, "capture: it cannot read its source"},
		{func(f *facts) { f.target, f.asked.Name = &applier.Status{State: applier.NeverApplied}, "topics rh.*" }, Down, "", "never run for this task on topics rh.*"},
		{func(f *facts) { f.fallBehind(90 * time.Second) }, Behind, Apply, "1m30s and 40 changes behind"},
		{func(f *facts) { f.fallBehind(90 * time.Second); f.vitals.SkewMillis = -80_000 }, Healthy, "", "within 10s"},
		{func(f *facts) { f.vitals.Fresh = before(time.Hour) }, Behind, Source, "nothing newer than 1h00m"},
		{func(f *facts) { f.vitals = capture.Vitals{Fresh: before(time.Hour)} }, Behind, Capture, "capture: it is 1h00m behind"},
		{func(f *facts) { f.head.State, f.vitals.Fresh = topics.NotRunning, before(time.Hour) }, Down, Capture, "capture: it is not running"},
		{func(f *facts) { f.faults.Kafka, f.head = errors.New("refused"), nil }, Down, "", "Kafka: it cannot be read"},
		{func(f *facts) { f.faults.Kafka, f.now = errors.New("refused"), noon.Add(time.Hour) }, Down, Kafka, "Kafka: it cannot be read"},
		{func(f *facts) { f.keepLogs(6*time.Hour, 330*time.Minute) }, AtRisk, "", "may be deleted in 30m00s"},
		{func(f *facts) { f.keepLogs(30*time.Minute, time.Second) }, Healthy, "", "within"},
		{func(f *facts) { f.load(26, 25) }, Loading, Source, "1 table loading, 25% copied, about 30m00s to go"},
		{func(f *facts) { f.load(70, 50) }, Loading, Apply, "about 10m00s to go"},
		{func(f *facts) { f.target.Diverged = []applier.DivergedTable{{Name: emp}} }, Degraded, "", "hr.emp: it has diverged"},
		{func(f *facts) { f.validations = []*validator.Result{{Table: emp, State: validator.Different}} }, Degraded, "", "last validation"},
		{func(f *facts) { f.plans.Ended, f.head.State, f.target.Running = 7, topics.NotRunning, false }, Finished, "", "position 7"},
		{func(f *facts) {
			f.fallBehind(time.Hour)
			f.target.Stop, f.plans.Refused = &applier.Stop{Subject: "table hr.emp", Time: noon}, "no"
		}, Stopped, Apply, "table hr.emp needs an operator, and 1 more problem"},
	} {
		f := well()
		c.change(f)
		r := f.assess(nil)
		if r.Verdict != c.verdict || r.Slow != c.slow || !strings.Contains(r.Summary, c.summary) {
			t.Errorf("got %s, slow at %q: %s\nwant %s, slow at %q: %s", r.Verdict, r.Slow, r.Summary, c.verdict, c.slow, c.summary)
		}
	}
}

func TestForecastsGoByTheRecentPace(t *testing.T) {
	earlier := well()
	earlier.fallBehind(6 * time.Minute)
	earlier.load(20, 15)
	earlier.now = noon.Add(-time.Minute)
	f := well()
	f.fallBehind(4 * time.Minute)
	f.load(30, 25)
	f.head.Changes = 700
	r := f.assess(History{}.with(earlier.sample(earlier.assess(nil))))
	// In a minute, the latency fell from five minutes to four, and a tenth was copied.
	if r.CatchUp.String() != "4m00s" || r.Load.Left.String() != "7m30s" || r.Pace.Captured != 10 {
		t.Errorf("it catches up in %v and loads in %v, at %+v", r.CatchUp, r.Load.Left, r.Pace)
	}
	if f.target.Running = false; f.assess(nil).Load.Left != nil {
		t.Error("a load with no applier has a time to finish")
	}
}

func TestOnlyAFallingLatencyHasAForecast(t *testing.T) {
	// Each has the latencies of samples ten seconds apart, and 40 seconds follows.
	for falling, histories := range map[bool][][]Seconds{
		true:  {{70, 60, 50}, {1, 90, 70, 50}},
		false: {{300, 100, 10, 20, 30}, {300, 1, 41}, {90, 60, 40}, {}},
	} {
		for _, latencies := range histories {
			var h History
			for i, latency := range latencies {
				h = h.with(Sample{Time: noon.Add(time.Duration(i-len(latencies)) * 10 * time.Second), TargetLatency: &latency})
			}
			if got := h.catchUp(noon, 40); (got != nil) != falling {
				t.Errorf("after %v, the forecast is %v", latencies, got)
			}
		}
	}
}

func TestRemediesFitWhatWasAsked(t *testing.T) {
	f := well()
	f.target.Diverged, f.asked.Journal = []applier.DivergedTable{{Name: emp}}, true
	if remedy := f.assess(nil).Problems[0].Remedy; remedy != plans.ReloadCommand("hr", emp) {
		t.Errorf("for topics: %s", remedy)
	}
	f = well()
	f.validations = []*validator.Result{{Table: emp, State: validator.Different}}
	if remedy := f.assess(nil).Problems[0].Remedy; !strings.HasSuffix(remedy, "and then `redoline validate`") {
		t.Errorf("a reload alone leaves the last validation standing: %s", remedy)
	}
	f = well()
	if f.target = nil; f.assess(nil).Pending != nil {
		t.Error("one target's offset is given as that of all")
	}
	f.fallBehind(time.Hour)
	if remedy := f.assess(nil).Problems[0].Remedy; !strings.Contains(remedy, "status --target") {
		t.Errorf("with no target: %s", remedy)
	}
}

func TestServedReportsNameNoRow(t *testing.T) {
	for _, key := range []string{"id=SECRET", "a=x): SECRET, b=), column SECRET"} {
		for _, column := range []string{"", "pay"} {
			refusal := &applier.Refusal{Key: key, Column: column, Problem: "it does not fit numeric(5,2), the type (SQLSTATE 22003)"}
			stop := &applier.Stop{Problem: refusal.Error(), Time: noon}
			f := well()
			f.load(1, 1)
			f.target.Stop, f.target.Keys, f.plans.Unlive[0].Stop = stop, []applier.PendingKey{{Stop: stop}}, stop
			r := f.assess(nil)
			served, err := json.Marshal(r.WithoutKeys())
			if must(t, err); strings.Contains(string(served), "SECRET") || !strings.Contains(string(served), column+": "+refusal.Problem) {
				t.Errorf("served %s", served)
			}
			if !strings.Contains(r.Problems[0].Problem, key) {
				t.Error("the report itself has lost the key")
			}
		}
	}
}
