package postgres

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"redoline/pkg/pgsql"
	"redoline/pkg/table"
)

// In PostgreSQL the tables, partitions, indexes and sequences of a schema share
// one set of names. In a source they need not.

// fitName cuts a name that is too long, and ends it in a sum of the whole.
func fitName(name string) string {
	if name = printable(name); len(name) <= pgsql.LongestName {
		return name
	}
	sum := fmt.Sprintf("_%08x", crc32.ChecksumIEEE([]byte(name)))
	return strings.ToValidUTF8(name[:pgsql.LongestName-len(sum)], "") + sum
}

// derivedName is in PostgreSQL's own manner.
func derivedName(of table.Name, columns []string, suffix string) string {
	return strings.Join(slices.Concat([]string{of.Table}, columns, []string{suffix}), "_")
}

func untaken(wish string, taken ...[]string) string {
	name := fitName(wish)
	for n := 2; slices.ContainsFunc(taken, func(names []string) bool { return slices.Contains(names, name) }); n++ {
		name = fitName(fmt.Sprintf("%s_%d", wish, n))
	}
	return name
}

// chooseNames returns a different name for each wish.
func chooseNames(wishes, taken []string) (names []string) {
	for _, wish := range wishes {
		names = append(names, untaken(wish, taken, names))
	}
	return names
}

// A table brings a type of its name.
const takenSQL = `SELECT ARRAY(SELECT n FROM unnest($3::text[]) n, pg_namespace s WHERE nspname = $1 AND (
	EXISTS (SELECT FROM pg_class WHERE relname = n::name AND relnamespace = s.oid) OR
	EXISTS (SELECT FROM pg_type WHERE typname = n::name AND typnamespace = s.oid) OR
	EXISTS (SELECT FROM pg_constraint WHERE conname = n::name AND conrelid = to_regclass($2))))`

// freeNames returns names for parts of a table that nothing in its schema has.
func freeNames(ctx context.Context, conn *pgx.Conn, of table.Name, wishes []string) ([]string, error) {
	for taken := []string{of.Table}; ; {
		var more []string
		names := chooseNames(wishes, taken)
		if err := conn.QueryRow(ctx, takenSQL, of.Schema, pgsql.Table(of), names).Scan(&more); err != nil || len(more) == 0 {
			return names, err
		}
		taken = append(taken, more...)
	}
}

// lostName reports whether another session took a name that was free.
func lostName(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (e.Code == pgsql.DuplicateTable || e.Code == pgsql.DuplicateObject || e.Code == pgsql.UniqueViolation && e.SchemaName == "pg_catalog")
}

func (t *tx) makeRoom(ctx context.Context, name table.Name) error {
	conn, err := t.direct(ctx)
	if err != nil {
		return err
	}
	return makeRoom(ctx, conn, name)
}

// makeRoom renames an index that has the name which a table or a sequence needs.
func makeRoom(ctx context.Context, conn *pgx.Conn, name table.Name) error {
	var isIndex bool
	err := conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass($1))", pgsql.Table(name)).Scan(&isIndex)
	if err != nil || !isIndex {
		return err
	}
	names, err := freeNames(ctx, conn, name, []string{name.Table})
	if err == nil {
		_, err = conn.Exec(ctx, fmt.Sprintf("ALTER INDEX %s RENAME TO %s", pgsql.Table(name), pgsql.Quote(names[0])))
	}
	return err
}
