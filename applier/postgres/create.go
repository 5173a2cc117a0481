package postgres

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"redoline/applier"
	"redoline/pkg/pgsql"
	"redoline/pkg/table"
)

func checkNames(t *table.Table) error {
	names := []string{t.Name.Schema, t.Name.Table}
	for _, c := range t.Columns {
		names = append(names, c.Name)
	}
	refusal := &applier.Refusal{Table: t.Name, Remedy: "leave the table out, or give it shorter or plainer names, and capture again under a new --task"}
	for _, name := range names {
		if len(name) > pgsql.LongestName {
			refusal.Problem = fmt.Sprintf("the name %q has %d bytes, and PostgreSQL would cut it to %d", name, len(name), pgsql.LongestName)
		} else if name == "" || name != printable(name) {
			refusal.Problem = fmt.Sprintf("PostgreSQL cannot hold the name %q", name)
		}
	}
	for _, c := range t.Columns {
		if c.Type.Native != "" && !typeName.MatchString(c.Type.Native) {
			refusal.Problem = fmt.Sprintf("%q is not the name of a type in PostgreSQL", c.Type.Native)
		} else if pgsql.IsSystemColumn(c.Name) {
			refusal.Problem = fmt.Sprintf("PostgreSQL keeps the name %q for a column of its own", c.Name)
		}
	}
	if t.Name.Schema == ControlSchema {
		refusal.Problem = "its schema is the one that holds Redoline's control tables"
	}
	if refusal.Problem == "" {
		return nil
	}
	return refusal
}

// CreateSQL returns the statement that creates t, without its foreign keys.
func CreateSQL(t *table.Table) string {
	var parts []string
	for _, c := range t.Columns {
		part := pgsql.Quote(c.Name) + " " + sqlType(c.Type)
		if c.NotNull {
			part += " NOT NULL"
		}
		parts = append(parts, part)
	}
	if len(t.Key) > 0 {
		parts = append(parts, "PRIMARY KEY ("+pgsql.List(t.Key)+")")
	}
	for _, key := range t.UniqueKeys {
		parts = append(parts, "UNIQUE ("+pgsql.List(key)+")")
	}
	return fmt.Sprintf("CREATE TABLE %s (\n  %s\n)", pgsql.Table(t.Name), strings.Join(parts, ",\n  "))
}

// redefine runs statements that change tables.
func (t *tx) redefine(ctx context.Context, run func() error) error {
	t.altered = true
	defer clear(t.relations)
	return refuse(t.scanning(ctx, func() error {
		if err := t.exec(ctx, "SET CONSTRAINTS ALL IMMEDIATE"); err != nil {
			return err
		}
		return run()
	}), table.Name{})
}

func (t *tx) Select(ctx context.Context, tables []*table.Table) error {
	if err := t.markSelected(ctx, tables); err != nil {
		return err
	}
	tables = slices.DeleteFunc(slices.Clone(tables), func(definition *table.Table) bool { return t.isHeld(definition.Name) })
	selected := byName(tables)
	return t.redefine(ctx, func() error {
		// This comes first, while the other tables' definitions still tell which keys are the source's.
		for _, m := range t.sortedMembers() {
			if m.State == live && selected[m.Definition.Name] == nil {
				if err := t.deselect(ctx, m); err != nil {
					return refuse(err, m.Definition.Name)
				}
			}
		}
		made, earlier, returned := map[table.Name]bool{}, map[table.Name]*table.Table{}, false
		var changed []*table.Table
		for _, definition := range tables {
			name := definition.Name
			if m := t.members[name]; m != nil && m.State == live {
				earlier[name] = m.Definition
			} else if m != nil && m.State == deselected {
				returned = true
			}
			// All live tables wait for this. One that stays as it is is checked when it is written.
			if !t.untouched && reflect.DeepEqual(earlier[name], definition) {
				continue
			}
			isNew, err := t.admit(ctx, definition)
			if err != nil {
				return refuse(err, name)
			}
			changed, made[name] = append(changed, definition), isNew
		}
		if err := t.checkAll(ctx, changed, (*catalogTable).flaws); err != nil {
			return err
		}
		if returned {
			if err := t.restoreKeys(ctx, selected); err != nil {
				return err
			}
		}
		for _, definition := range tables {
			var had []table.ForeignKey
			if before := earlier[definition.Name]; before != nil && !made[definition.Name] {
				had = slices.DeleteFunc(slices.Clone(before.ForeignKeys), func(k table.ForeignKey) bool { return made[k.Parent] })
			}
			if err := t.relate(ctx, definition, had, t.members[definition.Name].Created); err != nil {
				return refuse(err, definition.Name)
			}
		}
		return nil
	})
}

func byName(tables []*table.Table) map[table.Name]*table.Table {
	named := make(map[table.Name]*table.Table, len(tables))
	for _, definition := range tables {
		named[definition.Name] = definition
	}
	return named
}

