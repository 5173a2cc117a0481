package main

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"redoline/capture"
	"redoline/pkg/mapping"
	"redoline/pkg/moment"
	"redoline/pkg/plans"
	"redoline/pkg/stop"
	"redoline/schemas/registry"
)

// captureFlags are those of the capture service, for one task.
type captureFlags struct {
	serviceFlags
	sourceFlags
	readingFlags
}

// readingFlags are the rest of what tasks must agree in to share a service.
type readingFlags struct {
	registry       string
	standby        bool
	sessions       int
	backlog, chunk size
	retention      time.Duration
}

func (f *captureFlags) add(cmd *cobra.Command) {
	f.serviceFlags.add(cmd, captureAddress)
	f.sourceFlags.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.registry, "schema-registry", "", "`URL` of a schema registry to take ids from; without one, --listen serves the schemas")
	flags.BoolVar(&f.standby, "standby", false, "wait while another capture has the task, instead of fencing it")
	flags.IntVar(&f.sessions, "load-sessions", capture.DefaultLoadSessions, "`number` of chunks that loads read from the source at once")
	f.backlog = capture.DefaultLoadBacklog
	flags.Var(&f.backlog, "load-backlog", "rows of loads that Kafka holds for the target; at that, reading waits")
	addChunkFlag(cmd, &f.chunk)
	flags.DurationVar(&f.retention, "log-retention", 0, "how long Oracle's archived logs are kept, as a `duration` such as 6h, to warn before one that is needed goes")
}

func addChunkFlag(cmd *cobra.Command, chunk *size) {
	cmd.Flags().Var(chunk, "chunk-size", "size of a load's chunks in the source (default: 32 to 256 MiB, by the table's size)")
}

func (f *captureFlags) sharesWith(other *captureFlags) bool {
	return f.logFlags == other.logFlags && f.readingFlags == other.readingFlags && f.kafka == other.kafka && f.untilCaughtUp == other.untilCaughtUp &&
		f.dms.sourceText == other.dms.sourceText && f.login == other.login
}

// capturing is a capture service, with the flags of its first task.
type capturing struct {
	*capture.Service
	flags *captureFlags
}

// newCaptures checks the flags of all tasks, and returns a service for each source.
// It has the most memory and sessions that any of its tasks asks for.
func newCaptures(tasks []*captureFlags, schemas *registry.Server) (services []capturing, err error) {
	for _, f := range tasks {
		task, problem := f.captureTask()
		at := slices.IndexFunc(services, func(s capturing) bool { return s.flags.sharesWith(f) })
		if at < 0 && problem == nil {
			service, refusal := f.service(schemas)
			at, services, problem = len(services), append(services, capturing{service, f}), refusal
		}
		if err = joinDistinct(err, problem); problem == nil {
			s := services[at]
			s.Tasks = append(s.Tasks, task)
			s.Memory = max(s.Memory, cmp.Or(f.dms.task.CaptureMemory, int64(f.budget)))
			s.Loads.Sessions = max(s.Loads.Sessions, cmp.Or(f.dms.task.LoadSessions, f.sessions))
		}
	}
	return services, err
}

func (f *captureFlags) captureTask() (t *capture.Task, err error) {
	t = &capture.Task{Mode: plans.Mode(f.mode)}
	if t.Task, err = f.task(); err != nil {
		return nil, err
	}
	if t.Rules, err = f.rules(f.name); err != nil {
		return nil, err
	}
	f.dms.logNotices(f.name)
	for _, notice := range t.Rules.Notices() {
		slog.Warn(notice, "task", f.name)
	}
	opened, err := f.open(t.Rules, moment.Window{UntilCaughtUp: f.untilCaughtUp}) // A slip is told before any topic is made.
	// A new task with no mode would be taken for one that loads, and begin where the others stand.
	if _, loadable := opened.(capture.Loadable); !loadable {
		t.Mode = plans.CDC
	}
	return t, err
}

func (f *captureFlags) service(schemas *registry.Server) (s *capture.Service, err error) {
	if f.sessions < 1 || f.sessions > 1000 {
		return nil, stop.Misuse("--load-sessions", "it is not from 1 to 1000", "give a number in that range")
	}
	if f.retention < 0 || f.retention > 0 && f.isPostgres() {
		return nil, stop.Misuse("--log-retention", "it is negative, or the source is PostgreSQL, whose slot tells how much it keeps", "leave the flag out")
	}
	s = &capture.Service{
		Schemas: schemas, SpillDir: f.spillDir, Standby: f.standby, LogRetention: f.retention,
		Loads: capture.Loads{Backlog: int64(f.backlog), ChunkBytes: int64(f.chunk)},
		Source: func(rules mapping.Rules) (capture.Source, error) {
			return f.open(rules, moment.Window{UntilCaughtUp: f.untilCaughtUp})
		},
	}
	if f.registry != "" {
		s.Registry, err = registry.Remote(f.registry)
	}
	return s, err
}

// run captures until ctx ends. reread gives a task's flags as they are now.
func (c capturing) run(ctx context.Context, reread func(task string) (*captureFlags, error)) error {
	ctx, cancel := c.flags.onClock(ctx)
	defer cancel()
	for _, t := range c.Tasks {
		t.Edits = mapping.Watch(ctx, slog.With("task", t.Name), func() (mapping.Origin, error) {
			f, err := reread(t.Name)
			return mapping.Origin{Tables: f.tables, File: f.mappings, Read: func() (mapping.Rules, error) { return f.rules(f.name) }}, err
		})
	}
	return c.Run(ctx)
}

func captureCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "capture",
		Short: "Publish a source's rows and committed transactions to Kafka",
		Long: `Capture loads the task's tables, reads the source's log, and publishes each
committed transaction to the task's topic, in commit order. Run again, it goes on
from the checkpoint there. With --config and no --task it runs all the file's tasks,
on one reading of the log.`,
		Example: `  redoline capture --task hr --source oracle://redoline:secret@db:1521/HR --tables 'HR.%' --kafka localhost:9092`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			tasks, err := eachTask[captureFlags](cmd)
			if err != nil {
				return err
			}
			var p process
			if err := p.addCaptures(tasks); err != nil {
				return err
			}
			reread := func(task string) (*captureFlags, error) { return flagsOf[captureFlags](cmd, task) }
			var jobs []job
			for _, service := range p.captures {
				jobs = append(jobs, func(ctx context.Context) error { return service.run(ctx, reread) })
			}
			return p.serve(cmd, &tasks[0].serviceFlags, jobs)
		},
	}
	new(captureFlags).add(cmd)
	return takesMany(cmd)
}
