package applier

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"redoline/pkg/consumer"
	"redoline/pkg/moment"
	"redoline/pkg/plans"
	"redoline/pkg/stop"
	"redoline/pkg/table"
	"redoline/pkg/topics"
	"redoline/pkg/wait"
	"redoline/schemas"
)

// Replay chooses where the applier of a restored or new target starts.
type Replay struct {
	Task topics.Task
	// Start is as for [moment.Moment.Admits]. If it is zero, Offset is used.
	Start  moment.Moment
	Offset int64
	// Seek returns an offset before which no transaction begins that a start admits.
	Seek func(context.Context, topics.Task, moment.Moment) (int64, error)
	// Log may be nil.
	Log *slog.Logger
}

// Commit names a transaction on the topic.
type Commit struct {
	Position uint64    `json:"position"`
	Time     time.Time `json:"time"`
	Offset   int64     `json:"offset"`
}

// ReplayPlan is a move of a target's position.
type ReplayPlan struct {
	// Offset is where reading will begin. First is the transaction that comes
	// first, or nil if none is published yet.
	Offset int64   `json:"offset"`
	First  *Commit `json:"first,omitempty"`
	// Unverified is set if the target has no record of what it holds.
	Unverified bool `json:"unverified"`
	// PassesOver is set if transactions that the target has no record of may
	// be left out. Its tables then show as diverged.
	PassesOver bool `json:"passes_over"`

	from, to Position
	tables   []*table.Table
	// altered is set if tables are defined as after a later schema change.
	altered bool
	// formerNames are those that tables have before such a change.
	formerNames []table.Name
	task        topics.Task
}

// Plan works out the move for a target that stands at from. It refuses to go
// back: older changes applied over newer rows corrupt them with every count right.
func (r *Replay) Plan(ctx context.Context, from Position) (*ReplayPlan, error) {
	extent, err := r.Task.Describe(ctx, r.Task.Changes())
	if errors.Is(err, topics.ErrNoTask) {
		return nil, noTask(r.Task)
	} else if err != nil {
		return nil, err
	}
	p, err := r.find(ctx, extent)
	if err != nil {
		return nil, err
	}
	p.from, p.Unverified = from, from.CommitTime.IsZero()
	if p.Offset = p.to.Offset; p.Unverified {
		return p, nil
	}
	p.to.Source, p.to.CommitTime = max(p.to.Source, from.Source), from.CommitTime

	sameTopic := from.Topic == extent.ID
	if p.First != nil && (sameTopic && p.First.Offset < from.Offset || !sameTopic && p.First.Position <= from.Source) {
		return nil, &stop.Error{
			Subject: "task " + r.Task.Name, Position: fmt.Sprintf("position %d", p.First.Position),
			Problem: fmt.Sprintf("the target is already at position %d, and older changes would corrupt its rows", from.Source),
			Remedy:  "restore the target from a backup taken before that position, or use an empty database, and run `redoline apply`",
		}
	}
	if !sameTopic {
		p.PassesOver = r.Start.Position == 0 || r.Start.Position > from.Source
		return p, nil
	}
	// Commits can share a position, so records that expired unread may hold some
	// even if the start is the target's own position.
	if p.PassesOver = from.Offset < extent.Start; p.PassesOver {
		return p, nil
	}
	next, err := r.firstAt(ctx, from.Offset)
	p.PassesOver = next != nil && next.Offset < p.Offset
	return p, err
}

func (r *Replay) open(ctx context.Context, offset int64, onWatermark func(consumer.Watermark) error) (*consumer.Reader, error) {
	return consumer.Open(ctx, consumer.Config{Task: r.Task, Start: consumer.AtOffset(offset), Until: wait.Over(), OnWatermark: onWatermark})
}

// nextCommit returns nil at the end. A gap has no transaction.
func nextCommit(ctx context.Context, reader *consumer.Reader) (*Commit, *consumer.Transaction, error) {
	t, err := reader.Next(ctx)
	if g, ok := errors.AsType[*consumer.Gap](err); ok {
		return &Commit{g.Position, g.Time, g.Offset}, nil, nil
	} else if errors.Is(err, io.EOF) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	return &Commit{t.Position, t.Time, t.Offset}, t, nil
}

func (r *Replay) firstAt(ctx context.Context, offset int64) (*Commit, error) {
	reader, err := r.open(ctx, offset, nil)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	c, _, err := nextCommit(ctx, reader)
	return c, err
}

// find reads no more of the topic than tells the target's position at the start.
func (r *Replay) find(ctx context.Context, extent topics.Extent) (*ReplayPlan, error) {
	if r.Start.IsZero() {
		return r.scan(ctx, r.Offset, extent)
	}
	near, err := r.Seek(ctx, r.Task, r.Start)
	if err != nil {
		return nil, err
	}
	// That can lie within the last transaction before the start, or past the last watermark.
	for back := int64(0); ; back = max(4*back, 1000) {
		if p, err := r.scan(ctx, max(near-back, extent.Start), extent); !errors.Is(err, errTooNear) {
			return p, err
		}
	}
}

var (
	errFound   = errors.New("found")
	errTooNear = errors.New("the reading began too near the start")
)

