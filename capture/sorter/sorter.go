// Package sorter turns interleaved log events into committed transactions.
//
// A checkpoint never resumes past the start of an open transaction, so a
// restart rebuilds everything held here from the log (P1, P6). Open
// transactions stay within a memory budget and spill to disk beyond it (P5).
package sorter

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"redoline/pkg/table"
	"redoline/schemas"
)

const (
	// batchBytes of committed transactions are worth handing on at once.
	batchBytes = 256 << 10
	// queueBytes bounds the batches that wait to be published. A larger one
	// waits alone.
	queueBytes = 4 << 20
)

// Checkpoint is a place in a source's log. Its cursors mean something to the
// source alone.
type Checkpoint struct {
	// Position and Time are those up to which every commit has been read.
	Position uint64
	Time     time.Time
	// Read is the cursor before which every commit has been handed on.
	Read string
	// Resume is the cursor from which all transactions open at Read are whole.
	Resume string
	// Unparked is the ticket below which no parked snapshot is needed.
	Unparked int64
	Outlook
	// Awaited is set if the checkpoint must be stored before anything later is published.
	Awaited bool
	// Muted names the tables that have just had a gap, and whose next may be left out for that.
	Muted []table.Name
	// Dictionary returns what the source needs to know of its tables to go on
	// from Read. Any goroutine may call it, and it is cheap to call again.
	Dictionary func() Dictionary
}

// Dictionary is a source's own record of its tables.
type Dictionary struct {
	// Name changes whenever Bytes do.
	Name  string
	Bytes []byte
}

// Commit describes the end of a transaction.
type Commit struct {
	ID       string
	Position uint64
	Time     time.Time
}

// Batch is a run of committed transactions, and the place just after them.
type Batch struct {
	Transactions []*Transaction
	Checkpoint   Checkpoint
	// Drained is set if the source had nothing more to read.
	Drained bool
	// Open and the byte counts describe the transactions not yet committed.
	Open                       schemas.Open
	BytesInMemory, BytesOnDisk int64
	Changes                    Holding
	Serials                    Serials

	bytes int64
}

// Serials tells which transactions have ended. They are numbered from 1 as they
// begin: all below Oldest have, and Next is the next number.
type Serials struct{ Oldest, Next uint64 }

// Sorter holds open transactions. One goroutine feeds it; another receives
// from [Sorter.Batches] and calls [Sorter.Release].
type Sorter struct {
	// Private, if set, tells the tables whose entries must not leave the process.
	// Nothing is parked while an open transaction has one.
	Private func(table int) bool

	serial         uint64
	budget, used   int64
	spill          *spill
	oldest, newest *Transaction
	open           int64
	batch          Batch
	batches        chan Batch
	queue          *semaphore.Weighted

	parking   Parking
	parkedEnd int64
	// held is the resume point, and since when it has stood still.
	held struct {
		cursor string
		since  time.Time
	}
	counted struct {
		Holding
		at time.Time
	}
}

// New returns a sorter that keeps budget bytes of open transactions in memory
// and the rest in a file in dir. With a nil parking, it parks nothing.
func New(budget int64, dir string, parking Parking) (*Sorter, error) {
	spill, err := newSpill(dir)
	if err != nil {
		return nil, err
	}
	return &Sorter{
		budget:  budget,
		spill:   spill,
		parking: parking,
		batches: make(chan Batch, 64),
		queue:   semaphore.NewWeighted(queueBytes),
	}, nil
}

// Close frees the spill file, once both goroutines are done.
func (s *Sorter) Close() error { return s.spill.file.Close() }

// Begin opens a transaction whose first event lies at or after cursor.
func (s *Sorter) Begin(cursor string) *Transaction {
	t := transactions.Get().(*Transaction)
	s.serial++
	t.sorter, t.cursor, t.older, t.serial = s, cursor, s.newest, s.serial
	if s.newest != nil {
		s.newest.newer = t
	} else {
		s.oldest = t
	}
	s.newest = t
	s.open++
	t.account()
	return t
}

