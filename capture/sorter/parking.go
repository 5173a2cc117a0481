package sorter

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Parking stores snapshots of the open transactions, so that a restart does not
// need the logs in which they began. Its tickets rise.
type Parking interface {
	// Park stores what write writes, under the tickets from first up to end.
	Park(ctx context.Context, write func(io.Writer) error) (first, end int64, err error)
	Fetch(ctx context.Context, first int64, read func(io.Reader) error) error
}

// A snapshot is due once the resume point is parkAfter old. The reader pauses
// while it is written, so a larger one waits longer, up to parkAtLatest.
const (
	parkAfter      = 10 * time.Second
	parkPerMiB     = 4 * time.Second
	parkAtLatest   = 30 * time.Minute
	parkedPrefix   = "parked:"
	parkingVersion = 1
)

// A snapshot is a gob stream: its version, then each transaction followed by its chunks.
type parkedTransaction struct {
	State           []byte
	Began           Beginning
	Changes, Chunks int
	Gaps            []Entry
	Void            []int
}

// ParkingDue reports whether the source should call [Sorter.Park].
func (s *Sorter) ParkingDue() bool {
	if s.parking == nil || s.oldest == nil {
		return false
	}
	if s.oldest.cursor != s.held.cursor {
		s.held.cursor, s.held.since = s.oldest.cursor, time.Now()
	}
	if time.Since(s.held.since) < min(parkAfter+time.Duration((s.used+s.spill.size())>>20)*parkPerMiB, parkAtLatest) {
		return false
	}
	if s.holdsPrivate() {
		s.held.since = time.Now()
		return false
	}
	return true
}

// holdsPrivate errs towards yes.
func (s *Sorter) holdsPrivate() bool {
	if s.Private == nil {
		return false
	}
	for t := range s.Open() {
		tables, err := t.Tables()
		if err != nil || slices.ContainsFunc(slices.Collect(maps.Keys(tables)), s.Private) {
			return true
		}
	}
	return false
}

// Park stores every open transaction with the source's own state of it, as they
// stand at cursor. Checkpoints resume from there afterwards.
func (s *Sorter) Park(ctx context.Context, cursor string, states map[*Transaction][]byte) error {
	first, end, err := s.parking.Park(ctx, func(w io.Writer) error {
		encoder := gob.NewEncoder(w)
		err := encoder.Encode(parkingVersion)
		for t := range s.Open() {
			if err == nil {
				err = encoder.Encode(parkedTransaction{states[t], t.Began, t.changes, len(t.full) + 1, t.gaps, t.void})
			}
			if err == nil {
				err = t.eachChunk(func(data []byte) error { return encoder.Encode(data) })
			}
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("park open transactions: %w", err)
	}
	s.parkedEnd, cursor = end, fmt.Sprintf("%s%d:%s", parkedPrefix, first, cursor)
	for t := range s.Open() {
		t.cursor = cursor
	}
	return nil
}

// Unpark takes a checkpoint's Resume, and returns the source's cursor in it. It
// opens again the transactions that were parked there, and calls adopt for each.
func (s *Sorter) Unpark(ctx context.Context, resume string, adopt func(t *Transaction, state []byte) error) (cursor string, err error) {
	first, cursor, parked := splitResume(resume)
	if !parked {
		return resume, nil
	}
	err = s.parking.Fetch(ctx, first, func(r io.Reader) error {
		decoder := gob.NewDecoder(bufio.NewReader(r))
		var version int
		if err := decoder.Decode(&version); err != nil || version != parkingVersion {
			return errors.Join(err, fmt.Errorf("their format version is %d, and this release reads %d", version, parkingVersion))
		}
		for {
			var p parkedTransaction
			if err := decoder.Decode(&p); err == io.EOF { //nolint:errorlint // Only the bare end is a clean one.
				return nil
			} else if err != nil {
				return err
			}
			t := s.Begin(resume)
			if err := errors.Join(t.restore(p, decoder), adopt(t, p.State)); err != nil {
				return err
			}
		}
	})
	if err != nil {
		return "", fmt.Errorf("fetch parked transactions: %w", err)
	}
	return cursor, nil
}

func (t *Transaction) restore(p parkedTransaction, chunks *gob.Decoder) error {
	t.Began, t.changes, t.gaps, t.void = p.Began, p.Changes, p.Gaps, p.Void
	for range p.Chunks {
		if len(t.tail) > 0 {
			t.seal()
		}
		t.tail = nil
		if err := chunks.Decode(&t.tail); err != nil {
			return err
		}
		t.size += int64(len(t.tail))
		if t.account(); t.sorter.used > t.sorter.budget {
			if err := t.sorter.makeRoom(); err != nil {
				return err
			}
		}
	}
	return nil
}

func splitResume(resume string) (first int64, cursor string, parked bool) {
	rest, parked := strings.CutPrefix(resume, parkedPrefix)
	ticket, cursor, _ := strings.Cut(rest, ":")
	first, err := strconv.ParseInt(ticket, 10, 64)
	return first, cursor, parked && err == nil
}

// IsParked reports whether a checkpoint's Resume needs no log from before its
// transactions were parked.
func IsParked(resume string) bool {
	_, _, parked := splitResume(resume)
	return parked
}
