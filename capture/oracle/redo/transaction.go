package redo

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"redoline/capture/sorter"
)

// slotKey names a slot of an undo segment in a container. One transaction at a
// time owns it, and rollback records give no more than this.
type slotKey uint64

func keyOf(container, segment, slot uint16) slotKey {
	return slotKey(container)<<32 | slotKey(segment)<<16 | slotKey(slot)
}

func (k slotKey) container() uint16 { return uint16(k >> 32) }

// xid spells a transaction id as Oracle does: undo segment, slot, sequence.
func (k slotKey) xid(sequence uint32) string {
	var b [24]byte
	id := strconv.AppendUint(b[:0], uint64(uint16(k>>16)), 10)
	id = strconv.AppendUint(append(id, '.'), uint64(uint16(k)), 10)
	return string(strconv.AppendUint(append(id, '.'), uint64(sequence), 10))
}

// transaction is what the decoder knows of an open transaction, besides the
// finished rows that the sorter holds.
type transaction struct {
	rows *sorter.Transaction
	// sequence is 0 until a record gives it.
	sequence uint32
	// headless is set if the transaction began before the first record read.
	headless bool
	// began is the SCN of its first record that was read.
	began SCN
	// parent is zero unless it is a branch.
	parent XID

	// group holds the pairs of a row change that is not complete yet, and
	// undoing the pieces still to be undone of one that was. Both concern table.
	group   []*pair
	object  uint32
	undoing []byte
	table   Table
	// undoParts are the later parts of an undo record that spans blocks.
	undoParts []fields
	// ddl is nil unless the transaction changes the dictionary.
	ddl *DDL
	// deferred is set once rows has been given a step, and writes lists the LOBs
	// whose data is kept, oldest first.
	deferred bool
	writes   []lobWrite

	// fault is the first error that a change met, at depth faultDepth of the
	// stack. It counts only if that change is not undone, nor made void.
	fault      error
	faultTable int
	faultDepth int
}

// gap gives up on what t does to table.
func (t *transaction) gap(table Table, reason string) {
	t.rows.Gap(table.ID(), table.Name(), reason)
	if t.table == table {
		t.group, t.undoing, t.table = nil, nil, nil
	}
}

// settle is called where no row change may be half done or half undone.
func (t *transaction) settle() {
	switch {
	case len(t.undoing) > 0:
		t.gap(t.table, "only some pieces of a row change were rolled back")
	case changesRow(t.group):
		t.gap(t.table, "a row change lacks its last piece")
	}
	t.group = nil
}

// ending is a commit that waits for the rest of its record to be decoded.
type ending struct {
	rows     *sorter.Transaction
	commit   sorter.Commit
	ddl      *DDL
	deferred bool
}

// find returns the transaction in a slot, opening one if its beginning was not
// read. A sequence of 0 matches any.
func (d *Decoder) find(key slotKey, sequence uint32) (*transaction, error) {
	t := d.open[key]
	if t != nil && sequence != 0 && t.sequence != 0 && sequence != t.sequence {
		if err := d.evict(key, t, sequence); err != nil {
			return nil, err
		}
		t = nil
	}
	if t == nil {
		t = d.start(key, sequence)
		t.headless = true
	}
	if t.sequence == 0 {
		t.sequence = sequence
	}
	return t, nil
}

// evict handles a transaction whose slot is used again although its end was not
// read. That is harmless if it has nothing to lose. Otherwise a crash has most
// likely killed it, but only if the successor's sequence is later: any other
// means that records are repeated or out of order.
func (d *Decoder) evict(key slotKey, t *transaction, successor uint32) error {
	if d.replay || t.rows.Empty() && t.ddl == nil {
		d.sorter.Discard(t.rows)
		d.forget(key, t)
		return nil
	}
	id := key.xid(t.sequence)
	if !d.AllThreads || successor <= t.sequence {
		return fmt.Errorf("transaction %s uses the slot of %s, whose end is not in the logs read", key.xid(successor), id)
	}
	changed, err := t.rows.Tables()
	if err != nil {
		return err
	}
	for _, number := range slices.Sorted(maps.Keys(changed)) {
		if table := d.catalog.ByID(number); table != nil {
			t.gap(table, "transaction "+id+" changed it and has no end in the log; if an instance crashed then, it was rolled back and nothing is missing")
		} else {
			t.rows.Void(number)
		}
	}
	d.ended = append(d.ended, ending{rows: t.rows, commit: sorter.Commit{ID: id, Position: d.record.SCN, Time: time.Unix(d.clockUnix, 0).UTC()}})
	d.forget(key, t)
	return nil
}

func (d *Decoder) forget(key slotKey, t *transaction) {
	delete(d.open, key)
	d.dropBranch(key, t.parent)
	d.unfollow(t, t.writes)
	*t = transaction{}
	d.spare = append(d.spare, t)
}

