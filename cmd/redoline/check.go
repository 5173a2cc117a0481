package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"redoline/applier/kafka"
	"redoline/capture"
	"redoline/pkg/display"
	"redoline/pkg/finding"
	"redoline/pkg/moment"
	"redoline/pkg/plans"
	"redoline/pkg/stop"
	"redoline/pkg/table"
)

func checkCommand() *cobra.Command {
	var (
		task   taskFlags
		opened source
		source sourceFlags
		target string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Test that the source, Kafka and the target are ready",
		Long: `Check tests whichever of --source, --kafka and --target it is given, changes
nothing, and prints each problem with its fix. It exits with 1 if any is an error.`,
		Example: `  redoline check --task hr --source oracle://redoline:secret@db:1521/HR --tables 'HR.%' \
    --kafka localhost:9092 --target postgres://app@localhost/hr`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := needOneTask(cmd, task.name, source.mappingFlags); err != nil {
				return err
			}
			ctx, findings := cmd.Context(), append([]finding.Finding{}, source.dms.report().Notices()...)
			if source.url == "" && task.kafka == "" && target == "" {
				return stop.Misuse("check", "there is nothing to check", "give --source, --kafka or --target")
			}
			var tables, loaded []*table.Table
			if source.url != "" {
				rules, err := source.rules(task.name)
				if err != nil {
					return err
				}
				opened, err = source.open(rules, moment.Window{UntilCaughtUp: true})
				if err != nil {
					return err
				}
				var found []finding.Finding
				found, tables = opened.Check(ctx)
				findings = append(findings, found...)
				if _, loadable := opened.(capture.Loadable); loadable && plans.Mode(source.mode) != plans.CDC {
					loaded = tables
				}
			}
			if task.name == "" {
				task.name = "check"
			}
			topics, err := task.task()
			if err != nil {
				return err
			}
			if task.kafka != "" {
				findings = append(findings, topics.Check(ctx)...)
			}
			if kafka.IsURL(target) {
				found, err := checkTopics(ctx, target, topics, opened, tables)
				if findings = append(findings, found...); err != nil {
					return err
				}
			} else if target != "" {
				writer, err := source.dms.openTarget(target, task.name)
				if err != nil {
					return err
				}
				found := writer.Check(ctx, tables)
				if findings = append(findings, found...); !finding.HasError(found) {
					findings = append(findings, writer.CheckLoads(ctx, loaded, preparations[source.dms.task.PrepMode])...)
				}
			}
			return printFindings(cmd, findings, asJSON)
		},
	}
	task.add(cmd)
	source.add(cmd)
	addTargetFlag(cmd, &target)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	optional(cmd, "task", "kafka", "source", "tables")
	return cmd
}

func printFindings(cmd *cobra.Command, findings []finding.Finding, asJSON bool) (err error) {
	ready := !finding.HasError(findings)
	if asJSON {
		err = printJSON(cmd.OutOrStdout(), struct {
			Ready    bool              `json:"ready"`
			Findings []finding.Finding `json:"findings"`
		}{ready, findings})
	} else {
		for _, f := range findings {
			fmt.Fprintln(cmd.OutOrStdout(), f)
		}
		if ready {
			fmt.Fprintf(cmd.OutOrStdout(), "ready, with %s\n", display.Count(len(findings), "warning"))
		}
	}
	if err == nil && !ready {
		return errReported
	}
	return err
}
