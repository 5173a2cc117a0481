// Package follow is what both readers have in common: it drives the decoder over
// a stream of records, from a checkpoint, through a window and across RESETLOGS.
//
// A checkpoint has two cursors. From Resume up to Read the logs are replayed,
// which rebuilds the open transactions and publishes nothing.
package follow

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"redoline/capture"
	"redoline/capture/oracle/catalog"
	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/threads"
	"redoline/capture/sorter"
	"redoline/pkg/moment"
	"redoline/pkg/table"
)

// Reader is a [capture.Reader].
type Reader struct {
	Logs    Logs
	Catalog *catalog.Catalog
	// From is where to go on. Its checkpoint must be set; [First] makes one.
	From   capture.Resume
	Window moment.Window
	// Live is nil for a folder, whose owner can add what is missing.
	Live *Live
	// Unlogged is nil if the records themselves show every unlogged write.
	Unlogged Unlogged
	// Names is nil if there is no database to ask.
	Names Names
	// Sound is nil likewise.
	Sound   Sound
	Log     *slog.Logger
	OnClose func()
	// OnStream, if set, is given the context of Stream, for what the catalog asks the database.
	OnStream func(context.Context)

	sorter  *sorter.Sorter
	decoder *redo.Decoder
	merge   Merge
	// start is zero once a record has passed it, and began is that record's SCN.
	start moment.Moment
	began redo.SCN
	// at is the last checkpoint, and recent a cursor at or after it.
	at     sorter.Checkpoint
	recent string
	// handed is set once the sorter has been told of any progress.
	handed bool
	// failed is set once a record may have been decoded in part.
	failed bool
	// watched is when Unlogged was last called, and sounded when Sound was.
	watched, sounded time.Time
	names            namesWatch
	// parked is the last transaction reported as parked.
	parked string
	// bottomed is set once the oldest logs have been searched for beginnings.
	bottomed bool
}

// Live is what the reader knows of a running database.
type Live struct {
	// SCN is the database's when the reader was opened.
	SCN redo.SCN
	// Zone is how far its wall clock is ahead of UTC, and Skew how far its UTC is
	// ahead of ours.
	Zone, Skew time.Duration
}

// First returns the checkpoint of a task that reads from a cursor, and publishes
// the commits that are past start, if that is a moment.
func First(at threads.Cursor, start moment.Moment) *sorter.Checkpoint {
	at.Start = start.String()
	return &sorter.Checkpoint{Position: start.Position, Read: at.String(), Resume: at.String()}
}

// Start implements [capture.Reader].
func (r *Reader) Start() (sorter.Checkpoint, map[int]*table.Table) {
	r.at = *r.From.Checkpoint
	r.at.Dictionary, r.at.Muted = r.Catalog.Snapshot(), r.Catalog.Muted()
	return r.at, r.Catalog.Definitions()
}

// Close implements [capture.Reader].
func (r *Reader) Close() {
	if r.OnClose != nil {
		r.OnClose()
	}
}

// Stream implements [capture.Reader].
func (r *Reader) Stream(ctx context.Context, s *sorter.Sorter) error {
	if r.sorter = s; r.OnStream != nil {
		r.OnStream(ctx)
	}
	defer func() {
		if r.merge != nil {
			r.merge.Close()
		}
	}()
	if err := r.resume(ctx); err != nil {
		return err
	}
	err := r.run(ctx)
	// All before the damage is published, so that mending it loses nothing.
	if ctx.Err() == nil && r.merge != nil {
		r.failed = err != nil
		if flushErr := r.progress(ctx, true); err == nil {
			return flushErr
		}
	}
	return err
}

func (r *Reader) resume(ctx context.Context) error {
	read, err := threads.ParseCursor(r.at.Read)
	if err != nil {
		return err
	}
	if r.start, err = moment.Parse(read.Start); err != nil {
		return err
	}
	if r.began = read.Began; !r.start.IsZero() {
		r.began = threads.Never
	}
	survey, err := r.Logs.Survey(ctx, read)
	if err != nil {
		return err
	}
	if survey.Branch != nil && read.SCN >= survey.Branch.SCN {
		return r.branch(ctx, read, survey.Branch)
	}
	r.decoder = r.newDecoder()
	r.watchNamesFrom(max(r.at.Position, read.SCN))
	// Whoever gave no start may still add earlier logs, but only while nothing is published.
	if r.Live == nil && r.start.IsZero() && read.SCN == 0 && read.Since > 0 {
		if err := r.checkWhole(ctx, read); err != nil {
			return err
		}
	}
	resume, err := r.sorter.Unpark(ctx, r.at.Resume, r.decoder.Adopt)
	if err != nil {
		return err
	}
	from, err := threads.ParseCursor(resume)
	if err == nil {
		err = r.Catalog.Vet(r.sorter, from.SCN)
	}
	if err == nil {
		r.recent = resume
		r.merge, err = r.Logs.Merge(ctx, from, read, r.Catalog)
	}
	return err
}

