package capture

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"redoline/pkg/consumer"
	"redoline/pkg/mapping"
	"redoline/pkg/plans"
	"redoline/pkg/stop"
	"redoline/pkg/table"
	"redoline/pkg/wait"
	"redoline/schemas"
)

const (
	// A chunk is halved once it has failed in splitAfter rounds, and one that
	// cannot be fails the load after giveUpAfter.
	splitAfter, giveUpAfter = 2, 6
	// A load says what it waits for after noteAfter.
	noteAfter = 5 * time.Second
)

// load takes one load through its rounds.
type load struct {
	plans.Load
	loads  *loads
	jobs   context.Context
	cancel context.CancelFunc
	// gone is set once another load has taken its place.
	gone bool
	// order is the table's rank among those to load, the highest first.
	order int

	// chunks is by their numbers. unread lists those that the open round has yet
	// to try, and trying counts those that it is reading.
	chunks []plans.Chunk
	unread []int
	trying int
	// After a chunk has failed, no other is begun for pause, until resumeAt.
	pause    time.Duration
	resumeAt time.Time
	// mapped is nil until this session has taken the load up. blocks is a schema id.
	mapped *mapping.Table
	blocks schemas.ID
	// working is set while a job cuts the table or closes a round.
	working bool
	// notBefore delays the next round, and waitingSince is when it became due.
	notBefore, waitingSince time.Time
	// pin is set if the source is a [Pinner]. Those up to the serial stalePins are too old for the load.
	pin       *pin
	stalePins int
}

func (d *load) underWay() bool {
	return !d.gone && (d.Phase == plans.Pending || d.Phase == plans.Reading || d.Phase == plans.Read)
}

// findMember comes before each step, as schema changes replace members and leave the roster as it was.
func (d *load) findMember() {
	m := d.loads.route.members[d.loads.members[d.Table].Source]
	if d.loads.members[d.Table], d.order = m, 0; m.mapped != nil {
		d.order = m.mapped.LoadOrder
	}
}

// queued counts the chunks that wait for a session, or soon will.
func (d *load) queued() int {
	if d.working && d.Phase == plans.Pending {
		return 1
	}
	return len(d.unread)
}

func (d *load) store() {
	stored := d.Load
	stored.Rounds = slices.Clone(d.Rounds)
	d.loads.unposted = append(d.loads.unposted, plans.Entry{Load: &stored})
}

func (d *load) storeChunk(number int) {
	d.loads.unposted = append(d.loads.unposted, plans.Entry{Chunk: new(d.chunks[number])})
}

// enter ends the load's work.
func (d *load) enter(phase plans.Phase) {
	d.cancel()
	if d.Phase, d.unread, d.chunks = phase, nil, nil; phase != plans.Failed {
		d.Note, d.Remedy = "", ""
	}
	d.store()
}

func (d *load) fail(problem, remedy string) {
	d.Note = problem
	d.Remedy = remedy + "; then start capture again, or run: " + plans.ReloadCommand(d.loads.route.Name, d.Table)
	d.loads.route.log.Error("a load has failed; the other tables go on", "table", d.Table.String(), "problem", d.Note, "remedy", d.Remedy)
	d.enter(plans.Failed)
}

func (d *load) restart(reason string) { d.loads.begin(d.Table, d.Wish, d.Try+1, reason) }

// work runs a call to the source apart. then is skipped if the load is over by
// then, or the call has failed in a way that ends it.
func (d *load) work(call func() error, always func(), then func(error)) {
	d.loads.loading.spawn(func() func() error {
		err := d.loads.loading.persist(d.jobs, call)
		return func() error {
			always()
			refusal, refused := errors.AsType[*stop.Error](err)
			switch _, ofKafka := errors.AsType[kafkaError](err); {
			case wait.IsOver(d.jobs.Done()):
			case ofKafka:
				return err
			case errors.Is(err, ErrMoved):
				d.restart(err.Error())
			case refused:
				d.fail(refusal.Problem, refusal.Remedy)
			default:
				then(err)
			}
			return nil
		}
	})
}

