package pglogin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// HangUp closes a connection, and waits a second at most for the server.
func HangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // The socket is closed whatever the server says.
	// After a cancelled statement Close does nothing: pgconn asks the server to end
	// it in the background. Were the process to exit first, the statement would run
	// on, and keep its locks from a standby.
	select {
	case <-conn.CleanupDone():
	case <-ctx.Done():
	}
}

// Problem says on one line why a connection failed. pgconn tries each address,
// with TLS and without, and gives a line for each, though they are often the same.
func Problem(err error) string {
	if failure, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		err = cmp.Or(failure.Unwrap(), err)
	}
	return "cannot connect: " + strings.Join(slices.Compact(strings.Split(err.Error(), "\n")), "; ")
}
