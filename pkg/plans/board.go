package plans

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"redoline/pkg/table"
	"redoline/pkg/topics"
	"redoline/schemas"
)

// Board follows a task's plans topic. Any goroutine may use it. What it returns
// must not be modified, and may show a part of one Kafka transaction: capture
// writes chunks before the load that counts them.
type Board struct {
	task      topics.Task
	client    *kgo.Client
	cancel    context.CancelFunc
	following sync.WaitGroup

	mu      sync.Mutex
	next    int64
	err     error
	changed chan struct{}
	private schemas.ID
	// entries holds all by their keys. The maps after it are its indexes.
	entries  map[string]Entry
	loads    map[int64]*Load
	chunks   map[int64]map[int]*Chunk
	requests map[string]*Request
	// read lists, by load, the numbers of its chunks as they were read.
	read map[int64][]int
}

// Open reads the topic to its end, and goes on following it. It returns
// [topics.ErrNoTask] if no capture that knows of loads has run for the task.
func Open(ctx context.Context, task topics.Task) (*Board, error) {
	return open(ctx, task, task.Describe)
}

// Glance is [Open] without waiting for a Kafka transaction that is open, so the
// board may lack that one's entries and all that follow them.
func Glance(ctx context.Context, task topics.Task) (*Board, error) {
	return open(ctx, task, task.DescribeStable)
}

func open(ctx context.Context, task topics.Task, describe func(context.Context, string) (topics.Extent, error)) (*Board, error) {
	extent, err := describe(ctx, task.Plans())
	if err != nil {
		return nil, err
	}
	b := &Board{
		task: task, next: extent.Start, changed: make(chan struct{}), entries: map[string]Entry{},
		loads: map[int64]*Load{}, chunks: map[int64]map[int]*Chunk{}, requests: map[string]*Request{}, read: map[int64][]int{},
	}
	if b.client, err = task.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0)); err != nil {
		return nil, err
	}
	cursor, err := task.Read(task.Plans(), extent.Start)
	if err != nil {
		b.client.Close()
		return nil, err
	}
	following, cancel := context.WithCancel(context.WithoutCancel(ctx))
	b.cancel = cancel
	b.following.Go(func() { b.follow(following, cursor) })
	if err := b.Reach(ctx, extent.End); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Close ends the board's connections.
func (b *Board) Close() {
	b.cancel()
	b.following.Wait()
	b.client.Close()
}

func (b *Board) follow(ctx context.Context, cursor *topics.Cursor) {
	defer cursor.Close()
	for err := error(nil); err == nil; {
		var records []*kgo.Record
		records, err = cursor.Poll(ctx)
		b.mu.Lock()
		for i := 0; err == nil && i < len(records); i++ {
			err = b.add(records[i])
		}
		b.err = err
		close(b.changed)
		b.changed = make(chan struct{})
		b.mu.Unlock()
	}
}

func (b *Board) add(r *kgo.Record) (err error) {
	if b.next = r.Offset + 1; r.Attrs.IsControl() {
		return nil
	}
	key := string(r.Key)
	e := b.entries[key]
	if r.Value == nil {
		e.Remove = true
	} else if e, err = parseEntry(r.Value); err != nil {
		return topics.Unreadable(r, err)
	}
	e.offset = r.Offset
	set(b.entries, key, e, e.Remove)
	switch {
	case e.Load != nil:
		set(b.loads, e.Load.ID, e.Load, e.Remove)
	case e.Request != nil:
		set(b.requests, e.Request.ID, e.Request, e.Remove)
	case e.Chunk != nil:
		chunks := b.chunks[e.Chunk.Load]
		if chunks == nil {
			chunks = map[int]*Chunk{}
		}
		if before := chunks[e.Chunk.Number]; e.Chunk.Read != nil && (before == nil || before.Read == nil) {
			b.read[e.Chunk.Load] = append(b.read[e.Chunk.Load], e.Chunk.Number)
		}
		set(chunks, e.Chunk.Number, e.Chunk, e.Remove)
		if set(b.chunks, e.Chunk.Load, chunks, len(chunks) == 0); len(chunks) == 0 {
			delete(b.read, e.Chunk.Load)
		}
	}
	return nil
}

func set[K comparable, V Entry | *Load | *Request | *Chunk | map[int]*Chunk](m map[K]V, key K, value V, remove bool) {
	if m[key] = value; remove {
		delete(m, key)
	}
}

// Changed returns a channel that is closed at the next change, and the error
// that has ended the following, if one has. After that, open another board.
func (b *Board) Changed() (<-chan struct{}, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.changed, b.err
}

