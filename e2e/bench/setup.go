package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"

	"redoline/e2e/harness"
	"redoline/e2e/services"
)

// logs is a folder that `orasim generate` wrote.
type logs struct {
	dir   string
	bytes int64
}

func (l *logs) path(name string) string { return filepath.Join(l.dir, name) }

func (l *logs) source() []string {
	return []string{"--source", "file://" + l.path("logs"), "--dictionary", l.path("dictionary.json"), "--tables", "APP.%", "--mode", "cdc"}
}

// name returns one that has not been used, for a folder, a task or a database.
func (b *bench) name() string {
	b.names++
	return fmt.Sprint("bench", b.names)
}

func (b *bench) generate(ctx context.Context, flags ...string) (*logs, error) {
	l := &logs{dir: filepath.Join(b.dir, b.name())}
	args := append([]string{"generate", "--dir", l.dir, "--seed", fmt.Sprint(b.seed)}, flags...)
	if _, err := harness.Run(ctx, b.programs.Orasim(args...)); err != nil {
		return nil, err
	}
	files, _ := filepath.Glob(l.path("logs/*"))
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			return nil, err
		}
		l.bytes += info.Size()
	}
	return l, nil
}

// orderEntry returns the workload that most sections use.
func (b *bench) orderEntry(ctx context.Context) (_ *logs, err error) {
	if b.orders == nil {
		b.orders, err = b.generate(ctx, "--changes", fmt.Sprint(b.changes), "--record")
	}
	return b.orders, err
}

func (b *bench) startServers(ctx context.Context) (err error) {
	if b.servers == nil {
		b.servers, err = services.StartPair(ctx)
	}
	return err
}

// newTarget returns the URL of an empty database.
func (b *bench) newTarget(ctx context.Context) (string, error) {
	target, err := url.Parse(b.servers.Postgres.URL())
	if err != nil {
		return "", err
	}
	conn, err := pgx.Connect(ctx, target.String())
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	name := b.name()
	target.Path = "/" + name
	_, err = conn.Exec(ctx, "CREATE DATABASE "+name)
	return target.String(), err
}

// catchUp runs a service of a task until it has caught up.
func (b *bench) catchUp(ctx context.Context, command, task string, flags ...string) (harness.Result, error) {
	args := []string{command, "--task", task, "--kafka", b.servers.Kafka.Addr(), "--until-caught-up"}
	return harness.Run(ctx, b.programs.Redoline(append(args, flags...)...))
}
