package deferred

import (
	"bytes"
	"slices"

	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/value"
	"redoline/capture/sorter"
	"redoline/schemas"
)

// change is one entry to publish. It owns its memory, unless it has no table.
type change struct {
	// index is that of its first step.
	index int
	// table is nil for an entry that is passed on as it is.
	table *tableState
	entry sorter.Entry

	row redo.Row
	// cells says for each column of the layout what the change leaves there.
	cells []cell
	// doubtful is set if the change, or a write that is a part of it, may have been rolled back.
	doubtful bool
}

type cellState uint8

const (
	// asLogged is a column that is not apart, and whose images are right.
	asLogged cellState = iota
	// unset is published as not logged.
	unset
	// known has its Avro value in data, which is empty for NULL.
	known
	// blank is an empty LOB. Oracle also stores one while it writes the real
	// value, so it counts only if nothing sets the column later.
	blank
	// owed has to be fetched.
	owed
)

type cell struct {
	state cellState
	data  []byte
	// lob is the id in the locator, and paged is set if data came from outside the row.
	lob   []byte
	paged bool
	// draft is what LogMiner's writes have made of the value so far.
	draft *draft
}

func (c *cell) awaitsEnd() bool { return c.state == blank || c.state == owed }

func (ch *change) awaitsEnd() bool {
	return slices.ContainsFunc(ch.cells, func(c cell) bool { return c.awaitsEnd() })
}

// set takes the bytes that lie in a LOB.
func (c *cell) set(column *value.Column, stored []byte) {
	avro, err := column.AppendStored(nil, stored)
	switch c.data = avro; {
	case err != nil: // The database may still make sense of them.
		c.state = owed
	case len(stored) == 0:
		c.state = blank
	default:
		c.state = known
	}
}

// assigns reports whether a change may give a position another value.
func assigns(row *redo.Row, i int) bool {
	before, after := row.Before.At(i), row.After.At(i)
	return after != nil && (before == nil || !bytes.Equal(before, after))
}

// sets is assigns for a column of the layout.
func (ch *change) sets(column int) bool {
	if state := ch.cells[column].state; state != asLogged {
		return state != unset
	}
	return assigns(&ch.row, ch.table.layout.Columns[column].Position-1)
}

// setsOnlyLOBs reports whether ch is an update of nothing but columns that are apart.
func (ch *change) setsOnlyLOBs() bool {
	for i, decoder := range ch.table.layout.Decoders {
		if !decoder.IsApart() && ch.sets(i) {
			return false
		}
	}
	return ch.row.Op == schemas.OpUpdate
}

// key returns the row's identity in the first of the images that has each column,
// or nil if it has none.
func (ch *change) key(images ...redo.Image) (key [][]byte) {
	l := ch.table.layout
	for _, i := range l.Identity {
		at := slices.IndexFunc(images, func(m redo.Image) bool { return len(m.At(l.Columns[i].Position-1)) > 0 })
		if at < 0 {
			return nil
		}
		key = append(key, images[at].At(l.Columns[i].Position-1))
	}
	return key
}

func (ch *change) keyBefore() [][]byte { return ch.key(ch.row.Before) }
func (ch *change) keyAfter() [][]byte  { return ch.key(ch.row.After, ch.row.Before) }

// rowID is empty if the log does not give it.
func (ch *change) rowID() string {
	if ch.row.DataObject == 0 {
		return ""
	}
	return string(value.AppendRowID(nil, ch.row.DataObject, ch.row.DBA, ch.row.Slot))
}

// precedes reports whether next is a change to the row that ch leaves.
func (ch *change) precedes(next *change) bool {
	switch a, b := &ch.row, &next.row; {
	case ch.table != next.table || a.Op == schemas.OpDelete:
		return false
	case a.DataObject != 0 && b.DataObject != 0:
		return a.DataObject == b.DataObject && a.DBA == b.DBA && a.Slot == b.Slot
	}
	key := ch.keyAfter()
	return key != nil && slices.EqualFunc(key, next.keyBefore(), bytes.Equal)
}

// absorb makes one change of ch and the next, which only sets LOBs.
func (ch *change) absorb(next *change) {
	for _, i := range ch.table.layout.Apart {
		if next.cells[i].state != unset {
			ch.cells[i] = next.cells[i]
		}
	}
	if ch.row.DataObject == 0 {
		ch.row.DataObject, ch.row.DBA, ch.row.Slot = next.row.DataObject, next.row.DBA, next.row.Slot
	}
}

// distrust has the columns that are neither apart nor in the key fetched, if
// the change sets them.
func (ch *change) distrust() {
	l := ch.table.layout
	for i, decoder := range l.Decoders {
		switch {
		case decoder.IsApart() || slices.Contains(l.Identity, i):
		case ch.row.Op == schemas.OpInsert || ch.sets(i):
			ch.cells[i].state = owed
		default:
			ch.cells[i].state = unset
		}
	}
}

// patch gives the images what the cells say. No old value is known of a column
// that is not as logged.
func (ch *change) patch(before, after [][]byte) {
	for i, c := range ch.cells {
		if c.state == asLogged {
			continue
		}
		if before != nil {
			before[i] = nil
		}
		if after != nil {
			after[i] = c.data
		}
	}
}
