package engine

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"redoline/e2e/orasim/redolog"
)

// Session runs one transaction at a time. Its first change begins one.
type Session struct {
	db     *Database
	thread int
	txn    *redolog.Transaction
	// steps settles each thing that the transaction did: in order when it
	// commits, and newest first when it rolls back.
	steps   []func(committed bool)
	changes []Change
}

// Savepoint is a point in a session's open transaction. It is void once that
// ends, or is rolled back to an earlier point.
type Savepoint struct {
	steps, changes int
	redo           redolog.Mark
}

func (s *Session) redo() *redolog.Transaction {
	if s.txn == nil {
		s.txn = s.db.log.Begin(s.thread)
	}
	return s.txn
}

// Read returns a row as the session sees it, or nil if it sees none.
func (s *Session) Read(r *Row) Values {
	if r.owner == s {
		return r.current
	}
	return r.committed
}

// Savepoint returns the present point of the transaction.
func (s *Session) Savepoint() Savepoint {
	return Savepoint{len(s.steps), len(s.changes), s.redo().Mark()}
}

// RollbackTo undoes what the transaction did after p, and frees the locks taken since.
func (s *Session) RollbackTo(p Savepoint) {
	for _, step := range slices.Backward(s.steps[p.steps:]) {
		step(false)
	}
	s.steps, s.changes = s.steps[:p.steps], s.changes[:p.changes]
	s.redo().RollbackTo(p.redo)
}

// Rollback undoes and ends the transaction.
func (s *Session) Rollback() {
	s.RollbackTo(Savepoint{})
	s.txn.Rollback()
	s.txn = nil
}

// Commit ends the transaction. It reports any failure so far to write redo.
func (s *Session) Commit() error {
	var changes iter.Seq[Change]
	if len(s.changes) > 0 {
		changes = slices.Values(s.changes)
	}
	return s.commit(changes)
}

func (s *Session) commit(changes iter.Seq[Change]) error {
	for _, step := range s.steps {
		step(true)
	}
	c := Commit{XID: s.redo().XID(), Changes: changes}
	c.SCN, c.Time = s.txn.Commit()
	s.txn, s.steps, s.changes = nil, s.steps[:0], nil
	if err := s.db.log.Err(); err != nil || changes == nil || s.db.OnCommit == nil {
		return err
	}
	return s.db.OnCommit(c)
}

// DDL commits, and then logs a statement in a transaction of its own. It does
// not carry the statement out.
func (s *Session) DDL(ddl redolog.DDL) error {
	if err := s.Commit(); err != nil {
		return err
	}
	s.redo().DDL(ddl)
	return s.Commit()
}

// Hazard logs h against t, in the open transaction. The hazards that carry a
// row carry the given one, which must fit in one piece. The table does not change.
func (s *Session) Hazard(h redolog.Hazard, t *Table, values Values) error {
	if err := t.check(values); err != nil {
		return err
	}
	pieces := t.space.cut(values)
	if len(pieces) > 1 {
		return errors.New("the row of a hazard must fit in one piece")
	}
	return s.redo().Hazard(h, t.Segment, t.space.place(pieces).pieces[0])
}

// Load commits, and then inserts rows in a transaction of its own, in constant
// memory. It keeps the sequence in place of the rows, so that must give the same
// ones each time. Their keys are not checked, and no statement can reach them.
func (s *Session) Load(t *Table, rows iter.Seq[Values]) error {
	if err := s.Commit(); err != nil {
		return err
	}
	start := t.space
	for values := range rows {
		st := t.space.place(t.space.cut(values))
		s.redo().Change(t.Segment, redolog.Insert, st.head(), insertPairs(st.pieces))
		s.logKey(t, st.head(), nil, values)
		s.txn.Forget()
	}
	t.loaded = append(t.loaded, rows)
	return s.commit(func(yield func(Change) bool) {
		space := start
		for values := range rows {
			if !yield(wholeRowChange(t, space.place(space.cut(values)), nil, values)) {
				return
			}
		}
	})
}

// statement runs f, and takes back all that it did if it fails.
func (s *Session) statement(f func() error) error {
	start := s.Savepoint()
	err := f()
	if err != nil {
		s.RollbackTo(start)
	}
	return err
}

// acquire locks a row that exists, and arranges for whatever the statement
// then does to it to be settled with the transaction.
func (s *Session) acquire(r *Row) error {
	switch {
	case s.blockedBy(r.owner):
		return fmt.Errorf("%s: %w", r.table, ErrLocked)
	case r.current == nil:
		return fmt.Errorf("%s: %w", r.table, ErrNoRow)
	}
	s.own(r)
	return nil
}

func (s *Session) own(r *Row) {
	before := *r
	r.owner = s
	s.steps = append(s.steps, func(committed bool) {
		if committed {
			r.committed, r.owner = r.current, nil
		} else {
			*r = before
		}
	})
}
