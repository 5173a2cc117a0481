package dictionary

import (
	"errors"
	"fmt"
	"slices"

	"redoline/pkg/table"
)

// MaxPosition is Oracle's limit on a table's width.
const MaxPosition = 4096

var errNoColumns = errors.New(`it has no "columns"`)

// complete fills in what a file may leave out, and reports all that is wrong.
// Types are left to [Table.Layout], as only those of selected tables matter.
func (d *Dictionary) complete() error {
	if len(d.Tables) == 0 || slices.Contains(d.Tables, nil) {
		return errors.New(`it has no "tables", or an empty one`)
	}
	_, err := d.Values()
	problems := []error{err}
	names, objects := map[table.Name]bool{}, map[uint32]*Table{}
	for i, t := range d.Tables {
		report := func(err error) {
			problems = append(problems, fmt.Errorf("table %d (%s): %w", i+1, t.FullName(), err))
		}
		if t.Schema == "" || t.Name == "" {
			report(errors.New(`it needs a "schema" and a "name"`))
		} else if names[t.FullName()] {
			report(errors.New("it is listed twice"))
		}
		names[t.FullName()] = true
		for _, p := range append([]Partition{{Object: t.Object}}, t.Partitions...) {
			if p.Object == 0 && p.Name+p.Bound != "" {
				continue
			}
			if other := objects[p.Object]; p.Object == 0 {
				report(errors.New(`it or a partition lacks its "object", the OBJECT_ID in DBA_OBJECTS`))
			} else if other != nil {
				report(fmt.Errorf("object %d is also that of %s", p.Object, other.FullName()))
			}
			objects[p.Object] = t
		}
		for _, err := range t.complete() {
			report(err)
		}
	}
	return errors.Join(problems...)
}

// Check reports all that is wrong with t's columns and keys.
func (t *Table) Check() error { return errors.Join(t.Clone().complete()...) }

func (t *Table) complete() (problems []error) {
	if len(t.Columns) == 0 {
		return []error{errNoColumns}
	}
	names, positions, previous := map[string]bool{}, map[int]bool{}, 0
	for i := range t.Columns {
		c := &t.Columns[i]
		if c.Position == 0 {
			c.Position = previous + 1
		}
		c.Ignore = c.Ignore || c.Unused
		switch {
		case c.Name == "" || c.Type == "" && !c.Ignore:
			problems = append(problems, fmt.Errorf(`column %d needs a "name" and a "type"`, i+1))
		case names[c.Name]:
			problems = append(problems, fmt.Errorf("column %s is listed twice", c.Name))
		case positions[c.Position] || c.Position < 1 || c.Position > MaxPosition:
			problems = append(problems, fmt.Errorf("column %s has position %d, which is taken or not from 1 to %d", c.Name, c.Position, MaxPosition))
		}
		names[c.Name], positions[c.Position], previous = true, true, c.Position
	}
	for _, p := range []*Partitioning{t.Partitioning, t.Subpartitioning} {
		if p != nil && !slices.Contains(methods, p.Method) {
			problems = append(problems, fmt.Errorf("it is partitioned by the method %q, which is not one of %s", p.Method, methods))
		}
	}
	keys := [][]string{t.Key}
	for _, key := range t.UniqueKeys {
		if keys = append(keys, key.Columns); len(key.Columns) == 0 {
			problems = append(problems, errors.New(`a unique key has no "columns"`))
		}
	}
	for _, fk := range t.ForeignKeys {
		parent := fk.References
		if keys = append(keys, fk.Columns); len(fk.Columns) == 0 || len(parent.Columns) > 0 && len(fk.Columns) != len(parent.Columns) || parent.Schema == "" || parent.Table == "" {
			problems = append(problems, errors.New(`a foreign key needs "columns", and "references" with a "schema", a "table" and as many "columns"`))
		}
	}
	for _, key := range keys {
		for i, name := range key {
			if !names[name] && !slices.Contains(t.Virtual, name) {
				problems = append(problems, fmt.Errorf("a key names %q, which is not one of its columns (case matters)", name))
			} else if slices.Index(key, name) < i {
				problems = append(problems, fmt.Errorf("a key names %q twice", name))
			}
		}
	}
	return problems
}
