package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"redoline/applier"
	"redoline/pkg/plans"
	"redoline/pkg/table"
)

// notRetiredSQL is true of a row of the control table tasks.
const notRetiredSQL = "(retired_at IS NULL OR coalesce(retired_at < applied_at, false))"

// refuseDoubling refuses to add rows that another task has put into the table, or
// is about to, where no unique index would tell.
func (p *preparation) refuseDoubling(ctx context.Context, c *catalogTable, empty bool) error {
	if len(p.Definition.Key) > 0 && c.uniqueIndex(p.Definition.Key) != nil {
		return nil
	}
	conn, err := p.direct(ctx)
	if err != nil {
		return err
	}
	type filler struct {
		Task   string
		Origin plans.Origin
		Writes bool
	}
	rows, _ := conn.Query(ctx, `SELECT task, origin, state IN ('live', 'loading') AND `+notRetiredSQL+`
		FROM redoline_control.tables JOIN redoline_control.tasks USING (task)
		WHERE task <> $1 AND table_schema = $2 AND table_name = $3 AND origin IS NOT NULL AND (NOT $4 OR state = 'loading' AND `+notRetiredSQL+`)
		ORDER BY task`, p.task, p.name.Schema, p.name.Table, empty)
	fillers, err := pgx.CollectRows(rows, pgx.RowToStructByPos[filler])
	for _, f := range fillers {
		if !f.Origin.Overlaps(p.Origin) {
			continue
		}
		remedy := "replace the rows: " + plans.ReloadCommand(p.task, p.name) + " --yes"
		if f.Writes {
			remedy = retireRemedy(f.Task) + ", and then " + remedy + "; if both tasks are to write it, give them filters that divide its rows"
		}
		return &applier.Refusal{
			Table: p.name, Remedy: remedy,
			Problem: "task " + f.Task + " has loaded the same rows, and as it has no key, TargetTablePrepMode DO_NOTHING would double them",
		}
	}
	return p.explain(err)
}

func retireRemedy(task string) string {
	return fmt.Sprintf("if task %s is over, run `redoline retire --task %[1]s --kafka … --target …`", task)
}

// noteOrigin records which rows the load brings.
func (p *preparation) noteOrigin(ctx context.Context) error {
	if !p.joins {
		if err := p.forgetOthersRows(ctx, p.name); err != nil {
			return err
		}
	}
	return p.onTable(ctx, "UPDATE redoline_control.tables SET origin = $4"+ofTable, p.name, jsonText(p.Origin))
}

// forgetOthersRows is for a table that has lost them. A load that is under way will bring more.
func (t *tx) forgetOthersRows(ctx context.Context, name table.Name) error {
	return t.onTable(ctx, `UPDATE redoline_control.tables t SET origin = NULL WHERE task <> $1 AND table_schema = $2 AND table_name = $3
		AND NOT (state = 'loading' AND EXISTS (SELECT FROM redoline_control.tasks WHERE task = t.task AND `+notRetiredSQL+`))`, name)
}