// step reports whether the load waits for the log to be read further. It begins
// a round only with room for more chunks, so that its position is fresh.
func (d *load) step(ctx context.Context, room bool) (waiting bool, err error) {
	r, m := d.loads.route, d.loads.members[d.Table]
	switch {
	case m.Shuffled && len(d.Rounds) > 1:
		d.restart("the source has moved its rows")
		return false, nil
	case d.Phase == plans.Read:
		if r.board.IsDone(d.ID) {
			d.enter(plans.Released)
		}
		return false, nil
	case m.mapped == nil:
		d.fail("the table's definition cannot be replicated", "see `redoline check`, and change the table or its mapping")
		return false, nil
	case d.Phase == plans.Reading && m.Unsettled:
		d.restart("the table has had a gap")
		return false, nil
	case d.Phase == plans.Reading && !sameRows(r.ledger.state.Tables[d.Schema], m.mapped.Target):
		d.restart("the table's definition has changed")
		return false, nil
	case d.lostPin(): // It is not the load's fault, and so no try.
		d.loads.begin(d.Table, d.Wish, d.Try, "its snapshot ended with the capture that took it")
		return false, nil
	case d.working:
		return false, nil
	case m.Unsettled:
		d.settle(m)
		return true, nil
	case m.Hidden:
		return true, nil
	}
	if d.Phase == plans.Reading && !d.round().Closed {
		return false, d.proceed(ctx, m)
	}
	if !room || time.Now().Before(d.notBefore) {
		return false, nil
	}
	position, from := m.choose(d.loads.loading.publisher.settled.Position, r.bookmark)
	if pinner, ok := d.loads.loading.source.(Pinner); ok {
		var awaited string
		if position, from, awaited = d.choosePin(pinner, m); position == 0 {
			d.waitFor(awaited)
			return true, nil
		}
	} else if position == 0 || time.Since(d.loads.loading.reached) > freshFor || len(d.Rounds) > 0 && position <= d.round().Position {
		d.waitFor("the source's log to be read up to the present, and a moment with no commit on the table")
		return true, nil
	}
	if d.waitingSince = (time.Time{}); d.Phase == plans.Pending {
		d.cut(m, position, from)
	} else {
		d.reopen(position)
	}
	return false, nil
}

func sameRows(a, b *table.Table) bool {
	return a != nil && slices.Equal(a.Columns, b.Columns) && slices.Equal(a.Key, b.Key)
}

func (d *load) round() *plans.Round { return &d.Rounds[len(d.Rounds)-1] }

func (d *load) waitFor(what string) {
	if d.waitingSince.IsZero() {
		d.waitingSince = time.Now()
	}
	if note := "waiting for " + what; note != d.Note && time.Since(d.waitingSince) >= noteAfter {
		d.Note = note
		d.loads.route.log.Info("a load is "+note, "table", d.Table.String())
		d.store()
	}
}

// settle waits for the transactions that are open once the log has been read up
// to where the source stood during this session, and the source tells every gap again.
func (d *load) settle(m *member) {
	p := d.loads.loading.publisher
	muted := slices.Contains(p.at.Muted, m.Source)
	if m.barrier == 0 && !muted && !d.loads.loading.reached.IsZero() {
		m.barrier = p.serials.Next
	}
	switch {
	case m.barrier == 0 && muted:
		d.waitFor("a pause in the writes that caused its gap")
	case m.barrier == 0:
		d.waitFor("the source's log to be read up to the present")
	case p.serials.Oldest < m.barrier:
		d.waitFor(fmt.Sprintf("transaction %s, open since %s, which may have changed the table", p.open.OldestID, time.UnixMilli(p.open.OldestMillis).UTC().Format(time.RFC3339)))
	default:
		m.disturb(max(p.highest, p.at.Position))
		m.Unsettled, m.barrier, d.loads.route.reshaped = false, 0, true
	}
}

