package redolog

import (
	"fmt"
	"strings"
)

// Hazard is redo that changes a table in a way that a reader cannot follow, and
// so must not pass over in silence.
type Hazard string

// The hazards.
const (
	DirectPathBlock  Hazard = "direct-path-block"  // 19.1 with a table block
	UnloggedBlocks   Hazard = "unlogged-blocks"    // 19.2
	EncryptedVector  Hazard = "encrypted-vector"   // a pair from an encrypted tablespace
	MultiRowUpdate   Hazard = "multi-row-update"   // 11.19
	UnknownRowOpcode Hazard = "unknown-row-opcode" // 11.23
	NoSupplemental   Hazard = "no-supplemental"    // an undo with no supplemental header
	UnpairedRow      Hazard = "unpaired-row"       // 11.2 with no undo
	CompressedRow    Hazard = "compressed-row"     // an image that no supplemental columns cover
	LOBMarker        Hazard = "lob-marker"         // 11.17
	WrongRollback    Hazard = "wrong-rollback"     // a rollback record for another row than the last changed
)

// Hazards lists every Hazard.
var Hazards = []Hazard{
	DirectPathBlock, UnloggedBlocks, EncryptedVector, MultiRowUpdate, UnknownRowOpcode,
	NoSupplemental, UnpairedRow, CompressedRow, LOBMarker, WrongRollback,
}

// Hazard logs h against a table. Row is a whole row for the hazards that carry one.
func (t *Transaction) Hazard(h Hazard, table Segment, row Piece) error {
	t.ensureBegun()
	insert := &Pair{Undo: Operation{Code: DeletePiece, Piece: row}, Redo: Operation{Code: InsertPiece, Piece: row}}
	whole := supplement{statement: Insert, first: true, last: true}
	switch h {
	case DirectPathBlock:
		t.DirectBlock(table, []Piece{row})
	case UnloggedBlocks:
		t.UnloggedBlock(table, row.At.Block)
	case EncryptedVector:
		t.writeEncrypted(table, &insert.Redo)
	case MultiRowUpdate, UnknownRowOpcode:
		op := Operation{Code: 19, Piece: row}
		if h == UnknownRowOpcode {
			op.Code = 23
		}
		t.writeOpaque(table, &op)
	case NoSupplemental:
		t.writePair(table, insert, supplement{})
	case UnpairedRow:
		t.addOperation(t.w.body.reset(), &insert.Redo, forward)
		t.add(rowVector(table, &insert.Redo), &t.w.body)
		t.emit()
	case CompressedRow:
		t.writeCompressed(table, insert, whole)
	case LOBMarker:
		t.writeLOBMarker(table, 2, new(LOB).id())
	case WrongRollback:
		mark := t.Mark()
		t.writePair(table, insert, whole)
		insert.Undo.Piece.At.Slot++
		t.RollbackTo(mark)
	default:
		return fmt.Errorf("no hazard is named %q", h)
	}
	return nil
}

// writeEncrypted writes an insert of which only headers and field lengths can be read.
func (t *Transaction) writeEncrypted(table Segment, insert *Operation) {
	addCiphertext := func(v vector, sizes ...int) {
		f := t.w.body.reset()
		for _, size := range sizes {
			f.add(size)
		}
		v.kind |= typeEncrypted
		t.add(v, f)
	}
	addCiphertext(t.undoBlockVector(1, t.cursor.block), 20, 24, 8, 20, 20)
	addCiphertext(rowVector(table, insert), 24, 49, insert.Piece.Size())
	t.emit()
}

// writeOpaque writes a pair whose operation changes one row by data of unknown form.
func (t *Transaction) writeOpaque(table Segment, o *Operation) {
	add := func(f *fields, d direction) {
		t.addOperationHeader(f, o, d, 20).u8(16, 1)
		for _, size := range []int{28, 2, 2, o.Piece.Size()} {
			f.add(size)
		}
	}
	addVector := func(d direction) {
		add(t.w.body.reset(), d)
		t.add(rowVector(table, o), &t.w.body)
	}
	add(t.w.undo.reset(), asUndo)
	t.write(undoEntry{segment: table, kind: undoOfRow, reverse: func() { addVector(asRollback) }}, func() { addVector(forward) })
}

// writeCompressed writes an insert whose one data field is as long as the piece,
// though it claims several columns.
func (t *Transaction) writeCompressed(table Segment, insert *Pair, sup supplement) {
	image := &insert.Redo.Piece
	image.Columns = []string{"\x01", strings.Repeat("\xca", 8), "\x02"}
	sup.flags = 0x0800
	f := t.w.undo.reset()
	t.addOperation(f, &insert.Undo, asUndo)
	addSupplemental(f, insert, sup)
	reverse := func() {
		t.addOperation(t.w.body.reset(), &insert.Undo, asRollback)
		t.add(rowVector(table, &insert.Undo), &t.w.body)
	}
	t.write(undoEntry{segment: table, kind: undoOfRow, reverse: reverse}, func() {
		f := t.w.body.reset()
		s := t.addOperationHeader(f, &insert.Redo, forward, 49)
		s.b[11] |= 0x08
		describePiece(s, image)
		putRow(f.add(image.Size()), 0, image)
		t.add(rowVector(table, &insert.Redo), f)
	})
}
