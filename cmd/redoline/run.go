package main

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/spf13/cobra"

	"redoline/applier/kafka"
	"redoline/pkg/moment"
	"redoline/pkg/plans"
)

// runFlags are those of both services, for one task.
type runFlags struct {
	captureFlags
	apply applyFlags
}

func (f *runFlags) add(cmd *cobra.Command) {
	f.captureFlags.add(cmd)
	f.dms.addConsent(cmd)
	f.apply.add(cmd)
}

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Capture and apply in one process",
		Example: `  redoline run --task hr --source oracle://redoline:secret@db:1521/HR --tables 'HR.%' \
    --kafka localhost:9092 --target postgres://app@localhost/hr`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			tasks, err := eachTask[runFlags](cmd)
			if err != nil {
				return err
			}
			var (
				p        process
				captures []*captureFlags
				applyErr error
			)
			for _, f := range tasks {
				if err = p.addApplier(&f.serviceFlags, f.apply, &f.dms, f.registry); err == nil {
					err = errors.Join(f.joinFullLoad(cmd.Context()), f.needWholeRows(cmd.Context()))
				}
				captures, applyErr = append(captures, &f.captureFlags), joinDistinct(applyErr, err)
			}
			if err := joinDistinct(p.addCaptures(captures), applyErr); err != nil {
				return err
			}
			var jobs []job
			for _, service := range p.captures {
				jobs = append(jobs, func(ctx context.Context) error { return p.runBoth(ctx, cmd, service) })
			}
			return p.serve(cmd, &tasks[0].serviceFlags, jobs)
		},
	}
	new(runFlags).add(cmd)
	return takesMany(cmd)
}

// runBoth ends the appliers once they have applied all that capture published,
// whether capture finished or stopped, and capture as soon as an applier stops.
func (p *process) runBoth(ctx context.Context, cmd *cobra.Command, capturer capturing) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		running    sync.WaitGroup
		captureErr error
		jobs       []job
	)
	ended := make(chan struct{})
	for _, t := range capturer.Tasks {
		a := p.applierOf(t.Name)
		a.Until, a.CaptureEnded, a.EndAtTableStop = ended, ended, capturer.flags.untilCaughtUp || t.Mode == plans.FullLoad
		jobs = append(jobs, a.Run)
	}
	capturer.Loads.AwaitTarget = true
	running.Go(func() {
		defer close(ended)
		captureErr = capturer.run(ctx, func(task string) (*captureFlags, error) {
			f, err := flagsOf[runFlags](cmd, task)
			return &f.captureFlags, err
		})
		if captureErr != nil && !capturer.Began() {
			cancel()
		}
	})
	applyErr := runAll(ctx, jobs...)
	cancel()
	running.Wait()
	return joinDistinct(captureErr, applyErr)
}

// joinFullLoad gives a new cdc task with no start the position at which a separate
// full load left its tables in the target.
func (f *runFlags) joinFullLoad(ctx context.Context) error {
	start := &f.sourceFlags.start
	if f.mode != string(plans.CDC) || kafka.IsURL(f.apply.target) || !f.isDatabase() || !start.IsZero() {
		return nil
	}
	target, err := f.dms.openTarget(f.apply.target, f.name)
	if err != nil {
		return err
	}
	task, err := f.task()
	if err != nil {
		return err
	}
	rules, err := f.rules(f.name)
	if err != nil {
		return err
	}
	source, err := f.oracle(rules, moment.Window{})
	if err != nil {
		return err
	}
	if start.Position, err = source.JoinPosition(ctx, task, target); start.Position != 0 {
		slog.Info("starting where a full load left the tables", "task", f.name, "position", start.Position)
	}
	return err
}
