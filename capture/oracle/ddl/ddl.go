// Package ddl works out what a DDL statement in the log did to the tables that
// capture follows.
//
// There is no full grammar here, and none is needed: the statement has already
// succeeded. A clause is harmless only if all its words are known to be. All
// that is not understood is a gap, never a guess (P4).
package ddl

import (
	"slices"
	"strings"

	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/value"
	"redoline/pkg/table"
	"redoline/schemas"
)

// Statement is a committed DDL statement.
type Statement struct {
	Text string
	// Object is the object id that the log gives with it, or 0.
	Object uint32
	// User is the schema of names that have none, or "" if it is not known.
	User string
}

// Env is what lies around a statement.
type Env struct {
	Values *value.Database
	// Tables are all the followed tables, as they were before the statement.
	Tables []*dictionary.Table
	// Selects reports whether a table of this name is to be followed. If it is
	// nil, no new table is.
	Selects func(table.Name) bool
}

// Effect is what a statement did. Its changes come in an order in which a target
// with its foreign keys on can carry them out one by one.
type Effect struct{ Changes []Change }

// Harmless reports whether there is nothing to remember and nothing to publish.
func (e Effect) Harmless() bool { return len(e.Changes) == 0 }

// Change is what a statement did to one table.
type Change struct {
	// Name is the table's name before the statement, or that of a new table.
	Name table.Name
	// After replaces Before in the dictionary. Before is nil for a new table, and
	// After for a dropped one. Both are nil for a gap in a table that is selected
	// from here on, but whose definition the statement does not give.
	Before, After *dictionary.Table

	// Altered says that targets must hear of the change, as an alteration with
	// these Columns and Purges between the layouts of Before and After. If there
	// is also a gap, the gap comes first.
	Altered bool
	Columns []schemas.Descent
	Purges  []schemas.Purge

	// Gap, unless empty, says why the table's rows can no longer be followed. It
	// holds no values.
	Gap string
	// LayoutLost marks a gap after which the stored rows cannot be decoded until
	// the table's definition is read again. After is then Before.
	LayoutLost bool

	// NewSegments says that data object ids changed. After has 0 for those.
	NewSegments bool
}

// Apply works out the effect of s. t is the followed table that s.Object is, or
// is a partition of, and else nil. Call it for every statement: one about
// another table can still reach a followed one. It modifies no table.
func Apply(t *dictionary.Table, s Statement, env Env) Effect {
	return Effect{newEdit(t, s, env, false).run()}
}

// Reverse returns t as it was before s, if t as it is after s tells enough to
// decode older rows. The table is nil if s created it. What s overwrote is
// given the benefit of the doubt: a column keeps its widened type, and a
// constraint that may not have held is left out.
func Reverse(t *dictionary.Table, s Statement, env Env) (*dictionary.Table, bool) {
	env.Tables, env.Selects = []*dictionary.Table{t}, nil
	subject := t
	if s.Object != 0 && !owns(t, s.Object) {
		subject = nil
	}
	for _, change := range newEdit(subject, s, env, true).run() {
		if change.Gap != "" {
			return nil, false
		}
		t = change.After
	}
	return t, true
}

func owns(t *dictionary.Table, object uint32) bool {
	return t.Object == object || t.IndexObject == object ||
		slices.ContainsFunc(t.Partitions, func(p dictionary.Partition) bool { return p.Object == object })
}

func (env Env) lookup(name table.Name) *dictionary.Table {
	for _, t := range env.Tables {
		if t.FullName() == name {
			return t
		}
	}
	return nil
}

// selected returns the selected names that name may be. One with no schema is
// tried in the schemas of the followed tables.
func (env Env) selected(name table.Name) (names []table.Name) {
	try := func(schema string) {
		candidate := table.Name{Schema: schema, Table: name.Table}
		if env.Selects != nil && !slices.Contains(names, candidate) && env.Selects(candidate) {
			names = append(names, candidate)
		}
	}
	if name.Schema != "" {
		try(name.Schema)
		return names
	}
	for _, t := range env.Tables {
		try(t.Schema)
	}
	return names
}

// mayBe reports whether a name, whose schema may be unknown, can mean other.
func mayBe(name, other table.Name) bool {
	return name.Table == other.Table && (name.Schema == "" || name.Schema == other.Schema)
}

func isRecycled(name string) bool { return strings.HasPrefix(name, "BIN$") }
