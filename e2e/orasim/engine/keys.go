package engine

import (
	"fmt"
	"slices"

	"redoline/e2e/orasim/redolog"
)

// index counts the rows that have each value of a key or foreign key. It
// outlives changes of definition, so that other tables' indexes can point to it.
type index struct {
	Constraint
	table   *Table
	columns []int
	// entries is nil while the constraint is disabled or dropped.
	entries  map[string]*keyEntry
	parent   *index
	children []*index
}

type keyEntry struct {
	// rows includes uncommitted changes, whose sessions are in writers.
	rows    int
	writers []*Session
}

// doubt is a value that broke a constraint in mid-statement.
type doubt struct {
	index *index
	key   string
	err   error
}

// Timing is when a transaction's deferrable constraints are checked.
type Timing int

// The timings.
const (
	AsDeclared Timing = iota
	AtCommit
	AtOnce
)

// SetConstraints sets the timing until the transaction ends.
func (s *Session) SetConstraints(timing Timing) error {
	if timing == AtOnce {
		if err := settle(s.deferred); err != nil {
			return err
		}
	}
	s.mode = timing
	return nil
}

// keyOf returns columns of a row as an index holds them. It is empty if the row
// is nil, or the columns are all NULL; with whole set, if any one is.
func keyOf(values Values, columns []int, whole bool) string {
	if values == nil {
		return ""
	}
	key := make([]byte, 0, 32)
	for _, i := range columns {
		if whole && values[i].IsNull() {
			return ""
		}
		key = append(append(key, byte(len(values[i].Stored))), values[i].Stored...)
	}
	if len(key) == len(columns) {
		return ""
	}
	return string(key)
}

func (x *index) keyOf(values Values) string { return keyOf(values, x.columns, !x.IsKey()) }

func (x *index) count(key string) int {
	if e := x.entries[key]; e != nil {
		return e.rows
	}
	return 0
}

func (x *index) entry(key string) *keyEntry {
	e := x.entries[key]
	if e == nil {
		e = &keyEntry{}
		x.entries[key] = e
	}
	return e
}

func (x *index) broken(key string) bool {
	if x.IsKey() {
		return x.count(key) > 1
	}
	return x.count(key) > 0 && x.parent.count(key) == 0
}

func settle(doubts []doubt) error {
	for _, d := range doubts {
		if d.index.broken(d.key) {
			return fmt.Errorf("%s.%s: %w", d.index.table.Schema, d.index.Name, d.err)
		}
	}
	return nil
}

func (x *index) violation() error {
	if x.IsKey() {
		return ErrDuplicateKey
	}
	return ErrNoParent
}

// buildKeys makes the table's indexes anew, and checks its rows.
func (t *Table) buildKeys() error {
	for _, x := range t.keys {
		x.entries = nil
	}
	t.keys, t.key = nil, nil
	for i := range t.Constraints {
		if c := &t.Constraints[i]; c.index == nil {
			c.index = &index{table: t}
		}
	}
	for _, c := range t.Constraints {
		if err := t.addKey(c); err != nil {
			return err
		}
	}
	var doubts []doubt
	var err error
	for values := range t.Committed() {
		if err == nil {
			err = t.check(values)
		}
		for _, x := range t.keys {
			key := x.keyOf(values)
			if key == "" {
				continue
			}
			if x.entry(key).rows++; !x.NotValidated && x.broken(key) {
				doubts = append(doubts, doubt{x, key, x.violation()})
			}
		}
	}
	if err != nil {
		return err
	}
	return settle(doubts)
}

