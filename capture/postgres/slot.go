package postgres

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"redoline/pkg/pglogin"
	"redoline/pkg/pgsql"
	"redoline/pkg/wait"
)

// cursor is a place in a server's log. Every commit that begins below LSN has been handed on.
type cursor struct {
	// Slot names the publication too.
	Slot     string
	System   string
	Timeline int32
	LSN      pglogrepl.LSN
}

const cursorFormat = "postgres 1 %s %s %d %d"

func (c cursor) String() string {
	return fmt.Sprintf(cursorFormat, c.Slot, c.System, c.Timeline, uint64(c.LSN))
}

var (
	slotSyntax = regexp.MustCompile(`^redoline_[a-z0-9_]{1,54}$`)
	notInSlot  = regexp.MustCompile(`[^a-z0-9]`)
)

func parseCursor(text string) (c cursor, ok bool) {
	_, err := fmt.Sscanf(text, cursorFormat, &c.Slot, &c.System, &c.Timeline, (*uint64)(&c.LSN))
	return c, err == nil && slotSyntax.MatchString(c.Slot) && c.String() == text
}

// slotName is for people by its task, and unique by its id.
func slotName(task, id string) string {
	sum, plain := sha256.Sum256([]byte(task+" "+id)), notInSlot.ReplaceAllString(strings.ToLower(task), "_")
	return fmt.Sprintf("redoline_%s_%x", plain[:min(len(plain), 40)], sum[:6])
}

// Slot is what the server says of a replication slot.
type Slot struct {
	Name   string `json:"name"`
	Active bool   `json:"active"`
	// Lost is set if it is gone or invalidated.
	Lost bool `json:"lost"`
	// HeldBytes is the WAL that the server keeps for it.
	HeldBytes int64 `json:"wal_held_bytes"`
	// LeftBytes is how much more it will keep. It is nil if there is no limit.
	LeftBytes *int64 `json:"wal_left_bytes,omitempty"`

	// The server had flushed its log so far at the time now, by its own clock.
	confirmed, flushed pglogrepl.LSN
	now                time.Time
}

// readSlot looks in the connection's database alone.
func readSlot(ctx context.Context, conn *pgx.Conn, name string) (Slot, error) {
	s := Slot{Name: name}
	err := conn.QueryRow(ctx, `SELECT active, wal_status IS NOT DISTINCT FROM 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL,
			coalesce(pg_current_wal_lsn() - restart_lsn, 0)::int8, coalesce(confirmed_flush_lsn, '0/0')::text,
			safe_wal_size, pg_current_wal_flush_lsn()::text, clock_timestamp()
		FROM pg_replication_slots s WHERE slot_name = $1 AND database = current_database()`, name).
		Scan(&s.Active, &s.Lost, &s.HeldBytes, &s.confirmed, &s.LeftBytes, &s.flushed, &s.now)
	if errors.Is(err, pgx.ErrNoRows) {
		s.Lost, err = true, nil
	}
	return s, err
}

// evict ends the sender that a dead or fenced capture has left on a slot. If the
// role may not, the server's timeout will.
func evict(ctx context.Context, conn *pgx.Conn, slot string) error {
	_, err := conn.Exec(ctx, "SELECT pg_terminate_backend(active_pid, 2000) FROM pg_replication_slots WHERE slot_name = $1 AND database = current_database() AND active", slot)
	if pgsql.State(err) == pgsql.InsufficientPrivilege {
		return nil
	}
	return err
}

