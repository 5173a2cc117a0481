package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"redoline/e2e/orasim/redolog"
	"redoline/e2e/orasim/script"
	"redoline/e2e/orasim/server"
	"redoline/e2e/orasim/workload"
)

const (
	// accounts is the number that the bank workload opens.
	accounts = 1000
	// bankRate is in row changes a second. Those of the draws count too.
	bankRate = 200
	// A draw is well above --memory by few wide rows, so that the bank does not pause for it.
	tickets   = 200
	noteBytes = 3900
	// logSize makes logs switch, and online ones be reused, during a fault.
	logSize = 4 << 20
)

// The bank's transactions are small. A draw is a large one: it spills in capture,
// and as it swaps unique values from one end of the table to the other, the applier
// cannot write it in slices, and spills it too.
const (
	createTickets = `CREATE TABLE app.tickets (
		id NUMBER(9) PRIMARY KEY, place NUMBER(9) NOT NULL UNIQUE, draw NUMBER(9) NOT NULL, note VARCHAR2(4000));`
	insertTicket = "INSERT INTO app.tickets VALUES (%d, %[1]d, 0, '%s');\n"
	drawTickets  = "UPDATE app.tickets SET place = %d - place, draw = draw + 1, note = '%s';"
)

// source is the simulated database and its workloads.
type source struct {
	*server.Server
	seed uint64
	// start is the SCN before the first row.
	start redolog.SCN
	// drawNow asks for a draw without delay.
	drawNow chan struct{}
}

// firstRows counts those that the workloads start with.
const firstRows = tickets + accounts

func startSource(ctx context.Context, dir string, seed uint64) (*source, error) {
	database, err := server.Start(server.Options{Dir: dir, Redo: redolog.Config{Seed: seed, LogSize: logSize}})
	if err != nil {
		return nil, err
	}
	s := &source{Server: database, seed: seed, drawNow: make(chan struct{}, 1)}
	if err := s.fill(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *source) fill(ctx context.Context) error {
	if err := script.Run(ctx, s.URL(), createTickets); err != nil {
		return err
	}
	s.start = s.CurrentSCN()
	if err := s.PrepareWorkload(workload.Bank, s.seed); err != nil {
		return err
	}
	var inserts strings.Builder
	for id := 1; id <= tickets; id++ {
		fmt.Fprintf(&inserts, insertTicket, id, note(0))
	}
	return script.Run(ctx, s.URL(), inserts.String()+"COMMIT;")
}

func note(number uint32) string { return strings.Repeat(fmt.Sprintf("%010d", number), noteBytes/10) }

// work runs the workloads until ctx ends. It returns the number of row changes
// that the database has committed since its start.
func (s *source) work(ctx context.Context) (changes int, err error) {
	group, ctx := errgroup.WithContext(ctx)
	// The bank's summary counts the draws too, so it must outlast them.
	banking, closeBank := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error {
		defer closeBank()
		return s.draw(ctx)
	})
	group.Go(func() error {
		summary, err := s.RunWorkload(banking, workload.Pace{Rate: bankRate})
		changes = firstRows + summary.Changes
		return err
	})
	err = group.Wait()
	return changes, err
}

// draw makes a draw every few seconds. Some are rolled back, and some stay open
// for long enough to be parked.
func (s *source) draw(ctx context.Context) error {
	const every, longOpen = 8 * time.Second, 20 * time.Second
	random := rand.New(rand.NewPCG(s.seed, 1))
	session := script.NewRunner(s.URL())
	defer session.Close()
	// A statement that is interrupted would leave its outcome unknown.
	execute := func(sql string) error { return session.Run(context.WithoutCancel(ctx), sql) }
	for {
		asked := s.await(ctx, every)
		if ctx.Err() != nil {
			return nil
		}
		if err := execute(fmt.Sprintf(drawTickets, tickets+1, note(random.Uint32()))); err != nil {
			return err
		}
		end, stayOpen := "COMMIT;", random.IntN(4) == 0
		if random.IntN(5) == 0 && !asked {
			end = "ROLLBACK;"
		}
		if stayOpen && !asked && s.await(ctx, longOpen) {
			s.askForDraw()
		}
		if err := execute(end); err != nil {
			return err
		}
	}
}

// await waits for d, or less if a draw is asked for, which it reports.
func (s *source) await(ctx context.Context, d time.Duration) bool {
	select {
	case <-s.drawNow:
		return true
	case <-time.After(d):
	case <-ctx.Done():
	}
	return false
}

func (s *source) askForDraw() {
	select {
	case s.drawNow <- struct{}{}:
	default:
	}
}

// lastCommit returns the SCN of the newest commit.
func (s *source) lastCommit() uint64 {
	commits := s.Commits()
	return uint64(commits[len(commits)-1].SCN)
}
