package redo

import (
	"fmt"
	"time"

	"redoline/capture/sorter"
)

// This file handles the vectors that change a table without being row changes.

// segmentGap publishes a gap at once, for a change that names no transaction.
func (d *Decoder) segmentGap(v *vector, dataObject uint32, reason string) error {
	return d.unlogged(v.container(), dataObject, wallClock(d.record.clock), reason)
}

func (d *Decoder) unlogged(container uint16, dataObject uint32, at time.Time, reason string) error {
	if d.replay {
		return nil
	}
	tables, err := d.catalog.Unlogged(container, dataObject, at)
	if len(tables) == 0 {
		return err
	}
	rows := d.sorter.Begin(d.cursor())
	for _, table := range tables {
		rows.Gap(table.ID(), table.Name(), reason)
	}
	d.ended = append(d.ended, ending{rows: rows, commit: sorter.Commit{Position: d.record.SCN, Time: at}})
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
	table, err := d.catalog.Table(v.container(), v.order.u32(body, objectAt))
	if table == nil {
		return err
	}
	t, err := d.findXID(v, body[xidAt:])
	if err == nil {
		t.gap(table, "a LOB was written, which Redoline does not decode")
	}
	return err
}
