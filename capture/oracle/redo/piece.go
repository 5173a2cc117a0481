package redo

import "fmt"

// Operations on a row piece. They are also the codes of layer 11.
const (
	insertPiece    = 2
	deletePiece    = 3
	lockRow        = 4
	updatePiece    = 5
	overwritePiece = 6
	forwardPiece   = 8
	insertRows     = 11
	deleteRows     = 12
	carrySupplied  = 16 // Changes nothing, and only carries supplemental columns.
)

// Flags of a row piece.
const (
	pieceHead      = 0x20 // Its address is the ROWID.
	pieceContinued = 0x02 // Its first column continues the previous piece's last.
	pieceContinues = 0x01 // Its last column goes on in the next piece.
	wholeRow       = 0x2c
)

// null is the value of a NULL column. A nil value is one that was not logged.
var null = []byte{}

// column is a value, or with pieceContinued or pieceContinues a part of one.
type column struct {
	// offset is the distance from the first column listed. In supplemental
	// data it is the position.
	offset int
	split  uint8
	value  []byte
}

// piece is one operation on one piece of a row, in undo or in redo.
type piece struct {
	op    uint8
	flags uint8
	dba   uint32
	// slot is the row's slot, or in a multi-row operation the number of rows.
	slot uint16
	// compressed is the column count of an image that only its block can
	// decode, plus one; or 0.
	compressed int
	// rowDependencies is set for a table whose rows each carry an SCN.
	rowDependencies bool
	columns         []column
	// slots, sizes and rows belong to a multi-row operation.
	slots, sizes, rows []byte
}

// changesRow reports whether the operation is more than a lock or a carrier.
func (p *piece) changesRow() bool { return p.op != lockRow && p.op != carrySupplied }

var errShortPiece = Gap("a row operation lacks a field, or has one that is too short")

// minKDOBytes is the least size of each operation's header. Zero is unknown.
var minKDOBytes = [32]int{
	insertPiece: 45, overwritePiece: 45, deletePiece: 18, lockRow: 18, updatePiece: 26,
	forwardPiece: 26, insertRows: 20, deleteRows: 20, carrySupplied: 16,
}

// parse reads a piece from its KDO header on, and leaves f after its data.
func (p *piece) parse(o byteOrder, f *fields) error {
	kdo := f.next()
	if len(kdo) < 16 {
		return errShortPiece
	}
	*p = piece{op: kdo[10] & 0x1f, dba: o.u32(kdo, 0), rowDependencies: kdo[10]&0x40 != 0, columns: p.columns[:0]}
	if minKDOBytes[p.op] == 0 {
		return Gap(fmt.Sprintf("row operation 11.%d is not one that Redoline decodes", p.op))
	}
	if len(kdo) < minKDOBytes[p.op] {
		return errShortPiece
	}
	switch p.op {
	case insertPiece, overwritePiece:
		return p.parseWhole(o, kdo, f)
	case updatePiece:
		return p.parseUpdate(o, kdo, f)
	case deletePiece, lockRow:
		p.slot = o.u16(kdo, 16)
	case forwardPiece:
		p.slot = o.u16(kdo, 24)
	case insertRows, deleteRows:
		p.slot, p.slots = uint16(kdo[18]), kdo[20:]
		if p.op == insertRows {
			p.sizes, p.rows = f.next(), f.next()
		}
	}
	return nil
}

func (p *piece) parseWhole(o byteOrder, kdo []byte, f *fields) error {
	p.flags, p.slot = kdo[16], o.u16(kdo, 42)
	count, size, nulls := int(kdo[18]), int(o.u16(kdo, 40)), kdo[45:]
	// A piece is always larger than any one of its plain columns.
	if len(*f) > 0 && size > 0 && len((*f)[0]) == size {
		f.next()
		p.compressed = count + 1
		return nil
	}
	if 8*len(nulls) < count {
		return errShortPiece
	}
	for i := range count {
		value := f.value(bit(nulls, i))
		if value == nil {
			return errShortPiece
		}
		p.columns = append(p.columns, column{i, splitOf(p.flags, i, count), value})
	}
	return nil
}

