package validator

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"redoline/capture"
	"redoline/pkg/consumer"
	"redoline/pkg/display"
	"redoline/pkg/mapping"
	"redoline/pkg/table"
	"redoline/pkg/wait"
)

// Verdict says whether applications can move to the target, and why.
type Verdict struct {
	Task     string     `json:"task"`
	Ready    bool       `json:"ready"`
	Evidence []Evidence `json:"evidence"`
	// Validation is nil if an earlier check failed.
	Validation *Report `json:"validation,omitempty"`
	// Statements are those that finish the target, and Notes say what it lacks even then.
	Statements []string `json:"statements,omitempty"`
	Notes      []string `json:"notes,omitempty"`
}

// Evidence is the outcome of one check.
type Evidence struct {
	Check  string `json:"check"`
	Passed bool   `json:"passed"`
	Detail string `json:"detail"`
}

// note replaces what an earlier run of the check gave, and returns passed.
func (d *Verdict) note(check string, passed bool, format string, args ...any) bool {
	e := Evidence{check, passed, fmt.Sprintf(format, args...)}
	if i := slices.IndexFunc(d.Evidence, func(e Evidence) bool { return e.Check == check }); i >= 0 {
		d.Evidence[i] = e
	} else {
		d.Evidence = append(d.Evidence, e)
	}
	return passed
}

// Finisher gives a target's tables what applications need and replication does not.
type Finisher interface {
	PlanFinish(ctx context.Context, definitions []*table.Table, designs []*table.Design) (statements, notes []string, err error)
	Finish(ctx context.Context, statements []string) error
}

// Cutover is the last check of a task.
type Cutover struct {
	*Validator
	// Quiet is how long the source must go without a change. With Full, every row is compared.
	Quiet    time.Duration
	Full     bool
	Finisher Finisher
	// Consent returns an error unless the statements may be run.
	Consent func(statements []string) error

	verdict *Verdict
	// from is where the target first had everything, at time began.
	from  consumer.Bookmark
	began time.Time
	// watched is set if the last look at the topic showed the source at rest, and
	// fresh while a comparison of every row is the last thing that was done.
	watched, fresh bool
}

// Run makes the checks in turn, up to the first that fails. With an error, the verdict has those made.
func (c *Cutover) Run(ctx context.Context) (*Verdict, error) {
	c.verdict = &Verdict{Task: c.Task.Name}
	rest := func(ctx context.Context) (bool, error) { return true, wait.For(ctx, c.Quiet) }
	for _, check := range []func(context.Context) (bool, error){c.complete, c.caughtUp, rest, c.caughtUp, c.equal, c.finish, c.caughtUp, c.stillEqual, c.complete} {
		if passed, err := check(ctx); err != nil || !passed {
			return c.verdict, err
		}
	}
	c.verdict.Ready = true
	return c.verdict, nil
}

func (c *Cutover) complete(ctx context.Context) (bool, error) {
	const check = "no table is left out"
	described, err := c.Catalog.Describe(ctx, false)
	if err != nil {
		return false, err
	}
	others := c.others(described.Names)
	if len(others) == 0 {
		return c.verdict.note(check, true, "the task has all %d that are selected", len(c.Tables)), nil
	}
	return c.verdict.note(check, false, "%s: selected, and not in the task as cutover began; %s", table.Join(others, ", "), lackRemedy), nil
}

// caughtUp also checks that the source has not been written since it first passed.
func (c *Cutover) caughtUp(ctx context.Context) (bool, error) {
	const check = "target has everything"
	tables, since := map[table.Name]bool{}, map[table.Name]consumer.Bookmark{}
	for _, t := range c.Tables {
		tables[t.Target.Name], since[t.Target.Name] = true, c.from
	}
	c.watched = false
	m, err := c.meet(ctx, tables, false)
	if err != nil {
		return false, err
	}
	m.close()
	for name := range tables {
		if member := m.target.Member(name); member.Diverged {
			return c.verdict.note(check, false, "%s has diverged; run `redoline validate --repair`", name), nil
		}
	}
	switch {
	case m.target.Standing().Stopped:
		return c.verdict.note(check, false, "%v; see `redoline status`", errStopped), nil
	case m.apart == errNoCapture.Error():
		c.Full = true
		return c.verdict.note(check, true, "%s, so only a comparison of every row can tell that, or that the source is at rest", m.apart), nil
	case m.apart != "":
		return c.verdict.note(check, false, "%s", m.apart), nil
	}
	c.verdict.note(check, true, "it has every commit up to position %d", m.Position)
	if c.began.IsZero() {
		c.from, c.began = m.target.Standing().Bookmark, time.Now()
		return true, nil
	}
	return c.atRest(ctx, since)
}

