// Command bench measures Redoline through its command line, on generated redo,
// real Kafka and real PostgreSQL. It checks every result that it times.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"redoline/e2e/harness"
	"redoline/e2e/services"
)

const usualChanges, usualRounds = 1_000_000, 5

// bench is what the rows share.
type bench struct {
	programs        harness.Programs
	changes, rounds int
	seed            uint64
	duration        time.Duration
	out, cases      string

	servers *services.Pair
	names   int
	// targets has the name of each database by its URL.
	targets map[string]string
	// dir and scores belong to the row that is running.
	dir    string
	scores []score
}

type row struct {
	name string
	run  func(*bench, context.Context) error
	// byName marks one that has no target, and runs only when asked for.
	byName bool
}

var rows = []row{
	{name: "decode", run: (*bench).decode},
	{name: "sink", run: inShop((*shop).fastestSink)},
	{name: "sink-ordered", run: inShop((*shop).orderedSink)},
	{name: "row-by-row", run: (*bench).rowByRow},
	{name: "debezium", run: inShop((*shop).toKafka)},
	{name: "subscription", run: inShop((*shop).toTarget)},
	{name: "load", run: (*bench).load},
	{name: "logminer", run: (*bench).logMiner},
	{name: "reference", run: (*bench).reference},
	{name: "backlog", run: (*bench).referenceBacklog},
	{name: "transaction", run: (*bench).hugeTransaction},
	{name: "locks", run: (*bench).openLocks},
	{name: "validate", run: (*bench).validate},
	{name: "route", run: (*bench).route, byName: true},
	{name: "shapes", run: (*bench).shapes, byName: true},
	{name: "readers", run: (*bench).readers, byName: true},
	{name: "wide", run: (*bench).wide, byName: true},
}

func main() {
	b := &bench{targets: map[string]string{}}
	var usual, others []string
	for _, r := range rows {
		if r.byName {
			others = append(others, r.name)
		} else {
			usual = append(usual, r.name)
		}
	}
	only := flag.String("only", strings.Join(usual, ","), "the rows to run; there are also "+strings.Join(others, ", "))
	bin := flag.String("bin", "bin", "the folder that holds redoline and orasim")
	asPeer := flag.Bool(peerFlag, false, "be a baseline, as standard input says; the benchmark calls itself so")
	flag.StringVar(&b.out, "out", "bench", "where the ratios go, with .json, and their plot, with .svg")
	flag.IntVar(&b.changes, "changes", usualChanges, "row changes in the order-entry workload; the other sizes are multiples")
	flag.IntVar(&b.rounds, "rounds", usualRounds, "times to repeat each measurement")
	flag.DurationVar(&b.duration, "duration", 10*time.Minute, "how long the row reference lasts")
	flag.StringVar(&b.cases, "cases", "", "the cases of the row wide to run, if not all")
	flag.Uint64Var(&b.seed, "seed", 1, "seed of the workloads")
	flag.Parse()
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if *asPeer {
		err = servePeer(ctx)
	} else {
		err = b.run(ctx, *bin, *only)
	}
	if restore(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context, bin, only string) (err error) {
	if min(b.changes, b.rounds) < 1 || b.duration <= 0 {
		return errors.New("-changes, -rounds and -duration must be above 0")
	}
	chosen, err := pick("row", rows, func(r row) string { return r.name }, only)
	if err != nil {
		return err
	}
	if bin, err = filepath.Abs(bin); err != nil {
		return err
	}
	b.programs = harness.Programs(bin)
	// As in orasim, since the simulator also runs in this process.
	debug.SetGCPercent(400)
	fmt.Printf("%d cores, shared by all processes. Oracle is simulated.\n", runtime.NumCPU())
	// A row that fails loses its figures, and the others go on.
	for _, r := range chosen {
		if ctx.Err() != nil {
			break
		}
		began := time.Now()
		if failure := b.runRow(ctx, r); failure != nil {
			fmt.Printf("\n%s failed: %v\n", r.name, failure)
			err, b.scores = errors.Join(err, fmt.Errorf("%s failed", r.name)), nil
		}
		for _, s := range b.scores {
			fmt.Println(s)
		}
		fmt.Printf("%s took %s\n", r.name, time.Since(began).Round(time.Second))
		err = errors.Join(err, saveScores(b.out, r.name, b.scores))
	}
	if b.servers != nil {
		err = errors.Join(err, b.servers.Stop())
	}
	return err
}

func (b *bench) runRow(ctx context.Context, r row) (err error) {
	b.scores = nil
	if b.dir, err = os.MkdirTemp("", "redoline-bench-"); err != nil {
		return err
	}
	// OpenLogReplicator does not run as root, and must reach the logs.
	if err = os.Chmod(b.dir, 0o755); err == nil {
		err = r.run(b, ctx)
	}
	debug.FreeOSMemory()
	return errors.Join(err, os.RemoveAll(b.dir), b.emptyServers(ctx))
}
