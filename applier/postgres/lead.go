package postgres

import (
	"context"
	"errors"
	"hash/fnv"
	"time"

	"github.com/jackc/pgx/v5"

	"redoline/applier"
	"redoline/pkg/pgsql"
	"redoline/pkg/wait"
)

const standbyPoll = 250 * time.Millisecond

// lockKey is the task's advisory lock.
func lockKey(task string) int64 {
	h := fnv.New64a()
	h.Write([]byte("redoline " + task))
	return int64(h.Sum64() >> 1)
}

// holdersSQL selects the backends that have one of the advisory locks in the array that follows it.
const holdersSQL = `SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 1
	AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
	AND (classid::int8 << 32 | objid::int8) = ANY `

// leaderSQL selects the backend that holds the advisory lock $1.
const leaderSQL = holdersSQL + `(ARRAY[$1::int8])`

// Lead implements [applier.Target].
func (t *Target) Lead(ctx context.Context) (applier.Session, error) {
	return t.open(ctx, t.standBy)
}

// LeadNow is Lead for a command that must not run beside an applier.
func (t *Target) LeadNow(ctx context.Context) (applier.Session, error) {
	return t.open(ctx, func(context.Context, *pgx.Conn, int) error { return t.errApplying() })
}

// open takes the task's lock, calling standBy each time that another has it.
func (t *Target) open(ctx context.Context, standBy func(context.Context, *pgx.Conn, int) error) (applier.Session, error) {
	conn, err := t.connect(ctx, true)
	if err != nil {
		return nil, err
	}
	for tries, won := 0, false; err == nil && !won; tries++ {
		if err = conn.QueryRow(ctx, "SELECT pg_try_advisory_lock($1)", lockKey(t.task)).Scan(&won); err == nil && !won {
			err = standBy(ctx, conn, tries)
		}
	}
	s := newSession(t, conn)
	if err == nil {
		err = s.start(ctx)
	}
	if err == nil {
		err = t.exposeViews(ctx, conn)
	}
	if err != nil {
		s.Close()
		return nil, t.explain(err)
	}
	return s, nil
}

// standBy waits a moment, and ends the leader's backend if that has long been
// waiting for its client. A frozen process keeps its connection, and so its
// lock; once the backend is gone, it can commit nothing when it wakes.
func (t *Target) standBy(ctx context.Context, conn *pgx.Conn, tries int) error {
	if tries == 1 {
		t.log.Info("standing by: another applier is writing this task")
	}
	if err := wait.For(ctx, standbyPoll); err != nil {
		return err
	}
	const silent = `SELECT pid, state_change FROM pg_stat_activity WHERE pid IN (` + leaderSQL + `)
		AND wait_event_type = 'Client' AND state_change < clock_timestamp() - $2::interval`
	var pid int32
	var since time.Time
	// A backend in the midst of a long statement also waits for its client for
	// moments, so it must be seen so for a while.
	for range 8 {
		if err := conn.QueryRow(ctx, silent, lockKey(t.task), t.frozenAfter).Scan(&pid, &since); errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		if err := wait.For(ctx, standbyPoll/8); err != nil {
			return err
		}
	}
	t.log.Warn("the leading applier is silent; ending its connection to take over", "pid", pid, "since", since)
	_, err := conn.Exec(ctx, "SELECT pg_terminate_backend($1)", pid)
	if pgsql.State(err) == pgsql.InsufficientPrivilege {
		t.log.Warn("cannot end it: appliers of one task should log in as one role")
		return nil
	}
	return err
}

// IsJournal implements [applier.Target].
func (*Target) IsJournal() bool { return false }
