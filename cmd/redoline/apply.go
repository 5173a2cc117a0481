package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"redoline/applier"
	"redoline/applier/postgres"
)

func newApplier(common *serviceFlags, target string) (a *applier.Applier, err error) {
	a = &applier.Applier{Memory: int64(common.budget), SpillDir: common.spillDir, Log: slog.Default()}
	if a.Task, err = common.task(); err != nil {
		return nil, err
	}
	a.Target, err = postgres.New(target, a.Task.Name, a.Log)
	return a, err
}

func applyCommand() *cobra.Command {
	var (
		common serviceFlags
		target string
	)
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Write a task's transactions to PostgreSQL",
		Long: `Apply creates the tables that the target lacks, and writes the task's
transactions in commit order. Its position is stored in the target, with the
rows. A second applier on the same target waits, and takes over if the first fails.`,
		Example: `  redoline apply --task hr --kafka localhost:9092 --target postgres://app@localhost/hr`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			service, err := newApplier(&common, target)
			if err != nil {
				return err
			}
			endpoint, err := common.start(cmd, 1, nil)
			if err != nil {
				return err
			}
			defer endpoint.close()
			if service.Metrics = endpoint.metrics; common.untilCaughtUp {
				service.Until = closed()
			}
			return service.Run(cmd.Context())
		},
	}
	common.add(cmd, applyAddress)
	addTargetFlag(cmd, &target)
	require(cmd, "target")
	return cmd
}
