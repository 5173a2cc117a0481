package postgres

import (
	"context"
	"fmt"
	"slices"

	"redoline/pkg/pgsql"
	"redoline/pkg/table"
)

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func foreignKeyClause(k table.ForeignKey) string {
	return fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s (%s)", pgsql.List(k.Columns), pgsql.Table(k.Parent), pgsql.List(k.ParentColumns))
}

// isKey returns a test for a foreign key of the table, or of its partitions while that is checked.
func (c *catalogTable) isKey(name table.Name, k table.ForeignKey) func(*foreignKey) bool {
	return func(f *foreignKey) bool {
		return (f.Child == c.OID || f.ChildRoot == name) && sameForeignKey(k, f.shape())
	}
}

// servesKey reports whether an index finds the rows that refer to a parent.
func (c *catalogTable) servesKey(columns []string) bool {
	return slices.ContainsFunc(c.Indexes, func(x index) bool {
		return x.findsRows() && sameSet(x.Columns[:min(len(x.Columns), len(columns))], columns)
	})
}

// uniqueIndex returns the index that makes exactly these columns unique, or nil.
func (c *catalogTable) uniqueIndex(columns []string) *index {
	for i := range c.Indexes {
		if x := &c.Indexes[i]; x.Own && x.Unique && !x.Computed && sameSet(x.Columns, columns) {
			return x
		}
	}
	return nil
}

func without(keys, others []table.ForeignKey) []table.ForeignKey {
	return slices.DeleteFunc(slices.Clone(keys), func(k table.ForeignKey) bool {
		return slices.ContainsFunc(others, func(other table.ForeignKey) bool { return sameForeignKey(k, other) })
	})
}

// relate drops the foreign keys that a table had and has no more, and with add
// creates the new ones. Those that it had are left as they are, even if a user
// has dropped them. The member keeps only the keys that need no further try.
func (t *tx) relate(ctx context.Context, definition *table.Table, had []table.ForeignKey, add bool) error {
	gone, wanted := without(had, definition.ForeignKeys), without(definition.ForeignKeys, had)
	if len(gone) == 0 && (len(wanted) == 0 || !add) {
		return nil
	}
	c, err := t.describeExisting(ctx, definition.Name)
	if err != nil {
		return err
	}
	for _, k := range gone {
		if _, err := t.dropForeignKeys(ctx, c, c.isKey(definition.Name, k)); err != nil {
			return err
		}
	}
	var postponed []table.ForeignKey
	for _, k := range wanted {
		if is := c.isKey(definition.Name, k); !add || slices.ContainsFunc(c.ForeignKeys, func(f foreignKey) bool { return is(&f) }) {
			continue
		}
		if ready, err := t.canReference(ctx, definition.Name, k); err != nil {
			return err
		} else if !ready {
			postponed = append(postponed, k)
		} else if err := t.addForeignKey(ctx, definition.Name, c, k); err != nil {
			return err
		}
	}
	m, kept := t.members[definition.Name], *definition
	kept.ForeignKeys, m.Definition = without(definition.ForeignKeys, postponed), &kept
	return t.register(ctx, m)
}

// canReference reports whether the parent is there, with its key and its rows.
func (t *tx) canReference(ctx context.Context, child table.Name, k table.ForeignKey) (bool, error) {
	if m := t.members[k.Parent]; m == nil || m.State != live || m.Diverged || t.Diverged(child) {
		return false, nil
	}
	parent, err := t.describe(ctx, k.Parent)
	return parent != nil && parent.uniqueIndex(k.ParentColumns) != nil, err
}

// addForeignKey also indexes the key's columns, or each delete of a parent would
// read the whole child.
func (t *tx) addForeignKey(ctx context.Context, name table.Name, c *catalogTable, k table.ForeignKey) error {
	if t.deferKeys {
		return t.deferForeignKey(ctx, name, k)
	}
	added, err := t.addIfComparable(ctx, "ALTER TABLE "+pgsql.Table(name)+" ADD "+foreignKeyClause(k))
	if !added || c.servesKey(k.Columns) {
		return err
	}
	c.Indexes = append(c.Indexes, index{Own: true, Columns: k.Columns})
	return t.exec(ctx, fmt.Sprintf("CREATE INDEX ON %s (%s)", pgsql.Table(name), pgsql.List(k.Columns)))
}

