package main

import (
	"context"
	"errors"
	"sync"

	"github.com/spf13/cobra"

	"redoline/applier"
	"redoline/capture"
)

func runCommand() *cobra.Command {
	var (
		common serviceFlags
		flags  captureFlags
		target string
	)
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Capture and apply in one process",
		Example: `  redoline run --task hr --source file:///backup/logs --dictionary hr.json --tables 'HR.%' \
    --kafka localhost:9092 --target postgres://app@localhost/hr --mode cdc --until-caught-up`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			capturer, captureErr := flags.service(&common)
			writer, applyErr := newApplier(&common, target)
			if captureErr != nil || applyErr != nil {
				return joinDistinct(captureErr, applyErr)
			}
			endpoint, err := common.start(cmd, 2, capturer.Schemas)
			if err != nil {
				return err
			}
			defer endpoint.close()
			capturer.Metrics, writer.Metrics = endpoint.metrics, endpoint.metrics
			ctx, cancel := flags.onClock(cmd.Context())
			defer cancel()
			return unlessCutShort(cmd, &common, runBoth(ctx, capturer, writer))
		},
	}
	common.add(cmd, captureAddress)
	flags.add(cmd)
	addTargetFlag(cmd, &target)
	require(cmd, "target")
	return cmd
}

// runBoth ends the applier once it has applied all that capture published,
// whether capture finished or stopped, and capture as soon as the applier stops.
func runBoth(ctx context.Context, capturer *capture.Service, writer *applier.Applier) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		capturing  sync.WaitGroup
		captureErr error
	)
	ended := make(chan struct{})
	writer.Until = ended
	capturing.Go(func() {
		defer close(ended)
		if captureErr = capturer.Run(ctx); captureErr != nil && !capturer.Began() {
			cancel()
		}
	})
	applyErr := writer.Run(ctx)
	cancel()
	capturing.Wait()
	return joinDistinct(captureErr, applyErr)
}

func joinDistinct(a, b error) error {
	if a != nil && b != nil && a.Error() == b.Error() {
		return a
	}
	return errors.Join(a, b)
}
