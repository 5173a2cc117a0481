package capture

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"redoline/capture/sorter"
	"redoline/pkg/topics"
	"redoline/schemas"
)

const (
	// commitEvery bounds a Kafka transaction while the source has more to give.
	commitEvery = 100 * time.Millisecond
	// Inside a source transaction, the clock is read once in clockBytes of records.
	clockBytes = 128 << 10
)

var (
	watermarkHeader = topics.Header(schemas.KindWatermark)
	watermarkKey    = []byte("watermark")
	errStopping     = errors.New("capture is stopping")
)

// publisher turns the sorter's batches into records, each Kafka transaction
// ending with a watermark.
type publisher struct {
	log     *slog.Logger
	metrics *metrics
	ledger  *ledger
	parking *parking
	out     *outbox

	// mark is the next watermark, as far as it is known. at is the place that it
	// will name, and dictionary the source's name for the one that it names.
	mark       schemas.Watermark
	at         sorter.Checkpoint
	dictionary string
	// repeats counts the entries that the source will give although an earlier
	// session published them.
	repeats int64
	tables  tables

	envelope schemas.Envelope
	now      time.Time
	// unclocked counts the bytes since the clock was last read.
	unclocked int
	stopping  <-chan struct{}
	reported  report
}

// publishAll streams from reader. When ctx ends, it commits what it has sent.
// It calls beating once its watermarks have begun.
func (p *publisher) publishAll(ctx context.Context, reader Reader, sorted *sorter.Sorter, beating func()) error {
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(farewell, cancel) })()

	start, definitions := reader.Start()
	p.at, p.repeats, p.stopping, p.mark.Final = start, p.mark.Ahead, ctx.Done(), false
	p.reported = report{time.Now(), p.mark.Published, start.Position}
	if err := p.tables.open(ctx, p.ledger, definitions); err != nil {
		return err
	}
	if err := p.commit(sending); err != nil {
		return err
	}
	beating()
	p.log.Info("capturing", "tables", len(definitions), "position", start.Position)

	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	var readErr error
	go func() {
		defer sorted.Finish()
		readErr = reader.Stream(reading, sorted)
	}()
	err := p.publishBatches(sending, sorted)
	stopReading()
	for batch := range sorted.Batches() {
		sorted.Release(batch)
	}
	if errors.Is(err, errStopping) {
		return ctx.Err()
	} else if err != nil {
		return err
	}
	p.log.Info("captured", "changes", p.mark.Published, "position", p.mark.Position)
	if readErr == nil && p.mark.Published == 0 {
		p.log.Warn("no change to a selected table was found; if there should be one, check --tables, --start-at and the dictionary's object ids")
	}
	return blame(readErr)
}

func (p *publisher) publishBatches(ctx context.Context, sorted *sorter.Sorter) error {
	due := time.NewTimer(heartbeat)
	defer due.Stop()
	for {
		select {
		case batch, ok := <-sorted.Batches():
			if !ok {
				p.mark.Final = true
				return p.commit(ctx)
			}
			err := p.publishBatch(ctx, batch)
			if sorted.Release(batch); err != nil {
				return err
			}
			if p.out.opened.IsZero() {
				continue
			}
			// The source was drained when it made this batch, and may have made more since.
			more := !batch.Drained || len(sorted.Batches()) > 0
			if wait := commitEvery - time.Since(p.out.opened); wait > 0 && more {
				due.Reset(wait)
				continue
			}
		case <-due.C:
		}
		if err := p.commit(ctx); err != nil {
			return err
		}
		due.Reset(heartbeat)
	}
}

func (p *publisher) publishBatch(ctx context.Context, batch sorter.Batch) error {
	p.now = time.Now()
	e := &p.envelope
	visit := func(entry sorter.Entry, last bool) error {
		// A transaction too large for one Kafka transaction spans many.
		if e.Index++; e.Index > 0 && p.unclocked >= clockBytes {
			if err := p.commitIfDue(ctx); err != nil {
				return err
			}
		}
		e.Op, e.Last, p.unclocked = entry.Op, last, p.unclocked+envelopeBytes+len(entry.Data)
		return p.publish(ctx, entry)
	}
	for _, t := range batch.Transactions {
		e.TransactionID = append(e.TransactionID[:0], t.ID...)
		e.CommitPosition, e.CommitMillis, e.Index = t.Position, t.Time.UnixMilli(), -1
		if err := t.Each(visit); err != nil {
			return err
		}
	}
	// Only the last repeat shows that the right entries were passed over. Until
	// then the checkpoint stays, so that a source which gave others can be mended.
	if p.repeats == 0 {
		p.at, p.mark.Ahead = batch.Checkpoint, 0
	}
	p.mark.Open = batch.Open
	p.metrics.observe(batch)
	return nil
}

// commitIfDue is called inside a transaction, after its entry envelope.Index-1.
func (p *publisher) commitIfDue(ctx context.Context) error {
	p.now, p.unclocked = time.Now(), 0
	select {
	case <-p.stopping:
		p.mark.Final = true
		return errors.Join(errStopping, p.commitInside(ctx))
	default:
	}
	due := p.out.opened.Add(commitEvery)
	if p.out.opened.IsZero() { // Repeats send nothing, and standbys must not take that for death.
		due = time.UnixMilli(p.mark.PublishedMillis).Add(heartbeat)
	}
	if p.now.Before(due) {
		return nil
	}
	return p.commitInside(ctx)
}

func (p *publisher) commitInside(ctx context.Context) error {
	if p.repeats == 0 {
		previous := p.envelope
		previous.Index--
		p.mark.LastEntry = previous.Name()
	}
	return p.commit(ctx)
}

// commit ends the Kafka transaction with a watermark.
func (p *publisher) commit(ctx context.Context) (err error) {
	m := &p.mark
	p.now = time.Now()
	m.Sequence++
	m.Position, m.Read, m.Resume, m.PublishedMillis = p.at.Position, p.at.Read, p.at.Resume, p.now.UnixMilli()
	if !p.at.Time.IsZero() {
		m.CommitMillis = p.at.Time.UnixMilli()
	}
	if m.Selection = ""; m.Ahead == 0 {
		m.LastEntry = ""
		if m.Selection, err = p.tables.selection(ctx); err != nil {
			return err
		}
	}
	if d := p.at.Dictionary(); d.Name != p.dictionary {
		if m.Dictionary, err = p.ledger.storeDictionary(ctx, d); err != nil {
			return err
		}
		p.dictionary = d.Name
	}
	value := m.Append(p.out.buffer(0), p.ledger.control[schemas.KindWatermark])
	if err := p.out.send(ctx, p.now, watermarkKey, watermarkHeader, value); err != nil {
		return err
	}
	if err := p.out.commit(ctx); err != nil {
		return err
	}
	p.metrics.committed(m)
	p.report()
	if err := p.parking.trim(ctx, p.at.Unparked); err != nil {
		p.log.Warn("cannot trim the topic of parked transactions, so it grows", "cause", err)
	}
	return p.ledger.dropDictionaries(ctx, m.Dictionary)
}

// report is the last line of progress in the log.
type report struct {
	at        time.Time
	published int64
	position  uint64
}

const reportEvery = 10 * time.Second

func (p *publisher) report() {
	last, m := p.reported, &p.mark
	if elapsed := p.now.Sub(last.at); elapsed >= reportEvery {
		if m.Published != last.published {
			p.log.Info("capturing", "changes", m.Published, "per_second", int64(float64(m.Published-last.published)/elapsed.Seconds()), "position", m.Position)
		}
		p.reported = report{p.now, m.Published, m.Position}
	}
}
