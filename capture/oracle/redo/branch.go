package redo

import (
	"maps"
	"slices"
)

// Parallel DML changes rows in branches. Each has an id and undo of its own, and
// its beginning names its parent. They commit with the parent, so their rows are
// published as a part of it, whether or not they have commit records (P1, P2).

// setParent makes the transaction in a slot a branch, unless parent is zero or itself.
func (d *Decoder) setParent(key slotKey, t *transaction, parent XID) {
	if parent.Sequence == 0 || parent.key() == key {
		return
	}
	if d.branches[parent] == nil {
		d.branches[parent] = map[slotKey]bool{}
	}
	t.parent, d.branches[parent][key] = parent, true
}

func (d *Decoder) dropBranch(key slotKey, parent XID) {
	if parent.Sequence == 0 {
		return
	}
	if delete(d.branches[parent], key); len(d.branches[parent]) == 0 {
		delete(d.branches, parent)
	}
}

// joinBranches moves into a transaction that commits what its open branches have
// done. They stay open, with nothing in them, for commit records that may follow.
func (d *Decoder) joinBranches(key slotKey, parent *transaction) error {
	id := XID{key.container(), uint16(key >> 16), uint16(key), parent.sequence}
	if len(d.branches) == 0 || len(d.branches[id]) == 0 {
		return nil
	}
	for _, slot := range slices.Sorted(maps.Keys(d.branches[id])) {
		t := d.open[slot]
		if t == nil || t.parent != id || t.ddl != nil {
			continue
		}
		t.settle()
		if !d.replay {
			if err := parent.rows.Append(t.rows); err != nil {
				return err
			}
		}
		if parent.deferred = parent.deferred || t.deferred; parent.fault == nil {
			parent.fault, parent.faultTable = t.fault, t.faultTable
		}
		rows := d.sorter.Begin(t.rows.Cursor())
		rows.Began = t.rows.Began
		d.sorter.Discard(t.rows)
		d.unfollow(t, t.writes)
		*t = transaction{rows: rows, sequence: t.sequence}
		d.dropBranch(slot, id)
	}
	return nil
}