// findXID is find for the 8-byte transaction id at the start of b.
func (d *Decoder) findXID(v *vector, b []byte) (*transaction, error) {
	return d.find(keyOf(v.container(), v.order.u16(b, 0), v.order.u16(b, 2)), v.order.u32(b, 4))
}

func (d *Decoder) start(key slotKey, sequence uint32) (t *transaction) {
	if n := len(d.spare); n > 0 {
		t, d.spare = d.spare[n-1], d.spare[:n-1]
	} else {
		t = new(transaction)
	}
	t.rows, t.sequence, t.began = d.sorter.Begin(d.cursor()), sequence, d.record.SCN
	t.rows.Began = sorter.Beginning{Parts: [3]uint32{uint32(uint16(key >> 16)), uint32(uint16(key)), sequence}, Unix: d.unix(d.record.clock)}
	d.open[key] = t
	return t
}

// unix places a reading of the zoneless clock, by the last transaction's end.
func (d *Decoder) unix(clock uint32) int64 {
	if clock == d.clock {
		return d.clockUnix
	}
	return d.clockUnix + int64(wallClock(clock).Sub(wallClock(d.clock))/time.Second)
}

// slotOf reads the first field of a 5.2 or 5.4 vector.
func slotOf(v *vector) (key slotKey, sequence uint32, f []byte, err error) {
	if f = v.field(1); len(f) < 20 {
		return 0, 0, nil, v.tooShort()
	}
	return keyOf(v.container(), v.undoSegment(), v.order.u16(f, 0)), v.order.u32(f, 4), f, nil
}

func (d *Decoder) begin(v *vector) error {
	key, sequence, f, err := slotOf(v)
	if err != nil || sequence == 0 { // With no sequence, it only opens another undo block.
		return err
	}
	if err := d.restart(key, sequence); err != nil || len(f) < 32 {
		return err
	}
	d.setParent(key, d.open[key], XID{v.container(), v.order.u16(f, 24), v.order.u16(f, 26), v.order.u32(f, 28)})
	return nil
}

// restart opens a transaction at its beginning, in a slot that may seem taken.
func (d *Decoder) restart(key slotKey, sequence uint32) error {
	if t := d.open[key]; t != nil {
		if err := d.evict(key, t, sequence); err != nil {
			return err
		}
	}
	d.start(key, sequence)
	return nil
}

const endRolledBack = 0x04

func (d *Decoder) end(v *vector) error {
	key, sequence, f, err := slotOf(v)
	if err != nil {
		return err
	}
	return d.finish(key, sequence, f[16]&endRolledBack == 0, commitTime(d.record, v))
}

func (d *Decoder) finish(key slotKey, sequence uint32, committed bool, at time.Time) error {
	t, err := d.find(key, sequence)
	if err != nil {
		return err
	}
	t.settle()
	counts := committed && !d.replay
	t.headless = t.headless && (d.Container == nil || *d.Container == key.container())
	if d.clock, d.clockUnix = d.record.clock, at.Unix(); counts {
		d.lastCommit = at
	}
	if counts && t.began != 0 && t.began < d.Began {
		d.spanned = min(cmp.Or(d.spanned, t.began), t.began)
	}
	commit := sorter.Commit{Position: d.record.SCN, Time: d.lastCommit}
	if counts && t.headless {
		commit.ID = key.xid(t.sequence)
		if err := d.OnHeadless(commit, t.rows); err != nil {
			return err
		}
	}
	if committed {
		if err := d.joinBranches(key, t); err != nil {
			return err
		}
	}
	if !counts || t.rows.Empty() && !t.headless && t.ddl == nil {
		d.sorter.Discard(t.rows)
		d.forget(key, t)
		return nil
	}
	commit.ID = key.xid(t.sequence)
	if t.fault != nil && t.ddl != nil {
		t.ddl.Fault, t.ddl.FaultTable = t.fault, t.faultTable
	} else if t.fault != nil {
		return t.fault
	}
	d.ended = append(d.ended, ending{t.rows, commit, t.ddl, t.deferred})
	d.forget(key, t)
	return nil
}

// commitTime prefers the Unix time that ends a 5.4 vector, as the record's own
// clock has no zone.
func commitTime(r *Record, end *vector) time.Time {
	if f := end.field(max(len(end.lengths)/2, 2)); len(f) == 4 {
		return time.Unix(int64(end.order.u32(f, 0)), 0).UTC()
	}
	return wallClock(r.clock)
}

// EndTime returns the time at which r ends a transaction, if it does.
func (r *Record) EndTime() (at time.Time, ok bool) {
	var room [8]vector
	vectors, _ := appendVectors(room[:0], r) // Decode reports a broken record.
	for i := range vectors {
		if v := &vectors[i]; v.op == opEnd {
			return commitTime(r, v), true
		}
	}
	return at, false
}
