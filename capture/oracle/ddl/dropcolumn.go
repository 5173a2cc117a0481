package ddl

import (
	"fmt"
	"slices"
	"strings"

	"redoline/capture/oracle/dictionary"
)

func skipDropOptions(c *cursor) {
	for c.accept("CASCADE CONSTRAINTS", "CASCADE CONSTRAINT", "INVALIDATE", "CHECKPOINT") {
		if c.peek().kind == number {
			c.next()
		}
	}
}

// setUnused takes columns out of the table, and leaves them in its rows.
func (e *edit) setUnused(c *cursor) {
	names := c.names()
	if c.accept("COLUMN") {
		names = []string{c.name()}
	}
	skipDropOptions(c)
	if !e.onlyForward() || !e.expect(len(names) > 0 && len(names) <= dictionary.MaxPosition) {
		return
	}
	for _, name := range names {
		if column := e.column(name); column != nil {
			hidden := e.unusedName(fmt.Sprintf("SYS_C%05d_$", column.Position))
			*column = dictionary.Column{Name: hidden, Type: column.Type, Position: column.Position, Guard: column.Guard, Ignore: true, Unused: true}
		}
		e.forgetColumn(name)
	}
}

// forgetColumn removes all that names a column, but for its place in the rows.
func (e *edit) forgetColumn(name string) {
	t := e.t
	t.Virtual = slices.DeleteFunc(t.Virtual, func(v string) bool { return v == name })
	t.Checks = slices.DeleteFunc(t.Checks, func(k dictionary.Check) bool { return k.NotNull == name })
	t.UniqueKeys = slices.DeleteFunc(t.UniqueKeys, func(k dictionary.UniqueKey) bool { return slices.Contains(k.Columns, name) })
	t.ForeignKeys = slices.DeleteFunc(t.ForeignKeys, func(fk dictionary.ForeignKey) bool { return slices.Contains(fk.Columns, name) })
	if slices.Contains(t.Key, name) {
		e.alterKey(drop)
	}
	e.refer(func(fk *dictionary.ForeignKey) bool { return !slices.Contains(fk.References.Columns, name) })
}

// dropUnused takes the unused columns out of the rows, as every DROP COLUMN does.
func (e *edit) dropUnused() {
	var gone []int
	for _, c := range e.t.Columns {
		if c.Unused {
			gone = append(gone, c.Position)
			e.spendBit(c)
		}
	}
	switch {
	case !e.onlyForward():
	case e.t.Width() != len(e.t.Columns) || slices.ContainsFunc(e.t.Columns, e.mayBeUnused):
		e.lose("a column was dropped, and with it any unused ones, but the dictionary does not say which those are")
	case len(gone) > 0 && e.t.Compressed:
		e.lose("a column was dropped from a compressed table, whose rows may or may not keep it")
	}
	slices.Sort(gone)
	e.t.Columns = slices.DeleteFunc(e.t.Columns, func(c dictionary.Column) bool { return c.Unused })
	for i := range e.t.Columns {
		before, _ := slices.BinarySearch(gone, e.t.Columns[i].Position)
		e.t.Columns[i].Position -= before
	}
}

// spendBit notes that a dropped column's bit can no longer be counted.
func (e *edit) spendBit(dropped dictionary.Column) {
	for i := 0; dropped.Guard != "" && i < len(e.t.Columns); i++ {
		if c := &e.t.Columns[i]; c.Name == dropped.Guard {
			c.BitsSpent = true
		} else if c.Guard == dropped.Guard && !c.Unused && c.Position > dropped.Position {
			e.lose("a column that was added with a default was dropped, which leaves in doubt the bit that tells the default of " + c.Name + " from NULL")
		}
	}
}

// mayBeUnused is true of a column that has the name of an unused one and is not
// marked so, or that stores a part of some other column.
func (e *edit) mayBeUnused(c dictionary.Column) bool {
	return c.Ignore && !c.Unused && strings.HasPrefix(c.Name, "SYS_") && !e.isGuard(c)
}
