package main

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"redoline/applier"
	"redoline/applier/postgres"
	"redoline/capture"
	"redoline/pkg/stop"
)

func replayCommand() *cobra.Command {
	var (
		task    taskFlags
		url     string
		start   momentFlag
		replay  = applier.Replay{Seek: capture.Seek}
		consent consentFlags
	)
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Choose where a restored or new target starts",
		Long: `Replay sets a target's position to the edge of a transaction, from which the next
'redoline apply' goes on. It is for a target whose tables were filled by other
means. One restored with Redoline's control tables, or an empty one that is to
get all of the task, needs no replay. It never moves a target back.`,
		Example: `  redoline replay --task hr --kafka localhost:9092 --target postgres://app@localhost/copy --start-at 2267700`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx := cmd.Context()
			if replay.Start, replay.Log = start.Moment, slog.Default(); start.IsZero() != cmd.Flags().Changed("offset") {
				return stop.Misuse("replay", "it needs one place to start from", "give either --start-at or --offset")
			}
			if replay.Task, err = task.task(); err != nil {
				return err
			}
			if err := needDatabase(url); err != nil {
				return err
			}
			target, err := postgres.New(url, task.name, replay.Log)
			if err != nil {
				return err
			}
			if err := replay.Task.Reach(ctx); err != nil {
				return err
			}
			session, err := target.LeadNow(ctx)
			if err != nil {
				return err
			}
			defer session.Close()
			plan, err := replay.Plan(ctx, session.Position())
			if err != nil {
				return err
			}
			return withConsent(cmd, consent, plan, describeReplay(plan), "The position is set. Now run 'redoline apply'.",
				func() error { return plan.Apply(ctx, session) })
		},
	}
	task.add(cmd)
	addTargetFlag(cmd, &url)
	require(cmd, "target")
	cmd.Flags().Var(&start, "start-at", "begin with the commits after this position (SCN), or from this time on; a time with no zone is UTC")
	cmd.Flags().Int64Var(&replay.Offset, "offset", 0, "begin with the first transaction at or after this Kafka offset")
	consent.add(cmd)
	return cmd
}

func describeReplay(p *applier.ReplayPlan) string {
	text := fmt.Sprintf("Applying will begin at offset %d, with the next transaction to be published.\n", p.Offset)
	if c := p.First; c != nil {
		text = fmt.Sprintf("Applying will begin with the transaction at position %d, committed %s (offset %d).\n", c.Position, c.Time.Format(time.RFC3339), c.Offset)
	}
	if p.Unverified {
		text += "The target has no record of what it holds. Its tables must be exactly as the source's were just before that.\n"
	}
	if p.PassesOver {
		text += "That passes over records that the target has not applied. Every table will show as diverged.\n"
	}
	return text
}
