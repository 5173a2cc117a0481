// Package retire ends a task for good.
//
// The topics go last, as only they tell the name of the task's slot. So a
// retirement that fails midway can be run again.
package retire

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"redoline/capture"
	"redoline/capture/postgres"
	"redoline/pkg/stop"
	"redoline/pkg/table"
	"redoline/pkg/topics"
)

// NoSource is the [Retirement.Source] that says the source's server is gone.
const NoSource = "none"

// Target is where a task has written tables.
type Target interface {
	fmt.Stringer
	// Tables returns those that the task has.
	Tables(context.Context) ([]table.Name, error)
	// Retire gives them up, and keeps their rows.
	Retire(context.Context) error
}

// Retirement names the places in which a task has left something.
type Retirement struct {
	Task topics.Task
	// Group is its appliers' consumer group.
	Group string
	// Source is a URL, and is needed only for PostgreSQL.
	Source string
	// Target may be nil.
	Target Target
	Log    *slog.Logger
}

// Plan is what a retirement takes away.
type Plan struct {
	// Topics is empty if they have gone already.
	Topics []string `json:"topics"`
	// Slot names the publication too.
	Slot string `json:"slot,omitempty"`
	// Tables are the target's that the task gives up.
	Tables []table.Name `json:"tables,omitempty"`
	// SharedSlot, if set, stays for the tasks that are its Sharers.
	SharedSlot string   `json:"-"`
	Sharers    []string `json:"-"`

	of      Retirement
	reading capture.Reading
	source  *postgres.Database
}

// Plan changes nothing. It returns [topics.ErrNoTask] if nothing is left of the task.
func (r Retirement) Plan(ctx context.Context) (_ *Plan, err error) {
	p := &Plan{of: r}
	if r.Target != nil {
		if p.Tables, err = r.Target.Tables(ctx); err != nil {
			return nil, err
		}
	}
	switch s, err := r.Task.Status(ctx); {
	case errors.Is(err, topics.ErrNoTask) && len(p.Tables) > 0:
		return p, nil
	case err != nil:
		return nil, err
	case s.State == topics.Running:
		return nil, stop.Misuse("task "+r.Task.Name, "its capture is running", "stop that first")
	}
	if p.reading, err = capture.ReadingOf(ctx, r.Task); err != nil {
		return nil, err
	}
	p.Topics = r.Task.Topics(len(p.reading.Sharers) == 0)
	return p, p.findSlot()
}

func (p *Plan) findSlot() (err error) {
	switch slot, url := postgres.SlotOf(p.reading), p.of.Source; {
	case slot == "" || p.reading.Cursor == "" && !postgres.IsURL(url):
	case len(p.reading.Sharers) > 0:
		p.SharedSlot, p.Sharers = slot, p.reading.Sharers
	case postgres.IsURL(url):
		p.Slot = slot
		p.source, err = postgres.New(url, p.of.Log)
	case url != NoSource:
		err = stop.Misuse("--source", "the task has the replication slot "+slot+", for which its source would keep WAL for ever",
			"give the source's URL, or --source "+NoSource+" if that server is gone")
	}
	return err
}

// Run carries the plan out.
func (p *Plan) Run(ctx context.Context) error {
	if len(p.Tables) > 0 {
		if err := p.of.Target.Retire(ctx); err != nil {
			return err
		}
	}
	if p.source != nil {
		if err := p.source.Release(ctx, p.reading); err != nil {
			return err
		}
	}
	if len(p.Topics) == 0 {
		return nil
	}
	return p.of.Task.Delete(ctx, p.Topics, p.of.Group)
}
