package capture

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"redoline/pkg/topics"
	"redoline/schemas"
)

// parking keeps the sorter's snapshots on a topic that does not expire. A ticket
// is an offset there.
type parking struct {
	task   topics.Task
	ledger *ledger
	// created belongs to the reader's goroutine, and trimmed to the publisher's.
	created bool
	trimmed int64
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

func (p *parking) Park(ctx context.Context, write func(io.Writer) error) (first, end int64, err error) {
	if !p.created {
		if err := p.task.CreateParked(ctx); err != nil {
			return 0, 0, kafkaError{err}
		}
		p.created = true
	}
	slice := schemas.Private{Name: rand.Text()}
	send := func() error {
		r := p.ledger.record(schemas.KindPrivate, slice.Name, slice.Append)
		r.Topic = p.task.Parked()
		if err := p.ledger.write(ctx, r); err != nil {
			return kafkaError{err}
		}
		if slice.Index == 0 {
			first = r.Offset
		}
		slice.Index, end = slice.Index+1, r.Offset+1
		return nil
	}
	buffered := bufio.NewWriterSize(writerFunc(func(b []byte) (int, error) {
		for slice.Bytes = range slices.Chunk(b, partBytes) {
			if err := send(); err != nil {
				return 0, err
			}
		}
		return len(b), nil
	}), partBytes)
	if err := errors.Join(write(buffered), buffered.Flush()); err != nil {
		return 0, 0, err
	}
	slice.Bytes, slice.Last = nil, true
	err = send()
	return first, end, err
}

func (p *parking) Fetch(ctx context.Context, first int64, read func(io.Reader) error) error {
	switch extent, err := p.task.Describe(ctx, p.task.Parked()); {
	case err != nil && !errors.Is(err, topics.ErrNoTask):
		return kafkaError{err}
	case first < extent.Start || first >= extent.End:
		return p.task.Lost(p.task.Parked(), "it was deleted or emptied, and held transactions that are still open")
	}
	cursor, err := p.task.Read(p.task.Parked(), first)
	if err != nil {
		return err
	}
	defer cursor.Close()
	return read(&snapshot{poll: func() ([]*kgo.Record, error) { return cursor.Poll(ctx) }})
}

// snapshot joins the slices of one snapshot, passing over those that a fenced
// capture wrote between them.
type snapshot struct {
	poll    func() ([]*kgo.Record, error)
	records []*kgo.Record
	last    schemas.Private
	unread  bytes.Reader
}

func (s *snapshot) Read(b []byte) (n int, err error) {
	for s.unread.Len() == 0 && !s.last.Last {
		if len(s.records) == 0 {
			if s.records, err = s.poll(); err != nil {
				return 0, kafkaError{err}
			}
		}
		r := s.records[0]
		s.records = s.records[1:]
		switch slice, err := schemas.ParsePrivate(r.Value); {
		case err != nil:
			return 0, topics.Unreadable(r, err)
		case s.last.Name == "" && slice.Index == 0, slice.Name == s.last.Name && slice.Index == s.last.Index+1:
			s.last = slice
			s.unread.Reset(slice.Bytes)
		case s.last.Name == "" || slice.Name == s.last.Name:
			return 0, topics.Unreadable(r, fmt.Errorf("slice %d of a snapshot is out of place", slice.Index))
		}
	}
	return s.unread.Read(b)
}

// trim removes the snapshots below a ticket. One that stays only costs disk.
func (p *parking) trim(ctx context.Context, below int64) error {
	if below <= p.trimmed {
		return nil
	}
	p.trimmed = below
	var offsets kadm.Offsets
	offsets.AddOffset(p.task.Parked(), 0, below, -1)
	trimmed, err := kadm.NewClient(p.ledger.client).DeleteRecords(ctx, offsets)
	return errors.Join(err, trimmed.Error())
}
