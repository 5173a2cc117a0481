// Package moment reads the places in a change stream that users name: a
// position, which for Oracle is an SCN, or a commit time.
package moment

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Moment is a position or a time. The zero Moment is none.
type Moment struct {
	Position uint64
	Time     time.Time
	// OnClock marks a time at which a service stops, however far it has read.
	OnClock bool
}

var layouts = []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime}

// Parse reads a decimal position, or a time. A time with no zone is in UTC.
// DMS's prefixes "commit_time:" and "server_time:" are allowed.
// The empty string is no moment.
func Parse(text string) (Moment, error) {
	if text == "" {
		return Moment{}, nil
	}
	if position, err := strconv.ParseUint(text, 10, 63); err == nil && position > 0 {
		return Moment{Position: position}, nil
	}
	bare, onClock := strings.CutPrefix(strings.TrimPrefix(text, "commit_time:"), "server_time:")
	for _, layout := range layouts {
		if at, err := time.Parse(layout, bare); err == nil && at.Unix() > 0 {
			return Moment{Time: at.UTC(), OnClock: onClock}, nil
		}
	}
	return Moment{}, fmt.Errorf("%q is neither a position such as 2267708 nor a time such as 2026-03-07T01:44:40Z", text)
}

// IsZero reports whether m is no moment.
func (m Moment) IsZero() bool { return m.Position == 0 && m.Time.IsZero() }

// Before reports whether m is a moment, and a commit comes after it.
func (m Moment) Before(position uint64, at time.Time) bool {
	if m.Position != 0 {
		return position > m.Position
	}
	return !m.Time.IsZero() && at.After(m.Time)
}

// Admits reports whether a commit counts for a reader that starts at m: one after
// a position, so that a copy taken as of it is met exactly, or one from a time on.
// Sources give commit times in whole seconds.
func (m Moment) Admits(position uint64, at time.Time) bool {
	return position > m.Position && !at.Before(m.Time.Truncate(time.Second))
}

func (m Moment) String() string {
	switch {
	case m.Position != 0:
		return strconv.FormatUint(m.Position, 10)
	case m.Time.IsZero():
		return ""
	}
	return m.Time.Format(time.RFC3339Nano)
}
