package redo

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"redoline/schemas"
)

// This file handles the rows of index-organized tables, which are index entries:
// a key, and the other columns in the format of a row.

// Codes of layer 10.
const (
	insertEntry   = 2
	deleteEntry   = 4
	replaceNonKey = 30
	updateNonKey  = 35
)

var errIndexEntry = Gap("a change to an index-organized table has a layout that Redoline does not decode")

// indexChange adds the row change whose undo is in d.undo.
func (d *Decoder) indexChange(t *transaction, table Table, undo, redo *vector) error {
	if t.settle(); redo == nil || redo.op.layer() != layerIndex {
		return errIndexEntry
	}
	d.redo = redo.appendFields(d.redo[:0])
	if err := d.row.assembleEntry(undo.order, redo.op.code(), d.undo.from(4), d.redo.from(2)); err != nil {
		return err
	}
	d.tag = appendUndoAddress(d.tag[:0], undo.block(), undo.field(2))
	return d.addRow(t, table)
}

// appendUndoAddress names an undo record by its block and its predecessor there.
// The first of a block has none, and its rollback does not name the block.
func appendUndoAddress(dst []byte, block uint32, about []byte) []byte {
	previous := about[19]
	if previous == 0 {
		block = 0
	}
	return append(binary.LittleEndian.AppendUint32(append(dst, 0xff), block), previous, 0)
}

// rollBackEntry handles a 5.6 or 5.11 vector, if what it undid is an index entry.
func (d *Decoder) rollBackEntry(undone *vector) error {
	about := undone.field(1)
	if len(about) < 22 || about[16] != layerIndex {
		return nil
	}
	table, err := d.catalog.IndexOrganized(undone.container(), undone.order.u32(about, 0))
	if table == nil || !table.InIndex() {
		return err
	}
	t, err := d.find(keyOf(undone.container(), undone.undoSegment(), uint16(about[18])), 0)
	if err != nil || t.rows.IsVoid(table.ID()) {
		return err
	}
	t.settle()
	d.tag = appendUndoAddress(d.tag[:0], undone.block(), about)
	return gapOrError(t, table, d.undoRow(t, table, d.tag))
}

// assembleEntry takes an undo from its index header on, which the key follows,
// and a redo from its header on.
func (r *Row) assembleEntry(o byteOrder, code uint8, undo, redo fields) error {
	const keyArray = 0x20
	undoHeader, key, redoHeader := undo.next(), undo.next(), redo.next()
	if len(undoHeader) < 20 || len(redoHeader) < 6 || redoHeader[1]&keyArray != 0 {
		return errIndexEntry
	}
	r.reset(schemas.OpUpdate)
	if err := r.Before.parseKey(key); err != nil {
		return err
	}
	r.DataObject, r.DBA, r.Slot, r.KeyColumns = 0, 0, 0, len(r.Before)
	r.After = append(r.After, r.Before...)
	switch undoCode := undoHeader[0]; {
	case code == insertEntry && (undoCode == 2 || undoCode == 3) && bytes.Equal(key, redo.next()):
		// No real record has shown how an insert holds the other columns.
		r.Op, r.Before, r.KeyOnly = schemas.OpInsert, r.Before[:0], true
		return nil
	case code == deleteEntry && undoCode == 5:
		r.Op, r.After, r.KeyOnly = schemas.OpDelete, r.After[:0], true
		return nil
	case code == replaceNonKey && undoCode == code:
		return r.replaceNonKey(o, undo, redo)
	case code == updateNonKey && undoCode == code && len(undoHeader) >= 26 && len(redoHeader) >= 12:
		if err := r.Before.setListed(o, r.KeyColumns, int(undoHeader[22]), undoHeader[26:], &undo); err != nil {
			return err
		}
		if err := r.After.setListed(o, r.KeyColumns, int(redoHeader[8]), redoHeader[12:], &redo); err != nil {
			return err
		}
		return r.supplementEntry(o, undo)
	}
	return Gap(fmt.Sprintf("index operation 10.%d on an index-organized table is not one that Redoline decodes", code))
}

// parseKey reads columns of up to 127 bytes, each after its length.
func (m *Image) parseKey(key []byte) error {
	for len(key) > 0 {
		end := 1 + int(key[0])
		if key[0] == 0 || key[0] >= 0x80 || end > len(key) || len(*m) == maxColumns {
			return Gap("a key of an index-organized table has a column of over 127 bytes, or a form that Redoline does not decode")
		}
		*m, key = append(*m, key[1:end]), key[end:]
	}
	if len(*m) == 0 {
		return errIndexEntry
	}
	return nil
}

func (r *Row) replaceNonKey(o byteOrder, undo, redo fields) error {
	if r.Before.parseStored(o, undo.next(), false) != nil || r.After.parseStored(o, redo.next(), false) != nil {
		return errIndexEntry
	}
	r.After.nullWhere(r.Before)
	r.Before.nullWhere(r.After)
	return r.supplementEntry(o, undo)
}

// setListed takes the numbers of some columns that follow a key, and their values.
func (m *Image) setListed(o byteOrder, keyColumns, count int, nulls []byte, f *fields) error {
	numbers := f.next()
	if 8*len(nulls) < count || len(numbers) < 2*count {
		return errIndexEntry
	}
	for i := range count {
		v := f.next()
		if v == nil || bit(nulls, i) != (len(v) == 0) {
			return errIndexEntry
		}
		if err := m.set(keyColumns+1+int(o.u16(numbers, 2*i)), v, true); err != nil {
			return err
		}
	}
	return nil
}

// supplementEntry adds the supplemental columns of an update. An update in
// several parts has one in the overflow segment.
func (r *Row) supplementEntry(o byteOrder, undo fields) error {
	var s supplement
	if err := s.parse(o, &undo, false); err != nil {
		return err
	}
	if s.statement != statementUpdate || !s.first || !s.last {
		return errIndexEntry
	}
	for i, old := range r.Before {
		if old != nil && r.After.At(i) == nil {
			return errIndexEntry
		}
	}
	for _, c := range s.columns {
		if c.split != 0 || r.Before.set(c.offset, c.value, false) != nil || r.After.set(c.offset, c.value, false) != nil {
			return errIndexEntry
		}
	}
	return nil
}