func (p *piece) parseUpdate(o byteOrder, kdo []byte, f *fields) error {
	if kdo[11]&0x80 != 0 {
		return Gap("an update is in the packed form, which Redoline does not decode")
	}
	p.flags, p.slot = kdo[16], o.u16(kdo, 20)
	inPiece, listed, nulls := int(kdo[22]), int(kdo[23]), kdo[26:]
	numbers := f.next()
	if 8*len(nulls) < listed || len(numbers) < 2*listed {
		return errShortPiece
	}
	for i := range listed {
		number, value := int(o.u16(numbers, 2*i)), f.value(bit(nulls, i))
		if value == nil {
			return errShortPiece
		}
		p.columns = append(p.columns, column{number - int(o.u16(numbers, 0)), splitOf(p.flags, number, inPiece), value})
	}
	return nil
}

func bit(bits []byte, i int) bool { return bits[i/8]>>(i%8)&1 != 0 }

// splitOf tells how column i of count is shared with the neighbouring pieces.
func splitOf(flags uint8, i, count int) (split uint8) {
	if i == 0 {
		split |= flags & pieceContinued
	}
	if i == count-1 {
		split |= flags & pieceContinues
	}
	return split
}

// Statements, as supplemental data names them.
const (
	statementUpdate     = 0x01
	statementInsert     = 0x02
	statementDelete     = 0x04
	statementClusterKey = 0x08
)

// supplement is the supplemental data that follows an undo's own. It ties the
// pieces of one row change together.
type supplement struct {
	statement   uint8
	first, last bool
	// undoStart and redoStart are the positions of the first columns listed.
	undoStart, redoStart int
	coversCompressed     bool
	hasAddress           bool
	dba                  uint32
	slot                 uint16
	columns              []column
}

var errNoSupplement = Gap("a row change has no supplemental data; run ALTER DATABASE ADD SUPPLEMENTAL LOG DATA on the source")

func (s *supplement) parse(o byteOrder, f *fields, rowDependencies bool) error {
	f.skipEmpty()
	if rowDependencies && len(*f) > 0 && len((*f)[0]) == 8 {
		f.next()
		f.skipEmpty()
	}
	h := f.next()
	if len(h) < 20 {
		return errNoSupplement
	}
	flags, count := h[1], int(o.u16(h, 2))
	*s = supplement{
		statement: h[0], first: flags&0x08 != 0, last: flags&0x04 != 0,
		undoStart: int(o.u16(h, 6)), redoStart: int(o.u16(h, 8)),
		coversCompressed: o.u16(h, 12)&0x0800 != 0,
		columns:          s.columns[:0],
	}
	if flags&0x80 != 0 {
		return Gap("partition maintenance moved rows")
	}
	if len(h) >= 26 {
		s.hasAddress, s.dba, s.slot = true, o.u32(h, 20), o.u16(h, 24)
	}
	if count == 0 {
		return nil
	}
	positions, lengths := f.next(), f.next()
	if len(positions) < 2*count || len(lengths) < 2*count {
		return errShortPiece
	}
	for i := range count {
		value := f.value(o.u16(lengths, 2*i) == 0xffff)
		if value == nil {
			return errShortPiece
		}
		s.columns = append(s.columns, column{int(o.u16(positions, 2*i)), splitOf(flags, i, count), value})
	}
	return nil
}

// pair is an undo and the redo that it would reverse.
type pair struct {
	undo, redo piece
	supplement supplement
	kept       keptPair
}

// parse reads the fields of a 5.1 vector and of its partner in layer 11.
func (p *pair) parse(o byteOrder, undo, redo fields) error {
	undo, redo = undo.from(4), redo.from(2)
	if err := p.redo.parse(o, &redo); err != nil {
		return err
	}
	if err := p.undo.parse(o, &undo); err != nil {
		return err
	}
	if p.undo.op != reverseOf[p.redo.op] || p.undo.dba != p.redo.dba {
		return Gap("an undo record does not match the change that follows it")
	}
	if p.multiRow() {
		return nil
	}
	return p.supplement.parse(o, &undo, p.undo.rowDependencies)
}

func (p *pair) multiRow() bool { return p.redo.op == insertRows || p.redo.op == deleteRows }

var reverseOf = [32]uint8{
	insertPiece: deletePiece, deletePiece: insertPiece, insertRows: deleteRows, deleteRows: insertRows,
	lockRow: lockRow, updatePiece: updatePiece, overwritePiece: overwritePiece,
	forwardPiece: forwardPiece, carrySupplied: carrySupplied,
}
