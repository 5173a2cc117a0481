package catalog

import (
	"slices"
	"time"

	"redoline/capture/oracle/redo"
	"redoline/pkg/table"
)

// One direct load writes millions of blocks, and none says which load it is of. So
// a table that has had such a gap is muted: it gets no other in that minute of the
// log. A reload must not begin meanwhile, or a later load would go unnoticed (P4).

// mutePause is the time without a block after which a table can be unmuted.
const mutePause = 2 * time.Second

// mute returns the tables that need a gap for a write at a time of the log, or with zero all.
func (c *Catalog) mute(owners []*Table, at time.Time) (gaps []redo.Table) {
	for _, t := range owners {
		if minute := at.Unix() / 60; at.IsZero() {
			gaps = append(gaps, t)
		} else if t.lastBlock = time.Now(); t.GapMinute != minute {
			t.GapMinute, gaps = minute, append(gaps, t)
		}
	}
	if len(gaps) > 0 && !at.IsZero() {
		c.muteChanged()
	}
	return gaps
}

// muteChanged must follow a change to any GapMinute.
func (c *Catalog) muteChanged() {
	c.muted = slices.DeleteFunc(slices.Clone(c.tables), func(t *Table) bool { return t.GapMinute == 0 })
	c.takeSnapshot()
}

// Muted returns the tables whose next block may get no gap.
func (c *Catalog) Muted() (names []table.Name) {
	for _, t := range c.muted {
		names = append(names, t.Name())
	}
	return names
}

// Unmute ends that for the tables whose blocks have paused, and reports whether there
// were any. No log tells when it is called, so the catalog must then be stored at once.
func (c *Catalog) Unmute() (changed bool) {
	for _, t := range c.muted {
		if time.Since(t.lastBlock) >= mutePause {
			t.GapMinute, changed = 0, true
		}
	}
	if changed {
		c.muteChanged()
	}
	return changed
}
