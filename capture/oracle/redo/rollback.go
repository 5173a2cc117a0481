package redo

import (
	"bytes"
	"slices"
)

var errRollback = Gap("a rollback record does not match the transaction's last change")

// rollBack handles one step of a rollback: a row vector that repeats an undo,
// and the 5.6 or 5.11 that says whose it is. Steps come newest first, a piece
// at a time. Locks and carriers change no row, and are ignored on both sides.
func (d *Decoder) rollBack(v, undone *vector) error {
	o, about := v.order, undone.field(1)
	if len(about) < 22 {
		return undone.tooShort()
	}
	if isUpkeep(v.op) {
		return nil
	}
	table, err := d.catalog.Table(undone.container(), o.u32(about, 0))
	if table == nil {
		return err
	}
	t, err := d.find(keyOf(undone.container(), undone.undoSegment(), uint16(about[18])), 0)
	if err != nil || t.rows.IsVoid(table.ID()) {
		return err
	}
	d.redo = v.appendFields(d.redo[:0])
	p, rest := &d.pair, d.redo.from(2)
	// The step needs only the operation and address, which parse reads first.
	if err := p.undo.parse(o, &rest); err != nil && minKDOBytes[p.undo.op] == 0 {
		return gapOrError(t, table, err)
	}
	if !p.undo.changesRow() ||
		p.supplement.parse(o, &rest, p.undo.rowDependencies) == nil && p.supplement.statement == statementClusterKey {
		return nil
	}
	d.tag = p.undo.appendStep(d.tag[:0])
	return gapOrError(t, table, d.undoStep(t, table, &p.undo, d.tag))
}

func (d *Decoder) undoStep(t *transaction, table Table, p *piece, step []byte) error {
	for len(t.group) > 0 {
		top := t.group[len(t.group)-1]
		t.group = t.group[:len(t.group)-1]
		if top.undo.changesRow() {
			return d.match(t, table, t.table.ID(), top.undo.appendStep(nil), step)
		}
	}
	if n := len(t.undoing) - stepBytes; n >= 0 {
		want := t.undoing[n:]
		t.undoing = t.undoing[:n]
		return d.match(t, table, t.table.ID(), want, step)
	}
	rows := 1
	if p.op == insertRows || p.op == deleteRows {
		rows = int(p.slot)
	}
	for range rows {
		if err := d.undoRow(t, table, step); err != nil {
			return err
		}
	}
	return nil
}

// undoRow takes the newest finished row off the stack, as its last piece is undone.
func (d *Decoder) undoRow(t *transaction, table Table, step []byte) error {
	for {
		id, steps, found, err := t.popRow()
		if err != nil {
			return err
		} else if !found {
			break
		}
		if t.rows.IsVoid(id) { // The rollback of such a table's rows is not followed.
			continue
		}
		last := len(steps) - stepBytes
		if last < 0 {
			return d.match(t, table, id, nil, step)
		}
		t.table, t.undoing = table, slices.Clone(steps[:last])
		return d.match(t, table, id, steps[last:], step)
	}
	if t.headless { // The change lies before the first record read.
		return nil
	}
	return errRollback
}

// match checks a step against the piece that was removed for it, which belonged
// to table removed. If they differ, neither table can be trusted.
func (d *Decoder) match(t *transaction, table Table, removed int, want, step []byte) error {
	if removed == table.ID() && bytes.Equal(want, step) {
		return nil
	}
	if other := d.catalog.ByID(removed); other != nil {
		t.gap(other, string(errRollback))
	}
	return errRollback
}
