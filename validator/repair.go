package validator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"redoline/applier"
	"redoline/pkg/mapping"
	"redoline/pkg/plans"
	"redoline/pkg/stop"
	"redoline/pkg/table"
	"redoline/schemas"
)

// stagedBytes bounds the rows that a session holds for the target.
const stagedBytes = 8 << 20

// patient is a table under repair.
type patient struct {
	*subject
	// ranges are those to compare, unless whole is set.
	ranges []Range
	whole  bool
	result *Result
}

// renewed reports whether every row is written anew. The applier may never make
// a whole patient's changes, so none must hide in a column that is not compared.
func (p *patient) renewed() bool { return p.whole && p.blind }

// repair is one transaction of the target, and what goes into it.
type repair struct {
	*Validator
	*meeting
	patients []*patient
	// mu guards the mend and the patients' results.
	mu sync.Mutex
}

// NeedsRepair reports whether the tables differ, are marked as diverged, or have stopped the applier.
func (v *Validator) NeedsRepair(ctx context.Context, report *Report) (bool, error) {
	now, err := v.Target.Snapshot(ctx)
	if err != nil {
		return false, err
	}
	now.Close()
	return now.Standing().Stopped || slices.ContainsFunc(report.Tables, func(r *Result) bool { return r.State == Different || now.Member(r.Table).Diverged }), nil
}

// Repair makes the ranges that a report found different equal, in one transaction,
// and returns the report as it then stands.
//
// The applier is kept at the position that the source is read at. If it cannot get
// there, the tables leap: all that have changes on the way are repaired whole.
func (v *Validator) Repair(ctx context.Context, report *Report) (*Report, error) {
	r := &repair{Validator: v}
	tables := map[table.Name]bool{}
	now, err := v.Target.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	now.Close()
	for _, result := range report.Tables {
		// Changes to a diverged table are being set aside, in any range.
		if diverged := now.Member(result.Table).Diverged; result.State == Different || result.State == Equal && diverged {
			p, err := r.admit(ctx, result.Table)
			if err != nil {
				return nil, err
			}
			p.ranges, p.whole, tables[result.Table] = result.Suspects, diverged || result.CutBy != p.cutBy(), true
		}
	}
	if !now.Standing().Stopped {
		if r.meeting, err = v.meet(ctx, tables, true); err != nil {
			return nil, err
		}
		defer r.close()
	}
	if r.meeting == nil || r.apart != "" {
		err = r.leap(ctx, false)
	} else {
		err = r.run(ctx, false)
	}
	if err != nil {
		return nil, err
	}
	results := slices.Clone(report.Tables)
	for _, p := range r.patients {
		if i := slices.IndexFunc(results, func(r *Result) bool { return r.Table == p.name() }); i < 0 {
			results = append(results, p.result)
		} else if results[i] = p.result; !p.whole {
			found := report.Tables[i]
			p.result.Rows, p.result.Since, p.result.Partial, p.result.Skipped = found.Rows, found.Since, found.Partial, found.Skipped
		}
	}
	return newReport(v.Task.Name, results), r.save(ctx)
}

// Adopt makes tables that something else has filled equal to the source's at one
// position, from which the applier goes on.
func (v *Validator) Adopt(ctx context.Context) (*Report, error) {
	r := &repair{Validator: v}
	if err := r.leap(ctx, true); err != nil {
		return nil, err
	}
	var results []*Result
	for _, p := range r.patients {
		results = append(results, p.result)
	}
	return v.WithLacking(newReport(v.Task.Name, results), v.lacking), r.save(ctx)
}

func (r *repair) save(ctx context.Context) error {
	for _, p := range r.patients {
		if err := r.Target.Save(ctx, p.result); err != nil {
			return err
		}
	}
	return nil
}

func (r *repair) refusal(name table.Name, problem string) error {
	return &stop.Error{
		Subject: "table " + name.String(), Problem: problem + ", so nothing was repaired",
		Remedy: "mend that, or load the table again: " + plans.ReloadCommand(r.Task.Name, name),
	}
}

