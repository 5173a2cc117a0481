package postgres

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"redoline/applier"
	"redoline/pkg/consumer"
	"redoline/pkg/pgsql"
	"redoline/pkg/table"
)

// storedKey is a foreign key that is dropped for a load or with a table that left
// the task, or that is added again and not valid yet.
type storedKey struct {
	table.ForeignKey
	Child table.Name `json:"child"`
	Name  string     `json:"name"`
	// Root is the child, or the table of which that is a partition.
	Root table.Name `json:"root"`
	// Options is what follows the columns in its definition.
	Options string `json:"options,omitempty"`
	// Source is set if the source had the key, and Unchecked if it was NOT VALID.
	Source    bool `json:"source,omitempty"`
	Unchecked bool `json:"unchecked,omitempty"`
	// Index is set if the child's columns are to be indexed.
	Index bool `json:"index,omitempty"`
	Added bool `json:"added"`
}

func anyKey(*storedKey) bool { return true }

func (k *storedKey) touches(name table.Name) bool { return k.Root == name || k.Parent == name }

func (k *storedKey) addSQL(child string) string {
	return fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s %s%s", child, pgsql.Quote(k.Name), foreignKeyClause(k.ForeignKey), k.Options)
}

// keyOptions matches the end of what pg_get_constraintdef prints.
var keyOptions = regexp.MustCompile(`\)((?: MATCH FULL)?(?: ON UPDATE [A-Z ]+?)?(?: ON DELETE [A-Z ]+?(?: \(.*\))?)?(?: DEFERRABLE)?(?: INITIALLY DEFERRED)?(?: NOT ENFORCED)?)( NOT VALID)?$`)

func (s *session) storedKeys(ctx context.Context) ([]*storedKey, error) {
	conn, err := s.direct(ctx)
	if err != nil {
		return nil, err
	}
	rows, _ := conn.Query(ctx, "SELECT key FROM redoline_control.foreign_keys WHERE task = $1 ORDER BY table_schema, table_name, name", s.task)
	keys, err := pgx.CollectRows(rows, pgx.RowTo[*storedKey])
	return keys, s.explain(err)
}

func (t *tx) storeKey(ctx context.Context, k *storedKey) error {
	return t.onTable(ctx, `INSERT INTO redoline_control.foreign_keys VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (task, table_schema, table_name, name) DO UPDATE SET key = $5, added = $6, stop = NULL`, k.Child, k.Name, jsonText(k), jsonText(k.Added))
}

func (t *tx) deleteKey(ctx context.Context, k *storedKey) error {
	return t.onTable(ctx, "DELETE FROM redoline_control.foreign_keys"+ofTable+" AND name = $4", k.Child, k.Name)
}

// forgetKeys is for a table that will not be live again.
func (t *tx) forgetKeys(ctx context.Context, name table.Name) error {
	keys, err := t.storedKeys(ctx)
	for i := 0; err == nil && i < len(keys); i++ {
		if keys[i].touches(name) {
			err = t.deleteKey(ctx, keys[i])
		}
	}
	return err
}

// setAsideKeys drops the chosen foreign keys to and from a table, and stores them.
func (t *tx) setAsideKeys(ctx context.Context, name table.Name, chosen func(*storedKey) bool) error {
	c, err := t.describe(ctx, name)
	if c == nil || len(c.ForeignKeys) == 0 {
		return err
	}
	stored, err := t.storedKeys(ctx)
	if err != nil {
		return err
	}
	for _, f := range c.ForeignKeys {
		k := &storedKey{ForeignKey: f.shape(), Child: f.ChildTable, Root: f.ChildRoot, Name: f.Name}
		if at := slices.IndexFunc(stored, func(s *storedKey) bool { return s.Name == k.Name && (s.Child == k.Child || s.Child == k.Root) }); at >= 0 {
			k = stored[at]
		} else if options := keyOptions.FindStringSubmatch(f.Definition); options == nil {
			return &applier.Refusal{Table: name, Problem: "its foreign key " + f.Name + " is of a kind that could not be put back after the load", Remedy: f.dropSQL()}
		} else {
			k.Options, k.Unchecked = options[1], options[2] != ""
			k.Source = t.members[k.Root] != nil && t.members[k.Root].State != deselected && hasForeignKey(t.members[k.Root].Definition, k.ForeignKey)
		}
		if k.Added = false; !chosen(k) {
			continue
		}
		if err := t.exec(ctx, f.dropSQL()); err != nil {
			return err
		}
		if err := t.storeKey(ctx, k); err != nil {
			return err
		}
	}
	return nil
}

func hasForeignKey(definition *table.Table, k table.ForeignKey) bool {
	return definition != nil && slices.ContainsFunc(definition.ForeignKeys, func(other table.ForeignKey) bool { return sameForeignKey(k, other) })
}

