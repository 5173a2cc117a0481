package postgres

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"redoline/pkg/pgsql"
	"redoline/pkg/stop"
)

// ControlSchema holds the applier's own tables.
const ControlSchema = "redoline_control"

const (
	// loadsFormat is the first version of the control tables that knows of loads.
	loadsFormat  = 2
	latestFormat = 3
)

var (
	//go:embed control.sql
	controlSQL string
	//go:embed control2.sql
	control2SQL string
	//go:embed control3.sql
	control3SQL string
)

// migrations holds, for each format from 0, the statements that lead to the next.
var migrations = [latestFormat]string{controlSQL, control2SQL, control3SQL}

// hasControl reports whether the control tables exist, and refuses those of a
// later format.
func (t *Target) hasControl(ctx context.Context, conn *pgx.Conn) (bool, error) {
	format, err := t.controlFormat(ctx, conn)
	return format > 0, err
}

// controlFormat returns 0 if there are no control tables, and with an error.
func (t *Target) controlFormat(ctx context.Context, conn *pgx.Conn) (format int, err error) {
	var exists bool
	const find = `SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'redoline_control' AND tablename = 'format')`
	if err := conn.QueryRow(ctx, find).Scan(&exists); err != nil || !exists {
		return 0, err
	}
	if err := conn.QueryRow(ctx, "SELECT coalesce(max(version), 0) FROM redoline_control.format").Scan(&format); err != nil {
		return 0, err
	}
	if format < 1 || format > latestFormat {
		return 0, &stop.Error{
			Subject: t.String(), Remedy: "use the release of Redoline that wrote them, or a later one",
			Problem: fmt.Sprintf("the control tables have format %d, and this release reads format %d", format, latestFormat),
		}
	}
	return format, nil
}

func (t *Target) createControl(ctx context.Context, conn *pgx.Conn) error {
	if format, err := t.controlFormat(ctx, conn); format == latestFormat || err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		// Tasks that start together take turns. No task has an empty name.
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock($1)", lockKey("")); err != nil {
			return err
		}
		format, err := t.controlFormat(ctx, conn)
		if err == nil {
			err = createSchema(ctx, conn, ControlSchema)
		}
		for ; err == nil && format < latestFormat; format++ {
			_, err = tx.Exec(ctx, migrations[format])
		}
		return err
	})
}

// createSchema asks first, because even IF NOT EXISTS needs the right to create.
func createSchema(ctx context.Context, conn *pgx.Conn, name string) error {
	var exists bool
	if err := conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)", name).Scan(&exists); err != nil || exists {
		return err
	}
	_, err := conn.Exec(ctx, "CREATE SCHEMA "+pgsql.Quote(name))
	if pgsql.State(err) == pgsql.UniqueViolation {
		return errors.New("another task has just created the schema " + name)
	}
	return err
}

func orZero(t *time.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.UTC()
}
