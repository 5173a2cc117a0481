package postgres

import "time"

// SetFrozenAfter shortens a standby's wait.
func (t *Target) SetFrozenAfter(d time.Duration) { t.frozenAfter = d }

// SetLargestStatement stands in for the limit of the protocol.
func (t *Target) SetLargestStatement(bytes int) { t.largestStatement = bytes }
