package redo

import (
	"bytes"
	"slices"

	"redoline/capture/oracle/value"
)

// A LOB's pages name no transaction. The marker that opens a write names both
// that and the LOB's id, so only pages that follow a marker are kept.

// MaxWrites is how many of its latest writes a transaction follows. One row has
// no more LOBs than that.
const MaxWrites = 1000

// lobName is a LOB's id in a container.
type lobName struct {
	Container uint16
	ID        [value.LOBIDBytes]byte
}

// lobWrite is a LOB of a table to which a transaction has written.
type lobWrite struct {
	Name  lobName
	Table int
}

// lobWriter is who last began to write to a LOB.
type lobWriter struct {
	*transaction
	table int
}

// lobMarker handles the sign that a LOB changed, which no row vector may show.
func (d *Decoder) lobMarker(v *vector) error {
	const operation, end, row = 1, 3, 4
	kind, body := v.field(2), v.field(3)
	var xidAt, objectAt int
	switch {
	case len(kind) == 0:
		return v.tooShort()
	case kind[0] == operation:
		xidAt, objectAt = 4, 36
	case kind[0] == end:
		xidAt, objectAt = 0, 8
	case kind[0] == row:
		xidAt, objectAt = 8, 0
	default:
		return nil
	}
	if len(body) < max(xidAt+8, objectAt+4) {
		return v.tooShort()
	}
	table, err := d.catalog.Table(v.container(), v.order.u32(body, objectAt))
	if table == nil {
		return err
	}
	switch t, err := d.findXID(v, body[xidAt:]); {
	case err != nil || t.rows.IsVoid(table.ID()):
		return err
	case !table.Deferred():
		t.gap(table, ReasonUnknownLOB)
	case kind[0] == operation:
		w := lobWrite{lobName{v.container(), [value.LOBIDBytes]byte(body[12:])}, table.ID()}
		d.follow(t, w)
		return d.addStep(t, table, &Step{Kind: Begun, LOB: w.Name.ID[:]}, w.Name.ID[:])
	case !slices.ContainsFunc(t.writes, func(w lobWrite) bool { return w.Table == table.ID() }):
		return d.addStep(t, table, &Step{Kind: Noted}, nil)
	}
	return nil
}

// ReasonUnknownLOB is the gap of a LOB write to a table that is not deferred.
const ReasonUnknownLOB = "a LOB was written, and no replicated column of the table is declared as one"

func (d *Decoder) follow(t *transaction, w lobWrite) {
	if t.writes = slices.DeleteFunc(t.writes, func(other lobWrite) bool { return other == w }); len(t.writes) == MaxWrites {
		d.unfollow(t, t.writes[:1])
		t.writes = t.writes[1:]
	}
	t.writes, d.writers[w.Name] = append(t.writes, w), lobWriter{t, w.Table}
}

func (d *Decoder) unfollow(t *transaction, writes []lobWrite) {
	for _, w := range writes {
		if d.writers[w.Name].transaction == t {
			delete(d.writers, w.Name)
		}
	}
}

// refollow takes over the writes of a transaction that was decoded elsewhere.
func (d *Decoder) refollow(t *transaction) {
	for _, w := range t.writes {
		d.writers[w.Name] = lobWriter{t, w.Table}
	}
}

func (d *Decoder) addLOBData(name lobName, s Step) error {
	w, followed := d.writers[name]
	if !followed || w.rows.IsVoid(w.table) {
		return nil
	}
	table := d.catalog.ByID(w.table)
	if s.LOB = name.ID[:]; table == nil {
		return nil
	}
	return d.addStep(w.transaction, table, &s, s.LOB)
}

// lobPage handles a page of a BasicFile. Field 1 has: 4 LOB id, 24 page number, 36 data.
func (d *Decoder) lobPage(v *vector) error {
	page := v.field(1)
	if len(page) < 36 {
		return nil // It is then missed, and its LOB is not decoded.
	}
	return d.addLOBData(lobName{v.container(), [value.LOBIDBytes]byte(page[4:])},
		Step{Kind: Paged, Address: v.block(), Number: int64(v.order.u32(page, 24)), Data: page[36:]})
}

// lobBlock handles a whole block of a SecureFile. Field 1 starts with the
// operation, and field 4 is the data. Field 3 has: 0 its code, 12 LOB id, 28
// flags, 52 bytes used.
func (d *Decoder) lobBlock(v *vector) error {
	const blockImage, loadData, transformed = 6, 4, 0x30
	common, load, data := v.field(1), v.field(3), v.field(4)
	if len(common) < 12 || len(load) < 56 || load[0] != loadData {
		return nil
	}
	s := Step{Kind: Spoilt}
	if used := int(v.order.u16(load, 52)); common[0] == blockImage && load[28]&transformed == 0 && used <= len(data) {
		s = Step{Kind: Loaded, Address: v.block(), Data: data[:used]}
	}
	return d.addLOBData(lobName{v.container(), [value.LOBIDBytes]byte(load[12:])}, s)
}

// lobUndo handles a change to a LOB's blocks in the buffer cache, which may alter
// any that the transaction has written whole.
func (d *Decoder) lobUndo(v *vector, xid []byte) error {
	t := d.open[keyOf(v.container(), v.order.u16(xid, 0), v.order.u16(xid, 2))]
	if t == nil || len(t.writes) == 0 {
		return nil
	}
	return d.addLOBData(t.writes[len(t.writes)-1].Name, Step{Kind: Spoilt})
}

// ended lists the ids of the transaction's writes whose locators a row change renews.
func (t *transaction) ended(row *Row) (ids []byte) {
	if len(t.writes) == 0 {
		return nil
	}
	for i, stored := range row.After {
		if l, ok := value.ParseLocator(stored); ok && !bytes.Equal(stored, row.Before.At(i)) {
			ids = append(ids, l.ID...)
		}
	}
	return ids
}

// dropLOBSteps takes steps that are not row changes off the top of the stack, as
// long as undone accepts their LOB's id. They have no rollback records of their own.
func (t *transaction) dropLOBSteps(undone func(id []byte) bool) error {
	for t.rows.Changes() > 0 {
		e, id, err := t.rows.Top()
		if err != nil || !IsStep(e) || StepKind(e.Op) == Changed || !undone(id) {
			return err
		}
		if _, _, err := t.rows.Undo(); err != nil {
			return err
		}
	}
	return nil
}

// popRow removes the newest row change, with the steps that came after it and
// the writes that it ended. It returns false if there is none.
func (t *transaction) popRow() (table int, tag []byte, ok bool, err error) {
	if t.deferred {
		err = t.dropLOBSteps(func([]byte) bool { return true })
	}
	if err != nil || t.rows.Changes() == 0 {
		return 0, nil, false, err
	}
	if t.rows.Changes() == t.faultDepth {
		t.fault, t.faultDepth = nil, 0
	}
	var s Step
	e, _, err := t.rows.Top()
	if err == nil && IsStep(e) {
		s, err = ParseStep(e)
	}
	if err != nil {
		return 0, nil, false, err
	}
	if table, tag, err = t.rows.Undo(); err != nil || len(s.LOB) == 0 {
		return table, tag, true, err
	}
	tag, ended := bytes.Clone(tag), bytes.Clone(s.LOB)
	return table, tag, true, t.dropLOBSteps(func(id []byte) bool { return len(id) > 0 && bytes.Contains(ended, id) })
}
