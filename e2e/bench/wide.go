package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"redoline/e2e/harness"
	"redoline/e2e/orasim/script"
	"redoline/e2e/orasim/server"
	"redoline/e2e/orasim/workload"
)

// wide times every command on each of [wideCases], at a size and at ten times that.
func (b *bench) wide(ctx context.Context) (err error) {
	cases, err := pick("case", wideCases, func(c wideCase) string { return c.name }, b.cases)
	if err != nil {
		return err
	}
	servers := &wideServers{}
	defer func() { err = errors.Join(err, servers.stop()) }()
	if err := servers.start(ctx); err != nil {
		return err
	}
	// This warms the broker's JVM.
	if _, err := b.runCase(ctx, servers, wideCases[0], 2); err != nil {
		return err
	}
	for _, c := range cases {
		c.n = max(c.n*b.changes/usualChanges, 2)
		var sizes [2][]cost
		for i, n := range [...]int{c.n, 10 * c.n} {
			if sizes[i], err = b.runCase(ctx, servers, c, n); err != nil {
				return fmt.Errorf("%s, %d: %w", c.name, n, err)
			}
		}
		if err := printGrowth(c, sizes[0], sizes[1]); err != nil {
			return err
		}
	}
	return nil
}

// step is a command, and what the source does before it.
type step struct{ name, sql, command string }

// steps take the case through the life of a task.
func (c wideCase) steps(n int, task string) []step {
	one := " --task " + task
	return []step{
		{"check", c.tables(n), "check" + one},
		{"plan", "", "plan" + one},
		{"first start and load", "", "run --until-caught-up"},
		{"restart", "", "run --until-caught-up"},
		{"capture changes", c.changes(n), "capture --until-caught-up"},
		{"apply changes", "", "apply --until-caught-up"},
		{"ten schema changes", schemaChanges, "run --until-caught-up"},
		{"status", "", "status --json" + one},
		{"tail from a time", "", "tail --until-caught-up --start-at NOW" + one},
		{"validate", "", "validate" + one},
	}
}

func (b *bench) runCase(ctx context.Context, servers *wideServers, c wideCase, n int) (costs []cost, err error) {
	name := b.name()
	dir := filepath.Join(b.dir, name)
	oracle, err := server.Start(server.Options{Dir: dir, Heartbeat: 200 * time.Millisecond})
	if err != nil {
		return nil, err
	}
	defer oracle.Close()
	target, err := servers.Postgres.NewDatabase(name)
	if err != nil {
		return nil, err
	}
	servers.source.Redirect(oracle.Primary.Addr)
	servers.source.SetDelay(c.toSource / 2)
	servers.kafka.SetDelay(c.toKafka / 2)
	servers.target.SetDelay(c.toTarget / 2)
	tasks := fmt.Sprintf("  %s_1: {tables: APP.%%}\n", name)
	if c.taskEach {
		tasks = each(n, func(i int) string { return fmt.Sprintf("  %s_%d: {tables: APP.T%[2]d}\n", name, i) })
	}
	config := filepath.Join(dir, "redoline.yaml")
	err = os.WriteFile(config, fmt.Appendf(nil, "source: %s\nreader: binary\nkafka: %s\ntarget: %s\ntasks:\n%s",
		strings.Replace(oracle.URL(), oracle.Primary.Addr, servers.source.Addr(), 1), servers.kafka.Addr(),
		strings.Replace(target, servers.Postgres.Addr(), servers.target.Addr(), 1), tasks), 0o600)
	if err != nil {
		return nil, err
	}
	for _, s := range c.steps(n, name+"_1") {
		if err := script.Run(ctx, oracle.URL(), s.sql); err != nil {
			return nil, fmt.Errorf("before %s: %w", s.name, err)
		}
		// From a second ago, there are only the last schema changes to print.
		command := strings.Replace(s.command, "NOW", time.Now().Add(-time.Second).UTC().Format(time.RFC3339), 1)
		spent, err := servers.measure(ctx, s.name, b.programs.Redoline(append(strings.Fields(command), "--config", config)...))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
		costs = append(costs, spent)
	}
	if err := oracle.WriteState(dir); err != nil {
		return nil, err
	}
	if _, err := harness.Equal(ctx, target, filepath.Join(dir, workload.StateDir), "APP"); err != nil {
		return nil, err
	}
	return costs, execute(ctx, servers.Postgres.URL(), "DROP DATABASE "+name)
}

func printGrowth(c wideCase, small, large []cost) error {
	seconds := func(a, b time.Duration) string {
		// Processes' times are counted in hundredths of a second.
		return fmt.Sprintf("%.2f\t%.2f\t%.1fx", a.Seconds(), b.Seconds(), b.Seconds()/max(a.Seconds(), 0.01))
	}
	lines := []string{"\twall s\t\t\tCPU s\t\t\ttarget's CPU s\t\t\tpeak MB\ttrips: source\tKafka\ttarget"}
	for i, a := range small {
		b := large[i]
		line := fmt.Sprintf("%s\t%s\t%s\t%s\t%d, %d", a.step, seconds(a.Wall, b.Wall), seconds(a.CPU, b.CPU), seconds(a.targetCPU, b.targetCPU), a.PeakBytes/1e6, b.PeakBytes/1e6)
		for server := range a.trips {
			line += fmt.Sprintf("\t%d, %d", a.trips[server], b.trips[server])
		}
		lines = append(lines, line)
	}
	return printTable(fmt.Sprintf("%s: %d and %d %s, once each", c.name, c.n, 10*c.n, c.unit), lines...)
}
