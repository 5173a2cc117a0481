package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"redoline/e2e/harness"
	"redoline/e2e/services"
)

const validatedSQL = `CREATE TABLE pay (id bigint PRIMARY KEY, account int, amount numeric(12,2), paid timestamp, memo varchar(100));
INSERT INTO pay SELECT i, i %% 1000, i / 100.0, '2024-01-01'::timestamp + i * interval '1 s', repeat(md5(i::text), 3) FROM generate_series(1, %d) i`

// validate times the comparison of equal tables beside reading both whole. The
// source is PostgreSQL, since the simulator's speed at SQL says nothing of Oracle's.
func (b *bench) validate(ctx context.Context) (err error) {
	if err := b.startServers(ctx); err != nil {
		return err
	}
	server, err := services.StartSource(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	urls, task := [2]string{server.URL()}, b.name()
	if urls[1], err = b.newTarget(ctx); err != nil {
		return err
	}
	if err := drain(ctx, urls[0], fmt.Sprintf(validatedSQL, b.changes)); err != nil {
		return err
	}
	if _, err := b.catchUp(ctx, "run", task, "--source", urls[0], "--target", urls[1], "--tables", "public.pay"); err != nil {
		return err
	}
	ways := []struct {
		name string
		run  func(urls [2]string) error
	}{
		{"redoline validate", func(urls [2]string) error {
			_, err := harness.Run(ctx, b.programs.Redoline("validate", "--task", task, "--kafka", b.servers.Kafka.Addr(), "--source", urls[0], "--target", urls[1]))
			return err
		}},
		{"reading both sides, comparing nothing", func(urls [2]string) error {
			var both errgroup.Group
			for _, url := range urls {
				both.Go(func() error { return drain(ctx, url, "TABLE pay") })
			}
			return both.Wait()
		}},
	}
	var rounds [2]timings
	for range b.rounds {
		for i, w := range ways {
			began := time.Now()
			if err := w.run(urls); err != nil {
				return err
			}
			rounds[i] = append(rounds[i], harness.Result{Wall: time.Since(began)})
		}
	}
	rows := []string{"\tseconds\tkB from and to the databases"}
	for i, w := range ways {
		moved, err := countBytes(urls, w.run)
		if err != nil {
			return err
		}
		rows = append(rows, fmt.Sprintf("%s\t%.2f\t%d", w.name, rounds[i].wall(), moved/1000))
	}
	b.score("validate", ways[1].name, rounds[1].wall()/rounds[0].wall(), 1)
	return printTable(fmt.Sprintf("Validation of %d equal rows, PostgreSQL to PostgreSQL", b.changes), rows...)
}

// drain runs SQL, and throws its rows away.
func drain(ctx context.Context, url, sql string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.PgConn().Exec(ctx, sql).Close()
}

// countBytes calls run with URLs that lead through proxies.
func countBytes(urls [2]string, run func([2]string) error) (int64, error) {
	var proxies [2]*harness.Proxy
	for i, text := range urls {
		u, err := url.Parse(text)
		if err != nil {
			return 0, err
		}
		if proxies[i], err = harness.StartProxy(u.Host, 0); err != nil {
			return 0, err
		}
		defer proxies[i].Close()
		u.Host = proxies[i].Addr()
		urls[i] = u.String()
	}
	err := run(urls)
	return proxies[0].Passed() + proxies[1].Passed(), err
}
