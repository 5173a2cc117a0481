package statement

import (
	"fmt"
	"slices"

	"redoline/e2e/orasim/engine"
	"redoline/e2e/orasim/raise"
	"redoline/e2e/orasim/sqltext"
)

// pending is a constraint as it was written.
type pending struct {
	engine.Constraint
	parent        sqltext.ObjectName
	parentColumns []string
}

// readConstraint consumes a constraint. One that follows a column is given that as its columns.
func (d *edit) readConstraint(columns []string) (c pending) {
	if c.Generated = !d.Accept("CONSTRAINT"); c.Generated {
		c.Name = fmt.Sprintf("SYS_C%07d", d.DB.NewObject())
	} else {
		c.Name = d.Name()
	}
	kind := d.Expect("PRIMARY KEY", "UNIQUE", "FOREIGN KEY", "REFERENCES", "CHECK (")
	if c.Columns = columns; columns == nil && kind != "CHECK (" {
		c.Columns = d.Names()
	}
	switch kind {
	case "PRIMARY KEY":
		c.Kind = engine.PrimaryKey
	case "UNIQUE":
		c.Kind = engine.Unique
	case "CHECK (":
		start := d.At
		d.Expr()
		c.Kind, c.Condition = engine.Check, d.Since(start)
		d.Expect(")")
	default:
		d.Accept("REFERENCES")
		if c.Kind, c.parent = engine.References, d.ObjectName(); d.Sees("(") != "" {
			c.parentColumns = d.Names()
		}
		if d.Accept("ON DELETE") {
			c.OnDelete = engine.Action(d.Expect("CASCADE", "SET NULL"))
		}
	}
	d.constraintState(&c.Constraint)
	return c
}

func (d *edit) constraintState(c *engine.Constraint) {
	for d.Sees("ENABLE ROW", "DISABLE ROW") == "" {
		switch word := d.Choose("DEFERRABLE", "NOT DEFERRABLE", "INITIALLY DEFERRED", "INITIALLY IMMEDIATE",
			"ENABLE", "DISABLE", "VALIDATE", "NOVALIDATE", "RELY", "NORELY", "USING INDEX"); word {
		case "":
			return
		case "DEFERRABLE":
			c.Deferrable = true
		case "INITIALLY DEFERRED":
			c.Deferrable, c.Deferred = true, true
		case "INITIALLY IMMEDIATE":
			c.Deferred = false
		case "ENABLE", "DISABLE":
			c.Disabled, c.NotValidated = word == "DISABLE", word == "DISABLE"
		case "VALIDATE", "NOVALIDATE":
			c.NotValidated = word == "NOVALIDATE"
		case "USING INDEX":
			if d.indexAttributes(); d.Peek(0).Kind == sqltext.Word && d.indexed(d.Qualify(sqltext.ObjectName{Name: d.Peek(0).Text})) != nil {
				d.Skip()
			}
		}
	}
}

func (d *edit) freeConstraintName(name string) string {
	taken := func(def *engine.Definition) bool {
		return def.Schema == d.def.Schema && slices.ContainsFunc(def.Constraints, func(c engine.Constraint) bool { return c.Name == name && c.Kind != engine.UniqueIndex })
	}
	if taken(d.def) || slices.ContainsFunc(d.DB.Tables(), func(t *engine.Table) bool { return t != d.table && taken(t.Definition) }) {
		raise.ORA(2264, "name already used by an existing constraint")
	}
	return name
}

func (d *edit) addConstraints(list []pending) {
	for _, foreign := range []bool{false, true} {
		for _, c := range list {
			if foreign != (c.Kind == engine.References) {
				continue
			}
			if c.Kind == engine.PrimaryKey && d.def.Primary() != nil {
				raise.ORA(2260, "table can have only one primary key")
			}
			if d.storedColumns(c.Columns); !c.Generated {
				d.freeConstraintName(c.Name)
			}
			if foreign {
				d.link(&c)
			}
			d.def.Constraints = append(d.def.Constraints, c.Constraint)
		}
	}
}

func findKey(def *engine.Definition, columns []string) *engine.Constraint {
	if columns == nil {
		return def.Primary()
	}
	for i, c := range def.Constraints {
		if c.IsKey() && c.Kind != engine.UniqueIndex && slices.Equal(slices.Sorted(slices.Values(c.Columns)), slices.Sorted(slices.Values(columns))) {
			return &def.Constraints[i]
		}
	}
	return nil
}

