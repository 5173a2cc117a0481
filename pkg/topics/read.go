package topics

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"redoline/pkg/stop"
)

// Cursor reads one topic in order. It also yields Kafka's own transaction
// markers, without which a reader could not tell that it has reached the end.
// It warns in the task's log while a [Stall] holds it back.
type Cursor struct {
	task   Task
	topic  string
	client *kgo.Client
	// stable is the first offset that the last fetch could not have returned.
	stable int64
	next   int64

	// moved is set by each Poll that has records.
	moved    atomic.Bool
	watching sync.WaitGroup
}

// Read returns a cursor at offset.
func (t Task) Read(topic string, offset int64) (*Cursor, error) {
	client, err := t.Client(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().At(offset)}}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(),
		kgo.FetchMaxWait(500*time.Millisecond),
		// A fetch grows up to twenty times when it is unpacked into records.
		kgo.FetchMaxPartitionBytes(512<<10),
		kgo.DisableFetchSessions(),
		// A leader that was cut off and deposed gives no error, only nothing new.
		kgo.MetadataMaxAge(5*time.Second),
	)
	if err != nil {
		return nil, err
	}
	c := &Cursor{task: t, topic: topic, client: client, next: offset}
	c.watching.Go(c.warnOfStalls)
	return c, nil
}

// Close ends the cursor's connections.
func (c *Cursor) Close() {
	c.client.Close()
	c.watching.Wait()
}

// Stable returns the offset up to which Kafka had settled every transaction
// at the last Poll.
func (c *Cursor) Stable() int64 { return c.stable }

// Poll waits for more records.
func (c *Cursor) Poll(ctx context.Context) ([]*kgo.Record, error) {
	for {
		var records []*kgo.Record
		fetches := c.client.PollFetches(ctx)
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			if len(p.Records) > 0 {
				records, c.stable = append(records, p.Records...), p.LastStableOffset
			}
		})
		if err := fetches.Err(); err != nil && (len(records) == 0 || !errors.Is(err, ctx.Err())) {
			return nil, c.explain(ctx, err)
		}
		if len(records) > 0 {
			c.next = records[len(records)-1].Offset + 1
			c.moved.Store(true)
			return records, nil
		}
	}
}

func (c *Cursor) explain(ctx context.Context, err error) error {
	if errors.Is(err, kerr.OffsetOutOfRange) {
		switch extent, unknown := c.task.Describe(ctx, c.topic); {
		case unknown != nil && !errors.Is(unknown, ErrNoTask):
			return unknown
		case unknown == nil && extent.Start <= c.next && c.next <= extent.End:
			return fmt.Errorf("read %s: a broker that no longer leads it lacks offset %d", c.topic, c.next)
		}
	}
	if _, lost := errors.AsType[*kgo.ErrDataLoss](err); lost || errors.Is(err, kerr.OffsetOutOfRange) {
		return c.task.Lost(c.topic, fmt.Sprintf("records that were still to be read are gone: %v", err))
	}
	return c.task.Explain(fmt.Errorf("read %s: %w", c.topic, err))
}

// Lost is the stop for a topic that no longer holds what was published.
func (t Task) Lost(topic, problem string) *stop.Error {
	return &stop.Error{
		Subject: "topic " + topic, Problem: problem,
		Remedy: "run a new --task, and `redoline reload` its tables; or, while the source has the logs, give that task --mode cdc " +
			fmt.Sprintf("with --start-at the target's position, which `redoline status --task %s --target …` shows (not for a PostgreSQL source)", t.Name),
	}
}

// scan visits the committed records from offset start up to end. It waits for
// a Kafka transaction that is open there.
func (t Task) scan(ctx context.Context, topic string, start, end int64, visit func(*kgo.Record) error) error {
	if start >= end {
		return nil
	}
	cursor, err := t.Read(topic, start)
	if err != nil {
		return err
	}
	defer cursor.Close()
	for next := start; next < end; {
		records, err := cursor.Poll(ctx)
		if err != nil {
			return err
		}
		for _, r := range records {
			if next = r.Offset + 1; r.Offset >= end || r.Attrs.IsControl() {
				continue
			}
			if err := visit(r); err != nil {
				return Unreadable(r, err)
			}
		}
	}
	return nil
}

// Unreadable is the stop for a record that cannot be decoded.
func Unreadable(r *kgo.Record, err error) error {
	return &stop.Error{
		Subject: "topic " + r.Topic, Position: fmt.Sprintf("offset %d", r.Offset), Problem: err.Error(),
		Remedy: "if a newer Redoline wrote it, upgrade this one; if another program did, capture the changes again under a new --task",
	}
}
