package deferred

import (
	"bytes"
	"cmp"

	"redoline/schemas"
)

// maxFollowed bounds the changes of a stretch. Each takes some 600 bytes and its key.
var maxFollowed = 50_000

// followed is a row of which some change awaits the end of the transaction.
type followed struct {
	// Address is where the row is at the commit.
	Address
	// last holds, by column, the index of the last change that sets it. It is
	// empty if the row was deleted.
	last map[int]int
}

type rowName struct {
	table int
	name  string
}

func (n rowName) bytes() []byte { return append(schemas.AppendLong(nil, int64(n.table)), n.name...) }

// follower finds out what becomes of the rows of a stretch of changes.
type follower struct {
	*Completion
	// The stretch runs from the index start up to end, which is -1 for the last.
	start, end int
	// rows is by the index of a change in the stretch.
	rows           map[int]*followed
	byRowID, byKey map[rowName]*followed
}

func newFollower(c *Completion, start int) *follower {
	return &follower{c, start, -1, map[int]*followed{}, map[rowName]*followed{}, map[rowName]*followed{}}
}

func keyName(t *tableState, key [][]byte) rowName {
	var name []byte
	for _, v := range key {
		name = schemas.AppendBytes(name, v)
	}
	return rowName{t.ID(), string(name)}
}

func (f *follower) take(ch *change) error {
	if ch.table == nil || ch.index < f.start || f.census.alone(ch) {
		return nil
	}
	awaits := ch.awaitsEnd()
	if awaits && f.end < 0 && len(f.rows) == maxFollowed {
		f.end = ch.index
	}
	r := f.find(ch)
	if awaits && f.end < 0 {
		if r == nil {
			r = &followed{last: map[int]int{}}
		}
		f.rows[ch.index] = r
	}
	if r != nil {
		f.move(r, ch)
	}
	return nil
}

// rowOf returns what becomes of the row of a change in the stretch, if that awaits the end.
func (f *follower) rowOf(ch *change) *followed {
	r := f.rows[ch.index]
	if r == nil && ch.awaitsEnd() { // It is alone.
		r = &followed{last: map[int]int{}}
		r.pass(ch)
	}
	return r
}

// find returns the row that a change is to, if that is followed.
func (f *follower) find(ch *change) *followed {
	rowID := ch.rowID()
	if r := f.byRowID[rowName{ch.table.ID(), rowID}]; r != nil {
		return r
	}
	key := ch.keyBefore()
	if ch.row.Op == schemas.OpInsert {
		key = ch.keyAfter()
	}
	r := f.byKey[keyName(ch.table, key)]
	switch {
	case r == nil || r.RowID != "" && rowID != "":
		return nil
	case ch.row.Op == schemas.OpInsert:
		f.gap(ch.table, reasonSharedKey)
		return nil
	}
	return r
}

const reasonSharedKey = "two rows held one key for a while, and the log does not tell them apart"

func (f *follower) move(r *followed, ch *change) {
	t := ch.table
	if old := keyName(t, r.Key); f.byKey[old] == r {
		delete(f.byKey, old)
	}
	if r.pass(ch); ch.row.Op == schemas.OpDelete {
		delete(f.byRowID, rowName{t.ID(), r.RowID})
		return
	}
	if r.RowID != "" {
		f.byRowID[rowName{t.ID(), r.RowID}] = r
	}
	if name := keyName(t, r.Key); r.Key != nil {
		if other := f.byKey[name]; other != nil && other.RowID == "" {
			f.gap(t, reasonSharedKey)
		}
		f.byKey[name] = r
	}
}

// pass takes the row past a change to it.
func (r *followed) pass(ch *change) {
	if ch.row.Op == schemas.OpDelete {
		clear(r.last)
		return
	}
	r.RowID = cmp.Or(r.RowID, ch.rowID())
	if key := ch.keyAfter(); key != nil {
		r.Key = make([][]byte, len(key))
		for i, v := range key {
			r.Key[i] = bytes.Clone(v)
		}
	}
	for i := range ch.cells {
		if _, awaited := r.last[i]; ch.cells[i].awaitsEnd() || awaited && ch.sets(i) {
			r.last[i] = ch.index
		}
	}
}