// loadingRefusal does not offer to load the table again: behind a stop, that load would not end either.
func loadingRefusal(name table.Name) error {
	return &stop.Error{
		Subject: "table " + name.String(), Problem: "it is being loaded, so nothing was repaired",
		Remedy: "try again once it is live. No load ends while the applier is at a stop: then `redoline reload` the table that the stop names, or `redoline skip`",
	}
}

// alteredRefusal is for a schema change that the applier has yet to make.
func (r *repair) alteredRefusal(name table.Name, problem string) error {
	return &stop.Error{
		Subject: "table " + name.String(), Problem: problem + "; a repair cannot pass that, so nothing was repaired",
		Remedy: "if the applier is at a stop, load the table again: " + plans.ReloadCommand(r.Task.Name, name) + "; if it is only behind, let it catch up",
	}
}

func (r *repair) admit(ctx context.Context, name table.Name) (*patient, error) {
	if i := slices.IndexFunc(r.patients, func(p *patient) bool { return p.name() == name }); i >= 0 {
		return r.patients[i], nil
	}
	i := slices.IndexFunc(r.Tables, func(t *mapping.Table) bool { return t.Target.Name == name })
	if i < 0 {
		return nil, &stop.Error{
			Subject: "table " + name.String(), Problem: "the target lacks changes to it, and it is not among the tables that the source and the flags give",
			Remedy: "give all the task's tables, and choose among them with --only",
		}
	}
	// A change to a LOB alone would be passed over, and lost.
	thorough := *r.Validator
	thorough.SkipLOBs = false
	s, err := thorough.bind(ctx, r.Tables[i])
	if err != nil {
		return nil, err
	}
	r.patients = append(r.patients, &patient{subject: s, result: &Result{Table: name, State: Equal, Skipped: s.skipped, CutBy: s.cutBy()}})
	return r.patients[len(r.patients)-1], nil
}

func (r *repair) run(ctx context.Context, leaping bool) error {
	for _, p := range r.patients {
		if member := r.target.Member(p.name()); member.Loading {
			return loadingRefusal(p.name())
		} else if why := p.obstacle(member); why != "" {
			return r.refusal(p.name(), why)
		}
		// The topic may have yet to show a change that the applier would pass over.
		if applied := r.target.Member(p.name()).Definition; leaping && applied != nil && !p.sameTypes(applied) {
			return r.alteredRefusal(p.name(), "the source has changed a column's type, and the target has not got there")
		}
		if !p.whole {
			continue
		}
		for p.ranges = nil; len(p.ranges) == 0 || p.ranges[len(p.ranges)-1].High != ""; {
			low := ""
			if len(p.ranges) > 0 {
				low = p.ranges[len(p.ranges)-1].High
			}
			next, err := r.rangeFrom(ctx, p.subject, low)
			if p.ranges = append(p.ranges, next); err != nil {
				return err
			}
		}
	}
	err := r.each(ctx, func(p *patient) []Range { return p.ranges }, r.stageRange)
	if err == nil {
		err = r.mend.Write(ctx)
	}
	if err == nil {
		err = r.each(ctx, func(p *patient) []Range { return p.result.Suspects }, r.confirm)
	}
	for i := 0; err == nil && i < len(r.patients); i++ {
		p := r.patients[i]
		p.result.Time, p.result.Position, p.result.Since, p.result.Suspects = time.Now().UTC(), r.Position, r.target.Standing().Bookmark, nil
		if leaping {
			err = r.mend.Leap(ctx, p.Target, r.Position)
		}
		if err == nil && (p.whole || !r.target.Member(p.name()).Diverged) {
			err = r.mend.Whole(ctx, p.name(), r.Position)
		}
	}
	if errors.Is(err, ErrStale) {
		return &stop.Error{Subject: "task " + r.Task.Name, Problem: err.Error() + ", so nothing was repaired", Remedy: "try again; a repair reads at one position, so undo must outlast it"}
	} else if err != nil {
		return err
	}
	return r.mend.Commit(ctx)
}

