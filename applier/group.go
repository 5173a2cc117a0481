package applier

import (
	"context"
	"sync"
	"time"

	"redoline/pkg/consumer"
	"redoline/pkg/table"
	"redoline/pkg/wait"
)

// transaction is a source transaction's place in a group.
type transaction struct {
	id       string
	position uint64
	offset   int64
	time     time.Time
	changes  int
	end      Position
}

func (t *transaction) commit() Commit { return Commit{t.position, t.time, t.offset} }

type groupKind uint8

const (
	// wholeTransactions may be none, if only a watermark moved the position.
	wholeTransactions groupKind = iota
	// A long transaction is one that is too large for a group, or that changes a
	// schema. It comes as pieces, then a lastPiece. Each has the transaction.
	piece
	lastPiece
	newSelection
	gap
	// A barrier holds the reader until all before it is written.
	barrier
	endOfInput
)

// group is what the reader hands to the writer.
type group struct {
	kind         groupKind
	transactions []transaction
	changes      []consumer.Change
	// reducer has seen all the changes, or for a journal none.
	reducer reducer
	// size estimates the memory held.
	size int64
	end  Position

	// loads, and then alteration, follow the changes of a piece.
	loads      []*TableLoad
	alteration *consumer.Change
	tables     []*table.Table
	gap        *consumer.Gap
	err        error
}

// footprint estimates the memory that a change holds: its Kafka record, its
// place in the reducer, and a slice for each value.
func footprint(c *consumer.Change) int64 {
	size := len(c.Body()) + 24*len(c.Table.Columns)
	if len(c.Table.Key) == 0 {
		size *= 2
	}
	return int64(size + 400)
}

// transactionFootprint is the size of a [transaction].
const transactionFootprint = 176

// queue passes groups from the reader to the writer. The reader fills one open
// group, which the writer takes as it is when it has nothing else to do. So
// groups grow just as much as the writer falls behind.
type queue struct {
	mu   sync.Mutex
	open *group
	// sealed takes groups that can grow no more, and so holds the reader back.
	sealed chan *group
	// caughtUp tells the writer that waiting will not add to the open group.
	caughtUp wait.Bell
}

func newQueue() *queue { return &queue{sealed: make(chan *group), caughtUp: wait.NewBell()} }

// extend calls add with the open group, having sealed one that is larger than size.
func (q *queue) extend(ctx context.Context, size int64, add func(*group) error) error {
	q.mu.Lock()
	if q.open != nil && q.open.size > size {
		q.mu.Unlock()
		if err := q.send(ctx, nil); err != nil {
			return err
		}
		q.mu.Lock()
	}
	defer q.mu.Unlock()
	err := add(q.opened())
	if err != nil {
		// It may hold a part of a transaction.
		q.open = nil
	}
	return err
}

// passOver moves the open group's end past what has nothing to write.
func (q *queue) passOver(end Position) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.opened().end = end
}

// opened is called with the lock held.
func (q *queue) opened() *group {
	if q.open == nil {
		q.open = &group{}
	}
	return q.open
}

func (q *queue) takeOpen() *group {
	q.mu.Lock()
	defer q.mu.Unlock()
	g := q.open
	q.open = nil
	return g
}

// send hands over the open group and then next, unless that is nil.
func (q *queue) send(ctx context.Context, next *group) error {
	for _, g := range []*group{q.takeOpen(), next} {
		if g == nil {
			continue
		}
		select {
		case q.sealed <- g:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (q *queue) wake() { q.caughtUp.Ring() }

// patience is how long an idle writer lets the open group grow.
const patience = 100 * time.Millisecond

// receive returns the next group, or nil if none comes soon or before other news.
func (q *queue) receive(ctx context.Context, news wait.Bell) (*group, error) {
	select {
	case g := <-q.sealed:
		return g, nil
	case <-q.caughtUp:
	case <-news:
	case <-time.After(patience):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return q.takeOpen(), nil
}

// push is append that doubles. Append grows a long slice by a quarter, and so
// allocates five times its final size.
func push[T any](s []T, items ...T) []T {
	if len(s)+len(items) > cap(s) {
		s = append(make([]T, 0, 2*len(s)+len(items)), s...)
	}
	return append(s, items...)
}