// addIfComparable adds a foreign key, unless PostgreSQL has none between such
// types, as from numeric to bigint. The rows are right without it.
func (t *tx) addIfComparable(ctx context.Context, sql string) (bool, error) {
	err := t.exec(ctx, "SAVEPOINT adding", sql, "RELEASE adding")
	if pgsql.State(err) != pgsql.DatatypeMismatch {
		return err == nil, err
	}
	t.log.Warn("leaving out a foreign key, as PostgreSQL allows none between its columns' types", "statement", sql)
	return false, t.exec(ctx, "ROLLBACK TO adding; RELEASE adding")
}

// unrelate drops the foreign keys to and from a table.
func (t *tx) unrelate(ctx context.Context, c *catalogTable) error {
	_, err := t.dropForeignKeys(ctx, c, func(*foreignKey) bool { return true })
	return err
}

// dropForeignKeys returns the keys chosen, and takes them out of c.
func (t *tx) dropForeignKeys(ctx context.Context, c *catalogTable, chosen func(*foreignKey) bool) (gone []foreignKey, err error) {
	c.ForeignKeys = slices.DeleteFunc(c.ForeignKeys, func(k foreignKey) bool {
		if !chosen(&k) {
			return false
		}
		gone = append(gone, k)
		return true
	})
	for i := 0; err == nil && i < len(gone); i++ {
		err = t.exec(ctx, gone[i].dropSQL())
	}
	return gone, err
}

func uniqueSets(t *table.Table) [][]string {
	if len(t.Key) == 0 {
		return t.UniqueKeys
	}
	return append([][]string{t.Key}, t.UniqueKeys...)
}

// dropUniqueKey also drops the foreign keys that rest on it.
func (t *tx) dropUniqueKey(ctx context.Context, name table.Name, columns []string) error {
	c, err := t.describeExisting(ctx, name)
	if err != nil {
		return err
	}
	x := c.uniqueIndex(columns)
	if x == nil {
		return nil
	}
	if _, err := t.dropForeignKeys(ctx, c, func(k *foreignKey) bool { return k.Index == x.OID }); err != nil {
		return err
	}
	if x.Constraint == "" {
		return t.exec(ctx, "DROP INDEX "+x.Name)
	}
	return t.exec(ctx, fmt.Sprintf("ALTER TABLE %s DROP CONSTRAINT %s", pgsql.Table(name), pgsql.Quote(x.Constraint)))
}

// addUniqueKey does nothing if the table has such a key. A partitioned table
// that cannot have it gets a plain index, which finds its rows as well.
func (t *tx) addUniqueKey(ctx context.Context, definition *table.Table, columns []string) error {
	c, err := t.describeExisting(ctx, definition.Name)
	if err != nil || c.uniqueIndex(columns) != nil {
		return err
	}
	if !includes(columns, c.PartitionKey) {
		t.log.Warn("a new key gets an index that is not unique, as it lacks a partitioning column", "table", definition.Name.String(), "columns", columns)
		if c.hasIndex(columns) {
			return nil
		}
		return t.exec(ctx, fmt.Sprintf("CREATE INDEX ON %s (%s)", pgsql.Table(definition.Name), pgsql.List(columns)))
	}
	return t.exec(ctx, c.addKeySQL(definition, columns))
}

func (c *catalogTable) addKeySQL(definition *table.Table, columns []string) string {
	kind := "UNIQUE"
	if sameSet(columns, definition.Key) && !slices.ContainsFunc(c.Indexes, func(x index) bool { return x.Primary }) {
		kind = "PRIMARY KEY"
	}
	return fmt.Sprintf("ALTER TABLE %s ADD %s (%s)", pgsql.Table(definition.Name), kind, pgsql.List(columns))
}
