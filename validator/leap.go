package validator

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"redoline/pkg/stop"
	"redoline/pkg/table"
)

// leap repairs at the source's present position, wherever the target stands.
func (r *repair) leap(ctx context.Context, all bool) error {
	m, err := r.halt(ctx)
	if err != nil {
		return err
	}
	r.meeting = m
	defer m.close()
	touched, err := r.chooseLeap(ctx)
	if err != nil {
		return err
	} else if r.Partial && (all || touched == nil) {
		return r.RefusePartial()
	}
	m.source = r.Source.At(m.Position)
	names := make([]table.Name, 0, len(r.Tables))
	for _, t := range r.Tables {
		if name := t.Target.Name; m.target.Member(name).Loading {
			return loadingRefusal(name)
		} else if all || touched == nil {
			names = append(names, name)
		}
	}
	for _, name := range append(names, touched...) {
		p, err := r.admit(ctx, name)
		if err != nil {
			return err
		}
		p.whole = true
	}
	r.Log.Info("repairing ahead of the applier, which waits meanwhile", "tables", len(r.patients), "position", m.Position)
	return r.run(ctx, true)
}

// halt keeps the target at or before a position of the source. That is picked
// first, as on a shared server it would wait for the mend.
func (v *Validator) halt(ctx context.Context) (_ *meeting, err error) {
	waiting, cancel := context.WithTimeout(ctx, v.Patience)
	defer cancel()
	defer func() { _ = v.Target.Unpause(ctx) }() // It lapses by itself too.
	for {
		m := &meeting{}
		if m.Moment, err = v.pick(waiting); err == nil {
			err = v.Target.Pause(waiting, m.Position)
		}
		if err == nil {
			m.mend, err = v.Target.BeginMend(waiting, 0)
		}
		if err == nil {
			m.target, err = v.Target.Snapshot(waiting)
		}
		if err == nil && (!m.Pinned || m.target.Standing().Position <= m.Position) {
			return m, nil
		}
		if m.close(); ctx.Err() == nil && waiting.Err() != nil {
			return nil, v.outOfPatience()
		} else if err != nil {
			return nil, err
		}
	}
}

// RefusePartial is the error of work that needs all the task's tables.
func (v *Validator) RefusePartial() error {
	return &stop.Error{
		Subject: "task " + v.Task.Name, Problem: "some of its tables are not selected, and this needs them all",
		Remedy: "leave --tables out, or give the task's own", Misconfigured: true,
	}
}

// chooseLeap settles the position, and returns the tables that change on the way
// there, or nil if the topic cannot tell.
func (r *repair) chooseLeap(ctx context.Context) (_ []table.Name, err error) {
	waiting, cancel := context.WithTimeout(ctx, r.Patience)
	defer cancel()
	from := r.target.Standing()
	var t *trail
	if err = capturing(waiting, r.Task); err == nil {
		t, err = r.follow(waiting, &r.Moment, from, nil, func(uint64) error { return nil })
	}
	switch {
	case ctx.Err() == nil && waiting.Err() != nil:
		return nil, r.outOfPatience()
	case errors.Is(err, errNoCapture):
		if r.apart = err.Error(); !r.Pinned {
			r.Position = max(r.Position, from.Position) + 1
		}
		return nil, r.refuseAlterations(ctx)
	case err != nil:
		return nil, err
	}
	t.reader.Close()
	touched := []table.Name{}
	for name := range t.touched {
		touched = append(touched, name)
	}
	return touched, r.refuseAltered(t)
}

// refuseAlterations reads what an ended capture has left on the topic.
func (r *repair) refuseAlterations(ctx context.Context) error {
	status, err := r.Task.Status(ctx)
	if err != nil {
		return err
	} else if status.Position > r.Position {
		return &stop.Error{Subject: "task " + r.Task.Name, Problem: "the source is behind what capture has published", Remedy: "check --source, and start capture"}
	}
	t, err := openTrail(ctx, r.Task, r.target.Standing().Bookmark, r.Position, nil)
	if err != nil {
		return err
	}
	defer t.reader.Close()
	err = t.until(ctx, func() (bool, error) {
		return t.watermark.Position >= status.Position && t.watermark.Published >= status.Changes, nil
	})
	if errors.Is(err, errNoCapture) {
		err = nil
	}
	return cmp.Or(err, r.refuseAltered(t))
}

// refuseAltered keeps a leap from passing over a schema change.
func (r *repair) refuseAltered(t *trail) error {
	for name, position := range t.altered {
		if position > r.target.Member(name).Floor {
			return r.alteredRefusal(name, fmt.Sprintf("the source changed its definition at position %d, which the applier has not got to", position))
		}
	}
	return nil
}
