package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"redoline/pkg/pglogin"
	"redoline/pkg/stop"
	"redoline/pkg/table"
)

// AllTables stands for every table of the task in [Target.PlanRepairs].
const AllTables = "%"

// Repair is an operator's word that a table is as the source's was at Position.
type Repair struct {
	Table    table.Name `json:"table"`
	Position uint64     `json:"position"`
	Diverged bool       `json:"diverged"`
	// Rows counts those whose changes are being set aside.
	Rows int64 `json:"rows"`
	// Skipped counts the changes ever set aside, and LastSkipped is the position of the last.
	Skipped     int64  `json:"skipped"`
	LastSkipped uint64 `json:"last_skipped,omitempty"`
	// Shared is set if another task has the table, and this one has yet to write it.
	Shared bool `json:"shared"`
}

const repairsSQL = `SELECT * FROM (
	SELECT json_build_object('schema', table_schema, 'table', table_name), k.position, diverged_at IS NOT NULL AS diverged,
		(SELECT count(*) FROM redoline_control.diverged_rows r WHERE (r.task, r.table_schema, r.table_name) = (t.task, t.table_schema, t.table_name)),
		skipped,
		(SELECT coalesce(max(e.position), 0) FROM redoline_control.exceptions e WHERE (e.task, e.table_schema, e.table_name) = (t.task, t.table_schema, t.table_name)),
		NOT claimed AND EXISTS (SELECT FROM redoline_control.tables o WHERE o.task <> t.task AND (o.table_schema, o.table_name) = (t.table_schema, t.table_name)) AS shared
	FROM redoline_control.tables t JOIN redoline_control.tasks k USING (task) WHERE task = $1 ORDER BY table_schema, table_name
) found WHERE diverged OR shared`

// PlanRepairs returns the repairs of tables named as the status shows them. It only reads.
func (t *Target) PlanRepairs(ctx context.Context, names []string) ([]Repair, error) {
	conn, err := t.connect(ctx, true)
	if err != nil {
		return nil, err
	}
	defer pglogin.HangUp(conn.PgConn())
	var possible []Repair
	exists, err := t.hasControl(ctx, conn)
	if exists {
		rows, _ := conn.Query(ctx, repairsSQL, t.task)
		possible, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Repair])
	}
	if err != nil {
		return nil, t.explain(err)
	}
	meant := func(name string, r Repair) bool { return name == AllTables || name == r.Table.String() }
	for _, name := range names {
		if !slices.ContainsFunc(possible, func(r Repair) bool { return meant(name, r) }) {
			return nil, &stop.Error{
				Subject: "task " + t.task, Problem: fmt.Sprintf("it has no table %q that has diverged or that another task filled", name),
				Remedy: "check --task and --target, and write SCHEMA.TABLE as `redoline status` shows it",
			}
		}
	}
	return slices.DeleteFunc(possible, func(r Repair) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return meant(name, r) })
	}), nil
}

// Repaired clears the marks and the set-aside rows of all the tables or of none,
// and records that. The exceptions stay. An applier may be running.
func (t *Target) Repaired(ctx context.Context, repairs []Repair) error {
	conn, err := t.connect(ctx, true)
	if err != nil {
		return err
	}
	defer pglogin.HangUp(conn.PgConn())
	return t.explain(pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		// The applier holds this row throughout each of its transactions.
		if _, err := tx.Exec(ctx, "SELECT FROM redoline_control.tasks WHERE task = $1 FOR UPDATE", t.task); err != nil {
			return err
		}
		for _, r := range repairs {
			if err := t.repaired(ctx, tx, r); err != nil {
				return err
			}
		}
		return nil
	}))
}

func (t *Target) repaired(ctx context.Context, tx pgx.Tx, r Repair) error {
	name := r.Table
	if tag, err := tx.Exec(ctx, claimSQL+" AND skipped = $4", t.task, name.Schema, name.Table, r.Skipped); err != nil {
		return err
	} else if tag.RowsAffected() == 0 {
		return &stop.Error{
			Subject: "table " + name.String(), Problem: "more of its changes were set aside meanwhile, or it was renamed, so nothing was changed",
			Remedy: "end the applier, make those changes too, and run this again",
		}
	}
	if _, err := tx.Exec(ctx, convergeSQL, t.task, name.Schema, name.Table); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "INSERT INTO redoline_control.repairs VALUES ($1, $2, $3, $4, $5)", t.task, name.Schema, name.Table, r.Position, r.Rows)
	return err
}
