package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	applied "redoline/applier/postgres"
	"redoline/pkg/pglogin"
	"redoline/pkg/pgsql"
	"redoline/pkg/table"
	"redoline/validator"
)

// pauseLife is how long a validator that has died can hold the applier.
const pauseLife = 5 * time.Second

// Target is a [validator.Target].
type Target struct {
	catalog
	target      *applied.Target
	task, asker string

	mu   sync.Mutex
	idle []*pgx.Conn
}

// NewTarget does not connect yet.
func NewTarget(target *applied.Target, task string) *Target {
	return &Target{target: target, task: task, asker: rand.Text()}
}

// Close ends the connections.
func (t *Target) Close() {
	for _, conn := range t.idle {
		pglogin.HangUp(conn.PgConn())
	}
}

// open undoes the writer's taste for indexes, and leaves the server's other cores alone.
func (t *Target) open(ctx context.Context) (*pgx.Conn, error) {
	conn, err := t.target.Open(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Exec(ctx, "SET enable_seqscan = on; SET enable_bitmapscan = on; SET bytea_output = hex; SET max_parallel_workers_per_gather = 0"); err != nil {
		pglogin.HangUp(conn.PgConn())
		return nil, err
	}
	return conn, nil
}

// with keeps a connection only if all went well on it.
func (t *Target) with(ctx context.Context, use func(*pgx.Conn) error) (err error) {
	var conn *pgx.Conn
	t.mu.Lock()
	if last := len(t.idle) - 1; last >= 0 {
		conn, t.idle = t.idle[last], t.idle[:last]
	}
	t.mu.Unlock()
	if conn == nil {
		if conn, err = t.open(ctx); err != nil {
			return err
		}
	}
	if err := use(conn); err != nil {
		pglogin.HangUp(conn.PgConn())
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.idle = append(t.idle, conn)
	return nil
}

func (t *Target) exec(ctx context.Context, sql string, args ...any) error {
	return t.with(ctx, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sql, args...)
		return err
	})
}

// Bind implements [validator.Target].
func (t *Target) Bind(ctx context.Context, definition *table.Table, types map[string]table.Type) (validator.Side, error) {
	side := validator.Side{Dialect: dialect{}, Name: definition.Name, Columns: map[string]validator.Rendering{}}
	if flag := definition.Deleted; flag != nil {
		side.Filter = pgsql.Quote(flag.Column) + " IS DISTINCT FROM " + pgsql.Text(flag.Value)
	}
	return side, t.with(ctx, func(conn *pgx.Conn) error {
		columns, err := t.describe(ctx, conn, definition.Name)
		for _, c := range columns {
			if from, ok := types[c.Name]; ok {
				side.Columns[c.Name] = c.render(c.formFor(from, t.target.Options.TrimChar))
			}
		}
		return err
	})
}

func (t *Target) standing(ctx context.Context, conn *pgx.Conn) (s validator.Standing, err error) {
	err = conn.QueryRow(ctx, "SELECT topic, next_offset, sequence, position, stop IS NOT NULL FROM redoline_control.tasks WHERE task = $1", t.task).
		Scan(&s.Topic, &s.Offset, &s.Sequence, &s.Position, &s.Stopped)
	if errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	if err == nil {
		s.Running, err = t.target.IsLed(ctx, conn)
	}
	return s, err
}

// Standing implements [validator.Target].
func (t *Target) Standing(ctx context.Context) (s validator.Standing, err error) {
	err = t.with(ctx, func(conn *pgx.Conn) error {
		s, err = t.standing(ctx, conn)
		return err
	})
	return s, err
}

// Pause implements [validator.Target].
func (t *Target) Pause(ctx context.Context, position uint64) error {
	return t.exec(ctx, `INSERT INTO redoline_control.pauses VALUES ($1, $2, $3, clock_timestamp() + $4::interval)
		ON CONFLICT (task, asker) DO UPDATE SET position = $3, expires = excluded.expires`, t.task, t.asker, position, pauseLife)
}

// Unpause implements [validator.Target].
func (t *Target) Unpause(ctx context.Context) error {
	return t.exec(ctx, "DELETE FROM redoline_control.pauses WHERE task = $1 AND (asker = $2 OR expires < now())", t.task, t.asker)
}

