package redo

import (
	"errors"
	"fmt"

	"redoline/capture/sorter"
)

// Gap is why a change to a table cannot be told from the log.
type Gap string

func (g Gap) Error() string { return string(g) }

// Table is a selected table.
type Table interface {
	// ID is the number under which the table's entries go into the sorter.
	ID() int
	// AppendRow encodes a row change. A [Gap] is published in the row's place.
	// Any other error stops the reader, if the change goes on to commit.
	AppendRow(dst []byte, row *Row) ([]byte, error)
}

// Catalog tells a decoder what is selected, and what to make of it. Object ids
// repeat across containers. Methods that return a Table return nil for what is
// not selected. An error stops the reader.
type Catalog interface {
	// Table finds the table that has the object id, itself or in a partition.
	// dataObject is that object's segment at present, or 0 if not known.
	Table(container uint16, object, dataObject uint32) (Table, error)
	// Segment finds the table that is stored in a segment.
	Segment(container uint16, dataObject uint32) (Table, error)
	// IndexOrganized finds the table whose rows are stored in an index.
	IndexOrganized(container uint16, index uint32) (Table, error)
	// Created sees each row inserted into SYS.OBJ$. Its error is held back
	// until the row commits.
	Created(container uint16, row Image) error
	// DDL returns the entry, if any, that a statement on table calls for.
	DDL(table Table, command uint16, text []byte) (entry sorter.Entry, ok bool)
	// Headless is told of a commit whose beginning was not read. If it returns
	// nil, whatever was read of the transaction is handed on.
	Headless(commit sorter.Commit, hasChanges bool) error
}

// Decoder feeds the transactions of a stream of records to a sorter.
type Decoder struct {
	catalog Catalog
	sorter  *sorter.Sorter
	cursor  func() string
	open    map[slotKey]*transaction
	spare   []*transaction
	// reported holds the tables that have had a gap outside any transaction in
	// this LWN: one load writes millions of blocks.
	reported map[int]bool

	// The rest is scratch space for the record in hand.
	record     *Record
	replay     bool
	vectors    []vector
	undo, redo fields
	pair       pair
	single     [1]*pair
	row        Row
	data, tag  []byte
	ended      []ending
}

// NewDecoder returns a decoder. cursor must give a place at or before the
// record being decoded, from which reading can resume.
func NewDecoder(catalog Catalog, s *sorter.Sorter, cursor func() string) *Decoder {
	d := &Decoder{catalog: catalog, sorter: s, cursor: cursor, open: map[slotKey]*transaction{}, reported: map[int]bool{}}
	d.single[0] = &d.pair
	return d
}

// StartLWN tells the decoder that the next record opens an LWN.
func (d *Decoder) StartLWN() { clear(d.reported) }

// Decode takes the next record. With replay, the record was handled before a
// restart: it rebuilds open transactions, but what it commits is dropped.
// After an error nothing of the record has been committed to the sorter.
func (d *Decoder) Decode(r *Record, replay bool) (err error) {
	d.record, d.replay, d.ended = r, replay, d.ended[:0]
	if d.vectors, err = appendVectors(d.vectors[:0], r); err != nil {
		return err
	}
	for rest := d.vectors; len(rest) > 0; {
		used, err := d.dispatch(rest)
		if err != nil {
			return err
		}
		rest = rest[used:]
	}
	for _, e := range d.ended {
		d.sorter.Commit(e.rows, e.commit)
	}
	return nil
}

// dispatch handles the first vector, with the second if they belong together,
// and returns how many it used.
func (d *Decoder) dispatch(vectors []vector) (used int, err error) {
	v := &vectors[0]
	var next opcode
	if len(vectors) > 1 && !vectors[1].encrypted() {
		next = vectors[1].op
	}
	switch layer := v.op.layer(); {
	case v.encrypted():
		return 1, d.encrypted(v)
	case v.op == opUndo && (next.layer() == layerRow && next != opLOBMarker || next.layer() == layerIndex):
		return 2, d.change(v, &vectors[1])
	case v.op == opUndo:
		return 1, d.change(v, nil)
	case v.op == opBegin:
		return 1, d.begin(v)
	case v.op == opEnd:
		return 1, d.end(v)
	case v.op == opLOBMarker:
		return 1, d.lobMarker(v)
	case layer == layerRow && (next == opUndone || next == opUndoneFirst):
		return 2, d.rollBack(v, &vectors[1])
	case layer == layerRow && !isUpkeep(v.op):
		return 1, d.segmentGap(v, v.dataObject(), fmt.Sprintf("row operation %s comes with no undo record before it", v.op))
	case v.op == opDDL:
		return 1, d.ddl(v)
	case layer == layerDirect || v.op == opLOBNotLogged:
		return 1, d.direct(v)
	}
	return 1, nil
}

// isUpkeep reports whether a row operation only tends a block or a cluster.
func isUpkeep(op opcode) bool { return op.code() == 9 || op.code() == 10 || op.code() == 13 }

// gapOrError turns a Gap into a gap of the transaction, and returns any other error.
func gapOrError(t *transaction, table Table, err error) error {
	if err == nil {
		return nil
	}
	if gap, ok := errors.AsType[Gap](err); ok {
		t.gap(table, string(gap))
		return nil
	}
	return err
}
