package postgres

import "time"

// SetFrozenAfter shortens a standby's wait.
func (t *Target) SetFrozenAfter(d time.Duration) { t.frozenAfter = d }
