package main

import (
	"github.com/spf13/cobra"

	"redoline/capture"
	"redoline/capture/oracle/window"
	"redoline/schemas/registry"
)

// captureFlags are those of the capture service.
type captureFlags struct {
	sourceFlags
	registry string
	standby  bool
}

func (f *captureFlags) add(cmd *cobra.Command) {
	f.sourceFlags.add(cmd)
	cmd.Flags().StringVar(&f.registry, "schema-registry", "", "`URL` of a schema registry to take ids from; without one, --listen serves the schemas")
	cmd.Flags().BoolVar(&f.standby, "standby", false, "wait while another capture has the task, instead of fencing it")
}

func (f *captureFlags) service(common *serviceFlags) (s *capture.Service, err error) {
	s = &capture.Service{Schemas: new(registry.Server), Memory: int64(common.budget), SpillDir: common.spillDir, Standby: f.standby}
	if s.Task, err = common.task(); err != nil {
		return nil, err
	}
	if f.registry != "" {
		if s.Registry, err = registry.Remote(f.registry); err != nil {
			return nil, err
		}
	}
	if f.isDatabase() && f.mode != "cdc" {
		return nil, misuse("--mode", "Redoline replicates changes, and does not load the rows that tables already hold",
			"give --mode cdc; to fill the target first, copy the tables as of an SCN and give that to --start-at")
	}
	s.Source, err = f.open(window.Window{UntilCaughtUp: common.untilCaughtUp})
	return s, err
}

func captureCommand() *cobra.Command {
	var (
		common serviceFlags
		flags  captureFlags
	)
	cmd := &cobra.Command{
		Use:   "capture",
		Short: "Publish a source's committed transactions to Kafka",
		Long: `Capture reads the source's log and publishes each committed transaction to the
task's topic, in commit order. Run again, it goes on from the checkpoint there.`,
		Example: `  redoline capture --task hr --source file:///backup/logs --dictionary hr.json --tables 'HR.%' \
    --kafka localhost:9092 --mode cdc`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			service, err := flags.service(&common)
			if err != nil {
				return err
			}
			endpoint, err := common.start(cmd, 1, service.Schemas)
			if err != nil {
				return err
			}
			defer endpoint.close()
			service.Metrics = endpoint.metrics
			ctx, cancel := flags.onClock(cmd.Context())
			defer cancel()
			return unlessCutShort(cmd, &common, service.Run(ctx))
		},
	}
	common.add(cmd, captureAddress)
	flags.add(cmd)
	return cmd
}
