package plans

import "time"

// Rest returns how long a stage that has just looked at so many loads should not
// do so again. If it did after each chunk or job, the work would grow with the square
// of the tables. A few need no rest, and so keep their latency.
func Rest(loads int) time.Duration {
	const few, each = 64, 100 * time.Microsecond
	return time.Duration(max(loads-few, 0)) * each
}