// link finds a foreign key's parent key, and puts its columns in the order of that.
func (d *edit) link(c *pending) {
	parent := d.def
	if c.Parent = d.table; d.Qualify(c.parent) != (sqltext.ObjectName{Schema: d.def.Schema, Name: d.def.Name}) {
		c.Parent = d.Find(c.parent, "REFERENCES")
		parent = c.Parent.Definition
	}
	key := findKey(parent, c.parentColumns)
	if key == nil || len(key.Columns) != len(c.Columns) || key.Disabled && !c.Disabled {
		raise.ORA(2270, "no matching unique or primary key for this column-list")
	}
	if c.ParentKey = key.Name; c.parentColumns != nil {
		written := c.Columns
		c.Columns = nil
		for _, name := range key.Columns {
			c.Columns = append(c.Columns, written[slices.Index(c.parentColumns, name)])
		}
	}
}

func (d *edit) constraint(name string) *engine.Constraint {
	i := slices.IndexFunc(d.def.Constraints, func(c engine.Constraint) bool { return c.Name == name && c.Kind != engine.UniqueIndex })
	if i < 0 {
		noConstraint()
	}
	return &d.def.Constraints[i]
}

func noConstraint() { raise.ORA(2443, "nonexistent constraint") }

func (d *edit) namedConstraint() (c *engine.Constraint) {
	switch d.Expect("CONSTRAINT", "PRIMARY KEY", "UNIQUE") {
	case "CONSTRAINT":
		return d.constraint(d.Name())
	case "UNIQUE":
		c = findKey(d.def, d.Names())
	default:
		c = d.def.Primary()
	}
	if c == nil {
		noConstraint()
	}
	return c
}

// children calls f with each foreign key that refers to a key of the table, or to any if key is empty.
func (d *edit) children(key string, f func(child *engine.Table, c engine.Constraint)) {
	for _, t := range d.DB.Tables() {
		def := t.Definition
		if i := slices.IndexFunc(d.changes, func(c engine.Redefinition) bool { return c.Table == t }); i >= 0 {
			def = d.changes[i].To.Clone()
		}
		for _, c := range def.Constraints {
			if c.Parent == d.table && (key == "" || c.Key() == key) {
				f(t, c)
			}
		}
	}
}

// changeChild returns the constraints of a child's next definition.
func (d *edit) changeChild(child *engine.Table, cascade bool, code int) *[]engine.Constraint {
	if !cascade {
		raise.ORA(code, "this unique/primary key is referenced by some foreign keys")
	}
	if child.Busy() {
		busy()
	}
	return &d.change(child).Constraints
}

// dropConstraint raises code if foreign keys refer to the constraint, unless they are to go too.
func (d *edit) dropConstraint(name string, cascade bool, code int) {
	drop := func(list *[]engine.Constraint, name string) {
		*list = slices.DeleteFunc(*list, func(c engine.Constraint) bool { return c.Name == name })
	}
	d.children(name, func(child *engine.Table, c engine.Constraint) { drop(d.changeChild(child, cascade, code), c.Name) })
	drop(&d.def.Constraints, name)
}

// stateChanged consumes the end of ENABLE or DISABLE. A disabled key takes its foreign keys along.
func (d *edit) stateChanged(key *engine.Constraint) {
	cascade := d.Accept("CASCADE")
	if d.Accept("KEEP INDEX", "DROP INDEX"); !key.Disabled {
		return
	}
	d.children(key.Name, func(child *engine.Table, c engine.Constraint) {
		if c.Disabled {
			return
		}
		list := *d.changeChild(child, cascade, 2297)
		i := slices.IndexFunc(list, func(other engine.Constraint) bool { return other.Name == c.Name })
		list[i].Disabled, list[i].NotValidated = true, true
	})
}

// Logging consumes a list such as (PRIMARY KEY, UNIQUE) COLUMNS, and turns those levels on or off.
func Logging(p *sqltext.Parser, l *engine.Logging, on bool) {
	p.Group(func() {
		switch p.Expect("PRIMARY KEY", "UNIQUE INDEX", "UNIQUE", "FOREIGN KEY", "ALL") {
		case "PRIMARY KEY":
			l.PrimaryKey = on
		case "FOREIGN KEY":
			l.ForeignKey = on
		case "ALL":
			l.All = on
		default:
			l.Unique = on
		}
	})
	p.Expect("COLUMNS")
}
