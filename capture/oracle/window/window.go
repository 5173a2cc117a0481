// Package window says which of a source's commits a task wants.
package window

import "redoline/pkg/moment"

// Window is a stretch of the commit order.
type Window struct {
	// Start is the position after which, or the time from which, commits count.
	// That way a copy taken as of a position is met exactly.
	Start moment.Moment
	// Stop is the last position or time that counts.
	Stop moment.Moment
	// UntilCaughtUp ends the stretch with what is committed when reading begins.
	UntilCaughtUp bool
}