func (r *Reader) newDecoder() *redo.Decoder {
	d := redo.NewDecoder(r.Catalog, r.sorter, func() string { return r.recent })
	d.Container, d.Began = r.Catalog.Database().Container, r.began
	d.AllThreads = r.Live != nil
	return d
}

// progressEvery records, the checkpoint moves on even if nothing has committed.
const progressEvery = 8192

func (r *Reader) run(ctx context.Context) error {
	for count, rest := 1, minRest; ; count++ {
		found, err := r.merge.Next(ctx)
		if err != nil {
			return err
		}
		if !found {
			r.noteEnd()
			if done, err := r.idle(ctx, rest); done || err != nil {
				return err
			}
			rest = min(2*rest, maxRest)
			continue
		}
		replay := r.merge.Replays()
		if !replay && r.pastStop() {
			if err := r.progress(ctx, true); err != nil {
				return err
			}
			return r.watchUnlogged(ctx, true)
		}
		if err := r.decode(ctx, replay || r.beforeStart()); err != nil {
			return err
		}
		r.merge.Advance()
		if rest = minRest; r.sorter.Due() || count%progressEvery == 0 {
			if err := r.progress(ctx, false); err != nil {
				return err
			}
		}
	}
}

func (r *Reader) decode(ctx context.Context, replay bool) error {
	err := r.merge.Decode(r.decoder, replay)
	if err == nil {
		return nil
	}
	if headless, ok := errors.AsType[redo.Headless](err); ok {
		err = r.findBeginning(ctx, headless)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	return r.merge.Explain(err)
}

func (r *Reader) beforeStart() bool {
	if r.start.IsZero() {
		return false
	}
	if at, ends := r.merge.EndTime(); (ends || r.start.Position != 0) && r.start.Admits(r.merge.SCN(), at) {
		if r.start.Position == 0 {
			r.Catalog.SetUnloggedUpTo(r.merge.SCN())
		}
		r.start, r.began = moment.Moment{}, r.merge.SCN()
		r.decoder.Began = r.began
	}
	return !r.start.IsZero()
}

func (r *Reader) pastStop() bool {
	var at time.Time
	if !r.Window.Stop.Time.IsZero() {
		at, _ = r.merge.EndTime()
	}
	return r.Window.Stop.Before(r.merge.SCN(), at)
}

// progress hands on what has committed, unless the replay still lasts.
func (r *Reader) progress(ctx context.Context, drained bool) error {
	cursor := r.merge.Cursor()
	if cursor.Start = r.start.String(); r.start.IsZero() {
		cursor.Began = r.began
	}
	r.recent = cursor.String()
	if !r.merge.Replayed() {
		return ctx.Err()
	}
	if !r.failed && r.sorter.ParkingDue() {
		if err := r.decoder.Park(ctx, r.recent); err != nil {
			return err
		}
		r.reportParked()
	}
	r.doubtSpanning()
	position := r.merge.Position()
	if last := r.Window.Stop.Position; last != 0 {
		position = min(position, last)
	}
	r.at.Position, r.at.Read, r.at.Dictionary, r.handed = max(r.at.Position, position), r.recent, r.Catalog.Snapshot(), true
	if at := r.decoder.LastCommit(); !at.IsZero() {
		r.at.Time = at
	}
	r.at.Muted = r.Catalog.Muted()
	r.noteOutlook(ctx)
	return r.sorter.Progress(ctx, r.at, drained)
}

// reportParked names the oldest open transaction, once for each.
func (r *Reader) reportParked() {
	if open := r.sorter.DescribeOpen(); open.OldestID != r.parked {
		r.parked = open.OldestID
		r.Log.Info("parked a long-open transaction", "transaction", open.OldestID, "age", time.Since(time.UnixMilli(open.OldestMillis)).Round(time.Second),
			"changes", open.OldestChanges, "bytes", open.OldestBytes)
	}
}

// Identity implements [capture.Identified].
func (r *Reader) Identity() string {
	cursor, _ := threads.ParseCursor(r.From.Checkpoint.Read) // Stream reports one that cannot be read.
	return r.Catalog.Identity(cursor.Database)
}
