package postgres

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"redoline/applier"
	"redoline/pkg/pgsql"
	"redoline/pkg/table"
)

//go:embed catalog.sql
var catalogSQL string

// catalogTable is a table as it exists in the target.
type catalogTable struct {
	OID     uint32
	Kind    string
	Columns []catalogColumn
	// PartitionKey names the columns by which it is partitioned, at any level.
	PartitionKey []string
	// Indexes and Triggers include those of partitions.
	Indexes []index
	// ForeignKeys are those from the table or its partitions, and those to it.
	ForeignKeys []foreignKey
	// Cascades are the keys to a table above this partition that change their children.
	Cascades []struct{ Name, Table string }
	Triggers []trigger
	Rules    []string
	// Unlogged names the table, or those of its partitions, that a crash empties.
	Unlogged []string
}

type catalogColumn struct {
	Name string
	// Declared is the type as in DDL. Base is the same with no domain and no
	// limits, and Type its short name. Modifier holds the limits.
	Declared, Base, Type string
	Modifier             int
	// Required is set if an insert must give a value.
	Required, Generated, Identity bool
	// Folds is set if its collation takes some different texts for equal.
	Folds bool
}

type index struct {
	OID        uint32
	Name       string
	Constraint string
	Columns    []string
	// Own is set for a valid index of the whole table, and Computed for one with
	// an expression or a predicate.
	Own, Primary, Unique, Computed bool
	// Bare is the name with no schema and no quotes.
	Bare, Method, Comment string
	// Options has the flags of each column, of which 1 means descending.
	Options []int
}

// findsRows is false for the methods that give only a bitmap, which sessions do without.
func (i index) findsRows() bool {
	return i.Own && !i.Computed && i.Method != "brin" && i.Method != "gin"
}

type foreignKey struct {
	Name, Definition       string
	Child, Parent, Index   uint32
	ChildName              string
	ChildTable, ParentName table.Name
	// ChildRoot is the child, or the table of which that is a partition.
	ChildRoot table.Name
	// ChildKin, for a key that acts, are the tables above and below the child among partitions.
	ChildKin               []table.Name
	Columns, ParentColumns []string
	// Acts is set unless the key is NO ACTION throughout.
	Inbound, Acts bool
}

func (k *foreignKey) shape() table.ForeignKey {
	return table.ForeignKey{Columns: k.Columns, Parent: k.ParentName, ParentColumns: k.ParentColumns}
}

type trigger struct{ Name, Table, Definition string }

// describe returns nil if there is no such table.
func (s *session) describe(ctx context.Context, name table.Name) (*catalogTable, error) {
	found, err := s.describeAll(ctx, []table.Name{name})
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

// describeAll is describe for any number of tables, in one round trip.
func (s *session) describeAll(ctx context.Context, names []table.Name) ([]*catalogTable, error) {
	return askOfEach[*catalogTable](ctx, s, catalogSQL, names)
}

// askOfEach runs a query of one value for each table, whose quoted name is its
// parameter. Where it finds no row, the value is zero.
func askOfEach[T *catalogTable | string | bool](ctx context.Context, s *session, sql string, names []table.Name) ([]T, error) {
	if len(names) == 0 {
		return nil, nil
	}
	conn, err := s.direct(ctx)
	if err != nil {
		return nil, err
	}
	var batch pgx.Batch
	// The planner takes each table for a thousand partitions, and would compile the query anew for each.
	batch.Queue("SELECT set_config('jit', 'off', true)")
	for _, name := range names {
		batch.Queue(sql, pgsql.Table(name))
	}
	results, values := conn.SendBatch(ctx, &batch), make([]T, len(names))
	defer results.Close()
	if _, err := results.Exec(); err != nil {
		return nil, refuse(err, names[0])
	}
	for i, name := range names {
		if err := results.QueryRow().Scan(&values[i]); err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return nil, refuse(err, name)
		}
	}
	return values, results.Close()
}

func namesOf(tables []*table.Table) []table.Name {
	names := make([]table.Name, len(tables))
	for i, t := range tables {
		names[i] = t.Name
	}
	return names
}

// describeExisting refuses a table that is missing.
func (s *session) describeExisting(ctx context.Context, name table.Name) (*catalogTable, error) {
	c, err := s.describe(ctx, name)
	if err == nil && c == nil {
		return nil, refuseAbsent(name)
	}
	return c, err
}

func refuseAbsent(name table.Name) error {
	return &applier.Refusal{
		Table: name, Rule: "absent", Problem: "the target has no such table",
		Remedy: "restore it, give it back its name, or create it again with the rows that it had",
	}
}

func (c *catalogTable) column(name string) *catalogColumn {
	for i := range c.Columns {
		if c.Columns[i].Name == name {
			return &c.Columns[i]
		}
	}
	return nil
}

// flaw is a reason not to write a table.
type flaw struct{ problem, remedy string }

