package moment

// Window is the stretch of a source's commits that a task wants.
type Window struct {
	// Start is the position after which, or the time from which, commits count.
	// That way a copy taken as of a position is met exactly.
	Start Moment
	// Stop is the last position or time that counts.
	Stop Moment
	// UntilCaughtUp ends the stretch with what is committed when reading begins.
	UntilCaughtUp bool
}
