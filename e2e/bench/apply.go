package main

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"redoline/e2e/harness"
	"redoline/e2e/orasim/workload"
)

// roundTrip is about that between two of a cloud's zones.
const roundTrip = time.Millisecond

// The baseline applies only one part in so many of a workload, which takes it
// some seconds. It so meets only small tables, to its advantage.
const nearPart, farPart = 20, 200

const emptyTablesSQL = `DO $$ BEGIN
	EXECUTE (SELECT 'TRUNCATE ' || string_agg(format('app.%I', tablename), ', ') FROM pg_tables WHERE schemaname = 'app');
END $$`

// rowByRow times the applier beside a statement for each change.
func (b *bench) rowByRow(ctx context.Context) error {
	l, task, err := b.captured(ctx, workload.Orders, b.changes)
	if err != nil {
		return err
	}
	lead, err := b.applyBoth(ctx, "order entry", l, task, b.servers.Postgres.Addr(), nearPart)
	b.score("row-by-row", "a statement for each change and a commit for each transaction", lead, 15)
	return err
}

// shapes is rowByRow for more workloads, and also with a delay.
func (b *bench) shapes(ctx context.Context) error {
	if err := b.startServers(ctx); err != nil {
		return err
	}
	far, err := harness.StartProxy(b.servers.Postgres.Addr(), roundTrip/2)
	if err != nil {
		return err
	}
	defer far.Close()
	for _, w := range []struct {
		name    string
		changes int
	}{{workload.Orders, b.changes}, {workload.Hot, b.changes}, {workload.Wide, b.changes / 4}, {workload.Tables, b.changes}} {
		l, task, err := b.captured(ctx, w.name, w.changes)
		if err == nil {
			_, err = b.applyBoth(ctx, w.name, l, task, b.servers.Postgres.Addr(), nearPart)
		}
		if err == nil {
			_, err = b.applyBoth(ctx, w.name+", +1 ms", l, task, far.Addr(), farPart)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return nil
}

// applyBoth alternates the applier and the baseline, through an address of the
// server, and returns the applier's lead.
func (b *bench) applyBoth(ctx context.Context, title string, l *logs, task, address string, part int) (float64, error) {
	changes, err := b.published(ctx, task)
	if err != nil {
		return 0, err
	}
	// The baseline gets the tables that the applier has just made, emptied.
	var target string
	through := func() string {
		u, _ := url.Parse(target) // newTarget made it from a URL.
		u.Host = address
		return u.String()
	}
	ours := &entrant{name: "redoline apply", changes: changes, run: func(ctx context.Context) (result harness.Result, err error) {
		if target, err = b.newTarget(ctx); err == nil {
			result, err = b.catchUp(ctx, "apply", task, "--target", through())
		}
		if err != nil {
			return result, err
		}
		return result, l.check(ctx, target)
	}}
	first := max(1, int(changes)/part)
	baseline := &entrant{name: "row by row", changes: float64(first), run: func(ctx context.Context) (result harness.Result, err error) {
		if err = execute(ctx, target, emptyTablesSQL); err == nil {
			result, _, err = peerJob{RowByRow: &rowByRowJob{task, b.servers.Kafka.Addr(), through(), first}}.run(ctx)
		}
		if err != nil {
			return result, err
		}
		return result, b.dropTarget(ctx, target)
	}}
	if err := b.compare(ctx, "Kafka to PostgreSQL, foreign keys on: "+title, ours, baseline); err != nil {
		return 0, err
	}
	stored, err := b.storedBytes(ctx, task)
	fmt.Printf("  A change takes %.0f bytes of redo, and %.0f in Kafka.\n", float64(l.bytes)/changes, float64(stored)/changes)
	return ours.lead(baseline), err
}

// storedBytes is the size of a task's changes on the broker's disk.
func (b *bench) storedBytes(ctx context.Context, task string) (size int64, err error) {
	err = b.withAdmin(func(admin *kadm.Client) error {
		dirs, err := admin.DescribeAllLogDirs(ctx, kadm.TopicsSet{b.task(task).Changes(): {0: {}}})
		dirs.Each(func(dir kadm.DescribedLogDir) { size += dir.Size() })
		return err
	})
	return size, err
}