// hazards are the flaws under which a write would succeed and do harm.
func (c *catalogTable) hazards(t *table.Table) (flaws []flaw) {
	name := pgsql.Table(t.Name)
	if c.Kind != "r" && c.Kind != "p" {
		return []flaw{{"it is not an ordinary or partitioned table", "rename " + name + ", so that a table can take its place"}}
	}
	for _, g := range c.Triggers {
		if !strings.Contains(g.Definition, applyingSetting) {
			flaws = append(flaws, flaw{
				"its trigger " + g.Name + " would fire, although the log already holds what the source's triggers did",
				fmt.Sprintf("ALTER TABLE %s DISABLE TRIGGER %s, or give the trigger WHEN (current_setting('%s', true) IS DISTINCT FROM 'on')",
					g.Table, pgsql.Quote(g.Name), applyingSetting),
			})
		}
	}
	for _, k := range c.Cascades {
		flaws = append(flaws, flaw{
			"it is a partition, and the foreign key " + k.Name + " to a table above it could delete or change rows that the source kept",
			fmt.Sprintf("replace the foreign key %s of %s by one that is NO ACTION", k.Name, k.Table),
		})
	}
	for _, unlogged := range c.Unlogged {
		flaws = append(flaws, flaw{
			unlogged + " is unlogged, so a crash or a failover would empty it and leave the position as it is",
			"ALTER TABLE " + unlogged + " SET LOGGED",
		})
	}
	for _, rule := range c.Rules {
		flaws = append(flaws, flaw{"its rule " + rule + " would rewrite changes", fmt.Sprintf("ALTER TABLE %s DISABLE RULE %s", name, pgsql.Quote(rule))})
	}
	return flaws
}

// columnFlaws are the reasons why the table cannot be filled with the rows of t.
func (c *catalogTable) columnFlaws(t *table.Table) []flaw {
	name, flaws := pgsql.Table(t.Name), c.hazards(t)
	for _, source := range t.Columns {
		column := c.column(source.Name)
		if column == nil {
			flaws = append(flaws, flaw{"it lacks the column " + source.Name, fmt.Sprintf("ALTER TABLE %s ADD %s %s", name, pgsql.Quote(source.Name), sqlType(source.Type))})
		} else if newCodec(source.Type, column) == nil && (!column.Generated || slices.Contains(t.Key, source.Name)) {
			flaws = append(flaws, flaw{
				fmt.Sprintf("its column %s is %s, which cannot hold the source's %s values", source.Name, column.Declared, source.Type.Kind),
				fmt.Sprintf("ALTER TABLE %s ALTER %s TYPE %s", name, pgsql.Quote(source.Name), sqlType(source.Type)),
			})
		}
	}
	for _, column := range c.Columns {
		if column.Required && t.Index(column.Name) < 0 {
			flaws = append(flaws, flaw{
				"its column " + column.Name + " is NOT NULL with no default, and the source does not have it",
				fmt.Sprintf("ALTER TABLE %s ALTER %s DROP NOT NULL", name, pgsql.Quote(column.Name)),
			})
		}
	}
	return flaws
}

// flaws are all the reasons why the table cannot take the changes of t.
func (c *catalogTable) flaws(t *table.Table) []flaw {
	name, flaws := pgsql.Table(t.Name), c.columnFlaws(t)
	finds := func(i index) bool { return i.findsRows() && slices.Contains(t.Key, i.Columns[0]) }
	if len(t.Key) > 0 && !slices.ContainsFunc(c.Indexes, finds) {
		flaws = append(flaws, flaw{"no index finds its rows by the source's key", fmt.Sprintf("CREATE UNIQUE INDEX ON %s (%s)", name, pgsql.List(t.Key))})
	}
	return flaws
}

// refuseFlaws returns nil if there are none.
func refuseFlaws(name table.Name, flaws []flaw) *applier.Refusal {
	if len(flaws) == 0 {
		return nil
	}
	var problems, remedies []string
	for _, f := range flaws {
		problems, remedies = append(problems, f.problem), append(remedies, f.remedy)
	}
	return &applier.Refusal{Table: name, Rule: "flaws", Problem: strings.Join(problems, "; "), Remedy: strings.Join(remedies, "; ")}
}

// checkAll reports the flaws of all tables at once. A missing table is left to
// be refused when it is written.
func (s *session) checkAll(ctx context.Context, tables []*table.Table, find func(*catalogTable, *table.Table) []flaw) error {
	var first table.Name
	var all []flaw
	found, err := s.describeAll(ctx, namesOf(tables))
	if err != nil {
		return err
	}
	for i, t := range tables {
		c := found[i]
		if c == nil {
			continue
		}
		flaws := find(c, t)
		if len(all) == 0 {
			first = t.Name
		} else if len(flaws) > 0 {
			flaws[0].problem = "also table " + t.Name.String() + ": " + flaws[0].problem
		}
		all = append(all, flaws...)
	}
	if refusal := refuseFlaws(first, all); refusal != nil {
		return refusal
	}
	return nil
}
