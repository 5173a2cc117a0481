package postgres

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"redoline/capture"
	"redoline/capture/sorter"
	"redoline/pkg/pglogin"
	"redoline/pkg/pgsql"
	"redoline/pkg/stop"
)

// LogIn implements [capture.Guarded].
func (d *Database) LogIn(ctx context.Context, resuming bool) error {
	return d.persist(ctx, func() error {
		err := d.tryLogin(ctx, resuming)
		switch {
		case err == nil || ctx.Err() != nil || stop.Is(err):
			return err
		case d.login.Remedy(err) != "" || !passing(err):
			return d.cannotConnect(err)
		case !resuming:
			return nil
		case strings.HasPrefix(pgsql.State(err), "53"): // The capture that is to be fenced may hold the last connection.
			return nil
		}
		return err
	})
}

// tryLogin leaves a new task's right to replicate to the checks of its start, which say more.
func (d *Database) tryLogin(ctx context.Context, replicating bool) error {
	config := d.config.Config.Copy()
	if replicating {
		config.RuntimeParams["replication"] = "database"
	}
	conn, err := d.login.ConnectBare(ctx, config)
	if err == nil {
		pglogin.HangUp(conn)
	}
	return err
}

// Recognize implements [capture.Recognizer].
func (d *Database) Recognize(ctx context.Context, at *sorter.Checkpoint) error {
	c, ok := parseCursor(at.Read)
	if !ok {
		return errOtherKind
	}
	d.reached.Store(true) // A server that is full or away is no stop.
	sender, err := d.connectSender(ctx, nil)
	if err == nil {
		_, err = d.checkHistory(ctx, sender, c)
		pglogin.HangUp(sender)
	}
	if stop.Is(err) {
		return err
	}
	return d.with(ctx, func(conn *pgx.Conn) error { return d.checkHome(ctx, conn, capture.Reading{Cursor: at.Read}) })
}
