package validator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"redoline/pkg/mapping"
	"redoline/pkg/stop"
	"redoline/pkg/table"
	"redoline/pkg/wait"
)

const (
	// A batch is the ranges that are compared at one commit. It grows while it takes
	// less than half of batchTime, and shrinks when undo runs out.
	firstBatch, largestBatch = 64, 4096
	batchTime                = time.Minute
	mostTries                = 6
)

// job is a table's part in a validation.
type job struct {
	*subject
	result *Result
	// ranges, in a partial validation, are those left. cursor is the start of the
	// next range to cut in any other, and cut is set once there is none.
	ranges []Range
	cursor string
	cut    bool
}

// part is a range of a batch, with what was found there.
type part struct {
	*job
	Range
	last        bool
	rows        int64
	counts      Counts
	differences []Difference
}

// Validate compares tables whole. With resume, it keeps what the last validation finished.
func (v *Validator) Validate(ctx context.Context, tables []*mapping.Table, resume bool) (*Report, error) {
	stored, err := v.stored(ctx)
	if err != nil {
		return nil, err
	}
	jobs, results := make([]*job, len(tables)), make([]*Result, len(tables))
	g, binding := errgroup.WithContext(ctx)
	g.SetLimit(v.Sessions)
	for i, t := range tables {
		r := stored[t.Target.Name]
		if resume && r != nil && (r.State == Equal || r.State == Different) {
			results[i] = r
			continue
		}
		g.Go(func() error {
			j, err := v.newJob(binding, t, r)
			if err != nil {
				return err
			}
			if resume && r != nil && r.State == Unfinished && !r.Partial && r.CutBy == j.cutBy() && slices.Equal(r.Skipped, j.skipped) {
				j.result, j.cursor = r, r.Next
			}
			jobs[i], results[i] = j, j.result
			return nil
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	jobs = slices.DeleteFunc(jobs, func(j *job) bool { return j == nil })
	if err := v.work(ctx, jobs); err != nil {
		return nil, err
	}
	return newReport(v.Task.Name, results), nil
}

func (v *Validator) stored(ctx context.Context) (map[table.Name]*Result, error) {
	results, err := v.Target.Results(ctx)
	stored := map[table.Name]*Result{}
	for _, r := range results {
		stored[r.Table] = r
	}
	return stored, err
}

func (v *Validator) newJob(ctx context.Context, t *mapping.Table, last *Result) (*job, error) {
	s, err := v.bind(ctx, t)
	if err != nil {
		return nil, err
	}
	r := &Result{Table: s.name(), State: Unfinished, Skipped: s.skipped, CutBy: s.cutBy()}
	if last != nil {
		r.Earlier = last.Summary()
	}
	return &job{subject: s, result: r}, nil
}

func (v *Validator) nextPart(ctx context.Context, j *job) (p *part, err error) {
	p = &part{job: j}
	if j.result.Partial {
		p.Range, j.ranges = j.ranges[0], j.ranges[1:]
		p.last = len(j.ranges) == 0
	} else {
		p.Range, err = v.rangeFrom(ctx, j.subject, j.cursor)
		j.cursor, p.last = p.High, p.High == ""
	}
	j.cut = p.last
	return p, err
}

func (v *Validator) work(ctx context.Context, jobs []*job) error {
	for _, j := range jobs {
		if err := v.Target.Save(ctx, j.result); err != nil {
			return err
		}
	}
	var queue []*part
	var rows int64
	size, tries, room, start := firstBatch, 0, v.Listed, time.Now()
	if v.RowsPerSecond > 0 {
		size = v.Sessions
	}
	for {
		for jobs = slices.DeleteFunc(jobs, func(j *job) bool { return j.cut }); len(jobs) > 0 && len(queue) < size; {
			p, err := v.nextPart(ctx, jobs[0])
			if err != nil {
				return err
			}
			if queue = append(queue, p); p.last {
				jobs = jobs[1:]
			}
		}
		if len(queue) == 0 {
			return nil
		}
		batch, began := queue[:min(size, len(queue))], time.Now()
		err := v.batch(ctx, batch, &room)
		if errors.Is(err, ErrStale) {
			if tries++; tries == mostTries {
				return &stop.Error{Subject: "task " + v.Task.Name, Problem: err.Error(), Remedy: "keep undo for longer, or lower --range-rows; then go on with --resume"}
			}
			v.Log.Warn("comparing again at a later position", "cause", err)
			if size = max(len(batch)/2, 1); wait.For(ctx, time.Duration(tries)*time.Second) == nil {
				continue
			}
		}
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		for _, p := range batch {
			rows += p.rows
		}
		if queue, tries = queue[len(batch):], 0; len(queue)+len(jobs) == 0 {
			return nil
		}
		v.Log.Info("validating", "rows", rows, "table", batch[len(batch)-1].name().String(), "tables_left", len(jobs))
		// It rests between batches, where no snapshot is held.
		if v.RowsPerSecond > 0 {
			if err := wait.For(ctx, time.Duration(rows/int64(v.RowsPerSecond))*time.Second-time.Since(start)); err != nil {
				return err
			}
		} else if time.Since(began) < batchTime/2 {
			size = min(2*size, largestBatch)
		}
	}
}

// batch compares parts at one commit, and stores what they add to their tables'
// results. room is how many more differences may be listed.
func (v *Validator) batch(ctx context.Context, parts []*part, room *int) error {
	tables := map[table.Name]bool{}
	for _, p := range parts {
		tables[p.name()] = true
	}
	m, err := v.meet(ctx, tables, false)
	if err != nil {
		return err
	}
	defer m.close()
	g, comparing := errgroup.WithContext(ctx)
	g.SetLimit(v.Sessions)
	for _, p := range parts {
		if p.counts, p.differences = (Counts{}), nil; p.obstacle(m.target.Member(p.name())) != "" {
			continue
		}
		g.Go(func() (err error) {
			c := comparison{p.subject, m.source, m.target, func(_ Range, differences []Difference, _ []string) error {
				p.counts.count(differences)
				p.differences = append(p.differences, differences[:min(len(differences), v.TableListed-len(p.differences))]...)
				return nil
			}}
			if p.rows, err = c.run(comparing, p.Range); err != nil && !stop.Is(err) {
				return fmt.Errorf("table %s: %w", p.name(), err)
			}
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return err
	}
	for i, p := range parts {
		if v.record(p, m, room); i+1 < len(parts) && parts[i+1].job == p.job {
			continue
		}
		if err := v.Target.Save(ctx, p.result); err != nil {
			return err
		}
	}
	return nil
}

func (v *Validator) record(p *part, m *meeting, room *int) {
	r := p.result
	if r.Position == 0 && !r.Partial {
		r.Since = m.target.Standing().Bookmark
	}
	r.Time, r.Position, r.Next, r.Rows = time.Now().UTC(), m.Position, p.High, r.Rows+p.rows
	r.Apart, r.Problem = cmp.Or(r.Apart, m.apart), cmp.Or(r.Problem, p.obstacle(m.target.Member(p.name())))
	if r.add(p.counts); p.counts.Total() > 0 {
		r.Suspects = append(r.Suspects, p.Range)
	}
	listed := max(min(len(p.differences), v.TableListed-len(r.Differences), *room), 0)
	r.Differences, *room = append(r.Differences, p.differences[:listed]...), *room-listed
	if !p.last {
		return
	}
	switch r.Earlier = nil; {
	case r.Problem != "":
		r.State = NotCompared
	case r.Total() > 0:
		r.State = Different
	default:
		r.State = Equal
	}
}