func (t *Table) addKey(c Constraint) (err error) {
	x := c.index
	x.Constraint = c
	if c.Kind == References && x.parent == nil {
		i := slices.IndexFunc(c.Parent.Constraints, func(key Constraint) bool { return key.Name == c.ParentKey })
		if i < 0 || len(c.Parent.Constraints[i].Columns) != len(c.Columns) {
			return fmt.Errorf("table %s: columns %v do not match a key of %s", t, c.Columns, c.Parent)
		}
		x.parent = c.Parent.Constraints[i].index
		x.parent.children = append(x.parent.children, x)
	}
	if c.Kind == Check || c.Disabled {
		return nil
	}
	if x.columns, err = t.positions(c.Columns); err != nil {
		return err
	}
	x.entries, t.keys = map[string]*keyEntry{}, append(t.keys, x)
	if c.Kind == PrimaryKey {
		t.key = x.columns
	}
	return nil
}

// moveKeys records what a row's change does to its keys and foreign keys.
// Before is nil for an insert, and after for a delete.
func (s *Session) moveKeys(t *Table, before, after Values) error {
	for _, x := range t.keys {
		if before != nil && after != nil && !slices.ContainsFunc(x.columns, func(i int) bool { return before[i] != after[i] }) {
			continue
		}
		if !s.countKey(x, x.keyOf(before), -1) || !s.countKey(x, x.keyOf(after), +1) {
			return fmt.Errorf("%s: %w", t, ErrLocked)
		}
	}
	return nil
}

// countKey adds or removes one row's key. It reports false if that has to wait.
func (s *Session) countKey(x *index, key string, change int) bool {
	if key == "" {
		return true
	}
	held := func(x *index) bool {
		e := x.entries[key]
		return e != nil && slices.ContainsFunc(e.writers, s.blockedBy)
	}
	if x.IsKey() && (held(x) || slices.ContainsFunc(x.children, held)) || !x.IsKey() && change > 0 && held(x.parent) {
		return false
	}
	e := x.entry(key)
	e.rows += change
	first := !slices.Contains(e.writers, s)
	if first {
		e.writers = append(e.writers, s)
	}
	s.steps = append(s.steps, func(committed redolog.SCN) {
		if committed == 0 {
			e.rows -= change
		}
		if !first {
			return
		}
		if e.writers = slices.DeleteFunc(e.writers, func(w *Session) bool { return w == s }); len(e.writers) == 0 {
			if e.writers = nil; e.rows == 0 {
				delete(x.entries, key)
			}
		}
	})
	if change > 0 {
		s.suspect(doubt{x, key, x.violation()})
	} else {
		for _, child := range x.children {
			s.suspect(doubt{child, key, ErrHasChildren})
		}
	}
	return true
}

func (s *Session) suspect(d doubt) {
	switch x := d.index; {
	case !x.broken(d.key):
	case x.Deferrable && (s.mode == AtCommit || s.mode == AsDeclared && x.Deferred):
		s.deferred = append(s.deferred, d)
	default:
		s.doubts = append(s.doubts, d)
	}
}

// cascade carries out the actions of the foreign keys that refer to deleted rows.
func (s *Session) cascade(t *Table, deleted []Change) error {
	for _, x := range t.keys {
		for _, child := range x.children {
			if child.OnDelete == NoAction {
				continue
			}
			gone := map[string]bool{}
			for _, c := range deleted {
				if key := x.keyOf(t.Logical(c.Before)); child.broken(key) {
					gone[key] = true
				}
			}
			if len(gone) == 0 {
				continue
			}
			if err := s.abandon(child, gone); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Session) abandon(child *index, gone map[string]bool) error {
	var orphans []*Row
	for _, p := range child.table.Partitions {
		for _, r := range p.Heap.rows {
			if gone[child.keyOf(child.table.Logical(s.Read(r)))] {
				orphans = append(orphans, r)
			}
		}
	}
	if child.OnDelete == Cascade {
		return s.Delete(orphans...)
	}
	nulls := make([]Assignment, len(child.columns))
	for i, column := range child.columns {
		nulls[i].Column = column
	}
	for _, r := range orphans {
		if err := s.Update(r, nulls...); err != nil {
			return err
		}
	}
	return nil
}
