package engine

import (
	"fmt"
	"slices"

	"redoline/e2e/orasim/datum"
	"redoline/e2e/orasim/redolog"
)

// Assignment sets the column with the given index, from 0.
type Assignment struct {
	Column int
	Value  datum.Value
}

// Insert adds a row.
func (s *Session) Insert(t *Table, values Values) (*Row, error) {
	rows, err := s.InsertArray(t, []Values{values})
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}

// InsertArray adds rows in one statement. Those that come to lie whole in one
// block are logged together.
func (s *Session) InsertArray(t *Table, list []Values) ([]*Row, error) {
	rows := make([]*Row, 0, len(list))
	err := s.statement(func() error {
		for _, values := range list {
			if err := t.check(values); err != nil {
				return err
			}
			if err := s.moveKeys(t, nil, values); err != nil {
				return err
			}
			r := &Row{table: t}
			s.own(r)
			r.current, r.storage = values, t.space.place(t.space.cut(values))
			s.changes = append(s.changes, wholeRowChange(t, r.storage, nil, values))
			rows = append(rows, r)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	t.rows = append(t.rows, rows...)
	s.logWholeRows(rows, redolog.Insert, redolog.InsertRows, insertPairs)
	return rows, nil
}

// Delete removes rows in one statement. Neighbours in the list that lie whole in
// one block are logged together.
func (s *Session) Delete(rows ...*Row) error {
	err := s.statement(func() error {
		for _, r := range rows {
			if err := s.acquire(r); err != nil {
				return err
			}
			if err := s.moveKeys(r.table, r.current, nil); err != nil {
				return err
			}
			s.changes = append(s.changes, wholeRowChange(r.table, r.storage, r.current, nil))
			r.current = nil
		}
		return nil
	})
	if err == nil {
		s.logWholeRows(rows, redolog.Delete, redolog.DeleteRows, deletePairs)
	}
	return err
}

// Update assigns to columns of a row. A column is logged even if it keeps its value.
func (s *Session) Update(r *Row, assignments ...Assignment) error {
	t := r.table
	return s.statement(func() error {
		if len(assignments) == 0 {
			return fmt.Errorf("%s: an update must assign to a column", t)
		}
		if err := s.acquire(r); err != nil {
			return err
		}
		before, after := r.current, slices.Clone(r.current)
		set := make([]int, len(assignments))
		for i, a := range assignments {
			after[a.Column], set[i] = a.Value, a.Column+1
		}
		if err := t.check(after); err != nil {
			return err
		}
		if err := s.moveKeys(t, before, after); err != nil {
			return err
		}
		slices.Sort(set)
		u := t.planUpdate(r.storage, after, slices.Compact(set))
		head := r.storage.pieces[0]
		inPlace := u.pairs[0].Redo.Code == redolog.UpdatePiece || u.pairs[0].Redo.Code == redolog.Carrier
		if inPlace && len(r.storage.pieces) > 1 && s.db.random.IntN(3) == 0 {
			// The way to the other pieces leads through the head, which may be locked first.
			u.pairs = slices.Insert(u.pairs, 0, symmetricPair(redolog.LockPiece, head, head))
		}
		r.current, r.storage = after, u.storage
		s.changes = append(s.changes, Change{t, redolog.Update, head.At, before, after, u.logged})
		s.redo().Change(t.Segment, redolog.Update, head.At, u.pairs)
		s.logKey(t, head.At, before, after)
		return nil
	})
}

// Lock locks a row, as SELECT FOR UPDATE does.
func (s *Session) Lock(r *Row) error {
	if err := s.acquire(r); err != nil {
		return err
	}
	head := r.storage.pieces[0]
	s.redo().Change(r.table.Segment, redolog.Lock, head.At, []redolog.Pair{symmetricPair(redolog.LockPiece, head, head)})
	return nil
}

// wholeRowChange describes an insert, or a delete if after is nil.
func wholeRowChange(t *Table, st storage, before, after Values) Change {
	statement := redolog.Insert
	if after == nil {
		statement = redolog.Delete
	}
	return Change{t, statement, st.head(), before, after, firstPositions(st.width())}
}

// logWholeRows writes the redo of an insert or delete, whose changes are the
// session's latest.
func (s *Session) logWholeRows(rows []*Row, statement redolog.Statement, together redolog.Opcode, alone func([]redolog.Piece) []redolog.Pair) {
	changes := s.changes[len(s.changes)-len(rows):]
	for len(rows) > 0 {
		first, n := rows[0], 1
		for n < len(rows) && shareBlock(first, rows[n]) {
			n++
		}
		if n == 1 {
			s.redo().Change(first.table.Segment, statement, first.storage.head(), alone(first.storage.pieces))
		} else {
			pieces := make([]redolog.Piece, n)
			for i := range pieces {
				pieces[i] = rows[i].storage.pieces[0]
			}
			s.redo().ChangeRows(first.table.Segment, together, pieces)
		}
		for _, c := range changes[:n] {
			s.logKey(c.Table, c.Head, c.Before, c.After)
		}
		rows, changes = rows[n:], changes[n:]
	}
}

func shareBlock(a, b *Row) bool {
	return a.table == b.table && len(a.storage.pieces) == 1 && len(b.storage.pieces) == 1 &&
		a.storage.head().Block == b.storage.head().Block
}

// logKey writes what a row's change does to the index of the primary key.
func (s *Session) logKey(t *Table, head redolog.Address, before, after Values) {
	old, key := keyOf(before, t.key), keyOf(after, t.key)
	if old != key && old != "" {
		s.redo().DeleteKey(t.index, old, head)
	}
	if old != key && key != "" {
		s.redo().InsertKey(t.index, key, head)
	}
}
