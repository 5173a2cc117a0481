package engine

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"redoline/e2e/orasim/redolog"
)

// Table is a table through time. It embeds the present definition.
type Table struct {
	*Definition

	versions []*Definition
	// index is the segment of the primary key's index, and key its columns.
	index redolog.Segment
	key   []int
	// keys holds the indexes of the enabled constraints.
	keys     []*index
	required []int
	writers  int
	loaded   []iter.Seq[Values]
}

// NewTable returns a table that exists once Session.Define gives it a definition.
// Its data object id will differ from its object id, as it does after a MOVE.
func (db *Database) NewTable() *Table {
	def := &Definition{Segment: redolog.Segment{Object: db.NewObject()}}
	return &Table{Definition: def, index: redolog.Segment{Object: db.NewObject()}}
}

// CreateTable adds an empty table that is not partitioned. It writes no redo.
func (db *Database) CreateTable(def Definition) (*Table, error) {
	if db.Find(def.Schema, def.Name) != nil {
		return nil, fmt.Errorf("table %s exists already", &def)
	}
	t, d := db.NewTable(), def.Clone()
	d.Segment, d.Logging.All = t.Segment, d.LogAllColumns
	d.Partitions = []Partition{{Object: t.Segment.Object, Heap: db.NewHeap(d.BlockSize)}}
	for i := range d.Columns {
		d.Columns[i].Number = i + 1
		d.Columns[i].NotNull = d.Columns[i].NotNull || slices.Contains(d.Key, d.Columns[i].Name)
	}
	if len(d.Key) > 0 {
		d.Constraints = append(d.Constraints, Constraint{Name: d.Name + "_PK", Kind: PrimaryKey, Columns: d.Key})
	}
	for i, fk := range d.ForeignKeys {
		name := fmt.Sprintf("%s_FK%d", d.Name, i+1)
		d.Constraints = append(d.Constraints, Constraint{Name: name, Kind: References, Columns: fk.Columns, Parent: fk.Parent, ParentKey: fk.Parent.Name + "_PK"})
	}
	if err := t.install(d); err != nil {
		return nil, err
	}
	scn, now := db.log.Now()
	db.publish(t, Commit{SCN: scn, Time: now})
	return t, nil
}

// Find returns the table that now has a name, or nil.
func (db *Database) Find(schema, name string) *Table {
	for _, t := range db.tables {
		if t.Name == name && t.Schema == schema && !t.Dropped {
			return t
		}
	}
	return nil
}

// At returns the definition in force at an SCN, or nil if there was none yet.
func (t *Table) At(scn redolog.SCN) *Definition {
	for _, def := range slices.Backward(t.versions) {
		if def.SCN <= scn {
			return def
		}
	}
	return nil
}

// Busy reports whether an open transaction has changed or locked rows of the table.
func (t *Table) Busy() bool { return t.writers > 0 }

// install makes def the present definition, and checks the rows against it.
func (t *Table) install(def *Definition) error {
	t.Definition, t.required = def, nil
	def.hasFill = slices.ContainsFunc(def.Columns, func(c Column) bool { return !c.Fill.IsNull() })
	for i := range def.Columns {
		if def.Required(i) {
			t.required = append(t.required, i)
		}
	}
	for _, p := range def.Partitions {
		p.Heap.table, p.Heap.segment.Object = t, p.Object
		if p.Name == "" {
			def.Segment = p.Heap.segment
		}
	}
	if t.Busy() {
		// Only what leaves the keys alone can happen then, such as a new partition.
		return nil
	}
	return t.buildKeys()
}

func (db *Database) publish(t *Table, c Commit) {
	if len(t.versions) == 0 {
		db.tables = append(db.tables, t)
		t.index.DataObject, t.Created = db.NewObject(), c.Time
	}
	t.SCN, t.Time, t.Reshaped = c.SCN, c.Time, cmp.Or(t.Reshaped, c.SCN)
	t.versions = append(t.versions, t.Definition)
}

// rewind makes the table what it was at an SCN.
func (t *Table) rewind(scn redolog.SCN) {
	t.versions = slices.DeleteFunc(t.versions, func(d *Definition) bool { return d.SCN > scn })
	def := t.At(scn)
	for _, p := range def.Partitions {
		for _, r := range p.Heap.rows {
			v := r.at(scn)
			r.committed, r.current, r.storage, r.since, r.past = v.values, v.values, v.storage, v.since, v.past
		}
	}
	// The rows did satisfy this definition, though their parents may not be rewound yet.
	_ = t.install(def.Clone())
}

// Committed yields the rows that a new session would see, and those of Session.Load.
func (t *Table) Committed() iter.Seq[Values] {
	return func(yield func(Values) bool) {
		for _, p := range t.Partitions {
			for _, row := range p.Heap.rows {
				if row.committed != nil && !yield(t.Logical(row.committed)) {
					return
				}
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
	for _, i := range t.required {
		if values[i].IsNull() {
			return fmt.Errorf("%s.%s: %w", t, t.Columns[i].Name, ErrNull)
		}
	}
	return nil
}

// supplemental returns the positions, in order and from 1, that an update of the
// assigned positions must log. Key logging falls back on a unique key that
// refuses NULL, and then on all columns.
func (t *Table) supplemental(database Logging, assigned []int) []int {
	var positions []int
	add := func(columns []int, always bool) {
		if always || slices.ContainsFunc(columns, func(c int) bool { return slices.Contains(assigned, c+1) }) {
			for _, c := range columns {
				positions = append(positions, c+1)
			}
		}
	}
	key, own := t.key, t.Logging
	for _, x := range t.keys {
		if key == nil && x.IsKey() && !slices.ContainsFunc(x.columns, func(c int) bool { return !t.Required(c) }) {
			key = x.columns
		}
		if x.IsKey() && (own.Unique || database.Unique) || !x.IsKey() && (own.ForeignKey || database.ForeignKey) {
			add(x.columns, false)
		}
	}
	byKey := own.PrimaryKey || database.PrimaryKey
	if own.All || database.All || byKey && key == nil {
		return slices.DeleteFunc(firstPositions(len(t.Columns)), func(position int) bool { return t.Columns[position-1].LOB != nil })
	}
	if byKey {
		add(key, true)
	}
	for _, group := range t.LogGroups {
		columns, _ := t.positions(group.Columns)
		add(columns, group.Always)
	}
	slices.Sort(positions)
	return slices.Compact(positions)
}

func (d *Definition) positions(names []string) ([]int, error) {
	positions := make([]int, len(names))
	for i, name := range names {
		if positions[i] = d.Position(name); positions[i] < 0 {
			return nil, fmt.Errorf("table %s stores no column %s", d, name)
		}
	}
	return positions, nil
}
