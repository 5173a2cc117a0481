package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"redoline/applier"
	"redoline/pkg/pglogin"
	"redoline/pkg/table"
)

// settingsSQL names only the settings that the server has.
//
// Scans and hash joins are off, and plans generic, so that a plan made while a
// table is small stays right as it grows. A bitmap is a dear way to find one row,
// and marks no dead entries. With row security off, a policy is an error instead
// of hiding rows. A timeout meant for people would end a long transaction again
// and again. A trigger's WHEN can test redoline.applying.
const settingsSQL = `SELECT set_config(name, value, false) FROM (VALUES
	('enable_seqscan', 'off'), ('enable_hashjoin', 'off'), ('enable_mergejoin', 'off'), ('enable_bitmapscan', 'off'), ('jit', 'off'),
	('plan_cache_mode', 'force_generic_plan'), ('row_security', 'off'), ('standard_conforming_strings', 'on'),
	('TimeZone', 'UTC'), ('DateStyle', 'ISO'), ('extra_float_digits', '3'), ('default_transaction_isolation', 'read committed'),
	('lc_monetary', 'C'), ('IntervalStyle', 'iso_8601'), ('bytea_output', 'hex'), ('array_nulls', 'on'), ('xmloption', 'content'),
	('statement_timeout', '0'), ('transaction_timeout', '0'), ('idle_in_transaction_session_timeout', '0'),
	('tcp_keepalives_idle', '5'), ('tcp_keepalives_interval', '2'), ('tcp_keepalives_count', '5')
) AS wanted (name, value) WHERE current_setting(name, true) IS NOT NULL
UNION ALL SELECT set_config('` + applyingSetting + `', 'on', false)`

const applyingSetting = "redoline.applying"

// session is a connection that holds the task's advisory lock, unless it is a [side].
type session struct {
	*Target
	conn     *pgx.Conn
	pipe     *pipeline
	id       string
	position applier.Position
	stopped  bool
	// leaps is the task's count of them when the session began.
	leaps int64
	// parameters is reused from statement to statement.
	parameters parameters

	// members and relations are read on demand, and forgotten whenever the
	// tables may have changed.
	members   map[table.Name]*member
	held      map[table.Name]bool
	relations map[*table.Table]*relation
	// floors are as in the last overview.
	floors map[table.Name]applier.Floor

	// A side knows only some tables, and writes those in shadows under their
	// shadows' names. If it only fills them, they need no index.
	only      []table.Name
	shadows   map[table.Name]bool
	onlyFills bool
}

func newSession(t *Target, conn *pgx.Conn) *session {
	return &session{Target: t, conn: conn, pipe: newPipeline(conn, t.largestStatement), relations: map[*table.Table]*relation{}}
}

func (s *session) configure(ctx context.Context) error {
	_, err := s.conn.Exec(ctx, settingsSQL)
	return err
}

func (s *session) readID(ctx context.Context) error {
	return s.conn.QueryRow(ctx, "SELECT target_id::text FROM redoline_control.format").Scan(&s.id)
}

// forgetStopsSQL has each stop of a load found anew, as it may have been mended.
const forgetStopsSQL = `WITH keys AS (UPDATE redoline_control.foreign_keys SET stop = NULL WHERE task = $1 AND stop IS NOT NULL)
UPDATE redoline_control.loads SET stop = NULL WHERE task = $1 AND stop IS NOT NULL`

func (s *session) start(ctx context.Context) error {
	if err := s.configure(ctx); err != nil {
		return err
	}
	if err := s.createControl(ctx, s.conn); err != nil {
		return err
	}
	if err := s.readID(ctx); err != nil {
		return err
	}
	if err := s.evictLoaders(ctx); err != nil {
		return err
	}
	if _, err := s.conn.Exec(ctx, forgetStopsSQL, s.task); err != nil {
		return err
	}
	if _, err := s.conn.Exec(ctx, "INSERT INTO redoline_control.tasks (task) VALUES ($1) ON CONFLICT DO NOTHING", s.task); err != nil {
		return err
	}
	p := &s.position
	var committed *time.Time
	err := s.conn.QueryRow(ctx, `SELECT topic, next_offset, sequence, position, watermark, selection, altered, published, commit_time, stop IS NOT NULL, leaps
		FROM redoline_control.tasks WHERE task = $1`, s.task).
		Scan(&p.Topic, &p.Offset, &p.Sequence, &p.Source, &p.Watermark, &p.Selection, &p.Altered, &p.Published, &committed, &s.stopped, &s.leaps)
	p.CommitTime = orZero(committed)
	return err
}

func (s *session) Position() applier.Position { return s.position }

func (s *session) Stopped() bool { return s.stopped }

func (s *session) Close() { pglogin.HangUp(s.conn.PgConn()) }

func (s *session) Check(ctx context.Context) error {
	s.forget()
	if err := s.checkReplicationRole(ctx); err != nil {
		return err
	}
	if err := s.loadMembers(ctx); err != nil {
		return err
	}
	var tables []*table.Table
	for _, m := range s.sortedMembers() {
		if m.State == live {
			tables = append(tables, m.Definition)
		}
	}
	return s.checkAll(ctx, tables, (*catalogTable).hazards)
}

func (s *session) forget() {
	s.members = nil
	clear(s.relations)
}

func (s *session) Ping(ctx context.Context) error { return s.pipe.ping(ctx) }

func (s *session) Report(ctx context.Context, stop applier.Stop) error {
	stop.Problem = printable(stop.Problem)
	_, err := s.conn.Exec(ctx, "UPDATE redoline_control.tasks SET stop = $2 WHERE task = $1", s.task, stop)
	return s.explain(err)
}

func (s *session) MaySkip(ctx context.Context, offset int64) (asked bool, err error) {
	err = s.conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM redoline_control.skips WHERE task = $1 AND topic_offset = $2)", s.task, offset).Scan(&asked)
	return asked, s.explain(err)
}

// direct returns the connection for a statement outside the pipeline.
func (s *session) direct(ctx context.Context) (*pgx.Conn, error) { return s.conn, s.pipe.flush(ctx) }

// queryRow is the connection's, outside the pipeline. Scan gives the fault of an earlier statement too.
func (s *session) queryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	if err := s.pipe.flush(ctx); err != nil {
		return noRow{err}
	}
	return s.conn.QueryRow(ctx, sql, args...)
}

type noRow struct{ cause error }

func (r noRow) Scan(...any) error { return r.cause }

// exec runs statements that have no parameters.
func (s *session) exec(ctx context.Context, statements ...string) error {
	conn, err := s.direct(ctx)
	for i := 0; err == nil && i < len(statements); i++ {
		_, err = conn.Exec(ctx, statements[i])
	}
	return err
}

// exists reports whether a query that has no parameters finds a row.
func (s *session) exists(ctx context.Context, query string) (found bool, err error) {
	err = s.queryRow(ctx, "SELECT EXISTS ("+query+")", pgx.QueryExecModeExec).Scan(&found)
	return found, err
}

func (s *session) Pause(ctx context.Context) (uint64, bool, error) {
	var position *uint64
	err := s.conn.QueryRow(ctx, "SELECT min(position) FROM redoline_control.pauses WHERE task = $1 AND expires > clock_timestamp()", s.task).Scan(&position)
	if position == nil {
		return 0, false, s.explain(err)
	}
	return *position, true, nil
}
