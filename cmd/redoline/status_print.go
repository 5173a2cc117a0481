package main

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"redoline/applier"
	"redoline/health"
	"redoline/pkg/display"
)

// mostListed keeps the report on one screen. JSON has all.
const mostListed = 5

// screen collects the lines of a report.
type screen struct{ bytes.Buffer }

func (s *screen) line(label, format string, args ...any) {
	fmt.Fprintf(s, "%-9s %s\n", label, fmt.Sprintf(format, args...))
}

func list[T any](s *screen, items []T, what string, show func(T)) {
	for _, item := range items[:min(len(items), mostListed)] {
		show(item)
	}
	if more := len(items) - mostListed; more > 0 {
		s.line("", "and %s, which --json lists", display.Count(more, "more "+what))
	}
}

// printStatus gives the verdict, how far behind the task is, what to do, and then the details.
func printStatus(w io.Writer, r *health.Report) {
	var s screen
	s.line(strings.ToUpper(string(r.Verdict)), "task %s: %s", r.Task, r.Summary)
	s.lateness(r)
	list(&s, r.Problems, "problem", func(p health.Problem) {
		s.WriteByte('\n')
		s.line(string(p.Verdict), "%s: %s", p.Subject, p.Problem)
		s.line("Remedy:", "%s", p.Remedy)
	})
	s.WriteByte('\n')
	s.capture(r)
	s.apply(r)
	s.tables(r)
	// A name must not be able to drive the terminal.
	fmt.Fprint(w, strings.Map(func(c rune) rune {
		if unicode.IsControl(c) && c != '\n' {
			return unicode.ReplacementChar
		}
		return c
	}, s.String()))
}

func (s *screen) lateness(r *health.Report) {
	var behind, left []string
	add := func(parts *[]string, format string, span *health.Seconds) {
		if span != nil {
			*parts = append(*parts, fmt.Sprintf(format, span))
		}
	}
	if r.Pending != nil {
		behind = append(behind, display.Count(*r.Pending, "change"))
	}
	add(&behind, "%v at the target", r.TargetLatency)
	add(&behind, "%v in Kafka", r.SourceLatency)
	add(&behind, "caught up in about %v", r.CatchUp)
	if behind != nil {
		s.line("behind", "%s", strings.Join(behind, ", "))
	}
	if r.Load != nil && r.Verdict != health.Loading {
		s.line("loads", "%v", r.Load)
	}
	if r.Slow != "" {
		s.line("slowest", "%s", r.Slow)
	}
	if p := r.Pace; p != nil {
		s.line("pace", "%.0f changes captured, %.0f applied and %.0f rows loaded in a second", p.Captured, p.Applied, p.Loaded)
	}
	add(&left, "%v of the source's log, "+r.LogBasis.Explain(), r.LogLeft)
	add(&left, "%v of Kafka's retention", r.KafkaLeft)
	if left != nil {
		s.line("left", "%s", strings.Join(left, "; "))
	}
}

func (s *screen) capture(r *health.Report) {
	if c := r.Capture; c != nil {
		heard := ago(c.Heartbeat)
		if r.HeartbeatAge != nil {
			heard = r.HeartbeatAge.String() + " ago"
		}
		s.line("capture", "%s; last heard from %s", c.State, heard)
		s.line("", "position %d, %s published, %s open", c.Position, display.Count(c.Changes, "change"), display.Count(c.Open, "source transaction"))
		if o := c.Oldest; o != nil && r.OldestOpen != nil {
			s.line("", "the oldest is %s, begun %v ago, with %s in %d bytes", o.ID, r.OldestOpen, display.Count(o.Changes, "change"), o.Bytes)
		}
	}
	if slot := r.Slot; slot != nil && !slot.Lost {
		size := func(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }
		if s.line("slot", "%s holds back %s of WAL", slot.Name, size(slot.HeldBytes)); slot.LeftBytes != nil {
			s.line("", "the source gives it up after %s more", size(*slot.LeftBytes))
		}
	}
}

func (s *screen) apply(r *health.Report) {
	if r.Target == "" {
		s.line("target", "none was looked at; run status with --target for each that the task has")
	} else {
		s.line("target", "%s", r.Target)
	}
	a := r.Apply
	if a == nil {
		return
	}
	s.line("apply", "%s; last moved %s", a.State, ago(a.AppliedAt))
	s.line("", "position %d, %s in %s, %d skipped", a.Position, display.Count(a.Changes, "change"), display.Count(a.Transactions, "transaction"), a.Skipped)
	list(s, a.Diverged, "table", func(d applier.DivergedTable) {
		s.line("diverged", "%s: %s skipped since %s", d.Name, display.Count(d.Skipped, "change"), d.Since.Format(time.RFC3339))
	})
	list(s, a.Keys, "key", func(k applier.PendingKey) { s.line("checking", "foreign key %s of %s", k.Name, k.Table) })
	printValidations(s, r.Validations)
}

func (s *screen) tables(r *health.Report) {
	if len(r.All) > 0 {
		s.line("tables", "%s", r.Census())
	}
	list(s, r.Tables, "table", func(t health.Table) {
		text := t.State
		if t.Chunks > 0 {
			text += fmt.Sprintf("; %d of %s read, with %s", t.ChunksRead, display.Count(t.Chunks, "chunk"), display.Count(t.RowsRead, "row"))
		}
		if t.Chunks > 0 && r.Apply != nil {
			text += fmt.Sprintf("; %d copied, with %s", t.ChunksCopied, display.Count(t.RowsCopied, "row"))
		}
		if t.Left != nil {
			text += fmt.Sprintf("; about %v to go", t.Left)
		}
		if s.line("table", "%s: %s", t.Name, text); t.Note != "" {
			s.line("", "%s", t.Note)
		}
	})
}

func ago(at time.Time) string {
	if at.IsZero() {
		return "never"
	}
	return health.Seconds(max(time.Since(at), 0).Seconds()).String() + " ago"
}
