package ddl

import (
	"fmt"
	"slices"
	"strings"

	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/value"
	"redoline/pkg/table"
	"redoline/schemas"
)

const guardType = "RAW(126)"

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
	case existing >= 0:
		return e.t.Columns[existing].Name
	}
	name := fmt.Sprintf("SYS_NC%05d$", len(e.t.Columns)+len(e.t.Virtual)+1)
	e.t.Columns = append(e.t.Columns, dictionary.Column{Name: e.unusedName(name), Type: guardType, Ignore: true})
	return e.t.Columns[len(e.t.Columns)-1].Name
}

func (e *edit) isGuard(c dictionary.Column) bool {
	return c.Ignore && strings.HasPrefix(c.Name, "SYS_NC") && (c.Type == guardType || e.isGuarding(c.Name))
}

func (e *edit) isGuarding(name string) bool {
	return slices.ContainsFunc(e.t.Columns, func(c dictionary.Column) bool { return c.Guard == name })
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
		if c := e.t.Columns[guard]; c.Position == e.t.Width() && !e.isGuarding(c.Name) {
			e.t.Columns = slices.Delete(e.t.Columns, guard, guard+1)
		}
	}
}

// checkRemoved makes sure that the columns taken for added ones were the last.
func (e *edit) checkRemoved() {
	e.expect(len(e.removed) == 0 || slices.Min(e.removed) > e.t.Width())
}

func (e *edit) modifyColumn(s columnSpec) {
	c := e.column(s.name)
	if c == nil || !e.expect(!s.virtual) {
		return
	}
	if s.visible || s.invisible {
		c.Invisible = s.invisible != e.backward
	}
	if s.dataType != "" {
		e.retype(c, s.dataType)
	}
	if s.nullable && !e.backward {
		e.t.Checks = slices.DeleteFunc(e.t.Checks, func(k dictionary.Check) bool { return k.NotNull == c.Name })
		e.allowNull(c)
	}
}

func (e *edit) allowNull(c *dictionary.Column) {
	if !c.NotNull || !e.t.KeyDisabled && slices.Contains(e.t.Key, c.Name) {
		return
	}
	if c.NotNull = false; c.Backfilled && c.Guard == "" && !e.backward {
		e.lose("column " + c.Name + " was added with a default and may now be NULL, and the rows cannot tell the two apart")
	}
}

// retype follows a change of type that leaves every value as it is. Between
// unlike types Oracle allows one only if the column holds nothing but NULL.
func (e *edit) retype(c *dictionary.Column, dataType string) {
	if c.Ignore {
		// The change from LONG to a LOB takes a new position.
		c.Type = dataType
		e.expect(!e.isLOB(dataType))
		return
	}
	from, to := e.decoder(c.Name, c.Type), e.decoder(c.Name, dataType)
	if e.lost {
		return
	}
	_, justAdded := e.fills[c.Name]
	fixedWidth := from.Type.Kind == table.Char || to.Type.Kind == table.Char
	switch {
	case justAdded || to.Class.IsLOB() || from.Class.IsLOB() || isLong(c.Type) != isLong(dataType):
		e.lose("column " + c.Name + " was changed to a type that is stored in another way")
	case e.backward:
		// Older values may be shorter than a CHAR is now, or be of another class of time.
		e.expect(!fixedWidth && to.Class != value.NationalText && to.Class != value.LocalTimestamp && to.Class != value.ZonedTimestamp)
		return
	case from.Class.IsText() && to.Class.IsText() && (from.Class != to.Class || from.Type.Kind != to.Type.Kind || fixedWidth && c.Backfilled),
		from.Class.IsTime() && to.Class.IsTime() && from.Class != to.Class && (from.Class != value.Date || to.Class != value.Timestamp):
		e.miss("column " + c.Name + " was changed to a type that may convert its values")
	}
	c.Type = dataType
}

func (e *edit) renameColumn(c *cursor) {
	from, to, ok := e.renaming(c)
	if !ok {
		return
	}
	if column := e.column(from); column != nil {
		column.Name, e.origins[to] = to, from
	}
	e.expect(len(e.fills) == 0)
	lists := [][]string{e.t.Key, e.t.Virtual}
	for _, key := range e.t.UniqueKeys {
		lists = append(lists, key.Columns)
	}
	for _, fk := range e.t.ForeignKeys {
		lists = append(lists, fk.Columns)
	}
	for _, p := range []*dictionary.Partitioning{e.t.Partitioning, e.t.Subpartitioning} {
		if p != nil {
			lists = append(lists, p.Columns)
		}
	}
	for _, list := range lists {
		replace(list, from, to)
	}
	for i := range e.t.Checks {
		if k := &e.t.Checks[i]; k.NotNull == from {
			k.NotNull = to
		}
	}
	e.renameReferences(from, to)
}

func (e *edit) renameReferences(from, to string) {
	e.renames = true
	e.refer(func(fk *dictionary.ForeignKey) bool {
		replace(fk.References.Columns, from, to)
		return true
	})
}

func replace(names []string, from, to string) {
	if i := slices.Index(names, from); i >= 0 {
		names[i] = to
	}
}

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
			*column = dictionary.Column{Name: hidden, Type: column.Type, Position: column.Position, Ignore: true, Unused: true}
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

// mayBeUnused is true of a column that has the name of an unused one and is not
// marked so, or that stores a part of some other column.
func (e *edit) mayBeUnused(c dictionary.Column) bool {
	return c.Ignore && !c.Unused && strings.HasPrefix(c.Name, "SYS_") && !e.isGuard(c)
}
