package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"redoline/applier"
	"redoline/pkg/pglogin"
	"redoline/pkg/stop"
)

// Status returns the task's status. It only reads.
func (t *Target) Status(ctx context.Context) (applier.Status, error) {
	s := applier.Status{Task: t.task, State: applier.NeverApplied}
	conn, err := t.connect(ctx, false)
	if err != nil {
		return s, err
	}
	defer pglogin.HangUp(conn.PgConn())
	format, err := t.controlFormat(ctx, conn)
	if format == 0 {
		return s, t.explain(err)
	} else if format >= loadsFormat {
		if err := newSession(t, conn).describeLoads(ctx, &s); err != nil {
			return s, err
		}
	}
	var committed, applied *time.Time
	err = conn.QueryRow(ctx, `SELECT position, next_offset, published, commit_time, applied_at, transactions, changes, stop, EXISTS (`+leaderSQL+`),
			(SELECT coalesce(sum(skipped), 0) FROM redoline_control.tables WHERE task = $2),
			(SELECT json_agg(json_build_object('name', json_build_object('schema', table_schema, 'table', table_name),
				'skipped', skipped, 'since', diverged_at) ORDER BY table_schema, table_name)
			FROM redoline_control.tables WHERE task = $2 AND diverged_at IS NOT NULL)
		FROM redoline_control.tasks WHERE task = $2`, lockKey(t.task), t.task).
		Scan(&s.Position, &s.Offset, &s.Published, &committed, &applied, &s.Transactions, &s.Changes, &s.Stop, &s.Running, &s.Skipped, &s.Diverged)
	s.CommitTime, s.AppliedAt = orZero(committed), orZero(applied)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return s, nil
	case s.Stop != nil:
		s.State = applier.Stopped
	case applied == nil:
	case s.Running:
		s.State = applier.Applying
	default:
		s.State = applier.NotRunning
	}
	return s, t.explain(err)
}

func (s *session) describeLoads(ctx context.Context, status *applier.Status) error {
	if err := s.readID(ctx); err != nil {
		return s.explain(err)
	}
	loads, err := s.Loads(ctx)
	if status.ID, status.Loads = s.id, loads; err == nil {
		status.Keys, err = s.PendingKeys(ctx)
	}
	return err
}

// Skip asks the applier to skip s, a stop from [Target.Status]. One that is
// waiting there does so at once, and any other when it next gets there.
func (t *Target) Skip(ctx context.Context, s *applier.Stop) error {
	conn, err := t.connect(ctx, true)
	if err != nil {
		return err
	}
	defer pglogin.HangUp(conn.PgConn())
	tag, err := conn.Exec(ctx, `INSERT INTO redoline_control.skips (task, topic_offset)
		SELECT task, $2::int8 FROM redoline_control.tasks WHERE task = $1 AND (stop->'skippable')::bool AND (stop->'offset')::int8 = $2
		ON CONFLICT (task, topic_offset) DO UPDATE SET asked_at = now()`, t.task, s.Offset)
	if err == nil && tag.RowsAffected() == 0 {
		return &stop.Error{
			Subject: "task " + t.task, Problem: "it is not at a stop that can be skipped, or no longer at that one",
			Remedy: "see `redoline status`",
		}
	}
	return t.explain(err)
}
