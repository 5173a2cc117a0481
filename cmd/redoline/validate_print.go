package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"redoline/pkg/display"
	"redoline/validator"
)

func printReport(w io.Writer, report *validator.Report) {
	equal := 0
	for _, r := range report.Tables {
		if printResult(w, r); r.State == validator.Equal {
			equal++
		}
	}
	fmt.Fprintf(w, "%d of %s %s equal.\n", equal, display.Count(len(report.Tables), "table"), english.PluralWord(len(report.Tables), "is", "are"))
}

func printResult(w io.Writer, r *validator.Result) {
	fmt.Fprintf(w, "%s: %s\n", r.Table, summary(r))
	if r.Apart != "" && r.State == validator.Different {
		fmt.Fprintf(w, "  %s, so these may be changes that the target has yet to get\n", r.Apart)
	}
	unlisted := r.Total()
	for _, d := range r.Differences {
		key := make([]string, len(d.Key))
		for i, field := range d.Key {
			key[i] = field.Column + "=" + field.Value.String()
		}
		if fmt.Fprintf(w, "  %-9s (%s)", d.Kind, strings.Join(key, ", ")); d.Rows > 1 {
			fmt.Fprintf(w, ", %d times", d.Rows)
		}
		fmt.Fprintln(w)
		for _, c := range d.Columns {
			fmt.Fprintf(w, "    %s: source %v, target %v\n", c.Column, c.Source, c.Target)
		}
		unlisted -= d.Rows
	}
	if unlisted > 0 {
		fmt.Fprintf(w, "  and %s, past the limit of the list\n", display.Count(unlisted, "more row"))
	}
	for _, s := range r.Skipped {
		fmt.Fprintf(w, "  column %s was not compared: %s\n", s.Column, s.Reason)
	}
}

func summary(r *validator.Result) string {
	text := fmt.Sprintf("%s, %s at position %d", r.State, display.Count(r.Rows, "row"), r.Position)
	switch {
	case r.State == validator.NotCompared:
		return "not compared, as " + r.Problem
	case r.Total() > 0:
		return text + ": " + r.String()
	case r.Repaired > 0:
		return fmt.Sprintf("%s, after repairing %d", text, r.Repaired)
	case r.Partial:
		return text + ", near the changes since it was last compared"
	}
	return text
}

// printValidations is the part of status.
func printValidations(w io.Writer, results []*validator.Result) {
	equal, oldest := 0, time.Now()
	for _, r := range results {
		if r.State != validator.Equal {
			continue
		} else if equal++; r.Time.Before(oldest) {
			oldest = r.Time
		}
	}
	if equal > 0 {
		fmt.Fprintf(w, "validated %d of %s equal, the oldest compared %s\n", equal, display.Count(len(results), "table"), ago(oldest))
	}
	for _, r := range results {
		if r.Time.IsZero() {
			fmt.Fprintf(w, "validated %s: not yet; its first comparison has not ended\n", r.Table)
		} else if r.State != validator.Equal {
			fmt.Fprintf(w, "validated %s: %s; %s\n", r.Table, summary(r), ago(r.Time))
		}
	}
}

func printVerdict(w io.Writer, v *validator.Verdict) {
	if v.Validation != nil {
		printReport(w, v.Validation)
	}
	for _, e := range v.Evidence {
		mark := "FAILED"
		if e.Passed {
			mark = "ok"
		}
		fmt.Fprintf(w, "%-7s %s: %s\n", mark, e.Check, e.Detail)
	}
	for _, note := range v.Notes {
		fmt.Fprintf(w, "note    %s\n", note)
	}
	if v.Ready {
		fmt.Fprintln(w, "READY: end capture and the applier, and point the applications at the target.")
	} else {
		fmt.Fprintln(w, "NOT READY")
	}
}
