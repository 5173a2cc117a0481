package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	goora "github.com/sijms/go-ora/v2"

	"redoline/e2e/harness"
	"redoline/e2e/orasim/redolog"
	"redoline/e2e/orasim/scalar"
	"redoline/e2e/orasim/server"
	"redoline/e2e/orasim/tns"
	"redoline/e2e/orasim/workload"
)

// fetchRows is the size of the baseline's fetches, and of capture's largest. The driver is slower with smaller ones.
const fetchRows = 5000

// logMiner times capture by LogMiner beside the driver alone, which sends the
// very statements that capture was seen to send.
func (b *bench) logMiner(ctx context.Context) error {
	var heard overhearer
	o, err := b.serve(ctx, byLogMiner, workload.Orders, server.Options{OnExecute: heard.add, Redo: redolog.Config{LogSize: 64 << 20}})
	if err != nil {
		return err
	}
	defer o.Close()
	tasks, written, err := o.fallBehind(ctx, max(1, b.changes/2))
	if err != nil {
		return err
	}
	heard.take()
	ours, err := o.drainer(ctx, tasks, written)
	if err != nil {
		return err
	}
	job := &fetchJob{URL: fmt.Sprint(o.URL(), "?PREFETCH_ROWS=", fetchRows), Statements: heard.take()}
	driver := &entrant{name: "go-ora, to nowhere", changes: ours.changes, run: func(ctx context.Context) (harness.Result, error) {
		result, rows, err := peerJob{Fetch: job}.run(ctx)
		// There are also rows for commits, and for what was rolled back.
		if err == nil && float64(rows) < ours.changes {
			err = fmt.Errorf("fetched %d rows for %.0f changes", rows, ours.changes)
		}
		return result, err
	}}
	if err := b.compare(ctx, "The simulator's LogMiner rows", ours, driver); err != nil {
		return err
	}
	b.score("logminer", "go-ora fetching the same rows from the simulator and dropping them", ours.lead(driver), 0.8)
	return nil
}

// statement has binds that are all texts or all numbers.
type statement struct {
	SQL     string
	Texts   []string
	Numbers []int64
}

// overhearer keeps the statements by which a client mines.
type overhearer struct {
	mu         sync.Mutex
	statements []statement
}

func (o *overhearer) add(sql string, binds []tns.Bind) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !strings.Contains(sql, "LOGMNR") && !strings.HasPrefix(sql, "ALTER SESSION") {
		return
	}
	s := statement{SQL: sql}
	for _, bind := range binds {
		if bind.Type == tns.Number {
			s.Numbers = append(s.Numbers, scalar.Whole(string(bind.Value)))
		} else {
			s.Texts = append(s.Texts, string(bind.Value))
		}
	}
	o.statements = append(o.statements, s)
}

// take returns those since it was last called.
func (o *overhearer) take() (statements []statement) {
	o.mu.Lock()
	defer o.mu.Unlock()
	statements, o.statements = o.statements, nil
	return statements
}

// fetchJob runs statements in one session, and drops their rows.
type fetchJob struct {
	URL        string
	Statements []statement
}

func (j *fetchJob) do(ctx context.Context) (outcome peerOutcome, err error) {
	// As in Redoline's services.
	debug.SetGCPercent(400)
	db := sql.OpenDB(goora.NewConnector(j.URL))
	defer db.Close()
	conn, err := db.Conn(ctx)
	if err != nil {
		return outcome, err
	}
	defer conn.Close()
	began := time.Now()
	for _, s := range j.Statements {
		rows, err := s.send(ctx, conn)
		if outcome.Rows += rows; err != nil {
			return outcome, fmt.Errorf("%s: %w", s.SQL, err)
		}
	}
	outcome.Wall = time.Since(began)
	return outcome, nil
}

func (s statement) send(ctx context.Context, conn *sql.Conn) (count int, err error) {
	var args []any // database/sql takes no other form.
	for _, text := range s.Texts {
		args = append(args, text)
	}
	for _, number := range s.Numbers {
		args = append(args, number)
	}
	if !strings.HasPrefix(s.SQL, "SELECT") {
		_, err := conn.ExecContext(ctx, s.SQL, args...)
		return 0, err
	}
	rows, err := conn.QueryContext(ctx, s.SQL, args...)
	if err != nil {
		return 0, err
	}
	for rows.Next() {
		count++
	}
	return count, errors.Join(rows.Err(), rows.Close())
}
