package applier

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"redoline/pkg/consumer"
	"redoline/pkg/stop"
	"redoline/pkg/topics"
	"redoline/pkg/wait"
)

// reader cuts a task's changes into groups, and reduces them while the writer
// is busy with the group before.
type reader struct {
	task  topics.Task
	until <-chan struct{}
	log   *slog.Logger
	limit int64
	out   *queue
	sieve sieve
	// fetched is kept at the count of the changes that have been read.
	fetched *atomic.Int64
	// cohort is set if the writer is not the live one, and has no use for selections.
	cohort bool
	// journal is set if the writer has no use for net changes.
	journal bool

	at       Position
	consumer *consumer.Reader
	current  transaction
	pending  []consumer.Change
	// gaps holds those sent for the latest position that has any.
	gaps []*consumer.Gap
}

// run ends by sending a group of kind endOfInput, unless ctx ends first.
func (r *reader) run(ctx context.Context) {
	_ = r.out.send(ctx, &group{kind: endOfInput, err: r.read(ctx)})
}

func (r *reader) read(ctx context.Context) error {
	if err := r.sieve.edge(ctx, r); err != nil {
		return err
	}
	if err := r.open(ctx); err != nil {
		return err
	}
	defer r.consumer.Close()
	for {
		t, err := r.consumer.Next(ctx)
		if hole, ok := errors.AsType[*consumer.Gap](err); ok {
			r.at.Published++
			err = r.leadingGap(ctx, hole)
		} else if err == nil {
			if err = r.transaction(ctx, t); err == nil {
				err = r.sieve.edge(ctx, r)
			}
		}
		if err != nil {
			return err
		}
	}
}

// open waits for the task's topics.
func (r *reader) open(ctx context.Context) (err error) {
	config := consumer.Config{
		Task: r.task, Start: consumer.After(r.at.Bookmark), Until: r.until, Definitions: r.sieve.definitions(),
		OnWatermark: func(w consumer.Watermark) error {
			if err := r.watermark(ctx, w); err != nil {
				return err
			}
			return r.sieve.edge(ctx, r)
		},
	}
	var pause backoff
	for tries := 0; ; tries++ {
		// Until is read first: capture may make the topics and end in between.
		last := wait.IsOver(r.until)
		if r.consumer, err = consumer.Open(ctx, config); !errors.Is(err, topics.ErrNoTask) {
			return err
		}
		switch {
		case r.at.Topic != "" && (last || tries >= 8):
			return r.task.Lost(r.task.Changes(), "the target has read from it, and this Kafka cluster does not have it")
		case last:
			return noTask(r.task)
		case tries%60 == 3:
			r.log.Info("waiting for capture to create the task's topics", "topic", r.task.Changes())
		}
		_ = wait.For(ctx, pause.next(500*time.Millisecond))
	}
}

func noTask(task topics.Task) error {
	return &stop.Error{
		Subject: "task " + task.Name, Problem: "Kafka has no topic " + task.Changes() + ": capture has not run for this task",
		Remedy: "check --task and --kafka, or run `redoline capture` first",
	}
}

func (r *reader) watermark(ctx context.Context, w consumer.Watermark) error {
	r.at.Bookmark, r.at.Source, r.at.Published = r.consumer.Bookmark(), max(r.at.Source, w.Position), w.Published
	r.at.Watermark, r.at.Altered = max(r.at.Watermark, w.Position), r.at.Altered && w.Selection == ""
	if w.Selection != "" && w.Selection != r.at.Selection && !r.cohort {
		tables, err := r.consumer.Tables(ctx, w.Selection)
		if err != nil {
			return err
		}
		r.at.Selection = w.Selection
		return r.out.send(ctx, &group{kind: newSelection, tables: tables, end: r.at})
	}
	if r.out.passOver(r.at); w.CaughtUp {
		r.out.wake()
	}
	return nil
}

func (r *reader) transaction(ctx context.Context, source *consumer.Transaction) error {
	t := transaction{id: source.ID, position: source.Position, offset: source.Offset, time: source.Time}
	r.current = t
	size, long := int64(transactionFootprint), false
	for change, err := range source.Changes(ctx) {
		r.at.Published++
		if err != nil {
			sent, err := r.innerGap(ctx, err, t)
			if long = long || sent; err != nil {
				return err
			}
			continue
		}
		var cut *group
		if a := change.Alteration; a != nil {
			r.at.Altered = r.at.Altered || a.Before != a.After
			if cut, err = r.sieve.alteration(ctx, &r.at, &r.current, change); err != nil {
				return err
			}
		} else {
			// The sieve is shown the change in its place, so that no copy escapes to the heap.
			r.pending = append(r.pending, change)
			if wanted, err := r.sieve.row(&r.at, &r.current, &r.pending[len(r.pending)-1]); err != nil {
				return err
			} else if !wanted {
				r.pending = r.pending[:len(r.pending)-1]
			} else if size += footprint(&change); size >= r.limit {
				cut = &group{kind: piece}
			}
		}
		if cut != nil {
			if err := r.sendPiece(ctx, cut, t); err != nil {
				return err
			}
			size, long = 0, true
		}
	}
	r.at.Bookmark, r.at.Source, r.at.CommitTime = r.consumer.Bookmark(), max(r.at.Source, t.position), t.time
	t.end, t.changes = r.at, len(r.pending)
	r.fetched.Store(r.at.Published)
	if long {
		return r.sendPiece(ctx, &group{kind: lastPiece, end: r.at}, t)
	} else if len(r.pending) == 0 {
		r.out.passOver(r.at)
		return nil
	}
	err := r.out.extend(ctx, r.limit-size, func(g *group) error {
		g.transactions, g.changes = push(g.transactions, t), push(g.changes, r.pending...)
		g.size, g.end = g.size+size, r.at
		return r.reduce(g, r.pending)
	})
	clear(r.pending)
	r.pending = r.pending[:0]
	return err
}

func (r *reader) reduce(g *group, changes []consumer.Change) error {
	if r.journal {
		return nil
	}
	return g.reducer.addAll(changes)
}

// sendPiece sends the pending changes in g.
func (r *reader) sendPiece(ctx context.Context, g *group, t transaction) error {
	r.fetched.Store(r.at.Published)
	g.transactions, g.changes = []transaction{t}, r.pending
	r.pending = make([]consumer.Change, 0, len(g.changes))
	if err := r.reduce(g, g.changes); err != nil {
		return err
	}
	return r.out.send(ctx, g)
}
