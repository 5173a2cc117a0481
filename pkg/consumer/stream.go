package consumer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"redoline/pkg/stop"
	"redoline/pkg/topics"
	"redoline/schemas"
)

// entry is a change, a schema change or a gap.
type entry struct {
	schemas.Envelope
	body   []byte
	record *kgo.Record
}

// stream turns Kafka records into entries and watermarks. It checks their
// numbers and joins their parts.
type stream struct {
	task    topics.Task
	cursor  *topics.Cursor
	records []*kgo.Record
	// place is just after the last numbered record, and offset after any record.
	place  Bookmark
	offset int64
	// numbered and aligned turn true at the first record, and at the first
	// start of a transaction, if the start gave neither.
	numbered, aligned bool

	until <-chan struct{}
	end   int64

	joined []byte
}

func openStream(ctx context.Context, config Config) (*stream, error) {
	task := config.Task
	extent, err := task.Describe(ctx, task.Changes())
	if err != nil {
		return nil, err
	}
	s := &stream{task: task, numbered: !config.Start.loose, aligned: !config.Start.loose, until: config.Until, end: math.MaxInt64}
	if s.place, err = config.Start.locate(task, extent); err != nil {
		return nil, err
	}
	s.offset = s.place.Offset
	s.cursor, err = task.Read(task.Changes(), s.offset)
	return s, err
}

func (s *stream) close() { s.cursor.Close() }

// caughtUp allows for Kafka's marker after the record just read.
func (s *stream) caughtUp() bool { return s.offset+1 >= s.cursor.Stable() }

// next reads a watermark and returns it, or reads an entry into e.
func (s *stream) next(ctx context.Context, e *entry) (*schemas.Watermark, error) {
	for {
		r, err := s.nextRecord(ctx)
		if err != nil {
			return nil, err
		}
		value := r.Value
		switch kind := topics.KindOf(r); schemas.Kind(kind) {
		case schemas.KindChange, schemas.KindAlter, schemas.KindGap:
		case schemas.KindPart:
			value, err = s.join(value)
		case schemas.KindWatermark:
			w, err := schemas.ParseWatermark(value)
			if err != nil {
				return nil, topics.Unreadable(r, err)
			}
			// With nothing ahead, it cannot lie inside a transaction.
			if s.aligned = s.aligned || w.Ahead == 0; s.aligned {
				return &w, nil
			}
			continue
		default:
			err = fmt.Errorf("a record has the unknown kind %q", kind)
		}
		if err == nil && value != nil {
			e.record = r
			e.body, err = e.Parse(value)
		}
		if err != nil {
			return nil, topics.Unreadable(r, err)
		}
		if value != nil {
			if s.aligned = s.aligned || e.Index == 0; s.aligned {
				return nil, nil
			}
		}
	}
}

// join collects parts, and returns the whole value with the last. A first part
// starts afresh, as capture repeats a change of which Kafka kept only some.
func (s *stream) join(value []byte) ([]byte, error) {
	part, err := schemas.ParsePart(value)
	switch {
	case err != nil:
		return nil, err
	case part.Index == 0:
		s.joined = nil
	case s.joined == nil && !s.aligned:
		return nil, nil
	case s.joined == nil:
		return nil, errors.New("a part of a change comes without its first part")
	}
	if s.joined = append(s.joined, part.Bytes...); !part.Last {
		return nil, nil
	}
	value, s.joined = s.joined, nil
	return value, nil
}

// nextRecord returns the next of Redoline's records, having checked its number.
func (s *stream) nextRecord(ctx context.Context) (*kgo.Record, error) {
	for {
		if s.offset >= s.end {
			return nil, io.EOF
		}
		if len(s.records) == 0 {
			if err := s.poll(ctx); err != nil {
				return nil, s.explain(ctx, err)
			}
			continue
		}
		r := s.records[0]
		if s.records, s.offset = s.records[1:], r.Offset+1; r.Attrs.IsControl() {
			continue
		}
		sequence, err := schemas.Sequence(r.Value)
		if err != nil {
			return nil, topics.Unreadable(r, err)
		}
		if s.numbered && sequence != s.place.Sequence+1 {
			lost := s.task.Lost(r.Topic, fmt.Sprintf("record %d stands where record %d should: Kafka has lost or repeated records", sequence, s.place.Sequence+1))
			lost.Position = fmt.Sprintf("offset %d", r.Offset)
			return nil, lost
		}
		s.numbered, s.place.Sequence, s.place.Offset = true, sequence, s.offset
		return r, nil
	}
}

// describe returns the topic's extent, if it is still the topic that was opened.
func (s *stream) describe(ctx context.Context) (topics.Extent, error) {
	extent, err := s.task.Describe(ctx, s.task.Changes())
	if errors.Is(err, topics.ErrNoTask) || err == nil && extent.ID != s.place.Topic {
		return extent, remade(s.task)
	}
	return extent, err
}

// explain tells a topic that is gone from a broker that does not know it yet.
func (s *stream) explain(ctx context.Context, err error) error {
	if errors.Is(err, kerr.UnknownTopicID) {
		if _, gone := s.describe(ctx); stop.Is(gone) {
			return gone
		}
	}
	return err
}

// poll waits for records, or for Until to fix the end.
func (s *stream) poll(ctx context.Context) (err error) {
	if s.until == nil {
		s.records, err = s.cursor.Poll(ctx)
		return err
	}
	select {
	case <-s.until:
		// The end takes in a Kafka transaction that is still open, because a
		// commit is acknowledged before its marker is written.
		extent, err := s.describe(ctx)
		if err == nil {
			s.until, s.end = nil, extent.End
		}
		return err
	default:
	}
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	go func(until <-chan struct{}) {
		select {
		case <-until:
			cancel()
		case <-waiting.Done():
		}
	}(s.until)
	if s.records, err = s.cursor.Poll(waiting); errors.Is(err, context.Canceled) {
		return ctx.Err()
	}
	return err
}