// Commit queues t for the next batch. The caller must not use it again.
func (s *Sorter) Commit(t *Transaction, c Commit) {
	if t.Empty() {
		s.Discard(t)
		return
	}
	s.close(t)
	t.Commit = c
	s.batch.Transactions = append(s.batch.Transactions, t)
	s.batch.bytes += t.memory + int64(len(t.full)*chunkBytes) + transactionOverhead
}

// Discard forgets t. The caller must not use it again.
func (s *Sorter) Discard(t *Transaction) {
	s.close(t)
	t.release()
}

// Open yields the open transactions, oldest first.
func (s *Sorter) Open() iter.Seq[*Transaction] {
	return func(yield func(*Transaction) bool) {
		for t := s.oldest; t != nil && yield(t); {
			t = t.newer
		}
	}
}

// DiscardOpen forgets every open transaction, for a source that is about to
// read them again.
func (s *Sorter) DiscardOpen() {
	for s.oldest != nil {
		s.Discard(s.oldest)
	}
}

func (s *Sorter) close(t *Transaction) {
	if t.older != nil {
		t.older.newer = t.newer
	} else {
		s.oldest = t.newer
	}
	if t.newer != nil {
		t.newer.older = t.older
	} else {
		s.newest = t.older
	}
	t.older, t.newer = nil, nil
	s.open--
	s.used -= t.memory
}

// Due reports whether enough has committed that the source should call
// [Sorter.Progress] before it reads on.
func (s *Sorter) Due() bool { return s.batch.bytes >= batchBytes }

// Progress hands on what has committed, with the place that the source has
// reached. It fills in at.Resume, and waits while the queue is full.
func (s *Sorter) Progress(ctx context.Context, at Checkpoint, drained bool) error {
	at.Resume, at.Unparked, at.Drained = at.Read, s.parkedEnd, drained
	if s.oldest != nil {
		at.Resume = s.oldest.cursor
	}
	if first, _, parked := splitResume(at.Resume); parked {
		at.Unparked = first
	}
	b := s.batch
	b.Checkpoint, b.Drained, b.bytes = at, drained, min(b.bytes, queueBytes)
	b.Open, b.BytesInMemory, b.BytesOnDisk, b.Changes = s.DescribeOpen(), s.used, s.spill.size(), s.holding()
	if b.Serials = (Serials{s.serial + 1, s.serial + 1}); s.oldest != nil {
		b.Serials.Oldest = s.oldest.serial
	}
	if err := s.queue.Acquire(ctx, b.bytes); err != nil {
		return fmt.Errorf("queue a batch: %w", err)
	}
	select {
	case s.batches <- b:
		s.batch = Batch{Transactions: make([]*Transaction, 0, len(b.Transactions))}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// DescribeOpen counts the open transactions, and describes the oldest.
func (s *Sorter) DescribeOpen() schemas.Open {
	open := schemas.Open{Count: s.open}
	if t := s.oldest; t != nil {
		open.OldestID, open.OldestMillis, open.OldestChanges, open.OldestBytes = t.Began.id(), t.Began.Unix*1000, int64(t.changes), t.size
	}
	return open
}

// Finish closes [Sorter.Batches]. The feeding goroutine calls it last.
func (s *Sorter) Finish() { close(s.batches) }

// Batches delivers committed transactions in commit order.
func (s *Sorter) Batches() <-chan Batch { return s.batches }

// Release frees a batch's transactions and its room in the queue.
func (s *Sorter) Release(b Batch) {
	for _, t := range b.Transactions {
		t.release()
	}
	s.queue.Release(b.bytes)
}

// makeRoom spills the largest transactions until half the budget is free, so
// that the cost of ranking them is spread over many changes.
func (s *Sorter) makeRoom() error {
	ranked := slices.SortedFunc(s.Open(), func(a, b *Transaction) int { return cmp.Compare(b.memory, a.memory) })
	for _, t := range ranked {
		if s.used <= s.budget/2 {
			break
		}
		if err := t.moveToDisk(); err != nil {
			return err
		}
	}
	return nil
}