// scan reads from offset to the start, and on to the next list of tables.
func (r *Replay) scan(ctx context.Context, offset int64, extent topics.Extent) (*ReplayPlan, error) {
	p := &ReplayPlan{task: r.Task}
	var selection string
	// These are set once a commit and a watermark before the start have been read.
	var passed, marked bool
	// With bounded, as with passed, nothing wanted can have expired.
	bounded := r.Start.IsZero() || extent.Start == 0
	reader, err := r.open(ctx, offset, func(w consumer.Watermark) error {
		if w.Selection != "" {
			if selection = w.Selection; p.First != nil {
				return errFound
			}
		}
		if p.First == nil {
			p.to.Source, bounded = max(p.to.Source, w.Position), bounded || w.Position <= r.Start.Position
			p.to.Published, p.to.Watermark, marked = w.Published, max(p.to.Watermark, w.Position), true
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for logged := time.Now(); ; {
		c, t, err := nextCommit(ctx, reader)
		if p.First == nil {
			p.to.Bookmark = reader.Bookmark()
		}
		if err != nil && !errors.Is(err, errFound) && !errors.Is(err, consumer.ErrIncomplete) {
			return nil, err
		} else if c == nil {
			break
		}
		if p.First == nil && !r.Start.Admits(c.Position, c.Time) {
			p.to.Source, passed = max(p.to.Source, c.Position), true
		} else if p.First == nil {
			p.First = c
		}
		if p.First != nil && t != nil {
			for change, err := range t.Changes(ctx) {
				if err != nil && !errors.Is(err, consumer.ErrIncomplete) && !consumer.IsGap(err) {
					return nil, err
				}
				p.note(change.Alteration)
			}
		}
		if r.Log != nil && time.Since(logged) > progressEvery {
			r.Log.Info("looking for the start", "position", c.Position, "offset", c.Offset)
			logged = time.Now()
		}
	}

	fault := &stop.Error{Subject: "topic " + r.Task.Changes(), Remedy: "let capture run until it has published past the start, and try again"}
	switch {
	case !r.Start.IsZero() && offset > extent.Start && (!passed || !marked):
		return nil, errTooNear
	case !bounded && !passed:
		fault.Problem = "it no longer reaches back to " + r.Start.String()
		fault.Remedy = "use a newer backup, or capture the changes again under a new --task with --mode cdc and that --start-at"
	case p.First == nil && (!r.Start.Time.IsZero() || p.to.Source < r.Start.Position):
		fault.Problem = "it does not reach " + r.Start.String() + " yet"
	case selection == "":
		fault.Problem = "it does not list the task's tables from there on"
	default:
		p.tables, err = reader.Tables(ctx, selection)
		return p, err
	}
	return nil, fault
}

// note takes an alteration, or nil, that comes after the start.
func (p *ReplayPlan) note(a *consumer.Alteration) {
	if a == nil {
		return
	}
	if p.altered = true; a.Before != nil && a.After != nil && a.Before.Name != a.After.Name {
		p.formerNames = append(p.formerNames, a.Before.Name)
	}
}

// passLoads marks as seen the loads of the tables that the target was given by
// other means. The others' are yet to be copied.
func (p *ReplayPlan) passLoads(ctx context.Context, tx Tx, news []*plans.Load, o Overview) error {
	for _, plan := range news {
		l := &TableLoad{Table: plan.Table, ID: plan.ID, Stage: Waiting, Wish: plan.Wish, Cancelled: isCancelled(plan)}
		exists, err := tx.Exists(ctx, l.Table)
		if err != nil {
			return err
		}
		selected := slices.Contains(p.formerNames, l.Table) || slices.ContainsFunc(p.tables, func(t *table.Table) bool { return t.Name == l.Table })
		if exists && selected && !o.Loads[l.Table].Held() {
			l.Stage = Live
		}
		if err := tx.SetLoad(ctx, l); err != nil {
			return err
		}
	}
	return nil
}

// Apply moves the position, and creates the tables that are missing.
func (p *ReplayPlan) Apply(ctx context.Context, session Session) error {
	overview, err := session.Overview(ctx)
	if err != nil {
		return err
	}
	b := &boards{task: p.task}
	defer b.close()
	board, err := b.sync(ctx)
	if err != nil {
		return err
	}
	tx, err := session.Begin(ctx, p.from)
	if err == nil {
		err = p.passLoads(ctx, tx, unseen(latestLoads(board, session.ID()), overview.Loads), overview)
	}
	if err == nil && !p.altered {
		err = tx.Select(ctx, p.tables)
	}
	if err == nil && p.PassesOver {
		passed := transaction{position: p.from.Source, offset: p.from.Offset, time: p.from.CommitTime}
		names := slices.Clone(p.formerNames)
		for _, t := range p.tables {
			names = append(names, t.Name)
		}
		exceptions := make([]Exception, len(names))
		for i, name := range names {
			exceptions[i] = passed.exception(name, int64(-1-i), schemas.OpGap, fmt.Sprintf("a replay passed over the changes from here to offset %d", p.Offset))
		}
		err = tx.SetAside(ctx, exceptions)
	}
	if err == nil {
		err = tx.Commit(ctx, Progress{To: p.to})
	}
	if r := asRefusal(err); r != nil {
		return &stop.Error{Subject: "table " + r.Table.String(), Problem: r.Error(), Remedy: r.Remedy}
	}
	return err
}
