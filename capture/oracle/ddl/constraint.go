package ddl

import (
	"cmp"
	"slices"
	"strings"

	"redoline/capture/oracle/dictionary"
	"redoline/pkg/table"
)

type constraintKind uint8

const (
	primaryKey constraintKind = iota + 1
	uniqueKey
	foreignKey
	checkConstraint
	notNullConstraint
)

// constraint is one that a statement adds.
type constraint struct {
	kind          constraintKind
	name          string
	columns       []string
	parent        table.Name
	parentColumns []string
	disabled      bool
}

// action is what a statement does to a constraint.
type action uint8

const (
	leave action = iota
	enable
	disable
	drop
	// novalidate enforces a constraint from now on. Rows that obeyed it still do,
	// and others still need not.
	novalidate
)

var constraintStarts = []string{"CONSTRAINT", "PRIMARY KEY", "UNIQUE", "FOREIGN KEY", "REFERENCES", "CHECK", "NOT NULL"}

// readConstraint reads one that is part of a column's definition, or with no
// column one that stands alone.
func (e *edit) readConstraint(c *cursor, column string) constraint {
	var k constraint
	if c.accept("CONSTRAINT") {
		k.name = c.name()
	}
	readColumns := func() {
		if k.columns = []string{column}; column == "" {
			k.columns = c.names()
		}
		e.expect(len(k.columns) > 0)
	}
	switch {
	case c.accept("PRIMARY KEY"):
		k.kind = primaryKey
		readColumns()
	case c.accept("UNIQUE"):
		k.kind = uniqueKey
		readColumns()
	case c.accept("NOT NULL"):
		k.kind = notNullConstraint
		readColumns()
	case c.accept("CHECK ("):
		k.kind = checkConstraint
	case column != "" && c.at("NULL"):
		return k
	default:
		k.kind = foreignKey
		c.accept("FOREIGN KEY")
		readColumns()
		e.expect(c.accept("REFERENCES"))
		k.parent, k.parentColumns = c.qualified(), c.names()
		c.accept("ON DELETE CASCADE", "ON DELETE SET NULL")
	}
	state := readState(c, column != "")
	k.disabled = state == disable || state == novalidate
	return k
}

// readSwitch reads "[ENABLE | DISABLE] [VALIDATE | NOVALIDATE]".
func readSwitch(c *cursor) action {
	switch {
	case c.accept("DISABLE VALIDATE", "DISABLE NOVALIDATE", "DISABLE"):
		return disable
	case c.accept("ENABLE NOVALIDATE", "NOVALIDATE"):
		return novalidate
	case c.accept("ENABLE VALIDATE", "ENABLE", "VALIDATE"):
		return enable
	}
	return leave
}

var indexWords = strings.Fields(`PCTFREE INITRANS MAXTRANS STORAGE LOGGING NOLOGGING COMPRESS NOCOMPRESS ADVANCED LOW HIGH REVERSE SORT NOSORT
	COMPUTE STATISTICS LOCAL GLOBAL PARALLEL NOPARALLEL ONLINE VISIBLE INVISIBLE`)

// readState reads all that can follow a constraint. Unless it is inline, an
// ENABLE or DISABLE that names another one starts the next clause.
func readState(c *cursor, inline bool) (state action) {
	for {
		ahead := *c
		switch next := readSwitch(&ahead); {
		case next != leave:
			if ahead.at("ROW MOVEMENT", "ALL TRIGGERS", "TABLE LOCK") || !inline && ahead.at("CONSTRAINT", "PRIMARY KEY", "UNIQUE") && state != leave {
				return state
			}
			if *c = ahead; state != disable {
				state = next
			}
		case !skipStateOption(c):
			return state
		}
	}
}

func skipStateOption(c *cursor) bool {
	switch {
	case c.accept("EXCEPTIONS INTO"):
		c.qualified()
	case c.accept("USING INDEX"):
		skipIndex(c)
	default:
		return c.accept("NOT DEFERRABLE", "DEFERRABLE", "INITIALLY IMMEDIATE", "INITIALLY DEFERRED", "RELY", "NORELY", "CASCADE", "KEEP INDEX", "DROP INDEX")
	}
	return true
}