// Results implements [validator.Target].
func (t *Target) Results(ctx context.Context) ([]*validator.Result, error) {
	return t.results(ctx, t.with, "result")
}

// Summaries returns the [validator.Result.Summary] of each table. It does not change the target.
func (t *Target) Summaries(ctx context.Context) ([]*validator.Result, error) {
	results, err := t.results(ctx, t.target.Peek, "result - 'differences' - 'differing_ranges'")
	for i, r := range results {
		results[i] = r.Summary()
	}
	return results, err
}

func (t *Target) results(ctx context.Context, lend func(context.Context, func(*pgx.Conn) error) error, item string) (results []*validator.Result, err error) {
	err = lend(ctx, func(conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, "SELECT "+item+" FROM redoline_control.validations WHERE task = $1 ORDER BY table_schema, table_name", t.task)
		results, err = pgx.CollectRows(rows, pgx.RowTo[*validator.Result])
		return err
	})
	return results, err
}

// Save implements [validator.Target].
func (t *Target) Save(ctx context.Context, r *validator.Result) error {
	return t.exec(ctx, `INSERT INTO redoline_control.validations VALUES ($1, $2, $3, $4)
		ON CONFLICT (task, table_schema, table_name) DO UPDATE SET result = $4`, t.task, r.Table.Schema, r.Table.Table, r)
}

// snapshot lasts as long as the transaction that holder has open.
type snapshot struct {
	*Target
	holder  *pgx.Conn
	name    string
	at      validator.Standing
	members map[table.Name]validator.Member
}

const membersSQL = `SELECT table_schema, table_name, CASE WHEN state = 'live' THEN definition END, coalesce(stage NOT IN ('live', 'ended'), false),
	diverged_at IS NOT NULL, coalesce((floor->'Position')::int8, 0), coalesce((record->>'live_at')::timestamptz, 'epoch')
FROM redoline_control.tables FULL JOIN redoline_control.loads USING (task, table_schema, table_name) WHERE task = $1`

// Snapshot implements [validator.Target].
func (t *Target) Snapshot(ctx context.Context) (_ validator.Snapshot, err error) {
	s := &snapshot{Target: t, members: map[table.Name]validator.Member{}}
	if s.holder, err = t.target.Open(ctx); err != nil {
		return nil, err
	}
	if _, err = s.holder.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_hashjoin = on"); err == nil {
		err = s.holder.QueryRow(ctx, "SELECT pg_export_snapshot()").Scan(&s.name)
	}
	if err == nil {
		s.at, err = t.standing(ctx, s.holder)
	}
	if err == nil {
		var name table.Name
		var m validator.Member
		rows, _ := s.holder.Query(ctx, membersSQL, t.task)
		_, err = pgx.ForEachRow(rows, []any{&name.Schema, &name.Table, &m.Definition, &m.Loading, &m.Diverged, &m.Floor, &m.LoadedAt}, func() error {
			s.members[name], m = m, validator.Member{}
			return nil
		})
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *snapshot) Standing() validator.Standing { return s.at }

func (s *snapshot) Member(name table.Name) validator.Member { return s.members[name] }

func (s *snapshot) Close() { pglogin.HangUp(s.holder.PgConn()) }

// Query has a transaction of its own, so that its lock on the table is brief.
func (s *snapshot) Query(ctx context.Context, name table.Name, sql func(string) string, _ bool, visit func([][]byte) error) error {
	return s.with(ctx, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT "+pgsql.Text(s.name)+"; "+rangeSettingsSQL)
		if err == nil {
			err = s.query(ctx, conn, name, sql, visit)
		}
		if err == nil {
			_, err = conn.Exec(ctx, "COMMIT")
		}
		return err
	})
}

type mend struct {
	*applied.Mend
	catalog *catalog
	mu      sync.Mutex
}

// BeginMend implements [validator.Target].
func (t *Target) BeginMend(ctx context.Context, patience time.Duration) (validator.Mend, error) {
	m, err := t.target.BeginMend(ctx, patience)
	if err != nil {
		return nil, err
	}
	return &mend{Mend: m, catalog: &t.catalog}, nil
}

func (m *mend) Query(ctx context.Context, name table.Name, sql func(string) string, _ bool, visit func([][]byte) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.catalog.query(ctx, m.Conn(), name, sql, visit)
}