func (c *Cutover) atRest(ctx context.Context, since map[table.Name]consumer.Bookmark) (bool, error) {
	const check = "source is at rest"
	changes, _, err := c.changesSince(ctx, since)
	if err != nil {
		return false, err
	}
	var written []string
	for name := range changes {
		written = append(written, name.String())
	}
	if slices.Sort(written); len(written) > 0 {
		return c.verdict.note(check, false, "it is still being written: %s", strings.Join(written, ", ")), nil
	}
	status, err := c.Task.Status(ctx)
	if err != nil {
		return false, err
	} else if o := status.Oldest; o != nil && o.Changes > 0 {
		return c.verdict.note(check, false, "transaction %s is open, with %s", o.ID, display.Count(o.Changes, "change")), nil
	} else if changes := capture.VitalsOf(status.Last).OpenChanges; changes > 0 {
		return c.verdict.note(check, false, "open transactions have %s", display.Count(changes, "change")), nil
	}
	c.watched = true
	return c.verdict.note(check, true, "no commit to the task's tables in %v; capture knows of %d open transactions", time.Since(c.began).Round(time.Second), status.Open), nil
}

func (c *Cutover) equal(ctx context.Context) (_ bool, err error) {
	var report *Report
	how := "what changed since each was last found equal"
	if c.Full {
		how = "every row"
		report, err = c.Validate(ctx, c.Tables, false)
	} else {
		report, err = c.ValidateChanges(ctx, c.Tables)
	}
	if err != nil {
		return false, err
	}
	equal := 0
	for _, r := range report.Tables {
		if r.State == Equal {
			equal++
		}
	}
	c.verdict.Validation, c.fresh = report, c.Full
	return c.verdict.note("rows are equal", report.Equal, "%d of %d tables, comparing %s", equal, len(report.Tables), how), nil
}

// stillEqual stands in for the topic, if that cannot tell what the source has done since the comparison.
func (c *Cutover) stillEqual(ctx context.Context) (bool, error) {
	if c.watched || c.fresh {
		return true, nil
	}
	c.Full = true
	return c.equal(ctx)
}

// mapDesign keeps what the source's foreign keys do, too.
func (c *Cutover) mapDesign(t *mapping.Table, source *table.Design) *table.Design {
	if source == nil {
		return nil
	}
	bare := *source
	bare.Constraints = nil
	mapped := t.Design(&bare)
	for _, k := range source.Constraints {
		one := t.Design(&table.Design{Constraints: []table.Constraint{k}}).Constraints
		if len(one) != 1 {
			continue
		}
		k.Name, k.Columns = one[0].Name, one[0].Columns
		if at := slices.IndexFunc(c.Tables, func(parent *mapping.Table) bool { return parent.Source.Name == k.Parent }); at >= 0 {
			k.Parent, k.ParentColumns = c.Tables[at].Target.Name, slices.Clone(k.ParentColumns)
			for i, column := range k.ParentColumns {
				k.ParentColumns[i], _, _ = c.Tables[at].Column(column)
			}
		} else if len(k.ParentColumns) > 0 {
			mapped.Untranslated = append(mapped.Untranslated, fmt.Sprintf("its foreign key to %s, which is not the task's", k.Parent))
			continue
		}
		mapped.Constraints = append(mapped.Constraints, k)
	}
	return mapped
}

func (c *Cutover) finish(ctx context.Context) (bool, error) {
	const check = "keys, indexes, cascades and sequences"
	described, err := c.Catalog.Describe(ctx, true)
	if err != nil {
		return false, err
	}
	bySource := map[table.Name]*table.Design{}
	for i, definition := range described.Definitions {
		bySource[definition.Name] = described.Designs[i]
	}
	definitions, designs := make([]*table.Table, len(c.Tables)), make([]*table.Design, len(c.Tables))
	for i, t := range c.Tables {
		definitions[i], designs[i] = t.Target, c.mapDesign(t, bySource[t.Source.Name])
	}
	d := c.verdict
	if d.Statements, d.Notes, err = c.Finisher.PlanFinish(ctx, definitions, designs); err != nil {
		return false, err
	}
	for _, name := range described.Strays {
		d.Notes = append(d.Notes, fmt.Sprintf("the source's sequence %s belongs to no table of the task, and is left to you", name))
	}
	if len(d.Statements) == 0 {
		return d.note(check, true, "all in place"), nil
	}
	c.fresh = false
	if err = c.Consent(d.Statements); err == nil {
		err = c.Finisher.Finish(ctx, d.Statements)
	}
	if err != nil {
		return d.note(check, false, "%s yet to be run", display.Count(len(d.Statements), "statement")), err
	}
	return d.note(check, true, "put in place by %s", display.Count(len(d.Statements), "statement")), nil
}
