package redolog

// DirectBlock logs one block of a direct-path load as vector 19.1: the block's
// image, with no undo. The pieces all lie in that block.
func (t *Transaction) DirectBlock(table Segment, pieces []Piece) {
	t.ensureBegun()
	const lockSlots, usualSize = 2, 8168
	const data = 24 + 24*lockSlots
	size := data + 18
	for i := range pieces {
		size += 2 + pieces[i].Size()
	}
	size = max(pad4(size), usualSize)
	f := t.w.body.reset()
	s := f.add(size)
	s.zero(0, data+20)
	s.u8(0, 1)
	s.u32(4, table.DataObject)
	s.scn(8, t.w.now.scn)
	s.u16(16, lockSlots)
	s.u8(data+1, 1)
	s.u16(data+2, uint16(len(pieces)))
	s.u16(data+16, uint16(len(pieces)))
	for i := range pieces {
		size -= pieces[i].Size()
		s.u16(data+18+2*i, uint16(size-data))
		putRow(s, size, &pieces[i])
	}
	f.addString("\x06")
	t.add(vector{layer: 19, code: 1, class: 1, block: pieces[0].At.Block, dataObject: table.DataObject, kind: typeNewBlock}, f)
	t.emit()
}

// UnloggedBlock logs, as vector 19.2, only that a block was written.
func (t *Transaction) UnloggedBlock(table Segment, block uint32) {
	t.ensureBegun()
	f := t.w.body.reset()
	f.add(16).u32(0, block)
	t.add(vector{layer: 19, code: 2, class: 1, block: block, dataObject: table.DataObject, kind: typeNewBlock}, f)
	t.emit()
}
