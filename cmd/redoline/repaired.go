package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"redoline/applier/postgres"
	"redoline/pkg/display"
)

// declareRepaired is skip --repaired.
func declareRepaired(cmd *cobra.Command, consent consentFlags, target *postgres.Target, names []string) error {
	repairs, err := target.PlanRepairs(cmd.Context(), names)
	if err != nil {
		return err
	}
	return withConsent(cmd, consent, repairs, describeRepairs(repairs), "Recorded. Later changes are applied.",
		func() error { return target.Repaired(cmd.Context(), repairs) })
}

func describeRepairs(repairs []postgres.Repair) string {
	var text strings.Builder
	for _, r := range repairs {
		fmt.Fprintf(&text, "Table %s must be exactly as the source's was at position %d. Nothing checks that.\n", r.Table, r.Position)
		if r.Diverged {
			fmt.Fprintf(&text, "  It will no longer show as diverged, and changes to its %s will be applied again.\n", display.Count(r.Rows, "set-aside row"))
		}
		if r.Diverged && r.LastSkipped != 0 {
			fmt.Fprintf(&text, "  What was set aside, last at position %d, stays in redoline_control.exceptions and is never applied.\n", r.LastSkipped)
		}
		if r.Shared {
			text.WriteString("  Another task has this table too. This task's changes will be applied even at or below that task's position.\n")
		}
	}
	return text.String()
}
