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
	address := binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint32(nil, row.Block), row.Slot)
	t.changeEntry(index, entry{key: key, data: string(address), row: row}, op, inverse)
}

// entry is a row of an index leaf. It has a statement only in an index-organized table.
type entry struct {
	key, data string
	row       Address
	statement Statement
}

const indexFile = 5 << 22

func leafOf(row Address) uint32 { return indexFile | row.Block&(1<<22-1) }

// addIndexHeader starts the undo of a change to a leaf.
func (t *Transaction) addIndexHeader(f *fields, leaf uint32, op byte, supplemented bool, size int) span {
	t.addBlockLock(f, leaf, asUndo)
	s := f.add(size)
	s.u8(0, op)
	s.u8(1, 2)
	s.u8(2, 0)
	setBit(s.b[2:], 7, supplemented)
	s.u32(4, indexFile|2)
	s.u32(8, leaf)
	return s
}

func (t *Transaction) changeEntry(index Segment, e entry, op, inverse indexOperation) {
	leaf := leafOf(e.row)
	addEntry := func(f *fields, withData bool) {
		if f.addString(e.key); withData {
			f.addString(e.data)
		}
	}
	addVector := func(op indexOperation, d direction) {
		f := t.w.body.reset()
		t.addBlockLock(f, leaf, d)
		s := f.add(6)
		s.u8(0, 2) // lock slot
		s.u8(1, 0)
		s.u16(2, e.row.Slot)
		s.u16(4, uint16(len(e.key)+len(e.data)+4))
		if op == insertLeafRow {
			addEntry(f, true)
		}
		t.add(vector{layer: 10, code: op.code, class: 1, block: leaf, dataObject: index.DataObject}, f)
	}

	f := t.w.undo.reset()
	t.addIndexHeader(f, leaf, op.undo, e.statement != 0, 20)
	if addEntry(f, op == deleteLeafRow); e.statement != 0 {
		addSupplemental(f, &Pair{}, supplement{statement: e.statement, first: true, last: true})
	}
	undo := undoEntry{segment: index, kind: undoOfIndex, reverse: func() { addVector(inverse, asRollback) }}
	t.write(undo, func() { addVector(op, forward) })
}
