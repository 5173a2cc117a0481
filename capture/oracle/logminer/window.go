package logminer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/threads"
	"redoline/pkg/stop"
)

// file is a log, and the copy of it that is mined.
type file struct {
	threads.Log
	path string
}

// window is one query: all that consecutive logs of a thread hold from a place on.
// A goroutine of its own mines it, so that fetching and decoding overlap.
type window struct {
	resetlogs uint32
	from      threads.Place
	files     []file
	// path is that of the first file.
	path string
	// lead, unless nil, is the log before. It is mined too, though none of its rows
	// are wanted, as a change to a row in several pieces may begin there.
	lead   *file
	filter *filter
	// marks are records that must come, whatever the filter says of them.
	marks []address
	// alone is set if the database has no other thread.
	alone bool

	batches, spare chan *batch
	cancel         context.CancelFunc

	// The rest is the outcome, to be read once batches is closed.
	err error
	// highest is the highest address that came.
	highest address
	// floor is at or below every commit that the last file did not hold yet.
	floor redo.SCN
	// blind is set if files was cut short before a log that LogMiner may not see.
	blind bool
}

// batchesAhead bounds what a window fetches ahead. It holds a whole fetch.
const batchesAhead = 8

func lowest(p threads.Place) address { return address{p.Sequence, spotOf(p.Block, p.Index)} }

func (w *window) launch(ctx context.Context, m *miner) {
	ctx, w.cancel = context.WithCancel(ctx)
	w.batches = make(chan *batch, batchesAhead)
	go func() {
		defer close(w.batches)
		if w.err = w.mine(ctx, m); w.err != nil {
			m.close()
		}
	}()
}

// abandon ends the window's goroutine.
func (w *window) abandon() {
	w.cancel()
	for range w.batches { //nolint:revive // They are dropped.
	}
}

func (w *window) last() file { return w.files[len(w.files)-1] }

func (w *window) mine(ctx context.Context, m *miner) error {
	if err := m.connect(ctx); err != nil {
		return err
	}
	// What is on disk before mining starts is sure to be mined.
	written, err := m.state(ctx, w)
	if err != nil {
		return err
	}
	all := w.files
	if w.lead != nil {
		all = append([]file{*w.lead}, all...)
	}
	for i, f := range all {
		if err := m.add(ctx, f.path, i == 0); err != nil {
			return err
		}
	}
	if err := w.leaveOutUnseen(ctx, m); err != nil || len(w.files) == 0 {
		return err
	}
	if written.LastSequence == w.last().Sequence {
		w.floor = max(w.floor, written.LastSCN)
	}
	if err := m.start(ctx, all[0].Log, w.last().Log); err != nil {
		return err
	}
	if err := m.checkFiles(ctx, w); err != nil {
		return err
	}
	sql, args := w.query(m.byRange)
	f := &fetch{window: w, ctx: ctx, batch: w.newBatch(), skipping: w.from.Last != 0}
	if err := m.session.Stream(ctx, sql, f.take, args...); err != nil {
		return err
	}
	if err := f.finish(); err != nil {
		return err
	}
	return m.end(ctx)
}

// leaveOutUnseen keeps to archived logs, unless LogMiner is known to see others.
func (w *window) leaveOutUnseen(ctx context.Context, m *miner) error {
	i := slices.IndexFunc(w.files, func(f file) bool { return f.Online })
	if i < 0 || !m.byRange || m.seesOnline {
		return nil
	}
	err := m.probeOnline(ctx, w, w.files[i].Log)
	if err == nil && !m.seesOnline {
		w.files, w.floor, w.blind = w.files[:i], 0, true
	}
	return err
}

func (w *window) query(byRange bool) (string, []connect.Arg) {
	var sql strings.Builder
	var args []connect.Arg
	bind := func(n uint32) string {
		args = append(args, connect.Uint(uint64(n)))
		return fmt.Sprint(":", len(args))
	}
	fmt.Fprintf(&sql, "SELECT %s FROM V$LOGMNR_CONTENTS WHERE OPERATION_CODE = %d OR (", selectList, codeMissing)
	if byRange && !w.alone {
		fmt.Fprintf(&sql, "THREAD# = %s AND ", bind(uint32(w.from.Thread)))
	}
	fmt.Fprintf(&sql, "RBASQN BETWEEN %s AND %s AND (RBASQN > %s OR RBABLK >= %s) AND %s AND (%s",
		bind(w.from.Sequence), bind(w.last().Sequence), bind(w.from.Sequence), bind(w.from.Block), w.filter.scope, w.filter.wanted)
	for _, mark := range w.marks {
		fmt.Fprintf(&sql, " OR (RBASQN = %s AND RBABLK = %s)", bind(mark.sequence), bind(mark.block()))
	}
	return sql.String() + "))", args
}

func (w *window) newBatch() *batch {
	select {
	case b := <-w.spare:
		b.reset()
		return b
	default:
		return new(batch)
	}
}

// fetch gathers a window's rows into batches.
type fetch struct {
	*window
	ctx   context.Context
	batch *batch
	// skipping is set until the last record that was passed before has come.
	skipping bool
}

var errLogOrder = errors.New("LogMiner gave a row of an earlier log after one of a later")

func errNoRecord(at address) error {
	return fmt.Errorf("LogMiner no longer gives the record at %s, which it gave before", at)
}

func (f *fetch) take(columns [][]byte) error {
	at, err := parseAddress(columns[columnAddress])
	if code, _ := connect.StoredUint(columns[columnCode]); code == codeMissing {
		return errMissing
	}
	if columns[columnNoContainer] != nil && f.filter.contained {
		return &stop.Error{
			Subject: "the log " + f.path, Position: "RS_ID " + at.String(),
			Problem: "LogMiner does not say which container a change is of", Remedy: "start a new --task with --reader binary",
		}
	}
	switch passed := (address{f.from.Sequence, f.from.Last}); {
	case err != nil || at.before(lowest(f.from)):
		return err
	case at.sequence < f.highest.sequence:
		return errLogOrder
	default:
		if f.highest.before(at) {
			f.highest = at
		}
		if f.skipping || at == passed {
			f.skipping = f.skipping && at != passed
			return nil
		}
	}
	if f.batch.full() && f.batch.starts(at) {
		if err := f.hand(); err != nil {
			return err
		}
		f.batch = f.newBatch()
	}
	return f.batch.add(at, columns)
}

func (f *fetch) hand() error {
	if f.batch.continued {
		return errCut
	}
	select {
	case f.batches <- f.batch:
		return nil
	case <-f.ctx.Done():
		return f.ctx.Err()
	}
}

func (f *fetch) finish() error {
	switch {
	case f.skipping:
		return errNoRecord(address{f.from.Sequence, f.from.Last})
	case len(f.batch.records) == 0:
		return nil
	}
	return f.hand()
}
