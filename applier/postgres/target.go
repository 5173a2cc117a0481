// Package postgres is the applier's target for PostgreSQL 14 or later. It needs
// no superuser, and leaves every constraint on.
//
// PostgreSQL rounds, cuts and cascades without a word, so nothing here relies on
// it to object: values are checked against the column that really exists, and
// every statement's row count against the source's (P4).
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"redoline/applier"
	"redoline/pkg/pglogin"
	"redoline/pkg/pgsql"
	"redoline/pkg/stop"
)

const (
	connectTimeout   = 10 * time.Second
	cachedStatements = 512
)

// Target is one task's place in one database.
type Target struct {
	Options Options

	config *pgx.ConnConfig
	login  *pglogin.Login
	task   string
	log    *slog.Logger
	// reached is set by the first connection. Until then, a failure to connect
	// is more likely a wrong address than an outage.
	reached atomic.Bool
	// frozenAfter is how long a standby lets the leader be silent.
	frozenAfter      time.Duration
	largestStatement int
}

// New returns the target at url. It does not connect yet. log may be nil.
func New(url, task string, log *slog.Logger) (*Target, error) {
	config, login, err := pglogin.Parse("--target", url)
	if err != nil {
		return nil, err
	}
	if log == nil {
		log = slog.Default()
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	dialer := &net.Dialer{
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 5},
		Control:         limitSilence,
	}
	config.DialFunc = dialer.DialContext
	// A URL made for a pooler may choose a mode in which pgx cannot encode the
	// control tables' values, or turn off the cache that this mode needs.
	config.DefaultQueryExecMode, config.StatementCacheCapacity = pgx.QueryExecModeCacheStatement, cachedStatements
	config.RuntimeParams["client_encoding"] = "UTF8"
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "redoline " + task
	}
	return &Target{config: config, login: login, task: task, log: log, frozenAfter: 6 * time.Second, largestStatement: largestStatement}, nil
}

// String names the server and the database, and no secret.
func (t *Target) String() string {
	return fmt.Sprintf("PostgreSQL at %s/%s", net.JoinHostPort(t.config.Host, strconv.Itoa(int(t.config.Port))), t.config.Database)
}

// connect looks the host up anew, as a failover moves its name.
func (t *Target) connect(ctx context.Context, writable bool) (*pgx.Conn, error) {
	config := t.config.Copy()
	if writable {
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	conn, err := t.login.Connect(ctx, config)
	if err == nil {
		t.reached.Store(true)
		return conn, t.afterConnect(ctx, conn)
	}
	if writable && pgsql.State(err) == pgsql.TooManyConnections {
		return nil, fmt.Errorf("%w: %w", applier.ErrCrowded, err)
	}
	if t.reached.Load() || ctx.Err() != nil || stop.Is(err) {
		return nil, err
	}
	// pgconn ends at a try that no other could better, so the server's last word counts.
	cause := cmp.Or(errors.Unwrap(err), err)
	if joined, ok := cause.(interface{ Unwrap() []error }); ok {
		for _, try := range joined.Unwrap() {
			if pgsql.State(try) != "" {
				cause = try
			}
		}
	}
	fault := &stop.Error{
		Subject: t.String(), Problem: pglogin.Problem(err),
		Remedy: "check --target, that the server is running and is the writer, and that this host can reach it",
	}
	switch pgsql.State(cause) {
	case pgsql.InsufficientPrivilege:
		fault.Remedy = fmt.Sprintf("GRANT CONNECT ON DATABASE %s TO %s, and take out of --target any setting that this role may not make", pgsql.Quote(t.config.Database), pgsql.Quote(t.config.User))
	case pgsql.UndefinedDatabase:
		fault.Remedy = "create the database, or correct its name in --target"
	default:
		fault.Remedy = cmp.Or(t.login.Remedy(cause), t.login.Remedy(err), fault.Remedy)
	}
	return nil, fault
}
