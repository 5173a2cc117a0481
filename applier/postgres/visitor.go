package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"redoline/pkg/pglogin"
)

// Open returns a connection with the writer's settings, and with control tables
// of the latest format.
func (t *Target) Open(ctx context.Context) (*pgx.Conn, error) {
	conn, err := t.connect(ctx, true)
	if err != nil {
		return nil, err
	}
	if err = newSession(t, conn).configure(ctx); err == nil {
		err = t.createControl(ctx, conn)
	}
	if err != nil {
		pglogin.HangUp(conn.PgConn())
		return nil, t.explain(err)
	}
	return conn, nil
}

// Peek lends a connection if the control tables have the latest format. It changes nothing.
func (t *Target) Peek(ctx context.Context, read func(*pgx.Conn) error) error {
	conn, err := t.connect(ctx, false)
	if err != nil {
		return err
	}
	defer pglogin.HangUp(conn.PgConn())
	format, err := t.controlFormat(ctx, conn)
	if format == latestFormat {
		err = read(conn)
	}
	return t.explain(err)
}

// IsLed reports whether an applier is writing the task.
func (t *Target) IsLed(ctx context.Context, conn *pgx.Conn) (led bool, err error) {
	err = conn.QueryRow(ctx, "SELECT EXISTS ("+leaderSQL+")", lockKey(t.task)).Scan(&led)
	return led, err
}
