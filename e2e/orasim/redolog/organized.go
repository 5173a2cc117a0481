package redolog

// This file logs the rows of index-organized tables: a key, and the other columns
// as the data of its entry. The layouts of the two updates are those of real records.

// InsertEntry logs a new row. The key is as in InsertKey, and row holds the other columns.
func (t *Transaction) InsertEntry(index Segment, key string, row Piece) {
	t.changeEntry(index, entry{key: key, data: t.rowText(row), statement: Insert}, insertLeafRow, deleteLeafRow)
}

// DeleteEntry logs the removal of a row.
func (t *Transaction) DeleteEntry(index Segment, key string, row Piece) {
	t.changeEntry(index, entry{key: key, data: t.rowText(row), statement: Delete}, deleteLeafRow, insertLeafRow)
}

func (t *Transaction) rowText(row Piece) string {
	b := make([]byte, row.Size())
	putRow(t.w.enc.span(b), 0, &row)
	return string(b)
}

// UpdateEntry logs an update of columns that are not in the key: as vector 10.30
// if the row had none of those, and else as 10.35.
func (t *Transaction) UpdateEntry(index Segment, key string, p Pair) {
	code, leaf := byte(35), leafOf(p.Redo.Piece.At)
	if len(p.Undo.Piece.Columns) == 0 {
		code = 30
	}
	// addData finishes a header that has the counts and the NULL map at those offsets.
	addData := func(f *fields, header span, counts, nulls int, o *Operation, key string) {
		if code == 35 {
			header.u8(counts, byte(len(o.Piece.Columns)))
			header.u8(counts+1, byte(len(o.Set)))
			for i, column := range o.Set {
				setBit(header.b[nulls:], i, column.Stored == "")
			}
		}
		if key != "" {
			f.addString(key)
		}
		if code == 30 {
			f.addString(t.rowText(o.Piece))
			return
		}
		f.addNumbers(len(o.Set), func(i int) int { return o.Set[i].Position - o.Piece.Start })
		for _, column := range o.Set {
			f.addString(column.Stored)
		}
	}
	addVector := func(o *Operation, d direction) {
		f := t.w.body.reset()
		t.addBlockLock(f, leaf, d)
		s := f.add(16 + len(o.Set)/8)
		s.u8(1, 0x10)
		addData(f, s, 7, 12, o, "")
		t.add(vector{layer: 10, code: code, class: 1, block: leaf, dataObject: index.DataObject}, f)
	}
	f := t.w.undo.reset()
	addData(f, t.addIndexHeader(f, leaf, code, true, 29+len(p.Undo.Set)/8), 21, 26, &p.Undo, key)
	addSupplemental(f, &p, supplement{statement: Update, first: true, last: true, flags: 0x1000})
	t.write(undoEntry{segment: index, kind: undoOfIndex, reverse: func() { addVector(&p.Undo, asRollback) }}, func() { addVector(&p.Redo, forward) })
}