func dropSlot(ctx context.Context, conn *pgx.Conn, slot string) error {
	err := evict(ctx, conn, slot)
	if err == nil {
		_, err = conn.Exec(ctx, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1 AND database = current_database()", slot)
	}
	return err
}

// lostError is a stop at changes that can no longer be read.
type lostError struct{ error }

func (e lostError) Unwrap() error { return e.error }

const anew = "; or run redoline retire, begin a task with a new name, and reload its tables"

// LostRemedy is the way out for a task whose slot or publication is lost.
const LostRemedy = "load every table again, with redoline reload --task … --kafka … --tables '%.%', and start capture" + anew

func (d *Database) lost(problem string) error {
	return lostError{d.refuse(problem+", so changes are missing", LostRemedy)}
}

// checkSlot refuses a slot that cannot give all that follows a cursor.
func (d *Database) checkSlot(ctx context.Context, conn *pgx.Conn, c cursor) error {
	switch s, err := readSlot(ctx, conn, c.Slot); {
	case err != nil:
		return err
	case s.Lost:
		return d.lost("its replication slot " + c.Slot + " was dropped or invalidated")
	case s.confirmed > c.LSN:
		return d.lost(fmt.Sprintf("its replication slot %s was moved to %s, past the checkpoint at %s", c.Slot, s.confirmed, c.LSN))
	}
	return nil
}

// checkHistory refuses a server whose log does not hold all that was read. It returns the server's timeline.
func (d *Database) checkHistory(ctx context.Context, sender *pgconn.PgConn, c cursor) (int32, error) {
	system, err := pglogrepl.IdentifySystem(ctx, sender)
	if err != nil {
		return 0, err
	} else if system.SystemID != c.System {
		return 0, d.refuse(fmt.Sprintf("it is cluster %s, and the task has read cluster %s", system.SystemID, c.System), "give the task's own --source"+anew)
	}
	shared := system.XLogPos
	if system.Timeline != c.Timeline {
		shared = 0
	}
	if system.Timeline > c.Timeline {
		history, err := pglogrepl.TimelineHistory(ctx, sender, system.Timeline)
		if err != nil {
			return 0, err
		}
		shared = branchPoint(string(history.Content), c.Timeline)
	}
	if shared < c.LSN {
		return 0, d.refuse(fmt.Sprintf("the task has read timeline %d up to %s, and the server has that only up to %s: a failover or a restore has lost commits that may be published",
			c.Timeline, c.LSN, shared), "give the --source that has them"+anew)
	}
	return system.Timeline, nil
}

// branchPoint returns where a history leaves a timeline, or 0 if it never was on that.
func branchPoint(history string, timeline int32) pglogrepl.LSN {
	for line := range strings.Lines(history) {
		if fields := strings.Fields(line); len(fields) >= 2 && fields[0] == fmt.Sprint(timeline) {
			point, _ := pglogrepl.ParseLSN(fields[1]) // It is 0 if it cannot be read.
			return point
		}
	}
	return 0
}

// openSnapshot makes a slot, and begins a transaction on conn that sees exactly the
// commits before the point that it returns. That waits for the transactions now open.
func (d *Database) openSnapshot(ctx context.Context, conn *pgx.Conn, slot string, temporary bool, waiting func(string)) (c cursor, err error) {
	sender, err := d.connectSender(ctx, nil)
	if err != nil {
		return c, err
	}
	defer pglogin.HangUp(sender)
	system, err := pglogrepl.IdentifySystem(ctx, sender)
	if err != nil {
		return c, err
	}
	var (
		watching sync.WaitGroup
		pid      = sender.PID()
	)
	making, made := context.WithCancel(ctx)
	watching.Go(func() {
		for wait.For(making, time.Second) == nil {
			if what := describeBlocker(ctx, conn, pid); what != "" {
				waiting(what)
			}
		}
	})
	// A sender whose client has died would otherwise wait on, and hold the slot.
	_ = sender.Exec(ctx, "SET client_connection_check_interval = '2s'").Close() // Not every platform has it.
	result, err := pglogrepl.CreateReplicationSlot(ctx, sender, slot, "pgoutput",
		pglogrepl.CreateReplicationSlotOptions{Temporary: temporary, SnapshotAction: "EXPORT_SNAPSHOT", Mode: pglogrepl.LogicalReplication})
	made()
	if watching.Wait(); err != nil {
		return c, err
	}
	c = cursor{Slot: slot, System: system.SystemID, Timeline: system.Timeline}
	if c.LSN, err = pglogrepl.ParseLSN(result.ConsistentPoint); err != nil {
		return c, err
	}
	return c, importSnapshot(ctx, conn, result.SnapshotName)
}

func importSnapshot(ctx context.Context, conn *pgx.Conn, name string) error {
	_, err := conn.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT "+pgsql.Text(name))
	return err
}

// describeBlocker names the transaction that a process waits for, if it can.
func describeBlocker(ctx context.Context, conn *pgx.Conn, pid uint32) (what string) {
	_ = conn.QueryRow(ctx, `SELECT concat('transaction ', transactionid, ' to end', coalesce(
		(SELECT concat(' (process ', pid, ', user ', usename, ', database ', datname, ', open since ' || date_trunc('second', xact_start), ')')
			FROM pg_stat_activity WHERE backend_xid = transactionid LIMIT 1),
		(SELECT concat(' (prepared as ', quote_literal(gid), ')') FROM pg_prepared_xacts WHERE transaction = transactionid)))
		FROM pg_locks WHERE pid = $1 AND locktype = 'transactionid' AND NOT granted`, pid).Scan(&what)
	return what
}
