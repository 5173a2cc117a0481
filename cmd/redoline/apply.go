package main

import (
	"cmp"
	"log/slog"

	"github.com/spf13/cobra"

	"redoline/applier"
	"redoline/applier/kafka"
	"redoline/pkg/stop"
	"redoline/pkg/wait"
)

// applyFlags are the applier's own.
type applyFlags struct{ target, onGap string }

func (f *applyFlags) add(cmd *cobra.Command) {
	addTargetFlag(cmd, &f.target)
	require(cmd, "target")
	cmd.Flags().StringVar(&f.onGap, "on-gap", "stop", "what to do at a change that the log does not show: stop, or reload the table")
}

func newApplier(common *serviceFlags, f applyFlags, s *settingsFlags) (a *applier.Applier, err error) {
	a = &applier.Applier{Memory: cmp.Or(s.task.ApplyMemory, int64(common.budget)), SpillDir: common.spillDir, Log: slog.Default()}
	if a.Task, err = common.task(); err != nil {
		return nil, err
	}
	if a.ReloadOnGap = f.onGap == "reload"; !a.ReloadOnGap && f.onGap != "stop" {
		return nil, stop.Misuse("--on-gap "+f.onGap, "there is no such choice", "give stop or reload")
	}
	s.logNotices(a.Task.Name)
	s.instruct(a)
	if kafka.IsURL(f.target) {
		a.Target, err = openTopics(a, f.target)
	} else {
		a.Target, err = s.openTarget(f.target, a.Task.Name)
	}
	return a, err
}

// applierFlags are those of the apply command, for one task.
type applierFlags struct {
	common   serviceFlags
	own      applyFlags
	dms      settingsFlags
	registry string
}

func (f *applierFlags) add(cmd *cobra.Command) {
	f.common.add(cmd, applyAddress)
	f.own.add(cmd)
	f.dms.add(cmd)
	f.dms.addConsent(cmd)
	cmd.Flags().StringVar(&f.registry, "schema-registry", "", "for a kafka:// target, `URL` of a schema registry to take ids from; without one, --listen serves the schemas")
}

func applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Write a task's transactions to PostgreSQL, or to a Kafka topic per table",
		Long: `Apply creates the tables that the target lacks, and writes the task's
loads, and its transactions in commit order. Its position is stored in the
target, with the rows. A second applier on the same target helps with loads, and
takes over if the first fails.

With a kafka:// target, each table gets a topic of Debezium's events.`,
		Example: `  redoline apply --task hr --kafka localhost:9092 --target postgres://app@localhost/hr
  redoline apply --task hr --kafka localhost:9092 --target 'kafka://?format=json'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			tasks, err := eachTask[applierFlags](cmd)
			if err != nil {
				return err
			}
			var p process
			var jobs []job
			for _, f := range tasks {
				if err := p.addApplier(&f.common, f.own, &f.dms, f.registry); err != nil {
					return err
				}
				a := p.applierOf(f.common.name)
				if jobs = append(jobs, a.Run); f.common.untilCaughtUp {
					a.Until = wait.Over()
				}
			}
			return p.serve(cmd, &tasks[0].common, jobs)
		},
	}
	new(applierFlags).add(cmd)
	return takesMany(cmd)
}
