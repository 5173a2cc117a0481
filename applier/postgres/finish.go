package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"redoline/pkg/pglogin"
	"redoline/pkg/pgsql"
	"redoline/pkg/table"
)

// finisher works out what tables lack before applications can write to them.
type finisher struct {
	*session
	keys, indexes, foreignKeys, defaults, notes []string
	// counters holds each sequence's state, and the order in which they were met.
	counters map[string]*counter
	order    []string
}

// PlanFinish returns the statements that give tables the source's keys, indexes,
// cascades, defaults and sequences, and notes on what they will still lack. It only reads.
func (t *Target) PlanFinish(ctx context.Context, definitions []*table.Table, designs []*table.Design) (statements, notes []string, err error) {
	conn, err := t.Open(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer pglogin.HangUp(conn.PgConn())
	f := &finisher{session: newSession(t, conn), counters: map[string]*counter{}}
	for i, definition := range definitions {
		c, err := f.describeExisting(ctx, definition.Name)
		if err != nil {
			return nil, nil, asStop(err)
		}
		for _, plan := range []func(context.Context, *catalogTable, *Blueprint) error{f.planIndexes, f.planForeignKeys, f.planDefaults} {
			if err := plan(ctx, c, NewBlueprint(definition, designs[i])); err != nil {
				return nil, nil, asStop(refuse(err, definition.Name))
			}
		}
	}
	statements = slices.Concat(f.keys, f.indexes, f.foreignKeys)
	for _, name := range f.order {
		statements = append(statements, f.counters[name].sql(name)...)
	}
	return append(statements, f.defaults...), f.notes, nil
}

func (f *finisher) note(format string, args ...any) {
	f.notes = append(f.notes, fmt.Sprintf(format, args...))
}

func (f *finisher) planIndexes(ctx context.Context, c *catalogTable, b *Blueprint) error {
	name := b.definition.Name
	for _, columns := range uniqueSets(b.definition) {
		switch {
		case c.uniqueIndex(columns) != nil:
		case !includes(columns, c.PartitionKey):
			f.note("%s: the key (%s) cannot be unique, as it lacks a partitioning column", name, strings.Join(columns, ", "))
		default:
			f.keys = append(f.keys, c.addKeySQL(b.definition, columns))
		}
	}
	for _, step := range b.Indexes {
		if step.done(c) {
			continue
		}
		names, err := freeNames(ctx, f.conn, name, step.names)
		if err != nil {
			return err
		}
		f.indexes = append(f.indexes, step.sql(names)...)
	}
	for _, lack := range b.LeftOut {
		if !strings.HasPrefix(lack, "ON DELETE ") {
			f.note("%s lacks %s", name, lack)
		}
	}
	return nil
}

// behaviourSQL returns the clauses of the source's key, each of which begins with a blank.
func (b *Blueprint) behaviourSQL(k table.ForeignKey) (actions, deferral string) {
	at := slices.IndexFunc(b.design.Constraints, func(c table.Constraint) bool {
		return c.Foreign && slices.Equal(c.Columns, k.Columns) && (len(c.ParentColumns) == 0 || c.Parent == k.Parent && slices.Equal(c.ParentColumns, k.ParentColumns))
	})
	if at < 0 {
		return "", ""
	}
	c := b.design.Constraints[at]
	for _, action := range [][2]string{{" ON UPDATE ", c.OnUpdate}, {" ON DELETE ", c.OnDelete}} {
		if slices.Contains([]string{"CASCADE", "SET NULL", "SET DEFAULT", "RESTRICT"}, action[1]) {
			actions += action[0] + action[1]
		}
	}
	if c.Deferred {
		return actions, " DEFERRABLE INITIALLY DEFERRED"
	} else if c.Deferrable {
		return actions, " DEFERRABLE"
	}
	return actions, ""
}

func (f *finisher) planForeignKeys(ctx context.Context, c *catalogTable, b *Blueprint) error {
	name := b.definition.Name
	for _, k := range b.definition.ForeignKeys {
		action, deferral := b.behaviourSQL(k)
		is := c.isKey(name, k)
		clause := foreignKeyClause(k)
		at := slices.IndexFunc(c.ForeignKeys, func(existing foreignKey) bool { return existing.Child == c.OID && is(&existing) })
		if at < 0 {
			parent, err := f.describeExisting(ctx, k.Parent)
			if err != nil {
				return err
			}
			if c.canRefer(parent, k) {
				f.foreignKeys = append(f.foreignKeys, "ALTER TABLE "+pgsql.Table(name)+" ADD "+clause+action+deferral)
			} else {
				f.note("%s lacks its foreign key to %s: a numeric cannot refer to an integer", name, k.Parent)
			}
			continue
		}
		existing := c.ForeignKeys[at]
		switch options := keyOptions.FindStringSubmatch(existing.Definition); {
		case options != nil && (!strings.Contains(options[1], action) || !strings.Contains(options[1], deferral) || strings.HasSuffix(options[1], " NOT ENFORCED")):
			rest, full := strings.CutPrefix(strings.TrimSuffix(options[1], " NOT ENFORCED"), " MATCH FULL")
			if full {
				clause += " MATCH FULL"
			}
			at := strings.Index(rest+" DEFERRABLE", " DEFERRABLE") // Its own actions come before that.
			action, deferral = cmp.Or(action, rest[:at]), cmp.Or(deferral, rest[at:])
			f.foreignKeys = append(f.foreignKeys, fmt.Sprintf("%s, ADD CONSTRAINT %s %s%s%s", existing.dropSQL(), pgsql.Quote(existing.Name), clause, action, deferral))
		case strings.HasSuffix(existing.Definition, " NOT VALID"):
			f.foreignKeys = append(f.foreignKeys, fmt.Sprintf("ALTER TABLE %s VALIDATE CONSTRAINT %s", existing.ChildName, pgsql.Quote(existing.Name)))
		}
	}
	return nil
}

func (c *catalogTable) canRefer(parent *catalogTable, k table.ForeignKey) bool {
	for i, name := range k.Columns {
		if from, to := c.column(name), parent.column(k.ParentColumns[i]); from != nil && to != nil && from.Type == "numeric" && strings.HasPrefix(to.Type, "int") {
			return false
		}
	}
	return true
}

// Finish runs the statements of [Target.PlanFinish] in one transaction.
func (t *Target) Finish(ctx context.Context, statements []string) error {
	m, err := t.BeginMend(ctx, 0)
	if err != nil {
		return err
	}
	defer m.Close()
	if err := m.tx.exec(ctx, statements...); err != nil {
		return asStop(err)
	}
	return m.Commit(ctx)
}