// cut begins the first round. The table is cut after its position is taken, so
// that no row lies outside the ranges then.
func (d *load) cut(m *member, position uint64, from consumer.Bookmark) {
	var (
		source, mapped, schema = d.loads.loading.source, m.mapped, m.label.schema
		hints                  = Hints{ChunkBytes: d.loads.loading.ChunkBytes, Chunks: mapped.Chunks, Partitions: mapped.Partitions, SecretKey: mapped.ConcealsKey(), Position: position}
		cut                    plans.Cut
		design                 *table.Design
	)
	hints.Whole, d.working = d.loads.route.mode != plans.FullLoad, true
	// Another target's load of the table may still need to hear of it.
	if m.Shuffled && !slices.ContainsFunc(d.loads.byTable[d.Table], func(other *load) bool { return other != d && other.underWay() }) {
		m.Shuffled, d.loads.route.reshaped = false, true
	}
	d.work(func() (err error) {
		if cut, err = source.Cut(d.jobs, mapped.Source, hints); err == nil {
			design, err = source.Design(d.jobs, mapped.Source)
		}
		return err
	}, func() { d.working = false }, func(err error) {
		if err != nil { // As for a few seconds after DDL.
			d.loads.route.log.Info("a load waits for a later position", "table", d.Table.String(), "cause", err)
			d.notBefore, d.stalePins = time.Now().Add(time.Second), d.loads.loading.pins.serial
			return
		}
		d.Phase, d.Note, d.Schema, d.From, d.Design = plans.Reading, "", schema, from, mapped.Design(design)
		d.Origin = plans.Origin{Database: d.loads.loading.publisher.database, Table: mapped.Source.Name, Filter: mapped.Filter, Partitions: mapped.Partitions}
		d.Digits, d.Partial, d.Omitted, d.Private = cut.Digits, cut.Partial, cut.Omitted, cut.Private
		d.Rounds = []plans.Round{{Position: position, Time: time.Now().UTC()}}
		for _, r := range cut.Ranges {
			d.addChunk(r)
		}
		d.loads.route.log.Info("loading a table", "table", d.Table.String(), "chunks", d.Chunks, "position", position)
		d.store()
	})
}

func (d *load) addChunk(r plans.Range) {
	d.chunks = append(d.chunks, plans.Chunk{ChunkID: plans.ChunkID{Load: d.ID, Number: d.Chunks}, Range: r})
	d.storeChunk(d.Chunks)
	d.Chunks++
}

// reopen begins a later round.
func (d *load) reopen(position uint64) {
	for number := range d.Chunks {
		c := &d.chunks[number]
		if c.Read != nil || c.Failures < splitAfter {
			continue
		}
		if low, high, ok := d.loads.loading.source.Split(c.Range); ok {
			c.Range, c.Failures = low, 0
			// In this order, no part of the Kafka transaction can pass for a whole plan.
			d.addChunk(high)
			d.storeChunk(number)
		} else if c.Failures >= giveUpAfter {
			d.fail("the source cannot show even its smallest chunk as of a recent position", "raise the source's undo retention, and that of the table's LOBs")
			return
		}
	}
	d.Note, d.mapped, d.Rounds = "", nil, append(d.Rounds, plans.Round{Position: position, Time: time.Now().UTC()})
	d.loads.route.log.Info("a load goes on at a later position", "table", d.Table.String(), "round", len(d.Rounds), "position", position)
	d.store()
}

// proceed takes up the open round, and closes it once nothing more can be read in it.
func (d *load) proceed(ctx context.Context, m *member) error {
	if d.mapped == nil {
		if err := d.takeUp(ctx, m); err != nil {
			return err
		}
	}
	if len(d.unread) > 0 || d.trying > 0 {
		return nil
	}
	source, definition, private := d.loads.loading.source, d.mapped.Source, d.Private
	d.working = true
	d.work(func() error { return source.Unmoved(d.jobs, definition, private) }, func() { d.working = false }, func(err error) {
		if err != nil {
			d.restart(err.Error())
			return
		}
		d.close()
	})
	return nil
}

func (d *load) takeUp(ctx context.Context, m *member) error {
	r := d.loads.route
	if err := d.loads.backlog.open(ctx); err != nil {
		return err
	}
	ids, err := r.ledger.register(ctx, r.Load(), schemas.ForBlocks(m.mapped.Target))
	if err != nil {
		return err
	}
	d.mapped, d.blocks = m.mapped, ids[0]
	for number, c := range d.chunks {
		if c.Read == nil {
			d.unread = append(d.unread, number)
		}
	}
	return nil
}

func (d *load) close() {
	round, left, rows := d.round(), 0, int64(0)
	for _, c := range d.chunks {
		if c.Read == nil {
			left++
		} else if rows += c.Read.Rows; c.Read.Round == len(d.Rounds)-1 {
			round.Chunks++
		}
	}
	switch round.Closed = true; {
	case left == 0:
		d.Phase, d.chunks = plans.Read, nil
		d.loads.route.log.Info("a table is read", "table", d.Table.String(), "rows", rows)
	case d.Digits == "" || d.OneRound:
		d.restart("the source could not show the table as of one position for long enough")
		return
	case round.Chunks == 0: // As for a few seconds after DDL.
		d.notBefore = time.Now().Add(time.Second)
	}
	d.store()
}
