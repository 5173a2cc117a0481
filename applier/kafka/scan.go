package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

type listOffsets func(*kadm.Client, context.Context, ...string) (kadm.ListedOffsets, error)

// offsets returns one for each partition that the table uses.
func (l *lead) offsets(ctx context.Context, o *output, list listOffsets) ([]int64, error) {
	listed, err := list(l.admin, ctx, o.Topic)
	if err = errors.Join(err, listed.Error()); err != nil {
		return nil, l.explain(err)
	}
	offsets := make([]int64, o.Partitions)
	for i := range offsets {
		at, ok := listed.Lookup(o.Topic, int32(i))
		if offsets[i] = at.Offset; !ok {
			return nil, errors.New("a broker does not know all partitions of " + o.Topic)
		}
	}
	return offsets, nil
}

// scan visits a topic's committed records, in order within each partition. From
// inside an open Kafka transaction it adds that one's, which are all that follow
// the stable offset: one lane at a time writes a table, and Kafka ends a
// producer's transaction before it begins the next.
func (l *lead) scan(ctx context.Context, o *output, inside bool, visit func(*kgo.Record) error) error {
	start, err := l.offsets(ctx, o, (*kadm.Client).ListStartOffsets)
	if err != nil {
		return err
	}
	end, err := l.offsets(ctx, o, (*kadm.Client).ListEndOffsets)
	if err != nil {
		return err
	} else if !inside {
		return l.scanRange(ctx, o.Topic, start, end, kgo.ReadCommitted(), visit)
	}
	stable, err := l.offsets(ctx, o, (*kadm.Client).ListCommittedOffsets)
	if err == nil {
		err = l.scanRange(ctx, o.Topic, start, stable, kgo.ReadCommitted(), visit)
	}
	if err != nil {
		return err
	}
	return l.scanRange(ctx, o.Topic, stable, end, kgo.ReadUncommitted(), visit)
}

// scanPatience is how long records that are all written may take to come.
const scanPatience = time.Minute

func (l *lead) scanRange(ctx context.Context, topic string, start, end []int64, level kgo.IsolationLevel, visit func(*kgo.Record) error) error {
	unread := map[int32]kgo.Offset{}
	for i := range start {
		if start[i] < end[i] {
			unread[int32(i)] = kgo.NewOffset().At(start[i])
		}
	}
	if len(unread) == 0 {
		return nil
	}
	client, err := l.cluster.Client(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: unread}), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(level), kgo.KeepControlRecords(), kgo.DisableFetchSessions(),
		kgo.FetchMaxBytes(1<<20), kgo.FetchMaxWait(100*time.Millisecond),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	for done := map[int32]bool{}; len(done) < len(unread); {
		limited, cancel := context.WithTimeout(ctx, scanPatience)
		fetches := client.PollFetches(limited)
		if cancel(); fetches.Err() != nil {
			return l.explain(fetches.Err())
		}
		for r := range fetches.RecordsAll() {
			if r.Offset+1 >= end[r.Partition] {
				done[r.Partition] = true
			}
			if r.Offset < end[r.Partition] && !r.Attrs.IsControl() {
				if err := visit(r); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
