package redo

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"redoline/capture/sorter"
)

// Headless is the error for a commit whose beginning was not read.
type Headless struct{ sorter.Commit }

func (h Headless) Error() string {
	return fmt.Sprintf("transaction %s commits at SCN %d, and began before the first log read", h.ID, h.Position)
}

// Decoder feeds the transactions of a stream of records to a sorter.
type Decoder struct {
	// OnHeadless is told of a commit whose beginning was not read. If it returns
	// nil, whatever was read of the transaction is handed on.
	OnHeadless func(commit sorter.Commit, rows *sorter.Transaction) error
	// AllThreads is set if no thread can be missing. A transaction whose slot is
	// reused with no end read is then a gap, where it is otherwise an error.
	AllThreads bool
	// Container, if set, is the only one whose transactions need their beginnings.
	Container *uint16
	// Began is the SCN below which a replay is of redo from before the task's start.
	Began SCN

	catalog Catalog
	sorter  *sorter.Sorter
	cursor  func() string
	open    map[slotKey]*transaction
	// branches holds the slots of the open transactions that have a parent, by that.
	branches map[XID]map[slotKey]bool
	spare    []*transaction
	writers  map[lobName]lobWriter

	lastCommit time.Time
	// spanned is what Spanned will return, or 0.
	spanned SCN
	// clock is a reading of the log's clock, and clockUnix the time that it stood for.
	clock     uint32
	clockUnix int64
	// written is the clock of the last record that was decoded from its bytes.
	written uint32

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
	d := &Decoder{catalog: catalog, sorter: s, cursor: cursor, open: map[slotKey]*transaction{}, clockUnix: wallClock(0).Unix()}
	d.OnHeadless = func(commit sorter.Commit, _ *sorter.Transaction) error { return Headless{commit} }
	d.single[0], d.writers, d.branches = &d.pair, map[lobName]lobWriter{}, map[XID]map[slotKey]bool{}
	return d
}

// LastCommit returns the time of the last commit decoded outside a replay.
func (d *Decoder) LastCommit() time.Time { return d.lastCommit }

// Written returns the source's time of the last record, or zero. The log's clock
// has no zone, so until a transaction has ended it is taken to be in this one.
func (d *Decoder) Written(zone time.Duration) time.Time {
	at := time.Unix(d.unix(cmp.Or(d.written, d.clock)), 0)
	switch {
	case d.record == nil || at.Equal(wallClock(0)):
		return time.Time{}
	case d.written != 0 && d.clock == 0:
		return at.Add(-zone)
	}
	return at
}

// Spanned returns the earliest beginning of those transactions, committed since
// the last call, that were open at the task's start.
func (d *Decoder) Spanned() (began SCN, found bool) {
	began, d.spanned = d.spanned, 0
	return began, began != 0
}

// Absorb takes from earlier, which has replayed older logs up to the same
// record, each open transaction whose beginning only it has read.
func (d *Decoder) Absorb(earlier *Decoder) {
	for key, t := range earlier.open {
		own := d.open[key]
		if !t.headless && (own == nil || own.headless) {
			d.refollow(t)
			d.setParent(key, t, t.parent)
			d.open[key], t = t, own
		}
		if t != nil {
			d.unfollow(t, t.writes)
			d.sorter.Discard(t.rows)
		}
	}
	clear(earlier.open)
}

// Abandon discards the transactions that are open.
func (d *Decoder) Abandon() {
	for key, t := range d.open {
		d.sorter.Discard(t.rows)
		d.forget(key, t)
	}
}

// Decode takes the next record. With replay, the record was handled before a
// restart: it rebuilds open transactions, but what it commits is dropped.
// After an error nothing of the record has been committed to the sorter.
func (d *Decoder) Decode(r *Record, replay bool) (err error) {
	d.record, d.replay, d.ended, d.written = r, replay, d.ended[:0], r.clock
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
	return d.commitEnded()
}

func (d *Decoder) commitEnded() error {
	for _, e := range d.ended {
		if e.ddl == nil {
			continue
		}
		if err := d.catalog.Commit(e.ddl, e.commit, e.rows, d.sorter); err != nil {
			return err
		}
	}
	for i := range d.ended {
		if err := d.complete(&d.ended[i]); err != nil {
			return err
		}
	}
	for _, e := range d.ended {
		d.sorter.Commit(e.rows, e.commit)
	}
	return nil
}

// complete replaces a transaction that has steps by one that has their changes.
func (d *Decoder) complete(e *ending) error {
	if !e.deferred {
		return nil
	}
	// After an error both stay open, which holds the checkpoint back.
	changes := d.sorter.Begin(e.rows.Cursor())
	if err := d.catalog.Complete(e.commit, e.rows, changes); err != nil {
		return err
	}
	d.sorter.Discard(e.rows)
	e.rows = changes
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
	case v.op == opUndone || v.op == opUndoneFirst:
		return 1, d.rollBackEntry(v)
	case v.op == opLOBBlock:
		return 1, d.lobBlock(v)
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
