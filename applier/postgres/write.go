package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"redoline/applier"
	"redoline/pkg/display"
	"redoline/pkg/table"
)

// boundNet is a table's net change with its relation.
type boundNet struct {
	*relation
	*applier.TableNet
}

func (t *tx) Write(ctx context.Context, net *applier.Net, method applier.Method) error {
	tables, err := t.bindAll(ctx, net)
	if err != nil {
		return err
	}
	for _, b := range tables {
		if err := t.removeFlagged(ctx, b.relation, b.Inserts, b.Updates); err != nil {
			return err
		}
	}
	switch method {
	case applier.Staged:
		return t.stage(ctx, tables)
	case applier.OneStatement:
		if err := t.writeTogether(ctx, tables); err != nil {
			return err
		}
		return t.writeSteps(ctx, net.Steps)
	}

	childrenFirst := method == applier.PerTable && len(net.Steps) == 0
	for _, b := range tables {
		if err := t.writeRows(ctx, b.relation, insert, b.Inserts, childrenFirst); err != nil {
			return err
		}
	}
	for _, b := range tables {
		if err := t.writeUpdates(ctx, b.relation, b.Updates, childrenFirst); err != nil {
			return err
		}
	}
	if err := t.writeSteps(ctx, net.Steps); err != nil {
		return err
	}
	for _, b := range slices.Backward(tables) {
		if err := t.writeRows(ctx, b.relation, remove, b.Deletes, childrenFirst); err != nil {
			return err
		}
	}
	return nil
}

// bindAll returns the tables of net, parents first.
func (t *tx) bindAll(ctx context.Context, net *applier.Net) ([]boundNet, error) {
	var unknown []*table.Table
	for i := range net.Tables {
		if source := net.Tables[i].Table; t.relations[source] == nil {
			unknown = append(unknown, source)
		}
	}
	if err := t.lookUp(ctx, unknown); err != nil {
		return nil, err
	}
	relations := make([]*relation, len(net.Tables))
	nets := make(map[*relation]*applier.TableNet, len(net.Tables))
	replan := false
	for i := range net.Tables {
		r, err := t.bind(ctx, net.Tables[i].Table)
		if err != nil {
			return nil, err
		}
		relations[i], nets[r] = r, &net.Tables[i]
		replan = replan || r.inserted >= r.replanAt
	}
	// One replanning serves all tables, so those that grow alike share them.
	for r, n := range nets {
		if replan {
			r.replanAt = max(r.replanAt, 2*r.inserted)
		}
		r.inserted += len(n.Inserts)
	}
	tables := make([]boundNet, 0, len(relations))
	for _, r := range parentsFirst(relations) {
		tables = append(tables, boundNet{r, nets[r]})
	}
	if !replan {
		return tables, nil
	}
	// In a small table all indexes look alike, to the checks of foreign keys too.
	return tables, t.pipe.add(ctx, statement{sql: "DISCARD PLANS"})
}

func (t *tx) writeRows(ctx context.Context, r *relation, op operation, rows []applier.Row, childrenFirst bool) error {
	if len(rows) == 0 {
		return nil
	}
	in := newInput(r, op, rows)
	in.steady()
	if err := t.guard(ctx, in, childrenFirst); err != nil {
		return err
	}
	if err := in.fill(t.parameters.reset(), rows); err != nil {
		return err
	}
	return t.run(ctx, statement{sql: in.sql(), table: r.source, check: in.checkTag}, in.scans())
}

// scans reports whether the input's rows must be looked for without a key.
func (in *input) scans() bool { return in.keyless() && in.op != insert }

// run queues a statement with the parameters that were just built.
func (t *tx) run(ctx context.Context, s statement, scans bool) error {
	s.params = t.parameters.values()
	if !scans {
		return t.pipe.add(ctx, s)
	}
	s.once = true
	return t.scanning(ctx, func() error { return t.pipe.add(ctx, s) })
}

func (t *tx) writeSteps(ctx context.Context, steps []applier.Step) error {
	for i := range steps {
		step := &steps[i]
		r, err := t.bind(ctx, step.Table)
		if err != nil {
			return t.firstOf(ctx, err)
		}
		op, rows := update, []applier.Row{step.Row}
		if step.Key == nil {
			op = insert
		} else if step.Values == nil {
			op = remove
		}
		if err := t.removeFlagged(ctx, r, rows); err != nil {
			return t.firstOf(ctx, err)
		}
		in := newInput(r, op, rows)
		if err := t.guard(ctx, in, false); err != nil {
			return err
		}
		if err := in.fill(t.parameters.reset(), rows); err != nil {
			return t.firstOf(ctx, err)
		}
		s := statement{table: r.source, row: &step.Row, check: in.checkTag}
		if in.scans() {
			s.sql = in.keylessStepSQL()
		} else {
			s.sql = in.sql()
		}
		if err := t.run(ctx, s, in.scans()); err != nil {
			return err
		}
	}
	return nil
}

// firstOf returns the error of a statement that is still on its way, or else err.
func (t *tx) firstOf(ctx context.Context, err error) error {
	if earlier := t.pipe.flush(ctx); earlier != nil {
		return earlier
	}
	return err
}

func (in *input) checkTag(result *pgconn.Result) error {
	return in.checkCount(result.CommandTag.RowsAffected(), "")
}

// checkCount refuses a statement that did not change exactly the input's rows.
// absent is the key of one that is missing, if known.
func (in *input) checkCount(count int64, absent string) error {
	verb := [...]string{insert: "inserted", update: "updated", rewrite: "updated", remove: "deleted"}[in.op]
	switch {
	case count == int64(in.count):
		return nil
	case count < int64(in.count) && in.op != insert:
		return missingRow(in.source.Name, absent, verb)
	case in.scans():
		return &applier.Refusal{
			Table: in.source.Name, Rule: "unlogged", Remedy: loggingRemedy("all-column"),
			Problem: "the table has no key, and the columns that the source logged for a row it " + verb + " match several rows that differ",
		}
	}
	return &applier.Refusal{
		Table: in.source.Name, Rule: "count", OfOrder: true,
		Problem: fmt.Sprintf("the source %s %s, and the same change meets %d in the target", verb, display.Count(in.count, "row"), count),
		Remedy:  "delete the rows that have the same key twice, and give the table a unique index on the key",
	}
}
