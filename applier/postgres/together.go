package postgres

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"redoline/applier"
)

// split returns a table's rows by the operation that one statement uses for them.
func (b boundNet) split() [remove + 1][]applier.Row {
	rows := [...][]applier.Row{insert: b.Inserts, remove: b.Deletes}
	for _, row := range b.Updates {
		op := update
		for i, v := range row.Values {
			if v.Logged() && b.columns[i].pinned {
				op = rewrite
			}
		}
		rows[op] = append(rows[op], row)
	}
	return rows
}

func (t *tx) writeTogether(ctx context.Context, tables []boundNet) error {
	var inputs []*input
	p := t.parameters.reset()
	for _, b := range tables {
		for op, rows := range b.split() {
			if len(rows) == 0 {
				continue
			}
			in := newInput(b.relation, operation(op), rows)
			if err := in.fill(p, rows); err != nil {
				return err
			}
			inputs = append(inputs, in)
		}
	}
	if len(p.ends) > math.MaxUint16 {
		return &applier.Refusal{Problem: "the transaction touches more columns than one statement can take", Remedy: "split the task"}
	}
	return t.runTogether(ctx, inputs, false)
}

// stage adds nets to temporary tables, one for each table and operation.
func (t *tx) stage(ctx context.Context, tables []boundNet) error {
	for _, b := range tables {
		for op, rows := range b.split() {
			if len(rows) == 0 {
				continue
			}
			at := slices.IndexFunc(t.staged, func(in *input) bool { return in.relation == b.relation && in.op == operation(op) })
			head := "INSERT INTO %s "
			if at < 0 {
				in := widestInput(b.relation, operation(op))
				at, in.from = len(t.staged), fmt.Sprintf("pg_temp.redoline_staged_%d", len(t.staged))
				t.staged, head = append(t.staged, in), "CREATE TEMPORARY TABLE %s AS "
			}
			in := t.staged[at]
			query, err := in.encode(t.parameters.reset(), rows)
			if err != nil {
				return err
			}
			in.count += len(rows)
			if err := t.run(ctx, statement{sql: fmt.Sprintf(head, in.from) + query, once: true, table: b.source}, false); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tx) WriteStaged(ctx context.Context) error {
	staged := t.staged
	t.staged = nil
	t.parameters.reset()
	if err := t.runTogether(ctx, staged, true); err != nil {
		return err
	}
	for _, in := range staged {
		if err := t.exec(ctx, "DROP TABLE "+in.from); err != nil {
			return err
		}
	}
	return nil
}

// runTogether writes all inputs in one statement, at whose end PostgreSQL checks
// the foreign keys. Unique keys it checks row by row, so a table's inserts wait
// behind a barrier until its deletes have run to their end.
func (t *tx) runTogether(ctx context.Context, inputs []*input, once bool) error {
	if len(inputs) == 0 {
		return nil
	}
	var parts, counts []string
	barriers := map[*relation]string{}
	for i, in := range inputs {
		if err := t.guard(ctx, in, false); err != nil {
			return err
		}
		if in.op == insert {
			continue
		}
		from, where := in.found()
		sql := in.changeSQL(from, where, " RETURNING 1")
		if in.op == rewrite {
			sql, _ = in.rewriteSQL()
		}
		parts = append(parts, fmt.Sprintf("w%d AS (%s)", i, sql))
		if in.op != update {
			barriers[in.relation] += fmt.Sprintf(" AND (SELECT count(*) FROM w%d) >= 0", i)
		}
	}
	for i, in := range inputs {
		barrier := " WHERE true" + barriers[in.relation]
		switch in.op {
		case insert:
			parts = append(parts, fmt.Sprintf("w%d AS (%s RETURNING 1)", i, in.insertSQL(barrier)))
		case rewrite:
			_, columns := in.rewriteSQL()
			parts = append(parts, fmt.Sprintf("back%d AS (INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT * FROM w%[1]d%[4]s)", i, in.name, columns, barrier))
		default:
		}
		counts = append(counts, fmt.Sprintf("SELECT %d, n, CASE WHEN n < (SELECT count(*) FROM %s u) THEN %s END FROM (SELECT count(*) n FROM w%[1]d) counted",
			i, in.from, in.absentSQL()))
	}
	return t.run(ctx, statement{
		sql:  "WITH " + strings.Join(parts, ",\n") + "\n" + strings.Join(counts, "\nUNION ALL ") + "\nORDER BY 1",
		once: once,
		check: func(result *pgconn.Result) error {
			for i, in := range inputs {
				count, err := strconv.ParseInt(string(result.Rows[i][1]), 10, 64)
				if err == nil {
					err = in.checkCount(count, string(result.Rows[i][2]))
				}
				if err != nil {
					return err
				}
			}
			return nil
		},
	}, slices.ContainsFunc(inputs, (*input).scans))
}
