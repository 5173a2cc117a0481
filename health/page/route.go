package page

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"redoline/health"
	"redoline/pkg/topics"
)

// figure is a number that heads the page.
type figure struct{ Title, Value, Note string }

const unknown = "–"

func span(s *health.Seconds) string {
	if s == nil {
		return unknown
	}
	return s.String()
}

func figures(r *health.Report) []figure {
	behind := figure{"Behind the source", span(r.TargetLatency), "Kafka: " + span(r.SourceLatency)}
	if r.CatchUp != nil {
		behind.Note = fmt.Sprintf("caught up in about %v", r.CatchUp)
	}
	waiting := figure{"Changes waiting", unknown, "no target was looked at: see the applier's page"}
	if r.Pending != nil {
		waiting.Value, waiting.Note = humanize.Comma(*r.Pending), "in Kafka, not yet applied"
	}
	log := figure{"Source log left", span(r.LogLeft), "no limit is known"}
	if r.LogLeft != nil {
		log.Note = r.LogBasis.Explain()
	}
	kafka := figure{"Kafka retention left", span(r.KafkaLeft), "no limit is known"}
	if r.KafkaLeft != nil {
		kafka.Note = "for the next record needed"
	}
	all := []figure{behind, waiting, log, kafka}
	if l := r.Load; l != nil {
		all = append(all, figure{"Load finishes in", span(l.Left), fmt.Sprintf("%d%% of the chunks copied", int(l.Percent))})
	}
	return all
}

// stage is a box of the route's picture.
type stage struct {
	Name  health.Stage
	Title string
	Lines []string
	// Verdict is the worst of its problems', or empty if nothing is known of it.
	Verdict health.Verdict
	Slow    bool
}

func route(r *health.Report) []stage {
	stages := []stage{
		{Name: health.Source, Title: "Source"}, {Name: health.Capture, Title: "Capture"}, {Name: health.Kafka, Title: "Kafka"},
		{Name: health.Apply, Title: "Apply"}, {Name: health.Target, Title: "Target"},
	}
	source, capture, kafka, apply, target := &stages[0], &stages[1], &stages[2], &stages[3], &stages[4]
	say := func(s *stage, lines ...string) { s.Lines, s.Verdict = append(s.Lines, lines...), health.Healthy }
	if c := r.Capture; c != nil {
		say(capture, span(r.SourceLatency)+" behind", string(c.State))
		say(kafka, english.Plural(int(c.Changes), "change", "")+" so far")
		if c.State == topics.Running {
			say(source, fmt.Sprint("position ", c.Position), fmt.Sprint("open transactions: ", c.Open))
		}
		if c.State == topics.Running && c.Open > 0 {
			say(source, "the oldest for "+span(r.OldestOpen))
		}
	}
	if r.Pending != nil {
		say(kafka, humanize.Comma(*r.Pending)+" waiting")
		say(apply, span(r.TargetLatency)+" behind")
	}
	if a := r.Apply; a != nil {
		say(apply, string(a.State))
		say(target, fmt.Sprint("position ", a.Position), r.Census())
	}
	if p := r.Pace; p != nil {
		say(capture, perSecond(p.Captured)+" changes/s")
		if r.Pending != nil {
			say(apply, perSecond(p.Applied)+" changes/s")
		}
		if p.Loaded > 0 {
			say(apply, perSecond(p.Loaded)+" rows/s loaded")
		}
	}
	for i := range stages {
		s := &stages[i]
		if at := slices.IndexFunc(r.Problems, func(p health.Problem) bool { return p.Stage == s.Name }); at >= 0 {
			s.Verdict = r.Problems[at].Verdict
		}
		if s.Slow = s.Name == r.Slow; s.Lines == nil {
			s.Lines = []string{"not known"}
		}
	}
	return stages
}

func perSecond(rate float64) string { return humanize.Comma(int64(rate + 0.5)) }
