package main

import (
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"redoline/applier"
	"redoline/capture/retire"
	"redoline/pkg/display"
)

func addSlotSourceFlag(cmd *cobra.Command, url *string) {
	cmd.Flags().StringVar(url, "source", "", "`URL` of the task's source, if that is PostgreSQL")
}

func retireCommand() *cobra.Command {
	var (
		flags       taskFlags
		url, target string
		consent     consentFlags
	)
	cmd := &cobra.Command{
		Use:   "retire",
		Short: "End a task for good: drop its topics, and its slot and publication",
		Long: `Retire deletes the task's topics and, at a PostgreSQL source, its replication slot
and publication. Changes that no target has applied are lost. Targets keep their
tables; with --target, other tasks may load those from then on.
Stop the task's services first.`,
		Example: `  redoline retire --task shop --kafka localhost:9092 --source postgres://app@db/shop`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			task, err := flags.reach(ctx)
			if err != nil {
				return err
			}
			r := retire.Retirement{Task: task, Group: applier.ConsumerGroup(task), Source: url, Log: slog.Default()}
			if target != "" {
				if r.Target, err = flags.openEither(target); err != nil {
					return err
				}
			}
			plan, err := r.Plan(ctx)
			if err != nil {
				return noTask(task, err)
			}
			return withConsent(cmd, consent, plan, describeRetirement(plan, r.Target), "Retired.", func() error { return plan.Run(ctx) })
		},
	}
	flags.add(cmd)
	addSlotSourceFlag(cmd, &url)
	addTargetFlag(cmd, &target)
	consent.add(cmd)
	return cmd
}

func describeRetirement(p *retire.Plan, target retire.Target) string {
	var text strings.Builder
	if len(p.Topics) > 0 {
		fmt.Fprintf(&text, "These will be dropped:\n  the topics %s\n", strings.Join(p.Topics, ", "))
	}
	if p.Slot != "" {
		fmt.Fprintf(&text, "  the replication slot and the publication %s\n", p.Slot)
	}
	if p.SharedSlot != "" {
		fmt.Fprintf(&text, "The slot %s stays, for %s.\n", p.SharedSlot, strings.Join(p.Sharers, ", "))
	}
	if len(p.Tables) > 0 {
		fmt.Fprintf(&text, "The task gives up %s in %s. The rows stay, and other tasks may load them.\n", display.Count(len(p.Tables), "table"), target)
	}
	return text.String()
}
