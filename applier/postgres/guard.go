package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"redoline/applier"
	"redoline/pkg/pgsql"
	"redoline/pkg/table"
)

func (k *foreignKey) dropSQL() string {
	return fmt.Sprintf("ALTER TABLE %s DROP CONSTRAINT %s", k.ChildName, pgsql.Quote(k.Name))
}

func (k *foreignKey) addSQL() string {
	return fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s %s", k.ChildName, pgsql.Quote(k.Name), k.Definition)
}

// guard lifts the foreign keys whose actions the input could set off wrongly.
//
// The log already holds what a cascade did at the source. Here a cascade is
// harmless only where the children are known to be gone before their parent,
// which is so for a whole transaction written table by table. Otherwise it could
// take rows that the source kept, with every count right. So it could through a
// diverged child, whose rows may still refer to a parent that they have left.
func (t *tx) guard(ctx context.Context, in *input, childrenFirst bool) error {
	return t.lift(ctx, in.catalogTable, func(k *foreignKey) bool {
		switch {
		case !k.Acts || in.op == insert:
			return false
		case in.op == update:
			return slices.ContainsFunc(in.sets, func(i int) bool { return slices.Contains(k.ParentColumns, in.source.Columns[i].Name) })
		}
		return !childrenFirst || t.Diverged(k.ChildTable) || slices.ContainsFunc(k.ChildKin, t.Diverged)
	})
}

// lift drops chosen foreign keys to a table until restore. That keeps readers
// out of both tables, and restoring reads the whole child.
func (t *tx) lift(ctx context.Context, c *catalogTable, chosen func(*foreignKey) bool) error {
	for i := range c.ForeignKeys {
		k := &c.ForeignKeys[i]
		isLifted := func(l foreignKey) bool { return l.Child == k.Child && l.Name == k.Name }
		if !k.Inbound || !chosen(k) || slices.ContainsFunc(t.lifted, isLifted) {
			continue
		}
		if k.Acts {
			t.log.Warn("dropping a foreign key with a cascade or like action for one transaction, which is slow; make it NO ACTION to avoid that",
				"table", k.ChildName, "constraint", k.Name)
		}
		if err := t.pipe.flush(ctx); err != nil {
			return err
		}
		// A check that is still deferred would block the ALTER.
		if err := t.exec(ctx, "SET CONSTRAINTS ALL IMMEDIATE", k.dropSQL()); err != nil {
			return k.blame(err)
		}
		t.lifted = append(t.lifted, *k)
	}
	return nil
}

func (t *tx) restore(ctx context.Context) error {
	lifted := t.lifted
	if t.lifted = nil; len(lifted) == 0 {
		return nil
	}
	return t.scanning(ctx, func() error {
		if err := t.pipe.flush(ctx); err != nil {
			return err
		}
		for _, k := range lifted {
			if err := t.exec(ctx, "SET CONSTRAINTS ALL IMMEDIATE", k.addSQL()); err != nil {
				return k.blame(err)
			}
		}
		return nil
	})
}

func (k *foreignKey) blame(err error) error {
	err = refuse(err, table.Name{})
	if r, ok := errors.AsType[*applier.Refusal](err); ok && k.Acts {
		r.Remedy += fmt.Sprintf("; or replace the foreign key %s of %s by one that is NO ACTION", k.Name, k.ChildName)
	}
	return err
}
