package postgres

import (
	"context"
	"fmt"
	"strings"

	"redoline/pkg/pgsql"
	"redoline/pkg/plans"
)

// merge gives the real table the rows of its shadow. Unless the columns change,
// it takes no lock that keeps a reader out.
func (t *tx) merge(ctx context.Context, f *filling) error {
	name := f.Definition.Name
	own, shadow, m := pgsql.Table(name), pgsql.Table(t.shadowOf(name)), t.members[name]
	emptied := !f.Adding && (len(f.Definition.Key) == 0 || m.Created && !sameButForeignKeys(m.Definition, f.Definition))
	if !f.Adding {
		if err := t.keepFlagged(ctx, m.Definition, f.Definition); err != nil {
			return err
		}
	}
	if f.Adding {
		filled, err := t.hasRows(ctx, name)
		if f.Mixed = filled; err != nil {
			return err
		}
		m.Definition = f.Definition
	} else if emptied {
		if err := t.exec(ctx, "DELETE FROM "+own); err != nil {
			return err
		}
	}
	if err := t.conform(ctx, *f); err != nil {
		return err
	}
	t.onlyFills = true
	found, err := t.describe(ctx, name)
	if err != nil {
		return err
	}
	r, err := t.newRelation(f.Definition, name, found)
	if err != nil {
		return err
	}
	columns := r.stored()
	if err := t.refuseCasts(ctx, r); err != nil {
		return err
	}
	insertAll := fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %[2]s FROM %[3]s s", own, strings.Join(columns, ", "), shadow)
	if f.Adding || emptied {
		err = t.exec(ctx, insertAll)
	} else {
		err = t.mergeByKey(ctx, r, f.Definition.Key, columns, insertAll)
	}
	if err != nil {
		return err
	}
	f.Shadow = false
	return t.exec(ctx, "DROP TABLE "+shadow)
}

// refuseCasts refuses a column that was retyped in only one of the two tables,
// as an assignment rounds and cuts in silence.
func (t *tx) refuseCasts(ctx context.Context, r *relation) error {
	name := r.source.Name
	shadow, err := t.describeExisting(ctx, t.shadowOf(name))
	if err != nil {
		return err
	}
	for _, c := range shadow.Columns {
		if own := r.column(c.Name); own != nil && !own.Generated && own.Declared != c.Declared {
			return refuseColumn(name, c.Name, fmt.Sprintf("it is %s, and the rows were loaded as %s", own.Declared, c.Declared),
				fmt.Sprintf("ALTER TABLE %s ALTER %s TYPE %s; or load the table again: %s", r.name, pgsql.Quote(c.Name), c.Declared, plans.ReloadCommand(t.task, name)))
		}
	}
	return nil
}

// sameKeySQL is true of the rows t and s that have one key.
func sameKeySQL(key []string) string {
	terms := make([]string, len(key))
	for i, column := range key {
		terms[i] = fmt.Sprintf("t.%s = s.%[1]s", pgsql.Quote(column))
	}
	return strings.Join(terms, " AND ")
}

// mergeByKey writes only the rows that differ, and keeps their extra columns.
// Those are deleted before any is inserted, so unique values can pass between them.
func (t *tx) mergeByKey(ctx context.Context, r *relation, key, columns []string, insertAll string) error {
	shadow := pgsql.Table(t.shadowOf(r.source.Name))
	of := func(alias string, columns []string) string {
		return alias + "." + strings.Join(columns, ", "+alias+".")
	}
	match, values, names := sameKeySQL(key), of("s", columns), strings.Join(columns, ", ")
	if len(r.extras) > 0 {
		values, names = values+", "+of("t", r.extras), names+", "+strings.Join(r.extras, ", ")
	}
	err := t.exec(ctx, "ANALYZE "+shadow,
		fmt.Sprintf("DELETE FROM %s t WHERE NOT EXISTS (SELECT FROM %s s WHERE %s)", r.name, shadow, match),
		fmt.Sprintf(`WITH changed AS (DELETE FROM %[1]s t USING %[2]s s WHERE %[3]s AND ROW(%[4]s)::text <> ROW(%[5]s)::text%[6]s RETURNING %[7]s)
			INSERT INTO %[1]s (%[8]s) OVERRIDING SYSTEM VALUE SELECT * FROM changed WHERE (SELECT count(*) FROM changed) > 0`,
			r.name, shadow, match, of("t", columns), of("s", columns), pgsql.Bytewise, values, names),
		fmt.Sprintf("%s WHERE NOT EXISTS (SELECT FROM %s t WHERE %s)", insertAll, r.name, match))
	if err != nil {
		return err
	}
	// Either table may have a key twice, unless an index forbids that.
	doubled, err := t.exists(ctx, fmt.Sprintf("SELECT WHERE (SELECT count(*) FROM %s) <> (SELECT count(*) FROM %s)", r.name, shadow))
	if err != nil || !doubled {
		return err
	}
	return t.exec(ctx, "DELETE FROM "+r.name, insertAll)
}
