package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"redoline/e2e/orasim/workload"
	"redoline/e2e/services"
)

//go:embed snapshot.sql
var snapshotSQL string

// snapshot sums up the target at one moment.
type snapshot struct {
	// Sequence and Position are the applier's. Rows counts those of all tables.
	Sequence, Position, Rows int64
	Accounts, Balance        int64
	// Orphans counts the transfers with an entry that lacks a parent, and Lopsided those whose entries do not match them.
	Orphans, Lopsided                    int64
	Tickets, Places, FirstDraw, LastDraw int64
}

// check reports a state in which the source never stood (P2).
func (s snapshot) check() error {
	switch {
	case s.Accounts != 0 && (s.Accounts != accounts || s.Balance != workload.BankTotal):
		return fmt.Errorf("%d accounts hold %d, and should hold %d", s.Accounts, s.Balance, workload.BankTotal)
	case s.Orphans > 0:
		return errors.New("an entry lacks its transfer or its account")
	case s.Lopsided > 0:
		return errors.New("a transfer lacks its two entries")
	case s.Tickets != 0 && (s.Tickets != tickets || s.Places != tickets || s.FirstDraw != s.LastDraw):
		return errors.New("a draw is there in part")
	}
	return nil
}

func (s snapshot) isBefore(other snapshot) bool {
	return s.Sequence < other.Sequence || s.Position < other.Position || s.LastDraw < other.LastDraw
}

// reader looks at the target all the time, as an application would.
type reader struct {
	target *target
	topic  *auditor

	mu sync.Mutex
	// last was seen on server. advancedAt is when the position last rose.
	last       snapshot
	server     *services.Postgres
	advancedAt time.Time
	// unmatched are ahead of what the auditor has read.
	unmatched          []snapshot
	snapshots, rewinds int
}

// run reads until ctx ends, or a snapshot is wrong.
func (r *reader) run(ctx context.Context) error {
	for ; ctx.Err() == nil; sleep(ctx, pollEvery) {
		err := r.watch(ctx, r.target.primary.Load())
		if _, wrong := errors.AsType[violation](err); wrong {
			return err
		}
		// Class 42 is a query that does not fit the tables. Until the first snapshot, they may not exist.
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(refusal.Code, "42") && (r.server != nil || refusal.Code != "42P01") {
			return fmt.Errorf("read the target: %w", err)
		}
	}
	return nil
}

// watch reads through one connection.
func (r *reader) watch(ctx context.Context, server *services.Postgres) error {
	conn, err := pgx.Connect(ctx, server.URL()+"&jit=off&max_parallel_workers_per_gather=0&work_mem=64MB&enable_nestloop=off")
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for {
		began := time.Now()
		rows, _ := conn.Query(ctx, snapshotSQL, pgx.QueryExecModeExec) // Its error comes with the rows.
		s, err := pgx.CollectExactlyOneRow(rows, pgx.RowToStructByPos[snapshot])
		if err != nil {
			return err
		}
		if err := r.add(s, server); err != nil {
			return violation{fmt.Errorf("in the target, %w: %+v", err, s)}
		}
		// It leaves most of a core to the route.
		sleep(ctx, min(3*time.Since(began), 2*time.Second))
	}
}

func (r *reader) add(s snapshot, server *services.Postgres) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := s.check(); err != nil {
		return err
	}
	if s.isBefore(r.last) {
		if server == r.server {
			return fmt.Errorf("with no promotion, an older state follows %+v", r.last)
		}
		r.rewinds++
	}
	if s.Position > r.last.Position {
		r.advancedAt = time.Now()
	}
	r.last, r.server, r.unmatched = s, server, append(r.unmatched, s)
	r.snapshots++
	for ; len(r.unmatched) > 0; r.unmatched = r.unmatched[1:] {
		seen := r.unmatched[0]
		if want, known := r.topic.rowsAt(seen.Sequence); !known {
			break
		} else if seen.Rows != want {
			return fmt.Errorf("%d rows were seen with the position at record %d, where the topic leaves %d", seen.Rows, seen.Sequence, want)
		}
	}
	return nil
}

// view is what the reader has seen so far.
type view struct {
	last snapshot
	// current is set if last is of the present primary, and checked if every snapshot has been matched with the topic.
	current, checked   bool
	advancedAt         time.Time
	snapshots, rewinds int
}

func (r *reader) view() view {
	r.mu.Lock()
	defer r.mu.Unlock()
	return view{r.last, r.server == r.target.primary.Load(), len(r.unmatched) == 0, r.advancedAt, r.snapshots, r.rewinds}
}

// has reports whether the target has been seen with the commits up to a position.
func (v view) has(position uint64) bool { return v.current && uint64(v.last.Position) >= position }
