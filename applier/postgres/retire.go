package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"redoline/pkg/pglogin"
	"redoline/pkg/pgsql"
	"redoline/pkg/stop"
	"redoline/pkg/table"
)

// Tables returns those that the task writes or loads. It only reads.
func (t *Target) Tables(ctx context.Context) ([]table.Name, error) {
	conn, err := t.connect(ctx, true)
	if err != nil {
		return nil, err
	}
	defer pglogin.HangUp(conn.PgConn())
	if known, err := t.hasControl(ctx, conn); !known {
		return nil, t.explain(err)
	}
	rows, _ := conn.Query(ctx, "SELECT table_schema, table_name FROM redoline_control.tables WHERE task = $1 AND state IN ('live', 'loading') ORDER BY 1, 2", t.task)
	names, err := pgx.CollectRows(rows, pgx.RowToStructByPos[table.Name])
	return names, t.explain(err)
}

// Retire gives up the task's tables, so that others may load them. Their rows stay,
// and so does the record of how far they were filled.
func (t *Target) Retire(ctx context.Context) error {
	names, err := t.Tables(ctx)
	if err != nil {
		return err
	}
	conn, err := t.connect(ctx, true)
	if err != nil {
		return err
	}
	defer pglogin.HangUp(conn.PgConn())
	if err := t.createControl(ctx, conn); err != nil {
		return t.explain(err)
	}
	return t.explain(pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		var free bool
		if err := tx.QueryRow(ctx, "SELECT pg_try_advisory_xact_lock($1)", lockKey(t.task)).Scan(&free); err != nil {
			return err
		} else if !free {
			return t.errApplying()
		}
		for _, name := range names {
			if _, err := tx.Exec(ctx, "DROP TABLE IF EXISTS "+pgsql.Table(t.shadowOf(name))); err != nil {
				return err
			}
		}
		_, err := tx.Exec(ctx, "UPDATE redoline_control.tasks SET retired_at = now() WHERE task = $1", t.task)
		return err
	}))
}

func (t *Target) errApplying() error {
	return &stop.Error{
		Subject: "task " + t.task, Problem: "an applier is writing it to " + t.String(),
		Remedy: "end that applier and its standbys first",
	}
}
