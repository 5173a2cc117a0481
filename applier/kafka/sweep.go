package kafka

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"redoline/pkg/scratch"
	"redoline/schemas"
)

// empty removes all rows of a table. Debezium's truncate event has no key, so
// compaction cannot keep it, and it has no place among the other partitions'
// events. So each row of a table that has a key gets a delete.
func (t *tx) empty(ctx context.Context, p *pen) error {
	if len(p.key) == 0 {
		e := event{op: opTruncate}
		e.payload, _ = p.appendEnvelope(nil, opTruncate, nil, nil, t.sweepOrigin(), t.now) // Only a value can fail.
		return t.send(p, &e)
	}
	if err := t.fault(t.lane.Flush(t.sending)); err != nil {
		return err
	}
	return t.sweep(ctx, p.output, nil, !t.lane.Opened().IsZero(), func(keys []string) error { return t.remove(p, keys) })
}

// sweepOrigin is the last commit that the lane has written, or else the present.
func (t *tx) sweepOrigin() *origin {
	return &origin{position: max(t.run.Position, t.task().Position.Source), time: t.now}
}

func (t *tx) remove(p *pen, keys []string) (err error) {
	from, e := t.sweepOrigin(), event{op: schemas.OpDelete}
	for _, key := range keys {
		e.key = append(e.key[:0], key[len(p.keyHead):len(key)-len(p.closing)]...)
		if e.payload, err = p.appendRemoval(e.payload[:0], e.key, from, t.now); err != nil {
			return t.refuseKeys(p.table.Name, p.output.Topic)
		}
		if err := t.send(p, &e); err != nil {
			return err
		}
	}
	return nil
}

// keyFootprint estimates the memory that a key takes in a map, besides its bytes.
const keyFootprint = 80

// sweep reads a topic, and calls remove with the keys that have a row. If began
// has an offset for each partition, it spares the rows written from there on.
func (l *lead) sweep(ctx context.Context, o *output, began []int64, inside bool, remove func(keys []string) error) error {
	pile := l.newPile()
	defer pile.Close()
	err := l.scan(ctx, o, inside, func(r *kgo.Record) error {
		if len(r.Key) <= len(o.KeyHead) || !bytes.HasPrefix(r.Key, o.KeyHead) {
			return l.refuseKeys(o.Table, o.Topic)
		}
		var stale [1]byte
		if r.Value != nil && (began == nil || r.Offset < began[r.Partition]) {
			stale[0] = 1
		}
		return pile.Add(r.Key, stale[:], int64(2*len(r.Key)+keyFootprint))
	})
	if err != nil {
		return refuseDisk(err)
	}
	return refuseDisk(pile.Drain(func(part scratch.Part) error {
		stale := map[string]bool{}
		err := part(func(key, item []byte) error {
			if item[0] == 0 {
				delete(stale, string(key))
			} else if !stale[string(key)] {
				stale[string(key)] = true
			}
			return nil
		})
		if err != nil || len(stale) == 0 {
			return err
		}
		return remove(slices.Collect(maps.Keys(stale)))
	}))
}