// restoreKeys adds again those of which no table is held, or out of the task, any more.
func (t *tx) restoreKeys(ctx context.Context, selected map[table.Name]*table.Table) error {
	keys, err := t.storedKeys(ctx)
	away := func(name table.Name) bool {
		return t.isHeld(name) || t.members[name] != nil && t.members[name].State == deselected
	}
	retired := func(name table.Name) bool { return t.members[name] != nil && t.members[name].State != live }
	for i := 0; err == nil && i < len(keys); i++ {
		switch k := keys[i]; {
		case k.Added || away(k.Root) || away(k.Parent):
		case retired(k.Root) || retired(k.Parent) || k.Source && !hasForeignKey(selected[k.Root], k.ForeignKey):
			err = t.deleteKey(ctx, k)
		default:
			// A table that has diverged may lack parents or have orphans.
			k.Unchecked = k.Unchecked || t.Diverged(k.Root) || t.Diverged(k.Parent)
			err = refuse(t.addUnchecked(ctx, k), k.Root)
		}
	}
	return err
}

const leavesSQL = `SELECT ARRAY(SELECT relid::regclass::text FROM pg_partition_tree(to_regclass($1)) JOIN pg_class ON oid = relid WHERE relkind = 'r' AND level > 0)`

// leaves returns the quoted names of the partitions that hold a table's rows.
func (s *session) leaves(ctx context.Context, name table.Name) (leaves []string, err error) {
	err = s.queryRow(ctx, leavesSQL, pgsql.Table(name)).Scan(&leaves)
	return leaves, err
}

// addUnchecked adds a key without reading a row. A partitioned table can have
// no such key before PostgreSQL 18, so its partitions get it first.
func (t *tx) addUnchecked(ctx context.Context, k *storedKey) error {
	leaves, err := t.leaves(ctx, k.Child)
	if err != nil {
		return err
	}
	var statements []string
	for _, leaf := range leaves {
		statements = append(statements, k.addSQL(leaf)+" NOT VALID")
	}
	if statements == nil {
		statements = []string{k.addSQL(pgsql.Table(k.Child))}
		// One with no partitions has no row to read.
		if c, err := t.describe(ctx, k.Child); err != nil {
			return err
		} else if c == nil || c.Kind != "p" {
			statements[0] += " NOT VALID"
		}
	}
	err = t.exec(ctx, "SAVEPOINT adding", strings.Join(statements, "; "), "RELEASE adding")
	if code := pgsql.State(err); class(code) == "42" && code != pgsql.InsufficientPrivilege {
		t.log.Warn("leaving out a foreign key that the tables can no longer have", "statement", k.addSQL(pgsql.Table(k.Child)), "cause", err)
		k.Unchecked, err = true, t.exec(ctx, "ROLLBACK TO adding; RELEASE adding")
	}
	if k.Added = true; err != nil {
		return err
	} else if k.Unchecked {
		return t.deleteKey(ctx, k)
	}
	return t.storeKey(ctx, k)
}

// deferForeignKey is addForeignKey with all reading left for later.
func (t *tx) deferForeignKey(ctx context.Context, name table.Name, k table.ForeignKey) error {
	conn, err := t.direct(ctx)
	if err != nil {
		return err
	}
	wish := derivedName(name, k.Columns, "fkey")
	var design *table.Design
	err = conn.QueryRow(ctx, "SELECT (SELECT filling->'design' FROM redoline_control.loads"+ofTable+")", t.task, name.Schema, name.Table).Scan(&design)
	if err != nil {
		return err
	} else if design != nil {
		wish = (&Blueprint{definition: &table.Table{Name: name}, design: design}).constraintName(k.Columns, true, "fkey")
	}
	names, err := freeNames(ctx, conn, name, []string{wish})
	if err != nil {
		return err
	}
	return t.addUnchecked(ctx, &storedKey{ForeignKey: k, Child: name, Root: name, Name: names[0], Source: true, Index: true})
}

// followKeys carries a table's new names into the stored keys.
func (t *tx) followKeys(ctx context.Context, a *consumer.Alteration) error {
	keys, err := t.storedKeys(ctx)
	if err != nil {
		return err
	}
	rename := func(name *table.Name, columns []string) {
		if *name != a.Before.Name {
			return
		}
		*name = a.After.Name
		for i, old := range a.Before.Indexes(columns) {
			for now, d := range a.Columns {
				if d.From == old && old >= 0 {
					columns[i] = a.After.Columns[now].Name
				}
			}
		}
	}
	for _, k := range keys {
		if !k.touches(a.Before.Name) {
			continue
		}
		if err := t.deleteKey(ctx, k); err != nil {
			return err
		}
		rename(&k.Child, nil)
		rename(&k.Root, k.Columns)
		rename(&k.Parent, k.ParentColumns)
		if err := t.storeKey(ctx, k); err != nil {
			return err
		}
	}
	return nil
}
