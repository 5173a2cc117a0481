package ddl

import (
	"slices"

	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/value"
	"redoline/pkg/table"
)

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