func skipIndex(c *cursor) {
	if !c.at(indexWords...) && !c.at(columnOptions...) && !c.at("TABLESPACE", "VALIDATE", "NOVALIDATE", "RELY", "NORELY", "EXCEPTIONS INTO") {
		c.qualified()
	}
	for {
		switch next := c.peek().kind; {
		case next == number || next == group:
			c.next()
		case c.accept("TABLESPACE", "PARTITION BY"):
			c.name()
		case !c.accept(indexWords...) && !c.accept("PARTITIONS", "STORE IN"):
			return
		}
	}
}

// addConstraints takes foreign keys last, as one may refer to a key beside it.
func (e *edit) addConstraints(constraints []constraint) {
	for _, foreign := range []bool{false, true} {
		for _, k := range constraints {
			switch {
			case e.lost || (k.kind == foreignKey) != foreign:
			case e.backward:
				e.removeConstraint(k)
			default:
				e.addConstraint(k)
			}
		}
	}
}

func (e *edit) addConstraint(k constraint) {
	t, name := e.t, cmp.Or(k.name, dictionary.SystemName)
	switch k.kind {
	case primaryKey:
		e.alterKey(drop) // If there is one, it was dropped under a name that we did not know.
		t.Key, t.KeyName, t.KeyDisabled = k.columns, name, true
		if !k.disabled {
			e.alterKey(enable)
		}
	case uniqueKey:
		t.UniqueKeys = append(t.UniqueKeys, dictionary.UniqueKey{Name: name, Columns: k.columns, Disabled: k.disabled})
	case foreignKey:
		t.ForeignKeys = append(t.ForeignKeys, e.foreignKey(name, k))
	case checkConstraint:
		t.Checks = append(t.Checks, dictionary.Check{Name: name})
	case notNullConstraint:
		if k.name != "" || !e.hasNotNull(k.columns[0]) {
			t.Checks = append(t.Checks, dictionary.Check{Name: name, NotNull: k.columns[0]})
		}
		if c := e.column(k.columns[0]); c != nil && !k.disabled {
			c.NotNull = true
		}
	}
}

func (e *edit) hasNotNull(column string) bool {
	return slices.ContainsFunc(e.t.Checks, func(k dictionary.Check) bool { return k.NotNull == column })
}

func (e *edit) foreignKey(name string, k constraint) dictionary.ForeignKey {
	parentName := table.Name{Schema: cmp.Or(k.parent.Schema, e.t.Schema), Table: k.parent.Table}
	parent := e.t
	if parentName != e.name {
		parent = e.env.lookup(parentName)
	}
	if k.parentColumns == nil && parent != nil && len(parent.Key) == len(k.columns) {
		k.parentColumns = slices.Clone(parent.Key)
	}
	return dictionary.ForeignKey{
		Name: name, Columns: k.columns, Disabled: k.disabled,
		References: dictionary.Reference{Schema: parentName.Schema, Table: parentName.Table, Columns: k.parentColumns},
	}
}

// removeConstraint undoes addConstraint, if removing a column has not done so.
func (e *edit) removeConstraint(k constraint) {
	t := e.t
	switch k.kind {
	case primaryKey:
		e.alterKey(drop)
	case uniqueKey:
		e.alterConstraint(selector{columns: k.columns}, drop)
	case foreignKey:
		t.ForeignKeys = slices.DeleteFunc(t.ForeignKeys, func(fk dictionary.ForeignKey) bool {
			return slices.Equal(fk.Columns, k.columns) && mayBe(k.parent, parentOf(fk))
		})
	case checkConstraint:
		t.Checks = slices.DeleteFunc(t.Checks, func(c dictionary.Check) bool { return c.Name == k.name })
	case notNullConstraint:
		if i := slices.IndexFunc(t.Columns, func(c dictionary.Column) bool { return c.Name == k.columns[0] }); i >= 0 {
			t.Checks = slices.DeleteFunc(t.Checks, func(c dictionary.Check) bool { return c.NotNull == k.columns[0] })
			e.allowNull(&t.Columns[i])
		}
	}
}
