package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"redoline/pkg/pgsql"
	"redoline/pkg/table"
)

// Blueprint is how a table is made for a load, in three stages.
//
// Nothing that it takes from a design can refuse a row, since the source may
// drop a rule without the task hearing of it: an index is never unique, no check
// is made, and every row has a partition.
type Blueprint struct {
	// Table comes before the copy. It makes the schema's sequences, the table and
	// its partitions, but neither the schema nor any key.
	Table Stage
	// Keys makes the primary key and the unique keys.
	Keys Stage
	// Indexes makes the other indexes, and one for each foreign key that has none.
	Indexes Stage
	// LeftOut says what the source has and the target will not, and why.
	LeftOut []string
	// Partitioned is set if the table is. Before PostgreSQL 18, such a table can
	// have no foreign key that is NOT VALID.
	Partitioned bool

	definition *table.Table
	design     *table.Design
	defaults   defaults
}

// NewBlueprint plans the table of a definition. The design may be nil. For a
// shadow table, give the definition that name.
func NewBlueprint(definition *table.Table, design *table.Design) *Blueprint {
	if design == nil {
		design = &table.Design{}
	}
	b := &Blueprint{definition: definition, design: design, LeftOut: slices.Clone(design.Untranslated)}
	b.planTable()
	b.planKeys()
	b.planIndexes()
	return b
}

func (b *Blueprint) leaveOut(format string, args ...any) {
	b.LeftOut = append(b.LeftOut, fmt.Sprintf(format, args...))
}

// ForeignKeyName returns the name, not quoted, for a foreign key of the table.
// No two of the definition's have the same.
func (b *Blueprint) ForeignKeyName(k table.ForeignKey) string {
	var taken []string
	for _, s := range b.Keys {
		taken = append(taken, s.names...)
	}
	for _, other := range append(slices.Clone(b.definition.ForeignKeys), k) {
		name := untaken(b.constraintName(other.Columns, true, "fkey"), taken)
		if taken = append(taken, name); sameForeignKey(k, other) {
			break
		}
	}
	return taken[len(taken)-1]
}

// ForeignKeySQL returns the statement that adds a foreign key of the table.
func (b *Blueprint) ForeignKeySQL(k table.ForeignKey) string {
	return fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s %s", pgsql.Table(b.definition.Name), pgsql.Quote(b.ForeignKeyName(k)), foreignKeyClause(k))
}

func (b *Blueprint) constraintName(columns []string, foreign bool, suffix string) string {
	for _, c := range b.design.Constraints {
		if c.Foreign == foreign && c.Name != "" && sameSet(c.Columns, columns) {
			return c.Name
		}
	}
	if suffix == "pkey" {
		columns = nil
	}
	return derivedName(b.definition.Name, columns, suffix)
}

// Stage is steps in their order.
type Stage []Step

// Step is statements that take effect together.
type Step struct {
	table table.Name
	// names are wished for what it makes. Those that it gets are passed to sql.
	names []string
	sql   func(names []string) []string
	// claims is the one name that it cannot do without, if any.
	claims string
	// done tells from the table, which may be nil, that the step has been taken.
	done func(*catalogTable) bool
}

// Run takes the steps that have not been taken, each as a whole or not at all,
// so it can be repeated after a crash. The connection needs
// standard_conforming_strings, and may be in a transaction.
func (s Stage) Run(ctx context.Context, conn *pgx.Conn) error {
	for _, step := range s {
		if err := step.run(ctx, conn); err != nil {
			return refuse(err, step.table)
		}
	}
	return nil
}

func (s *Step) run(ctx context.Context, conn *pgx.Conn) error {
	if s.claims != "" {
		if err := makeRoom(ctx, conn, table.Name{Schema: s.table.Schema, Table: s.claims}); err != nil {
			return err
		}
	}
	var c *catalogTable
	if err := conn.QueryRow(ctx, "SELECT ("+catalogSQL+")", pgsql.Table(s.table)).Scan(&c); err != nil || s.done(c) {
		return err
	}
	names, err := freeNames(ctx, conn, s.table, s.names)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, strings.Join(s.sql(names), ";\n"))
	if lostName(err) {
		return fmt.Errorf("another session has just taken a name meant for a part of %s", s.table)
	}
	return err
}

func (b *Blueprint) planTable() {
	name := b.definition.Name
	partitions, defaults := b.planPartitions(), b.planDefaults()
	b.defaults = defaults
	var columns []string
	for _, c := range b.definition.Columns {
		column := pgsql.Quote(c.Name) + " " + partitions.columnType(c)
		if value := defaults.values[c.Name]; value != "" {
			column += " DEFAULT " + value
		}
		if c.NotNull || slices.Contains(b.definition.Key, c.Name) {
			column += " NOT NULL"
		}
		columns = append(columns, column)
	}
	create := fmt.Sprintf("CREATE TABLE %s (\n  %s\n)%s", pgsql.Table(name), strings.Join(columns, ",\n  "), partitions.clause)
	b.Table = append(b.Table, Step{
		table: name, claims: name.Table, names: slices.Concat(partitions.names, defaults.names),
		done: func(c *catalogTable) bool { return c != nil },
		sql: func(names []string) []string {
			n := len(partitions.names)
			return slices.Concat([]string{create}, partitions.sql(name, names[:n]), defaults.sql(name, names[n:]))
		},
	})
}

func (b *Blueprint) planKeys() {
	name := b.definition.Name
	for i, columns := range uniqueSets(b.definition) {
		kind, suffix := "UNIQUE", "key"
		if i == 0 && len(b.definition.Key) > 0 {
			kind, suffix = "PRIMARY KEY", "pkey"
		}
		b.Keys = append(b.Keys, Step{
			table: name, names: []string{b.constraintName(columns, false, suffix)},
			done: func(c *catalogTable) bool { return c != nil && c.uniqueIndex(columns) != nil },
			sql: func(names []string) []string {
				return []string{fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s %s (%s)", pgsql.Table(name), pgsql.Quote(names[0]), kind, pgsql.List(columns))}
			},
		})
	}
}
