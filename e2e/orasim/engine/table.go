package engine

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"redoline/e2e/orasim/datum"
	"redoline/e2e/orasim/redolog"
)

// Column is a column's definition. Type is spelled as in DDL. The engine does
// not check values against it.
type Column struct {
	Name    string
	Type    string
	NotNull bool
}

// ForeignKey makes Columns refer to the primary key of Parent.
type ForeignKey struct {
	Columns []string
	Parent  *Table
}

// Definition describes a table.
type Definition struct {
	Schema, Name string
	// Columns are in stored order.
	Columns     []Column
	Key         []string
	ForeignKeys []ForeignKey
	// LogAllColumns puts every column in an update's redo, not just the key.
	// A table with no key always logs them all.
	LogAllColumns bool
	// BlockSize is the size of the table's data blocks, 8192 by default.
	// Rows that outgrow a block are chained.
	BlockSize int
}

// Values holds a row's columns in stored order. The engine keeps the ones it is
// given and shares the ones it returns, so neither may be altered.
type Values []datum.Value

// Row is a handle on a row, which follows it through updates.
type Row struct {
	table *Table
	// committed is what other sessions see, and current what the owner does.
	// Either is nil where the row does not exist.
	committed, current Values
	owner              *Session
	storage            storage
}

// Table is a table's definition and rows.
type Table struct {
	Definition
	Segment redolog.Segment

	index      redolog.Segment
	key        []int
	references []reference
	// supplemental lists the positions, from 1, that every update must log.
	supplemental []int
	space        space
	rows         []*Row
	keys         map[string]*keyEntry
	loaded       []iter.Seq[Values]
}

// CreateTable adds an empty table. It writes no redo: Session.DDL does that.
func (db *Database) CreateTable(def Definition) (*Table, error) {
	def.BlockSize = cmp.Or(def.BlockSize, 8192)
	def.Columns = slices.Clone(def.Columns)
	// The data object ids differ from the object ids, as they do after a MOVE.
	id := db.nextObject
	t := &Table{
		Definition: def,
		Segment:    redolog.Segment{Object: id, DataObject: id + 2},
		index:      redolog.Segment{Object: id + 1, DataObject: id + 3},
		space:      newSpace(len(db.tables), def.BlockSize),
		keys:       map[string]*keyEntry{},
	}
	if slices.ContainsFunc(db.tables, func(other *Table) bool { return other.String() == t.String() }) {
		return nil, fmt.Errorf("table %s exists already", t)
	}
	var err error
	if t.key, err = t.indexes(def.Key); err != nil {
		return nil, err
	}
	for i := range t.Columns {
		inKey := slices.Contains(t.key, i)
		t.Columns[i].NotNull = t.Columns[i].NotNull || inKey
		if inKey || def.LogAllColumns || len(t.key) == 0 {
			t.supplemental = append(t.supplemental, i+1)
		}
	}
	for _, fk := range def.ForeignKeys {
		columns, err := t.indexes(fk.Columns)
		if err != nil {
			return nil, err
		}
		if len(columns) != len(fk.Parent.key) {
			return nil, fmt.Errorf("table %s: columns %v do not match the key of %s", t, fk.Columns, fk.Parent)
		}
		t.references = append(t.references, reference{columns, fk.Parent})
	}
	db.nextObject += 4
	db.tables = append(db.tables, t)
	return t, nil
}

func (t *Table) String() string { return t.Schema + "." + t.Name }

func (t *Table) indexes(names []string) ([]int, error) {
	var indexes []int
	for _, name := range names {
		i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("table %s has no column %s", t, name)
		}
		indexes = append(indexes, i)
	}
	return indexes, nil
}

// Committed yields the rows that a new session would see, and those of Session.Load.
func (t *Table) Committed() iter.Seq[Values] {
	return func(yield func(Values) bool) {
		for _, row := range t.rows {
			if row.committed != nil && !yield(row.committed) {
				return
			}
		}
		for _, rows := range t.loaded {
			for values := range rows {
				if !yield(values) {
					return
				}
			}
		}
	}
}

func (t *Table) check(values Values) error {
	if len(values) != len(t.Columns) {
		return fmt.Errorf("%s has %d columns, not %d", t, len(t.Columns), len(values))
	}
	for i, column := range t.Columns {
		if column.NotNull && values[i].IsNull() {
			return fmt.Errorf("%s.%s: %w", t, column.Name, ErrNull)
		}
	}
	return nil
}
