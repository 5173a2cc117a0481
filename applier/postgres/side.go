package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"redoline/applier"
	"redoline/pkg/consumer"
	"redoline/pkg/table"
)

// Every session beside the live writer shares one of two advisory locks, by
// which the leader can find it.
func loaderKey(task string) int64 { return lockKey(task + " loader") }
func copierKey(task string) int64 { return lockKey(task + " copier") }

// frozenCopier is how many times as long as a leader a copier may be silent. It
// has to wait for Kafka.
const frozenCopier = 5

// side is a session beside the live writer. It never touches the task's position.
type side struct {
	*session
	loads knownLoads
}

// openSide returns nil if the control tables are not ready.
func (t *Target) openSide(ctx context.Context, key int64) (*side, error) {
	conn, err := t.connect(ctx, true)
	if err != nil {
		return nil, err
	}
	s := &side{session: newSession(t, conn)}
	format, err := t.controlFormat(ctx, conn)
	if err == nil && format == latestFormat {
		if err = s.configure(ctx); err == nil {
			err = s.readID(ctx)
		}
		if err == nil {
			_, err = conn.Exec(ctx, "SELECT pg_advisory_lock_shared($1)", key)
		}
		if err == nil {
			return s, nil
		}
	}
	s.Close()
	return nil, t.explain(err)
}

// OpenLoads implements [applier.Target].
func (t *Target) OpenLoads(ctx context.Context) (applier.LoadSession, error) {
	s, err := t.openSide(ctx, loaderKey(t.task))
	if s != nil {
		return s, nil
	} else if err == nil {
		err = errors.New("the control tables are gone")
	}
	return nil, err
}

// about limits the session to some tables, of which it then knows nothing.
func (s *side) about(loads ...*applier.TableLoad) {
	s.forget()
	s.only, s.shadows, s.onlyFills = []table.Name{}, map[table.Name]bool{}, false
	for _, l := range loads {
		s.only = append(s.only, l.Table)
	}
}

// transact calls work in a transaction, and commits that with l.
func (s *side) transact(ctx context.Context, l *applier.TableLoad, work func(*tx) error) error {
	s.about(l)
	t, err := s.begin(ctx)
	if err == nil {
		err = work(t)
	}
	if err == nil {
		err = t.commitLoads(ctx, l)
	}
	return s.undo(ctx, refuse(err, l.Table))
}

// undo rolls back after an error. It returns that only if the session is sound.
func (s *side) undo(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if lost := (&tx{session: s.session}).Rollback(ctx); lost != nil && !s.conn.IsClosed() {
		return lost
	}
	return busy(err)
}

func (s *side) Save(ctx context.Context, l *applier.TableLoad) error {
	return s.transact(ctx, l, func(*tx) error { return nil })
}

func (s *side) Report(ctx context.Context, l *applier.TableLoad, stop applier.Stop) error {
	stop.Problem = printable(stop.Problem)
	_, err := s.conn.Exec(ctx, "UPDATE redoline_control.loads SET stop = $5"+ofTable+" AND load_id = $4 AND "+isHeldSQL,
		s.task, l.Table.Schema, l.Table.Table, l.ID, stop)
	return s.explain(err)
}

// unblockSQL can end only sessions of the same role. A copier sends no statement
// that keeps its backend waiting for long, unless the copier is frozen.
const unblockSQL = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = session_user AND (
	pid IN (` + holdersSQL + `(ARRAY[$2, $3]::int8[])) AND pid IN (
		SELECT unnest(pg_blocking_pids(pid)) FROM pg_locks WHERE NOT granted AND waitstart < clock_timestamp() - interval '200 ms' AND pid IN (` + leaderSQL + `))
	OR pid IN (` + holdersSQL + `(ARRAY[$3]::int8[])) AND xact_start IS NOT NULL AND wait_event_type = 'Client' AND state_change < clock_timestamp() - $4::interval)`

func (s *side) Unblock(ctx context.Context) error {
	_, err := s.conn.Exec(ctx, unblockSQL, lockKey(s.task), loaderKey(s.task), copierKey(s.task), frozenCopier*s.frozenAfter)
	return s.explain(err)
}

// evictLoaders ends what an earlier leader has left, which could commit nothing
// that is out of date but could hold locks for ever.
func (s *session) evictLoaders(ctx context.Context) error {
	_, err := s.conn.Exec(ctx, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = session_user AND pid IN ("+holdersSQL+"($1))",
		[]int64{loaderKey(s.task)})
	return err
}

// follower writes changes to held tables.
type follower struct {
	*side
	loads   []*applier.TableLoad
	advance func(applier.Position)
}

func (s *side) Follow(loads []*applier.TableLoad, advance func(applier.Position)) applier.Writer {
	return &follower{s, loads, advance}
}

func (f *follower) Check(ctx context.Context) error {
	f.about(f.loads...)
	var name table.Name
	rows, _ := f.conn.Query(ctx, "SELECT table_schema, table_name FROM redoline_control.loads WHERE task = $1 AND filling ? 'shadow'", f.task)
	_, err := pgx.ForEachRow(rows, []any{&name.Schema, &name.Table}, func() error {
		f.shadows[name] = true
		return nil
	})
	return f.explain(err)
}

func (f *follower) Begin(ctx context.Context, _ applier.Position) (applier.Tx, error) {
	t, err := f.begin(ctx)
	return &followerTx{t, f}, err
}

// MaySkip is false, as a load that leaves something out has not made a table whole.
func (*follower) MaySkip(context.Context, int64) (bool, error) { return false, nil }

// followerTx writes rows that are all the load's own, whatever the table was before.
type followerTx struct {
	*tx
	follower *follower
}

func (*followerTx) Claim(context.Context, *table.Table, applier.Commit) error { return nil }

func (*followerTx) Diverged(table.Name) bool { return false }

// Alter leaves the foreign keys to the live writer.
func (t *followerTx) Alter(ctx context.Context, a *consumer.Alteration) error {
	bare := *a
	bare.Before = withoutForeignKeys(a.Before)
	if bare.After = bare.Before; a.After != a.Before {
		bare.After = withoutForeignKeys(a.After)
	}
	return t.tx.Alter(ctx, &bare)
}

func (t *followerTx) Commit(ctx context.Context, p applier.Progress) error {
	t.follower.advance(p.To)
	return t.commitLoads(ctx, t.follower.loads...)
}
