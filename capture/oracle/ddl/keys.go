package ddl

import (
	"slices"
	"strings"

	"redoline/capture/oracle/dictionary"
)

// selector picks constraints that a table has.
type selector struct {
	name    string
	primary bool
	columns []string // of a unique key
	// unnamed picks all that may have the name, as theirs is not known.
	unnamed bool
}

func (s selector) picks(name string) bool {
	if s.unnamed {
		return name == "" || name == dictionary.SystemName && strings.HasPrefix(s.name, dictionary.SystemName)
	}
	return s.name != "" && s.name == name
}

func sameSet(a, b []string) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(name string) bool { return !slices.Contains(b, name) })
}

// constraintClause reads the rest of DROP, ENABLE, DISABLE or MODIFY.
func (e *edit) constraintClause(c *cursor, a action) {
	var s selector
	switch {
	case c.accept("CONSTRAINT"):
		s.name = c.name()
	case c.accept("PRIMARY KEY"):
		s.primary = true
	case c.accept("UNIQUE"):
		s.columns = c.names()
	}
	if !e.expect(s.name != "" || s.primary || s.columns != nil) {
		return
	}
	start := *c
	for more := a != leave; more; {
		more = skipStateOption(c)
	}
	if a == leave {
		a = readState(c, false)
	}
	switch {
	case a == leave || a == novalidate:
	case e.backward:
		e.undoSwitch(s, a)
	case s.name != "" && !slices.ContainsFunc(e.constraintNames(), func(name *string) bool { return *name == s.name }):
		e.alterUnknown(s.name, a, c.since(start).has("CASCADE", "KEEP INDEX", "DROP INDEX"))
	default:
		e.alterConstraint(s, a)
	}
}

// undoSwitch leaves off whatever may have been off before. That is safe for all
// but the primary key, without which older updates cannot find their rows.
func (e *edit) undoSwitch(s selector, a action) {
	t := e.t
	isKey := s.primary || s.picks(t.KeyName) || s.name != "" && t.Key == nil && a == drop
	if e.expect(!isKey) && a == enable {
		e.alterConstraint(s, disable)
	}
}

// alterUnknown handles a name that the dictionary lacks. Each constraint that
// may bear it is switched off: a target that checks less never holds a wrong
// row. The primary key is kept unless the statement points to a key, because
// rows cannot be found without it, and the target refuses those that break it.
func (e *edit) alterUnknown(name string, a action, isKey bool) {
	if a == enable {
		return
	}
	s := selector{name: name, unnamed: true}
	if isKey && e.t.Key != nil && s.picks(e.t.KeyName) {
		e.alterKey(disable)
	}
	e.alterConstraint(s, disable)
	for i := range e.t.Columns {
		if c := &e.t.Columns[i]; !isKey && !e.hasNotNull(c.Name) {
			e.allowNull(c)
		}
	}
}

func (e *edit) alterConstraint(s selector, a action) {
	t := e.t
	if s.primary || !s.unnamed && s.picks(t.KeyName) || s.columns != nil && slices.Equal(t.Key, s.columns) {
		e.alterKey(a)
	}
	t.UniqueKeys = alterEach(t.UniqueKeys, a, func(k *dictionary.UniqueKey) bool {
		picked := s.picks(k.Name) || slices.Equal(k.Columns, s.columns)
		if picked && (!k.Disabled || a != disable) {
			k.Disabled = a != enable
			e.cascade(k.Columns, a)
		}
		return picked
	})
	t.ForeignKeys = alterEach(t.ForeignKeys, a, func(fk *dictionary.ForeignKey) bool {
		picked := s.picks(fk.Name)
		if picked {
			fk.Disabled = a != enable
		}
		return picked
	})
	t.Checks = alterEach(t.Checks, a, func(k *dictionary.Check) bool {
		picked := s.picks(k.Name)
		if picked && k.NotNull != "" {
			e.setNotNull(k.NotNull, a == enable)
		}
		return picked
	})
}

// alterEach calls alter on each constraint, and removes those that it picks if
// the action is drop.
func alterEach[T dictionary.UniqueKey | dictionary.ForeignKey | dictionary.Check](all []T, a action, alter func(*T) (picked bool)) []T {
	kept := all[:0]
	for _, k := range all {
		if !alter(&k) || a != drop {
			kept = append(kept, k)
		}
	}
	return kept
}

func (e *edit) setNotNull(column string, notNull bool) {
	for i := range e.t.Columns {
		if c := &e.t.Columns[i]; c.Name == column && notNull {
			c.NotNull = true
		} else if c.Name == column {
			e.allowNull(c)
		}
	}
}

// alterKey changes the primary key, and the NOT NULL that comes with it.
func (e *edit) alterKey(a action) {
	t, key := e.t, e.t.Key
	if key == nil {
		return
	}
	if t.KeyDisabled = a == disable; a == drop {
		t.Key, t.KeyName = nil, ""
	}
	for _, column := range key {
		if a == enable || !e.hasNotNull(column) {
			e.setNotNull(column, a == enable)
		}
	}
	e.cascade(key, a)
}

// cascade drops or disables the foreign keys to a key. There are none unless
// the statement said CASCADE. Enabling a key does not bring them back.
func (e *edit) cascade(key []string, a action) {
	if a == enable {
		return
	}
	key = slices.Clone(key)
	e.refer(func(fk *dictionary.ForeignKey) bool {
		if !sameSet(fk.References.Columns, key) {
			return true
		}
		fk.Disabled = true
		return a != drop
	})
}

func (e *edit) constraintNames() (names []*string) {
	t := e.t
	if t.Key != nil {
		names = append(names, &t.KeyName)
	}
	for i := range t.UniqueKeys {
		names = append(names, &t.UniqueKeys[i].Name)
	}
	for i := range t.ForeignKeys {
		names = append(names, &t.ForeignKeys[i].Name)
	}
	for i := range t.Checks {
		names = append(names, &t.Checks[i].Name)
	}
	return names
}

func (e *edit) renameConstraint(c *cursor) {
	from, to, ok := e.renaming(c)
	// The recycle bin renames the constraints of a table that is being dropped.
	if !ok || isRecycled(from) || isRecycled(to) {
		return
	}
	names := e.constraintNames()
	if i := slices.IndexFunc(names, func(name *string) bool { return *name == from }); i >= 0 {
		*names[i] = to
		return
	}
	for _, name := range names {
		if (selector{name: from, unnamed: true}).picks(*name) {
			*name = "" // It may now have any name.
		}
	}
}
