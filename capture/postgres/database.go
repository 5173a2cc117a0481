// Package postgres reads a PostgreSQL database as a source, by logical
// replication with pgoutput.
//
// The slot is confirmed only up to a checkpoint that Kafka has committed, so the
// server sends again all that a restart needs (P1, P6). The log does not tell DDL,
// so the catalog is asked; what it says is stored in a checkpoint before any entry
// depends on it, and so a restart gives the same entries.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"redoline/pkg/mapping"
	"redoline/pkg/moment"
	"redoline/pkg/pglogin"
	"redoline/pkg/pgsql"
	"redoline/pkg/stop"
	"redoline/pkg/wait"
)

// Database is a running PostgreSQL as a source.
type Database struct {
	Rules mapping.Rules
	// Stop is the last position or time that counts.
	Stop moment.Moment
	// UntilCaughtUp ends the reading with what is committed when it begins.
	UntilCaughtUp bool
	// Loads makes Check test what loads need too.
	Loads bool
	Log   *slog.Logger

	config *pgx.ConnConfig
	login  *pglogin.Login
	// reached is set once the database has answered. Before that, no answer is
	// more likely a wrong address than an outage.
	reached atomic.Bool
}

// IsURL reports whether a URL names a PostgreSQL database.
func IsURL(url string) bool {
	return strings.HasPrefix(url, "postgres://") || strings.HasPrefix(url, "postgresql://")
}

// settings make the text of values exact, and the same on every server. With row
// security off, a policy is an error instead of hiding rows.
var settings = map[string]string{
	"client_encoding": "UTF8", "DateStyle": "ISO", "IntervalStyle": "iso_8601", "TimeZone": "UTC", "extra_float_digits": "3",
	"bytea_output": "hex", "lc_monetary": "C", "search_path": "pg_catalog", "standard_conforming_strings": "on",
	"quote_all_identifiers": "off", "row_security": "off", "jit": "off", "max_parallel_workers_per_gather": "0",
	"default_transaction_isolation": "read committed", "synchronous_commit": "local",
	"statement_timeout": "0", "lock_timeout": "0", "idle_in_transaction_session_timeout": "0", "idle_session_timeout": "0",
	"tcp_keepalives_idle": "10", "tcp_keepalives_interval": "5", "tcp_keepalives_count": "4",
	// A sender that is busy with other tables speaks only after half of this, which must be well within [silence].
	"wal_sender_timeout": "60s",
}

// New does not connect yet.
func New(url string, log *slog.Logger) (*Database, error) {
	config, login, err := pglogin.Parse("--source", url)
	if err != nil {
		return nil, err
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "redoline capture"
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 15 * time.Second
	}
	// The server ignores the case of a name, and takes whichever comes last.
	for own := range settings {
		maps.DeleteFunc(config.RuntimeParams, func(name, _ string) bool { return strings.EqualFold(name, own) })
	}
	maps.Copy(config.RuntimeParams, settings)
	return &Database{config: config, login: login, Log: log}, nil
}

// String names the database, with no secret.
func (d *Database) String() string {
	return fmt.Sprintf("source %s/%s", net.JoinHostPort(d.config.Host, strconv.Itoa(int(d.config.Port))), d.config.Database)
}

func (d *Database) refuse(problem, remedy string) error {
	return &stop.Error{Subject: d.String(), Problem: problem, Remedy: remedy}
}

// noTimeoutSQL is apart from the settings, as older servers refuse the name.
const noTimeoutSQL = "SELECT set_config('transaction_timeout', '0', false) WHERE current_setting('transaction_timeout', true) IS NOT NULL"

func (d *Database) connect(ctx context.Context) (*pgx.Conn, error) {
	conn, err := d.login.Connect(ctx, d.config)
	if err != nil {
		return nil, d.unreachable(ctx, err)
	}
	d.reached.Store(true)
	if _, err := conn.Exec(ctx, noTimeoutSQL); err != nil {
		pglogin.HangUp(conn.PgConn())
		return nil, err
	}
	return conn, nil
}

// connectSender opens a connection that takes replication commands.
func (d *Database) connectSender(ctx context.Context, build pgconn.BuildFrontendFunc) (*pgconn.PgConn, error) {
	config := d.config.Config.Copy()
	if config.RuntimeParams["replication"] = "database"; build != nil {
		config.BuildFrontend = build
	}
	conn, err := d.login.ConnectBare(ctx, config)
	if err != nil {
		return nil, d.unreachable(ctx, err)
	}
	if err := conn.Exec(ctx, noTimeoutSQL).Close(); err != nil {
		pglogin.HangUp(conn)
		return nil, err
	}
	return conn, nil
}

// with runs a function on a connection of its own.
func (d *Database) with(ctx context.Context, run func(*pgx.Conn) error) error {
	conn, err := d.connect(ctx)
	if err != nil {
		return err
	}
	defer pglogin.HangUp(conn.PgConn())
	return run(conn)
}

func (d *Database) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil || stop.Is(err) || (d.reached.Load() || d.login.MayRecover()) && passing(err) {
		return err
	}
	return d.cannotConnect(err)
}

func (d *Database) cannotConnect(err error) error {
	return d.refuse(pglogin.Problem(err), cmp.Or(d.login.Remedy(err), "check --source, that this host can reach the server, and run redoline check"))
}

// passing reports whether another try may go better.
func passing(err error) bool {
	if _, own := errors.AsType[localError](err); own || stop.Is(err) {
		return false
	}
	switch code := pgsql.State(err); code {
	case "", pgsql.ObjectInUse, pgsql.LockNotAvailable, pgsql.IdleTooLong:
		return true
	case pgsql.DuplicateObject, pgsql.UniqueViolation: // A capture that was fenced has made it first.
		return true
	default:
		class := code[:2]
		return class == "08" || class == "28" || class == "40" || class == "53" && code != pgsql.NoFreeSlot || class == "57"
	}
}

// localError is a fault of this process, such as a full disk.
type localError struct{ error }

func (e localError) Unwrap() error { return e.error }

func local(err error) error {
	if err == nil {
		return nil
	}
	return localError{err}
}

// persist waits out the source's outages.
func (d *Database) persist(ctx context.Context, try func() error) error {
	const first, longest = 100 * time.Millisecond, 5 * time.Second
	for pause := first; ; pause = min(2*pause, longest) {
		began := time.Now()
		err := try()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !passing(err):
			return d.explain(err)
		case time.Since(began) > longest:
			pause = first
		}
		d.Log.Warn("the source is not available; trying again", "cause", err, "in", pause)
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
	}
}

// explain makes a stop of the server's refusal. The detail is left out, as it can hold values.
func (d *Database) explain(err error) error {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && !stop.Is(err) {
		return d.refuse(fmt.Sprintf("%s (SQLSTATE %s)", e.Message, e.Code), "run redoline check with the same flags, and see the server's log")
	}
	return err
}
