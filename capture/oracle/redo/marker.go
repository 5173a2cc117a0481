package redo

import (
	"bytes"
	"fmt"

	"redoline/capture/sorter"
	"redoline/schemas"
)

// This file handles the vectors that change a table without being row changes.

// segmentGap publishes a gap at once, for a change that names no transaction.
func (d *Decoder) segmentGap(v *vector, dataObject uint32, reason string) error {
	if d.replay {
		return nil
	}
	table, err := d.catalog.Segment(v.container(), dataObject)
	if table == nil || d.reported[table.ID()] {
		return err
	}
	d.reported[table.ID()] = true
	rows := d.sorter.Begin(d.cursor())
	rows.Gap(table.ID(), reason)
	d.ended = append(d.ended, ending{rows, sorter.Commit{Position: d.record.SCN, Time: wallClock(d.record.clock)}})
	return nil
}

// encrypted handles a vector of an encrypted tablespace. Only its header can be
// read, and only a row vector's header tells the table.
func (d *Decoder) encrypted(v *vector) error {
	switch {
	case v.op.layer() == layerRow || v.op.layer() == layerDirect:
		return d.segmentGap(v, v.dataObject(), "the table's redo is encrypted (TDE)")
	case v.op == opBegin || v.op == opEnd || v.op == opDDL:
		return fmt.Errorf("a %s vector is encrypted (TDE), so no transaction can be followed", v.op)
	}
	return nil
}

// direct handles blocks that bypass the buffer cache: written whole, or not logged.
func (d *Decoder) direct(v *vector) error {
	if v.op != opWholeBlock {
		return d.segmentGap(v, v.dataObject(), "blocks were written without redo (NOLOGGING); run ALTER DATABASE FORCE LOGGING on the source")
	}
	const dataBlock, tableBlock = 6, 1
	block, kind := v.field(1), v.field(2)
	if len(kind) == 0 || kind[0] != dataBlock { // A page of a LOB.
		return nil
	}
	if len(block) < 8 {
		return v.tooShort()
	}
	if block[0] != tableBlock {
		return nil
	}
	return d.segmentGap(v, v.order.u32(block, 4), "rows were loaded by direct path, which logs whole blocks")
}

// lobMarker handles the sign that a LOB changed, which no row vector may show.
func (d *Decoder) lobMarker(v *vector) error {
	kind, body := v.field(2), v.field(3)
	var xidAt, objectAt int
	switch {
	case len(kind) == 0:
		return v.tooShort()
	case kind[0] == 1:
		xidAt, objectAt = 4, 36
	case kind[0] == 3:
		xidAt, objectAt = 0, 8
	case kind[0] == 4:
		xidAt, objectAt = 8, 0
	default:
		return nil
	}
	if len(body) < max(xidAt+8, objectAt+4) {
		return v.tooShort()
	}
	table, err := d.catalog.Table(v.container(), v.order.u32(body, objectAt), 0)
	if table == nil {
		return err
	}
	t, err := d.findXID(v, body[xidAt:])
	if err == nil {
		t.gap(table, "a LOB was written, which Redoline does not decode")
	}
	return err
}

// maxStatementBytes is far above the longest DDL that people write.
const maxStatementBytes = 16 << 20

// ddl handles a fragment of a statement's text.
func (d *Decoder) ddl(v *vector) error {
	o, about := v.order, v.field(1)
	if len(about) < 22 {
		return v.tooShort()
	}
	switch kind := o.u16(about, 16); kind {
	case 4, 5, 6, 8, 9, 10: // Temporary and internal objects.
		return nil
	}
	t, err := d.findXID(v, about[4:])
	if err != nil {
		return err
	}
	fragment, fragments := o.u16(about, 18), o.u16(about, 20)
	if fragment <= 1 {
		t.statement, t.altered = nil, 0
	} else {
		t.statement = append(t.statement, v.field(2)...)
	}
	t.statement = append(t.statement, bytes.TrimSuffix(v.field(8), []byte{0})...)
	if len(t.statement) > maxStatementBytes {
		return fmt.Errorf("a DDL statement is longer than the limit of %d MiB", maxStatementBytes>>20)
	}
	if object := v.field(12); len(object) >= 4 && t.altered == 0 {
		t.altered = o.u32(object, 0)
	}
	if fragment < fragments {
		return nil
	}
	table, err := d.catalog.Table(v.container(), t.altered, 0)
	if table == nil {
		return err
	}
	switch entry, ok := d.catalog.DDL(table, o.u16(about, 12), t.statement); {
	case !ok:
		return nil
	case entry.Op == schemas.OpGap:
		t.gap(table, string(entry.Data))
		return nil
	default:
		return t.rows.Add(entry, nil)
	}
}

// created shows the catalog a new row of SYS.OBJ$. An interval partition comes
// into being this way, with no DDL.
func (d *Decoder) created(undo, redo *vector, xid []byte) error {
	d.redo = redo.appendFields(d.redo[:0])
	p, rest := &d.pair.redo, d.redo.from(2)
	if redo.op.code() != insertPiece || p.parse(redo.order, &rest) != nil || p.flags != wholeRow {
		return nil //nolint:nilerr // Such a row is not one that describes a new object.
	}
	d.row.reset(schemas.OpInsert)
	for _, c := range p.columns {
		d.row.After = append(d.row.After, c.value)
	}
	fault := d.catalog.Created(undo.container(), d.row.After)
	if fault == nil {
		return nil
	}
	t, err := d.findXID(undo, xid)
	if err == nil && t.fault == nil {
		t.fault = fault
	}
	return err
}
