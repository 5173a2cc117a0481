package ddl

import (
	"fmt"
	"slices"
	"strings"

	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/value"
	"redoline/schemas"
)

// column returns nil for a virtual column, and loses the table for an unknown one.
func (e *edit) column(name string) *dictionary.Column {
	i := slices.IndexFunc(e.t.Columns, func(c dictionary.Column) bool { return c.Name == name })
	if i >= 0 {
		return &e.t.Columns[i]
	}
	if !slices.Contains(e.t.Virtual, name) {
		e.lose("a DDL statement names column " + name + ", which the table is not known to have")
	}
	return nil
}

// decoder loses the table if the type is not supported.
func (e *edit) decoder(column, dataType string) *value.Column {
	decoder, err := e.env.Values.Column(dataType)
	if err != nil {
		e.lose(fmt.Sprintf("column %s: %v", column, err))
	}
	return decoder
}

func isLong(dataType string) bool { return strings.HasPrefix(strings.ToUpper(dataType), "LONG") }

// place gives the next stored positions to the columns that lack one. A LONG
// comes last among them, but rows that exist are not rewritten to keep it last.
func (e *edit) place() {
	width := e.t.Width()
	for _, long := range []bool{false, true} {
		for i := range e.t.Columns {
			if c := &e.t.Columns[i]; c.Position == 0 && isLong(c.Type) == long {
				width++
				c.Position = width
			}
		}
	}
}

func (e *edit) declare(s columnSpec) *dictionary.Column {
	if s.virtual {
		e.t.Virtual = append(e.t.Virtual, s.name)
		return nil
	}
	e.t.Columns = append(e.t.Columns, dictionary.Column{Name: s.name, Type: s.dataType, Invisible: s.invisible})
	e.fills[s.name] = schemas.Null
	e.expect(len(e.t.Columns) <= dictionary.MaxPosition)
	return &e.t.Columns[len(e.t.Columns)-1]
}

func (e *edit) addColumns(specs []columnSpec) {
	for _, s := range specs {
		if e.lost {
			return
		}
		guard := ""
		if s.hasDefault && !s.hasNotNull(false) {
			guard = e.guard(s, specs)
		}
		if c := e.declare(s); c != nil && s.identity {
			e.miss("column " + s.name + " was added as an identity, which numbers the rows that exist")
		} else if c != nil && s.hasDefault {
			e.backfill(c, s.initial, guard)
		}
	}
	e.place()
}

func (e *edit) backfill(c *dictionary.Column, initial cursor, guard string) {
	decoder := e.decoder(c.Name, c.Type)
	if decoder == nil {
		return
	}
	fill, ok := evaluate(initial).avro(decoder, c.Type)
	if !ok {
		c.Backfilled, c.Guard = true, guard
		e.miss("column " + c.Name + " was added with a default whose value the statement does not give exactly")
		return
	}
	if e.fills[c.Name] = fill; !fill.IsNull() {
		c.Backfilled, c.Backfill, c.Guard = true, initial.source(), guard
	}
}

// guard returns the hidden column that tells the default of a new column from
// its NULL. Oracle makes one for the first such column, and stores it just before
// it. Where Oracle may fill in the rows instead, and make none, or where its
// place is in doubt, no later position can be trusted.
func (e *edit) guard(s columnSpec, all []columnSpec) string {
	initial := evaluate(s.initial)
	existing := slices.IndexFunc(e.t.Columns, e.isGuard)
	if existing >= 0 && initial.kind == null {
		e.t.Columns[existing].BitsSpent = true
		return ""
	}
	addsLOB := slices.ContainsFunc(all, func(s columnSpec) bool { return e.isLOB(s.dataType) })
	hasLOB := slices.ContainsFunc(e.t.Columns, func(c dictionary.Column) bool { return e.isLOB(c.Type) })
	follows := slices.ContainsFunc(e.t.Columns, func(c dictionary.Column) bool { return c.Position == 0 })
	fixed := initial.kind != unknown && initial.kind != null || len(s.initial.rest) == 1 && s.initial.at("SYSDATE", "SYSTIMESTAMP")
	switch {
	case addsLOB || hasLOB || s.hasNotNull(true) || e.t.IndexOrganized || e.t.IndexObject != 0 || existing < 0 && (follows || !fixed):
		e.lose("column " + s.name + " was added with a default and allows NULL, in a form that leaves its stored position in doubt")
		return ""
	case existing >= 0 && e.t.Columns[existing].BitsSpent:
		e.lose("column " + s.name + " was added with a default and allows NULL, and the bit that tells the two apart is not known")
		return ""
	case existing >= 0:
		return e.t.Columns[existing].Name
	}
	name := fmt.Sprintf("SYS_NC%05d$", len(e.t.Columns)+len(e.t.Virtual)+1)
	e.t.Columns = append(e.t.Columns, dictionary.Column{Name: e.unusedName(name), Type: dictionary.GuardType, Ignore: true})
	return e.t.Columns[len(e.t.Columns)-1].Name
}

func (e *edit) isGuard(c dictionary.Column) bool {
	return c.Ignore && strings.HasPrefix(c.Name, "SYS_NC") && (c.Type == dictionary.GuardType || e.t.Guards(c.Name))
}

func (e *edit) isLOB(dataType string) bool {
	lob, known := e.lobTypes[dataType]
	if !known {
		decoder, err := e.env.Values.Column(dataType)
		lob = err == nil && decoder.Class.IsLOB()
		e.lobTypes[dataType] = lob
	}
	return lob
}

// unusedName returns a name like this one that no column has.
func (e *edit) unusedName(name string) string {
	for slices.ContainsFunc(e.t.Columns, func(c dictionary.Column) bool { return c.Name == name }) {
		name += "$"
	}
	return name
}

// removeAdded undoes ADD.
func (e *edit) removeAdded(specs []columnSpec) {
	for _, s := range specs {
		if c := e.column(s.name); c != nil {
			e.removed = append(e.removed, c.Position)
		}
		e.forgetColumn(s.name)
		e.t.Columns = slices.DeleteFunc(e.t.Columns, func(c dictionary.Column) bool { return c.Name == s.name })
	}
	guard := slices.IndexFunc(e.t.Columns, e.isGuard)
	if guard >= 0 && slices.ContainsFunc(specs, func(s columnSpec) bool { return s.hasDefault }) {
		if c := e.t.Columns[guard]; c.Position == e.t.Width() && !e.t.Guards(c.Name) {
			e.t.Columns = slices.Delete(e.t.Columns, guard, guard+1)
		}
	}
}

// checkRemoved makes sure that the columns taken for added ones were the last.
func (e *edit) checkRemoved() {
	e.expect(len(e.removed) == 0 || slices.Min(e.removed) > e.t.Width())
}
