package postgres

import (
	"bytes"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"redoline/pkg/pglogin"
	"redoline/pkg/pgsql"
	"redoline/pkg/stop"
	"redoline/pkg/table"
	"redoline/schemas"
)

// Options are an operator's choices. They are set before the first connection.
type Options struct {
	// AfterConnect is SQL for each new connection. The session's own settings come after it.
	AfterConnect string
	// Replica allows session_replication_role to be replica.
	Replica bool
	// TrimChar removes the padding of a CHAR value that goes to varchar or text.
	TrimChar bool
	// ViewSchema, unless empty, gets the views with DMS's names too.
	ViewSchema string
}

// afterConnect closes the connection if the script fails.
func (t *Target) afterConnect(ctx context.Context, conn *pgx.Conn) error {
	if t.Options.AfterConnect == "" {
		return nil
	}
	_, err := conn.Exec(ctx, t.Options.AfterConnect)
	fault := &stop.Error{Subject: t.String(), Remedy: "correct it in --target-settings, or grant what it needs", Misconfigured: true}
	switch code := pgsql.State(err); {
	case err == nil && conn.PgConn().TxStatus() == 'I':
		return nil
	case err == nil:
		fault.Problem, err = "AfterConnectScript leaves a transaction open", fault
	case !passing(code):
		// The server's message can quote the script, which may hold a secret.
		fault.Problem, err = fmt.Sprintf("AfterConnectScript fails (SQLSTATE %s; the server's log has the details)", code), fault
	}
	pglogin.HangUp(conn.PgConn())
	return err
}

// codecFor is newCodec under the options.
func (t *Target) codecFor(from table.Type, to *catalogColumn) *codec {
	c := newCodec(from, to)
	if c == nil || !t.Options.TrimChar || from.Kind != table.Char || to.Type != "text" && to.Type != "varchar" {
		return c
	}
	padded := c.append
	c.append = func(dst []byte, v schemas.Value) ([]byte, error) {
		return padded(dst, schemas.AppendBytes(nil, bytes.TrimRight(v.Bytes(), " ")))
	}
	return c
}

var dmsViews = []string{"awsdms_status", "awsdms_history", "awsdms_apply_exceptions", "awsdms_suspended_tables"}

// exposeViews leaves alone the tables that DMS itself has made under those names.
func (t *Target) exposeViews(ctx context.Context, conn *pgx.Conn) error {
	schema := t.Options.ViewSchema
	if schema == "" || schema == ControlSchema {
		return nil
	}
	err := pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock($1)", lockKey("")); err != nil {
			return err
		}
		err := createSchema(ctx, conn, schema)
		for i := 0; err == nil && i < len(dmsViews); i++ {
			err = t.exposeView(ctx, tx, table.Name{Schema: schema, Table: dmsViews[i]})
		}
		return err
	})
	if passing(pgsql.State(err)) {
		return err
	}
	return &stop.Error{
		Subject: t.String(), Problem: "cannot make the views of ControlSchema: " + err.Error(),
		Remedy: fmt.Sprintf("GRANT USAGE, CREATE ON SCHEMA %s TO %s, or take ControlSchema out of the task settings", pgsql.Quote(schema), pgsql.Quote(t.config.User)),
	}
}

func (t *Target) exposeView(ctx context.Context, tx pgx.Tx, name table.Name) error {
	var kind string
	err := tx.QueryRow(ctx, "SELECT coalesce((SELECT relkind::text FROM pg_class WHERE oid = to_regclass($1)), '')", pgsql.Table(name)).Scan(&kind)
	if err == nil && kind == "" {
		_, err = tx.Exec(ctx, fmt.Sprintf("CREATE VIEW %s AS TABLE %s.%s", pgsql.Table(name), ControlSchema, name.Table))
	} else if err == nil && kind != "v" {
		t.log.Warn("a table, as DMS leaves it, has the name of a view and is not kept up to date; rename it and start again", "table", name.String())
	}
	return err
}