func (r *repair) each(ctx context.Context, ranges func(*patient) []Range, do func(context.Context, *patient, Range) error) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(r.Sessions)
	for _, p := range r.patients {
		for _, one := range ranges(p) {
			g.Go(func() error { return do(ctx, p, one) })
		}
	}
	return g.Wait()
}

func (r *repair) stageRange(ctx context.Context, p *patient, one Range) error {
	if r.apart != "" && !r.Pinned {
		if err := r.refuseEdge(ctx, p, one); err != nil {
			return err
		}
	}
	var counts Counts
	c := comparison{p.subject, r.source, r.target, func(_ Range, differences []Difference, identities []string) error {
		counts.count(differences)
		for some := range slices.Chunk(identities, mostPrefixes) {
			s := selection{one, some}
			err := r.freeKeys(ctx, p, s)
			if err == nil && !p.renewed() {
				err = r.stage(ctx, p, s)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}}
	rows, err := c.run(ctx, one)
	if err == nil && p.renewed() {
		err = r.stage(ctx, p, selection{Range: one})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if p.result.Rows += rows; counts.Total() > 0 || p.renewed() {
		p.result.Repaired, p.result.Suspects = p.result.Repaired+counts.Total(), append(p.result.Suspects, one)
	}
	return err
}

// refuseEdge stands in for the topic, to tell that no commit lies at the position or the next.
func (r *repair) refuseEdge(ctx context.Context, p *patient, one Range) error {
	itself := *p.subject
	itself.target = itself.source
	c := comparison{&itself, r.Source.At(r.Position - 1), r.Source.At(r.Position + 1), func(Range, []Difference, []string) error {
		return &stop.Error{Subject: "table " + p.name().String(), Problem: "the source is writing it, and capture is not running, so nothing was repaired", Remedy: "start capture"}
	}}
	_, err := c.run(ctx, one)
	return err
}

func (r *repair) remove(ctx context.Context, p *patient, condition string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.mend.Remove(ctx, p.Target, condition)
}

// freeKeys removes the rows of some identities that stay as deleted.
func (r *repair) freeKeys(ctx context.Context, p *patient, s selection) error {
	if !p.keyed || p.target.Filter == "" {
		return nil
	}
	return r.remove(ctx, p, and("NOT ("+p.target.Filter+")", p.target.within(s)))
}

// stage has the target's rows of a selection replaced by the source's.
func (r *repair) stage(ctx context.Context, p *patient, s selection) error {
	err := r.remove(ctx, p, p.target.where(s))
	if err != nil {
		return err
	}
	var rows []applier.Row
	size, mapper, header := 0, p.Clone(), &mapping.Header{Load: true, Position: r.Position, Time: time.Now(), Latest: time.Now()}
	flush := func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		err := r.mend.Add(ctx, p.Target, rows)
		rows, size = nil, 0
		return err
	}
	// The target's refusal must not pass for one of the source.
	var refused error
	err = r.Source.Rows(ctx, p.Source, p.source.where(s), r.Position, func(body []byte) error {
		op, mapped, err := mapper.Change(nil, schemas.OpInsert, body, header)
		if err != nil || op == 0 {
			return err
		}
		var images schemas.Images
		if err := images.Parse(bytes.Clone(mapped), op, p.Target); err != nil {
			return err
		}
		if rows, size = append(rows, applier.Row{Values: images.After}), size+len(mapped); size >= stagedBytes {
			refused = flush()
		}
		return refused
	})
	if err = cmp.Or(refused, err); err != nil {
		return err
	}
	return flush()
}

func (r *repair) confirm(ctx context.Context, p *patient, one Range) error {
	c := comparison{p.subject, r.source, r.mend, func(_ Range, differences []Difference, _ []string) error {
		where := "a row is " + string(differences[0].Kind)
		if columns := differences[0].Columns; len(columns) > 0 {
			where = "column " + columns[0].Column + " differs"
		}
		return &stop.Error{
			Subject: "table " + p.name().String(), Problem: where + " even when written anew, so nothing was repaired",
			Remedy: "look for a generated column or a type that alters the value; if there is none, this is a fault of Redoline's: please report it",
		}
	}}
	_, err := c.run(ctx, one)
	return err
}
