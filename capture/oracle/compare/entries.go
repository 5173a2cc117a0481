package compare

import (
	"bytes"
	"errors"
	"iter"
	"slices"

	"redoline/capture/sorter"
	"redoline/pkg/table"
	"redoline/schemas"
)

// After an entry that only one reader has, the other's are searched this far for
// the place where they agree again.
const lookAhead, lookAheadBytes = 256, 4 << 20

// entry is a copy of a transaction's entry, made readable.
type entry struct {
	op   schemas.Op
	data []byte
	name table.Name
	// table is nil for a gap. For an alteration it is the earlier definition, if any.
	table  *table.Table
	images schemas.Images
}

// pairsWith reports whether both entries tell of one event.
func (e *entry) pairsWith(other *entry) bool {
	// LogMiner does not give the ROWID of every row that has a LOB.
	a, b := e.images.RowID, other.images.RowID
	return e.op == other.op && e.name == other.name && (bytes.Equal(a, b) || len(a) == 0 || len(b) == 0)
}

func (s *side) read(e sorter.Entry) (*entry, error) {
	read := &entry{op: e.Op, data: bytes.Clone(e.Data), table: s.tables[e.Table]}
	if read.table != nil {
		read.name = read.table.Name
	}
	switch e.Op {
	case schemas.OpGap:
		gap, err := e.Gap()
		read.name, read.table = gap.Table, nil
		return read, err
	case schemas.OpAlter:
		a, err := e.Alteration()
		if s.tables[e.Table] = a.After; read.table == nil && a.After != nil {
			read.name = a.After.Name
		}
		return read, err
	}
	if read.table == nil {
		return nil, errors.New("it gave a change to a table that it never defined")
	}
	return read, read.images.Parse(read.data, e.Op, read.table)
}

// entries is the rest of a transaction, with the next few at hand.
type entries struct {
	ahead []*entry
	bytes int
	next  func() (*entry, bool)
	stop  func()
	err   error
}

var errEnough = errors.New("no more entries are wanted")

func (s *side) entries(t *sorter.Transaction) *entries {
	all := new(entries)
	all.next, all.stop = iter.Pull(func(yield func(*entry) bool) {
		if t == nil {
			return
		}
		all.err = s.blame(t.Each(func(e sorter.Entry, _ bool) error {
			read, err := s.read(e)
			if err == nil && !yield(read) {
				return errEnough
			}
			return err
		}))
	})
	return all
}

// at returns the entry that is i ahead, or nil.
func (q *entries) at(i int) *entry {
	for len(q.ahead) <= i {
		e, ok := q.next()
		if !ok {
			return nil
		}
		q.ahead, q.bytes = append(q.ahead, e), q.bytes+len(e.data)
	}
	return q.ahead[i]
}

func (q *entries) pop() *entry {
	e := q.ahead[0]
	q.ahead, q.bytes = slices.Delete(q.ahead, 0, 1), q.bytes-len(e.data)
	return e
}

// find returns how far ahead the partner of e is, or lookAhead if not near.
func (q *entries) find(e *entry) int {
	for i := 0; e != nil && i < lookAhead && (i < len(q.ahead) || q.bytes < lookAheadBytes) && q.at(i) != nil; i++ {
		if q.ahead[i].pairsWith(e) {
			return i
		}
	}
	return lookAhead
}

// transaction compares a transaction that one reader may lack.
func (j *judge) transaction(pair [2]*sorter.Transaction) error {
	j.begin(pair)
	b, m := j.sides[binary].entries(pair[binary]), j.sides[logMiner].entries(pair[logMiner])
	defer b.stop()
	defer m.stop()
	for b.at(0) != nil || m.at(0) != nil {
		switch {
		case m.at(0) == nil:
			j.only(binary, b.pop())
		case b.at(0) == nil:
			j.only(logMiner, m.pop())
		case b.at(0).pairsWith(m.at(0)):
			j.both(b.pop(), m.pop())
		case m.find(b.at(0)) < b.find(m.at(0)):
			j.only(logMiner, m.pop())
		default:
			j.only(binary, b.pop())
		}
		if err := errors.Join(b.err, m.err, j.err); err != nil {
			return err
		}
	}
	return errors.Join(b.err, m.err, j.err)
}
