//go:build !linux

package harness

import "time"

// alarm sleeps on Go's own timers.
type alarm struct{}

func (*alarm) sleepUntil(due time.Time) error {
	time.Sleep(time.Until(due))
	return nil
}

func (*alarm) close() {}
