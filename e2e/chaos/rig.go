package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"redoline/e2e/harness"
)

const (
	task         = "chaos"
	changesTopic = "redoline." + task + ".changes"
)

// rig is the whole route, with a link of its own on every connection that a service makes.
type rig struct {
	dir                string
	journal            *journal
	network            network
	source             source
	programs           harness.Programs
	kafka              kafka
	target             target
	captures, appliers pair
	reader             *reader
}

func (r *rig) services() []*service { return slices.Concat(r.captures[:], r.appliers[:]) }

// start starts the servers, and prepares the services. The caller must stop the rig, even after an error.
func (r *rig) start(ctx context.Context, o options, fail func(error)) error {
	newService := func(p part, i int) *service {
		return &service{name: fmt.Sprint(p, i+1), journal: r.journal, fail: fail, troubles: map[excuse]int{}, excused: map[excuse]bool{}}
	}
	for i := range r.captures {
		r.captures[i], r.appliers[i] = newService(captures, i), newService(appliers, i)
	}
	group, starting := errgroup.WithContext(ctx)
	group.Go(func() error { return r.kafka.start(starting, &r.network, r.services()) })
	group.Go(func() (err error) {
		r.programs, err = harness.BuildRedoline(starting, r.dir, o.mutation.defect())
		return err
	})
	group.Go(func() (err error) {
		if o.source == "postgres" {
			r.source, err = startPostgresSource(starting, o.seed)
		} else {
			r.source, err = startOracle(starting, filepath.Join(r.dir, "source"), o)
		}
		return err
	})
	group.Go(func() error { return r.target.start(starting) })
	if err := group.Wait(); err != nil {
		return err
	}
	if err := r.connect(); err != nil {
		return err
	}
	return r.target.addReplica(ctx)
}

// connect gives the services their links to the databases, and their commands.
func (r *rig) connect() (err error) {
	primary := r.target.primary.Load()
	for _, s := range r.captures {
		if s.database, err = r.network.link(r.source.addr(), latency); err != nil {
			return err
		}
		// Even these small tables take many chunks, and Kafka drops each soon after it is copied.
		s.command = r.command(s, append([]string{"capture", "--standby", "--chunk-size", "24KiB", "--load-backlog", "192KiB", "--load-sessions", "3"},
			r.source.flags(s.database.Addr())...)...)
	}
	for _, s := range r.appliers {
		if s.database, err = r.network.link(primary.Addr(), latency); err != nil {
			return err
		}
		s.command = r.command(s, "apply", "--target", primary.URLVia(s.database.Addr()))
		r.target.clients = append(r.target.clients, s.database)
	}
	r.target.shipping, err = r.network.link(primary.Addr(), 0)
	return err
}

func (r *rig) command(s *service, args ...string) func() *exec.Cmd {
	var seeds []string
	for _, l := range s.kafka {
		seeds = append(seeds, l.Addr())
	}
	args = append(args, "--task", task, "--kafka", strings.Join(seeds, ","), "--memory", "1MB", "--spill-dir", r.dir, "--listen", "127.0.0.1:0")
	return func() *exec.Cmd { return r.programs.Redoline(args...) }
}

func (r *rig) reloadCommand(tables string) *exec.Cmd {
	return r.programs.Redoline("reload", "--task", task, "--kafka", strings.Join(r.kafka.cluster.Addrs(), ","), "--tables", tables, "--yes")
}

// keepLogs copies the servers' logs to the run's folder.
func (r *rig) keepLogs() (err error) {
	keep := func(name, path string) {
		text, unread := os.ReadFile(path)
		err = errors.Join(err, unread, os.WriteFile(filepath.Join(r.dir, name+".log"), text, 0o600))
	}
	for node, broker := range r.kafka.cluster {
		keep(fmt.Sprint(brokers, node+1), broker.LogFile())
	}
	if primary := r.target.primary.Load(); primary != nil {
		keep(string(postgres), primary.LogFile())
	}
	if server, ok := r.source.(*postgresSource); ok {
		keep(string(origin), server.LogFile())
	}
	return err
}

func (r *rig) stop() error {
	r.network.close()
	err := errors.Join(r.keepLogs(), r.kafka.cluster.Stop(), r.target.stop())
	if r.source != nil {
		err = errors.Join(err, r.source.stop())
	}
	return err
}

const pollEvery = 20 * time.Millisecond

// patience is how long the route may take over anything, once no fault is on.
// It is generous, as the machine may be busy. A flag sets it before the run.
var patience = 3 * time.Minute

// await waits for a condition, and takes a wait beyond patience for a route that is stuck.
func await(ctx context.Context, what string, holds func() bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no progress: waited %v until %s", patience, what))
	defer cancel()
	for !holds() {
		if sleep(ctx, pollEvery); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
