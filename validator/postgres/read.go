package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5"

	"redoline/pkg/pgsql"
	"redoline/pkg/table"
	"redoline/validator"
)

const columnsSQL = `WITH RECURSIVE typed (name, number, type, declared) AS (
	SELECT attname, attnum, atttypid, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
	UNION ALL SELECT name, number, typbasetype, format_type(typbasetype, typtypmod) FROM typed JOIN pg_type ON oid = type WHERE typtype = 'd'
) SELECT name::text, CASE WHEN typtype = 'e' THEN 'enum' ELSE typname::text END, declared, getdatabaseencoding() = 'UTF8', (
	SELECT min(indcollation[0]::regcollation::text) FROM pg_index JOIN pg_opclass o ON o.oid = indclass[0] LEFT JOIN pg_collation c ON c.oid = indcollation[0]
	WHERE indrelid = to_regclass($1) AND indkey[0] = number AND indisvalid AND indpred IS NULL AND opcdefault AND opcmethod = (SELECT oid FROM pg_am WHERE amname = 'btree')
		AND (c.oid IS NULL OR collprovider = 'c' AND collcollate IN ('C', 'POSIX') OR collprovider = 'd' AND (
			SELECT datcollate IN ('C', 'POSIX') AND coalesce(to_jsonb(d)->>'datlocprovider', 'c') = 'c' FROM pg_database d WHERE datname = current_database()))
) FROM typed JOIN pg_type ON oid = type WHERE typtype <> 'd'`

// catalog knows how the tables that it has described are named in a FROM.
type catalog struct{ from sync.Map }

// describe returns [validator.ErrNoTable] if there is no such table.
func (c *catalog) describe(ctx context.Context, conn *pgx.Conn, name table.Name) ([]column, error) {
	var only string
	err := conn.QueryRow(ctx, "SELECT CASE relkind WHEN 'r' THEN 'ONLY ' ELSE '' END FROM pg_class WHERE oid = to_regclass($1)", pgsql.Table(name)).Scan(&only)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, validator.ErrNoTable
	} else if err != nil {
		return nil, err
	}
	c.from.Store(name, only+pgsql.Table(name))
	rows, _ := conn.Query(ctx, columnsSQL, pgsql.Table(name))
	return pgx.CollectRows(rows, pgx.RowToStructByPos[column])
}

func (c *catalog) fromOf(name table.Name) string {
	from, _ := c.from.Load(name)
	return from.(string)
}

// rewrittenSQL compares the catalog in the snapshot with the one that queries go by.
// After a TRUNCATE or a rewrite, an older snapshot sees no rows.
const rewrittenSQL = `SELECT NOT EXISTS (SELECT FROM pg_class WHERE oid = to_regclass($1)) OR EXISTS (SELECT FROM pg_class
	WHERE (oid = to_regclass($1) OR oid IN (SELECT relid FROM pg_partition_tree(to_regclass($1)))) AND relkind = 'r' AND relfilenode <> pg_relation_filenode(oid))`

// rangeSettingsSQL leaves the server's other cores alone. Left to its statistics, the planner can
// scan the whole table for each range; and a scan that it cannot avoid would seem dear enough to compile.
const rangeSettingsSQL = "SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL enable_seqscan = off; SET LOCAL jit = off"

// query runs inside a transaction. It takes results in binary form, which for text and bytea is their bytes.
func (c *catalog) query(ctx context.Context, conn *pgx.Conn, name table.Name, sql func(string) string, visit func([][]byte) error) error {
	result := conn.PgConn().ExecParams(ctx, sql(c.fromOf(name)), nil, nil, nil, []int16{pgx.BinaryFormatCode})
	var err error
	for err == nil && result.NextRow() {
		err = visit(result.Values())
	}
	if _, failed := result.Close(); err != nil || failed != nil {
		return errors.Join(err, failed)
	}
	var rewritten bool
	if err := conn.QueryRow(ctx, rewrittenSQL, pgsql.Table(name)).Scan(&rewritten); err != nil || !rewritten {
		return err
	}
	return fmt.Errorf("%w: it was truncated or rewritten", validator.ErrStale)
}