// deselect remembers the foreign keys that the applier would not make again if the table returned.
func (t *tx) deselect(ctx context.Context, m *member) error {
	users := func(k *storedKey) bool { return !k.Source || t.members[k.Root] == nil || !t.members[k.Root].Created }
	if err := t.setAsideKeys(ctx, m.Definition.Name, users); err != nil {
		return err
	}
	return t.retire(ctx, m, deselected)
}

// admit makes a table live, and reports whether it had to be created.
func (t *tx) admit(ctx context.Context, definition *table.Table) (made bool, err error) {
	name := definition.Name
	if err := checkNames(definition); err != nil {
		return false, err
	}
	c, err := t.describe(ctx, name)
	if err != nil {
		return false, err
	}
	switch m := t.members[name]; {
	case c == nil && m != nil && m.State == live && !t.untouched:
		// An empty table in its place would look like one that had lost no row.
		_, err := t.describeExisting(ctx, name)
		return false, err
	case c == nil:
	case m == nil:
		return false, t.adopt(ctx, definition)
	case m.State == dropped:
		err = t.moveAside(ctx, name, c)
	default:
		remake := m.Created && !sameButForeignKeys(m.Definition, definition)
		if remake {
			remake, err = t.isEmpty(ctx, name)
		}
		if err != nil {
			return false, err
		}
		if !remake {
			m.Definition, m.State = definition, live
			return false, t.register(ctx, m)
		}
		if err = t.unrelate(ctx, c); err == nil {
			err = t.exec(ctx, "DROP TABLE "+pgsql.Table(name))
		}
	}
	if err != nil {
		return false, err
	}
	return true, t.create(ctx, definition)
}

func sameButForeignKeys(a, b *table.Table) bool {
	return slices.Equal(a.Columns, b.Columns) && slices.Equal(a.Key, b.Key) && slices.EqualFunc(a.UniqueKeys, b.UniqueKeys, slices.Equal)
}

func sameForeignKey(a, b table.ForeignKey) bool { return reflect.DeepEqual(a, b) }

// isEmpty locks the table, so that the answer stays true.
func (t *tx) isEmpty(ctx context.Context, name table.Name) (bool, error) {
	if err := t.exec(ctx, "LOCK "+pgsql.Table(name)+" IN SHARE MODE"); err != nil {
		return false, err
	}
	filled, err := t.exists(ctx, "SELECT FROM "+pgsql.Table(name))
	return !filled, err
}

func (t *tx) create(ctx context.Context, definition *table.Table) error {
	if err := t.createSchema(ctx, definition.Name.Schema); err != nil {
		return err
	}
	if err := t.makeRoom(ctx, definition.Name); err != nil {
		return err
	}
	if err := t.makeEnums(ctx, definition); err != nil {
		return err
	}
	if err := t.exec(ctx, CreateSQL(definition)); err != nil {
		return err
	}
	t.log.Info("creating a table", "table", definition.Name.String())
	m := &member{Definition: definition, Created: true, State: live, Diverged: t.Diverged(definition.Name)}
	if err := t.register(ctx, m); err != nil || m.Diverged {
		return err
	}
	return t.onTable(ctx, convergeSQL, definition.Name)
}

func (t *tx) createSchema(ctx context.Context, name string) error {
	conn, err := t.direct(ctx)
	if err != nil {
		return err
	}
	return createSchema(ctx, conn, name)
}

// retire keeps a table and its rows, but not the foreign keys by which those
// would hold back the tables that go on changing.
func (t *tx) retire(ctx context.Context, m *member, state memberState) error {
	c, err := t.describe(ctx, m.Definition.Name)
	if c != nil {
		err = t.unrelate(ctx, c)
	}
	if err == nil && state == dropped {
		err = t.forgetKeys(ctx, m.Definition.Name)
	}
	if err != nil {
		return err
	}
	m.State = state
	return t.register(ctx, m)
}

// moveAside frees a name for a new table, which must not inherit old rows.
func (t *tx) moveAside(ctx context.Context, name table.Name, c *catalogTable) error {
	if err := t.unrelate(ctx, c); err != nil {
		return err
	}
	aside := name
	for at := time.Now().UTC(); ; at = at.Add(time.Second) {
		suffix := at.Format("_dropped_20060102_150405")
		aside.Table = strings.ToValidUTF8(name.Table[:min(len(name.Table), pgsql.LongestName-len(suffix))], "") + suffix
		if taken, err := t.describe(ctx, aside); err != nil {
			return err
		} else if taken == nil {
			break
		}
	}
	t.log.Info("renaming a table that the source dropped, as a new one takes its name", "table", name.String(), "to", aside.String())
	if err := t.exec(ctx, fmt.Sprintf("ALTER TABLE %s RENAME TO %s", pgsql.Table(name), pgsql.Quote(aside.Table))); err != nil {
		return err
	}
	t.members[name].State = dropped
	return t.renameMember(ctx, name, aside)
}
