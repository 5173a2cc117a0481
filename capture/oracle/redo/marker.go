package redo

import (
	"fmt"
	"time"

	"redoline/capture/sorter"
)

// This file handles the vectors that change a table without being row changes.

// segmentGap publishes a gap at once, for a change that names no transaction.
func (d *Decoder) segmentGap(v *vector, dataObject uint32, reason string) error {
	return d.unlogged(d.catalog.Unlogged, v.container(), dataObject, wallClock(d.record.clock), reason)
}

func (d *Decoder) unlogged(owners func(SegmentWrite) ([]Table, error), container uint16, dataObject uint32, at time.Time, reason string) error {
	w := SegmentWrite{Container: container, DataObject: dataObject, SCN: d.record.SCN}
	if d.replay && d.record.SCN < d.Began {
		tables, err := owners(w)
		d.gapOpen(container, tables, reason)
		return err
	} else if d.replay {
		return nil
	}
	w.Time = at
	tables, err := owners(w)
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

// gapOpen is for a change from before the task's start that names no transaction.
// It counts if its transaction commits after the start, and that may be any open one.
func (d *Decoder) gapOpen(container uint16, tables []Table, reason string) {
	for _, table := range tables {
		for key, t := range d.open {
			if key.container() == container {
				t.gap(table, "while a transaction that spans the task's start was open, "+reason)
			}
		}
	}
}

// encrypted handles a vector of an encrypted tablespace. Only its header can be
// read, and only that of a row or an index entry tells the table.
func (d *Decoder) encrypted(v *vector) error {
	const reason = "the table's redo is encrypted (TDE)"
	switch {
	case v.op.layer() == layerRow || v.op.layer() == layerDirect:
		return d.segmentGap(v, v.dataObject(), reason)
	case v.op.layer() == layerIndex:
		return d.unlogged(d.catalog.UnloggedIndex, v.container(), v.dataObject(), wallClock(d.record.clock), reason)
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
	if len(kind) == 0 || kind[0] != dataBlock {
		return d.lobPage(v)
	}
	if len(block) < 8 {
		return v.tooShort()
	}
	owners := d.catalog.Unlogged
	if block[0] != tableBlock {
		owners = d.catalog.UnloggedIndex
	}
	return d.unlogged(owners, v.container(), v.order.u32(block, 4), wallClock(d.record.clock), "rows were loaded by direct path, which logs whole blocks")
}