// Reach waits until the board has read all that lies below an offset.
func (b *Board) Reach(ctx context.Context, offset int64) error {
	for {
		b.mu.Lock()
		next, changed, err := b.next, b.changed, b.err
		b.mu.Unlock()
		if err != nil || next >= offset {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Confirm is Reach for the end of a committed Kafka transaction. As those can
// tear, it fails unless the board shows the entries that the records wrote.
func (b *Board) Confirm(ctx context.Context, end int64, records []*kgo.Record) error {
	if err := b.reachUnlessHanging(ctx, end); err != nil {
		return err
	}
	last := map[string]*kgo.Record{}
	for _, r := range records {
		last[string(r.Key)] = r
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for key, r := range last {
		if e, ok := b.entries[key]; r.Value != nil && (!ok || e.offset < r.Offset) {
			return fmt.Errorf("%s lacks offset %d, of a Kafka transaction that was committed", r.Topic, r.Offset)
		}
	}
	return nil
}

// markerWithin is how long a commit's marker takes before it is looked for.
const markerWithin = 2 * time.Second

// reachUnlessHanging fails if capture's own transaction hangs, as only its next session closes that.
func (b *Board) reachUnlessHanging(ctx context.Context, offset int64) error {
	for {
		limited, cancel := context.WithTimeout(ctx, markerWithin)
		err := b.Reach(limited, offset)
		late := errors.Is(err, limited.Err())
		if cancel(); err == nil || !late || ctx.Err() != nil {
			return err
		}
		stalls, _ := b.task.Stalls(ctx, b.task.Plans()) // Reach meets Kafka's faults too.
		for _, s := range stalls {
			if s.Cause == topics.Hanging && s.TransactionalID == b.task.ID() {
				return fmt.Errorf("%s lacks the commit marker of the Kafka transaction at offset %d", s.Topic, s.Offset)
			}
		}
	}
}

// Sync waits until the board has read all that was written before the call.
func (b *Board) Sync(ctx context.Context) error {
	extent, err := b.task.Describe(ctx, b.task.Plans())
	if err != nil {
		return err
	}
	return b.Reach(ctx, extent.End)
}

// Post writes a target's or an operator's entries, and waits until the board shows them.
func (b *Board) Post(ctx context.Context, entries ...Entry) error {
	if len(entries) == 0 {
		return nil
	}
	private, err := b.privateID(ctx)
	if err != nil {
		return err
	}
	records := make([]*kgo.Record, len(entries))
	for i, e := range entries {
		records[i] = e.Record(b.task, private)
	}
	if err := topics.Produce(ctx, b.client, records...); err != nil {
		return b.task.Explain(err)
	}
	return b.Reach(ctx, records[len(records)-1].Offset+1)
}

func (b *Board) privateID(ctx context.Context) (schemas.ID, error) {
	b.mu.Lock()
	id := b.private
	b.mu.Unlock()
	if id != 0 {
		return id, nil
	}
	state, err := b.task.ReadState(ctx)
	if err != nil {
		return 0, err
	}
	text := schemas.ForKind(schemas.KindPrivate).Text
	at := slices.IndexFunc(state.Schemas, func(s schemas.Schema) bool { return s.Text == text })
	if at < 0 {
		return 0, fmt.Errorf("write to %s: capture has not finished setting the task up", b.task.Plans())
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.private = state.Schemas[at].ID
	return b.private, nil
}

func (b *Board) find(e Entry) Entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.entries[e.key()]
}

// Task returns nil until capture has described the task.
func (b *Board) Task() *Task { return b.find(Entry{}).Task }

// Load returns nil if there is no such load, or no longer.
func (b *Board) Load(id int64) *Load { return b.find(Entry{Load: &Load{ID: id}}).Load }

// Chunk returns nil if there is no such chunk, or no longer.
func (b *Board) Chunk(id ChunkID) *Chunk { return b.find(Entry{Chunk: &Chunk{ChunkID: id}}).Chunk }

// IsCopied reports whether some target has reported the chunk.
func (b *Board) IsCopied(id ChunkID) bool { return b.find(Entry{Copied: &Copied{id}}).Copied != nil }

// IsDone reports whether some target has reported the load.
func (b *Board) IsDone(load int64) bool { return b.find(Entry{Done: &Done{load}}).Done != nil }

// Loads returns all loads, oldest first.
func (b *Board) Loads() []*Load {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.SortedFunc(maps.Values(b.loads), func(x, y *Load) int { return cmp.Compare(x.ID, y.ID) })
}

// Latest returns each table's newest load among those for a target.
func (b *Board) Latest(target string) map[table.Name]*Load {
	latest := map[table.Name]*Load{}
	for _, l := range b.Loads() {
		if l.Target == "" || l.Target == target {
			latest[l.Table] = l
		}
	}
	return latest
}

// Chunks returns a load's chunks by their numbers.
func (b *Board) Chunks(load int64) []*Chunk {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.SortedFunc(maps.Values(b.chunks[load]), func(x, y *Chunk) int { return cmp.Compare(x.Number, y.Number) })
}

// ReadChunks returns the numbers of a load's chunks in the order in which this
// board saw them read, but for the first skip.
func (b *Board) ReadChunks(load int64, skip int) []int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.read[load][min(skip, len(b.read[load])):])
}

// Requests returns those that capture has not taken yet.
func (b *Board) Requests() []*Request {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.SortedFunc(maps.Values(b.requests), func(x, y *Request) int { return cmp.Compare(x.ID, y.ID) })
}

// Stale returns tombstones for the chunks and reports of loads that are over.
func (b *Board) Stale() (stale []Entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range b.entries {
		var id int64
		switch {
		case e.Chunk != nil:
			id = e.Chunk.Load
		case e.Copied != nil:
			id = e.Copied.Load
		case e.Done != nil:
			id = e.Done.Load
		default:
			continue
		}
		if l := b.loads[id]; l == nil || l.Phase != Pending && l.Phase != Reading && l.Phase != Read {
			e.Remove = true
			stale = append(stale, e)
		}
	}
	return stale
}
