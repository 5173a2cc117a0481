package redolog

import "encoding/binary"

// indexOperation is a change to an index leaf, and the undo operation that goes with it.
type indexOperation struct{ code, undo byte }

var (
	insertLeafRow = indexOperation{code: 2, undo: 3}
	deleteLeafRow = indexOperation{code: 4, undo: 5}
)

// InsertKey logs a new entry of a unique index. The key is each column's length
// byte and stored bytes, end to end.
func (t *Transaction) InsertKey(index Segment, key string, row Address) {
	t.changeKey(index, key, row, insertLeafRow, deleteLeafRow)
}

// DeleteKey logs the removal of an entry that InsertKey made.
func (t *Transaction) DeleteKey(index Segment, key string, row Address) {
	t.changeKey(index, key, row, deleteLeafRow, insertLeafRow)
}

func (t *Transaction) changeKey(index Segment, key string, row Address, op, inverse indexOperation) {
	const indexFile = 5 << 22
	leaf := indexFile | row.Block&(1<<22-1)
	addEntry := func(f *fields, withRow bool) {
		f.addString(key)
		if withRow {
			s := f.add(6)
			binary.BigEndian.PutUint32(s.b, row.Block)
			binary.BigEndian.PutUint16(s.b[4:], row.Slot)
		}
	}
	addVector := func(op indexOperation, d direction) {
		f := t.w.body.reset()
		t.addBlockLock(f, leaf, d)
		s := f.add(6)
		s.u8(0, 2) // lock slot
		s.u8(1, 0)
		s.u16(2, row.Slot)
		s.u16(4, uint16(len(key)+10))
		if op == insertLeafRow {
			addEntry(f, true)
		}
		t.add(vector{layer: 10, code: op.code, class: 1, block: leaf, dataObject: index.DataObject}, f)
	}

	f := t.w.undo.reset()
	t.addBlockLock(f, leaf, asUndo)
	s := f.add(20)
	s.u8(0, op.undo)
	s.u8(1, 2)
	s.u8(2, 0)
	s.u32(4, indexFile|2)
	s.u32(8, leaf)
	addEntry(f, op == deleteLeafRow)
	entry := undoEntry{segment: index, kind: undoOfIndex, reverse: func() { addVector(inverse, asRollback) }}
	t.write(entry, func() { addVector(op, forward) })
}
