package redoreader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/threads"
	"redoline/capture/sorter"
	"redoline/pkg/stop"
)

// findBeginning decodes a record that commits a transaction whose beginning was
// not read. It searches ever older logs for that. Even if none of the rows read
// are of selected tables, the earlier ones may be.
func (r *Reader) findBeginning(ctx context.Context, record *redo.Record, headless redo.Headless) error {
	here, searched := r.merge.Cursor(), threads.Cursor{}
	for count := uint32(1); !r.bottomed; count *= 2 {
		from, err := threads.Rewind(ctx, r.Shelf, here, count)
		if err != nil {
			return err
		}
		if r.bottomed = slices.Equal(from.Places, searched.Places); r.bottomed {
			break
		}
		r.Log.Info("reading older logs for the beginning of a transaction", "transaction", headless.ID, "logs_back", count)
		earlier := r.newDecoder()
		_, err = r.replay(ctx, from, func(m *threads.Merge, _ bool) bool { return m.Passed(here) }, func(record *redo.Record, at threads.Place) error {
			if !here.Covers(at) {
				return nil
			}
			return earlier.Decode(record, true)
		})
		if err != nil {
			return err
		}
		r.decoder.Absorb(earlier)
		if err := r.decoder.Decode(record, false); !errors.As(err, new(redo.Headless)) {
			return err
		}
		searched = from
	}
	if r.Live == nil {
		return r.explainHeadless(ctx, searched, headless)
	}
	strict := r.decoder.OnHeadless
	defer func() { r.decoder.OnHeadless = strict }()
	r.decoder.OnHeadless = func(commit sorter.Commit, rows *sorter.Transaction) error {
		r.Catalog.GapAll(rows, fmt.Sprintf("transaction %s began in a log that is gone, and may have changed any table", commit.ID))
		return nil
	}
	return r.decoder.Decode(record, false)
}

// replay visits the records from a cursor on, until done says so or the
// incarnation ends. It returns the next incarnation in that case.
func (r *Reader) replay(ctx context.Context, from threads.Cursor, done func(m *threads.Merge, waiting bool) bool,
	visit func(*redo.Record, threads.Place) error,
) (*threads.Branch, error) {
	merge, err := threads.Open(ctx, r.Shelf, from)
	if err != nil {
		return nil, err
	}
	defer merge.Close()
	for err == nil && !done(merge, false) {
		var record *redo.Record
		switch record, err = merge.Peek(ctx); {
		case err != nil:
		case record != nil:
			err = visit(record, merge.Place())
			merge.Advance()
		case merge.Branched() != nil || done(merge, true):
			return merge.Branched(), nil
		default:
			time.Sleep(maxRest)
			err = cmp.Or(ctx.Err(), merge.Retry(ctx))
		}
	}
	return nil, err
}

// explainHeadless reads the whole folder, to name the SCN from which all its
// transactions are whole.
func (r *Reader) explainHeadless(ctx context.Context, oldest threads.Cursor, first redo.Headless) error {
	last := first.Position
	scout := redo.NewDecoder(redo.NoTables{}, r.sorter, func() string { return r.recent })
	scout.OnHeadless = func(commit sorter.Commit, _ *sorter.Transaction) error { last = commit.Position; return nil }
	// Damage further on only makes the advice less complete.
	_, _ = r.replay(ctx, oldest, func(_ *threads.Merge, waiting bool) bool { return waiting },
		func(record *redo.Record, _ threads.Place) error { return scout.Decode(record, false) })
	return &stop.Error{
		Subject: "log " + r.merge.Path(), Position: fmt.Sprintf("SCN %d", first.Position),
		Problem: fmt.Sprintf("transaction %s commits here, and began in an earlier log that is missing", first.ID),
		Remedy:  fmt.Sprintf("add the earlier logs and run the same command again; if they are gone, give a new --task and --start-at %d, after which every transaction is whole", last),
	}
}
