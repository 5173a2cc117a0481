package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"redoline/e2e/harness"
	"redoline/e2e/orasim/server"
	"redoline/e2e/orasim/workload"
)

// way is one way to read a running database.
type way struct {
	name  string
	asm   bool
	flags string
}

var ways = []way{
	{"binary, local files", false, "--reader binary --local-logs /"},
	{"binary, BFILE", false, "--reader binary"},
	{"binary, ASM", true, "--reader binary"},
	{"LogMiner", false, "--reader logminer"},
}

const (
	latencyRate = 2000
	latencyTime = 15 * time.Second
)

// live times each way of reading. The simulator serves on the same cores, so
// its speed bounds the rates; our CPU time per change does not depend on it.
func (b *bench) live(ctx context.Context) error {
	if err := b.startServers(ctx); err != nil {
		return err
	}
	rows := []string{"\tbacklog changes/s\tour CPU µs/change\tp50 ms\tp95 ms\tp99 ms"}
	for _, w := range ways {
		drained, changes, err := b.backlog(ctx, w)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		ms, err := b.latencies(ctx, w)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		rows = append(rows, fmt.Sprintf("%s\t%.0f\t%.2f\t%.0f\t%.0f\t%.0f", w.name, changes/drained.wall(), 1e6*drained.cpu()/changes,
			percentile(ms, 50), percentile(ms, 95), percentile(ms, 99)))
	}
	return printTable(fmt.Sprintf("The live simulator: capture of a backlog, and commit-to-target latency at %d changes/s", latencyRate), rows...)
}

// serve starts a simulator with the order-entry tables, and returns the flags that read it.
func (b *bench) serve(w way) (*server.Server, []string, error) {
	oracle, err := server.Start(server.Options{Dir: filepath.Join(b.dir, b.name()), ASM: w.asm})
	if err != nil {
		return nil, nil, err
	}
	flags := append(strings.Fields(w.flags), "--source", oracle.URL(), "--tables", "APP.%", "--mode", "cdc", "--start-at", fmt.Sprint(oracle.CurrentSCN()))
	if w.asm {
		flags = append(flags, "--asm", oracle.Primary.ASMURL())
	}
	if err := oracle.PrepareWorkload(workload.Orders, b.seed); err != nil {
		return nil, nil, errors.Join(err, oracle.Close())
	}
	return oracle, flags, nil
}

func (b *bench) backlog(ctx context.Context, w way) (drained timings, changes float64, err error) {
	oracle, flags, err := b.serve(w)
	if err != nil {
		return nil, 0, err
	}
	defer oracle.Close()
	if _, err := oracle.RunWorkload(ctx, workload.Pace{Changes: b.changes / 2}); err != nil {
		return nil, 0, err
	}
	var task string
	for range b.rounds {
		task = b.name()
		result, err := b.catchUp(ctx, "capture", task, flags...)
		if drained = append(drained, result); err != nil {
			return nil, 0, err
		}
	}
	state := &logs{dir: filepath.Join(b.dir, b.name())}
	if err = oracle.WriteState(state.dir); err == nil {
		_, err = b.intoNewTarget(ctx, state, "apply", task)
	}
	if err == nil {
		changes, err = b.published(ctx, task)
	}
	return drained, changes, err
}

// sighting is a position that a reader of the target saw.
type sighting struct {
	position uint64
	at       time.Time
}

// latencies returns for each commit of a steady workload the milliseconds until
// a reader of the target can see it.
func (b *bench) latencies(ctx context.Context, w way) (ms []float64, err error) {
	oracle, flags, err := b.serve(w)
	if err != nil {
		return nil, err
	}
	defer oracle.Close()
	task := b.name()
	target, err := b.newTarget(ctx)
	if err != nil {
		return nil, err
	}
	flags = append(flags, "--target", target)
	if _, err := b.catchUp(ctx, "run", task, flags...); err != nil {
		return nil, err
	}
	service, err := harness.Start(b.programs.Redoline(append([]string{"run", "--task", task, "--kafka", b.servers.Kafka.Addr()}, flags...)...))
	if err != nil {
		return nil, err
	}
	defer service.Kill()
	for service.Running() && !strings.Contains(service.Stderr.String(), "capturing") {
		time.Sleep(10 * time.Millisecond)
	}
	earlier, ended := len(oracle.Commits()), make(chan error, 1)
	go func() {
		_, err := oracle.RunWorkload(ctx, workload.Pace{Changes: latencyRate * int(latencyTime.Seconds()), Rate: latencyRate})
		ended <- err
	}()
	var commits []server.Commit
	seen, err := watch(ctx, target, func(position uint64) (bool, error) {
		select {
		case err := <-ended:
			if commits = oracle.Commits()[earlier:]; err != nil {
				return false, err
			}
		case <-service.Done():
			return false, errors.New(service.Stderr.String())
		default:
		}
		// The last commits may be of other schemas, which reach the target only as a heartbeat.
		return len(commits) > 0 && (position >= uint64(commits[len(commits)-1].SCN) || time.Since(commits[len(commits)-1].Time) > 5*time.Second), nil
	})
	for _, commit := range commits {
		if i, _ := slices.BinarySearchFunc(seen, uint64(commit.SCN), func(s sighting, scn uint64) int { return int(s.position) - int(scn) }); i < len(seen) {
			ms = append(ms, float64(seen[i].at.Sub(commit.Time).Microseconds())/1000)
		}
	}
	if err == nil && len(ms) < len(commits)*99/100 {
		err = fmt.Errorf("only %d of %d commits were seen in the target", len(ms), len(commits))
	}
	return ms, err
}

// watch polls the target's position every two milliseconds, until done.
func watch(ctx context.Context, target string, done func(position uint64) (bool, error)) (seen []sighting, err error) {
	conn, err := pgx.Connect(ctx, target)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	for finished := false; !finished && err == nil; time.Sleep(2 * time.Millisecond) {
		var position uint64
		if err := conn.QueryRow(ctx, "SELECT position FROM redoline_control.tasks").Scan(&position); err != nil {
			return nil, err
		}
		if len(seen) == 0 || position > seen[len(seen)-1].position {
			seen = append(seen, sighting{position, time.Now()})
		}
		finished, err = done(position)
	}
	return seen, err
}
