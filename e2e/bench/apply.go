package main

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/jackc/pgx/v5"

	"redoline/e2e/harness"
)

// roundTrip is about that between two of a cloud's zones.
const roundTrip = time.Millisecond

// apply times the applier beside a baseline, on loopback and with a delay.
func (b *bench) apply(ctx context.Context) error {
	if err := b.startServers(ctx); err != nil {
		return err
	}
	server, err := url.Parse(b.servers.Postgres.URL())
	if err != nil {
		return err
	}
	far, err := harness.StartProxy(server.Host, roundTrip/2)
	if err != nil {
		return err
	}
	defer far.Close()
	rows := []string{"\tchanges\tround trip\tRedoline/s\trow by row/s\tlead\tour CPU µs/change"}
	for _, w := range []struct {
		title, name string
		changes     int
	}{{"order entry", "orders", b.changes}, {"hot rows", "hot", b.changes}, {"wide rows", "wide", b.changes / 4}, {"154 tables", "tables", b.changes}} {
		l, err := b.generate(ctx, "--workload", w.name, "--changes", fmt.Sprint(w.changes))
		if err != nil {
			return err
		}
		task := b.name()
		if _, err := b.catchUp(ctx, "capture", task, l.source()...); err != nil {
			return err
		}
		for _, way := range []struct{ name, address string }{{"loopback", server.Host}, {"+1 ms", far.Addr()}} {
			row, err := b.applyBoth(ctx, l, task, way.address)
			if err != nil {
				return fmt.Errorf("%s: %w", w.title, err)
			}
			changes, err := b.published(ctx, task)
			if err != nil {
				return err
			}
			ours := changes / row.ours.wall()
			rows = append(rows, fmt.Sprintf("%s\t%.0f\t%s\t%.0f\t%.0f\t%.1fx\t%.2f", w.title, changes, way.name, ours, row.baseline, ours/row.baseline, 1e6*row.ours.cpu()/changes))
		}
	}
	return printTable("Kafka to PostgreSQL, foreign keys on", rows...)
}

type applied struct {
	ours     timings
	baseline float64
}

// applyBoth alternates the applier and the baseline, through an address of the server.
func (b *bench) applyBoth(ctx context.Context, l *logs, task, address string) (a applied, err error) {
	var rates []float64
	for range b.rounds {
		target, err := b.newTarget(ctx)
		if err != nil {
			return a, err
		}
		through, _ := url.Parse(target) // newTarget made it from a URL.
		through.Host = address
		result, err := b.catchUp(ctx, "apply", task, "--target", through.String())
		if a.ours = append(a.ours, result); err == nil {
			_, err = harness.Equal(ctx, target, l.path("state"), "APP")
		}
		if err == nil {
			err = emptyTables(ctx, target)
		}
		if err != nil {
			return a, err
		}
		rate, err := rowByRow(ctx, b.task(task), through.String())
		if rates = append(rates, rate); err != nil {
			return a, err
		}
	}
	a.baseline = percentile(rates, 50)
	return a, nil
}

func emptyTables(ctx context.Context, target string) error {
	conn, err := pgx.Connect(ctx, target)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, `DO $$ BEGIN
		EXECUTE (SELECT 'TRUNCATE ' || string_agg(format('app.%I', tablename), ', ') FROM pg_tables WHERE schemaname = 'app');
	END $$`)
	return err
}
