// Package finding holds what a readiness check reports: a problem, and the
// statement that fixes it.
package finding

import (
	"errors"
	"slices"
	"strings"

	"redoline/pkg/stop"
)

// Severity says whether replication can start.
type Severity string

const (
	// Error marks what keeps replication from starting, or is sure to stop it.
	Error Severity = "error"
	// Warning marks what may stop it later.
	Warning Severity = "warning"
)

// Finding is one problem. It never holds a secret or a row's values.
type Finding struct {
	Severity Severity `json:"severity"`
	// Subject is the database, table, folder or topic at fault.
	Subject string `json:"subject"`
	Problem string `json:"problem"`
	// Fix is the statement to run, or else what to do.
	Fix string `json:"fix"`
}

func (f Finding) String() string {
	return string(f.Severity) + ": " + f.Subject + ": " + f.Problem + "\n  Fix: " + f.Fix
}

// FromError reports an error. A [stop.Error] brings its own subject and fix,
// and any other need not name the subject again.
func FromError(err error, subject, fix string) Finding {
	if e, ok := errors.AsType[*stop.Error](err); ok {
		return Finding{Error, e.Subject, e.Problem, e.Remedy}
	}
	return Finding{Error, subject, strings.TrimPrefix(err.Error(), subject+": "), fix}
}

// HasError reports whether any finding is an [Error].
func HasError(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Error })
}
