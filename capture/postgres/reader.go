package postgres

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"redoline/capture"
	"redoline/capture/sorter"
	"redoline/pkg/pglogin"
	"redoline/pkg/table"
	"redoline/pkg/wait"
)

const (
	// statusEvery is how often the slot is confirmed, and the server asked how far it has read.
	statusEvery = 200 * time.Millisecond
	// lookEvery is how often the catalog is read when the log gives no cause.
	lookEvery = time.Second
	// progressEvery bounds a batch while the server has more to send.
	progressEvery = 50 * time.Millisecond
	bufferBytes   = 256 << 10
)

var (
	// errRewind has the server send again all that follows the cursor.
	errRewind = errors.New("reading again from the last commit")
	errEnded  = errors.New("the end is reached")
)

// reader follows a slot.
//
// A commit's position is the LSN at which its record begins. So with the log read
// up to an LSN, the checkpoint's position is one less.
type reader struct {
	*Database
	from    capture.Resume
	watcher watcher
	sorter  *sorter.Sorter

	at   cursor
	time time.Time
	// dictionary may be in the middle of a transaction, and encoded is as it stands at the cursor.
	dictionary *dictionary
	encoded    sorter.Dictionary
	// reported and reportedAt are those of the last batch, and resumeText its cursor.
	reported   pglogrepl.LSN
	reportedAt time.Time
	resumeText string
	gauge      gauge
	// goal is where a reader that is to catch up has done so.
	goal pglogrepl.LSN
	// Up to wholeUntil, the server must send no transaction before it has committed.
	wholeUntil pglogrepl.LSN

	settled struct {
		sync.Mutex
		lsn        pglogrepl.LSN
		dictionary string
	}
	woken wait.Bell

	decoder
}

func (r *reader) checkpoint() sorter.Checkpoint {
	encoded, outlook := r.encoded, r.gauge.Outlook
	if len(r.watcher.unfit) > 0 {
		outlook.Unfit = r.watcher.unfit[0].Error()
	}
	return sorter.Checkpoint{
		Position: uint64(r.at.LSN) - 1, Time: r.time, Read: r.at.String(), Resume: r.at.String(), Outlook: outlook,
		Dictionary: func() sorter.Dictionary { return encoded },
	}
}

// Start implements [capture.Reader].
func (r *reader) Start() (sorter.Checkpoint, map[int]*table.Table) {
	tables := map[int]*table.Table{}
	for _, t := range r.dictionary.Tables {
		tables[t.Number] = t.definition
	}
	return r.checkpoint(), tables
}

// Settled implements [capture.Settler].
func (r *reader) Settled(at sorter.Checkpoint) {
	r.settled.Lock()
	defer r.settled.Unlock()
	r.settled.lsn, r.settled.dictionary = pglogrepl.LSN(at.Position+1), at.Dictionary().Name
	r.woken.Ring()
}

func (r *reader) lastSettled() (pglogrepl.LSN, string) {
	r.settled.Lock()
	defer r.settled.Unlock()
	return r.settled.lsn, r.settled.dictionary
}

// Close implements [capture.Reader].
func (r *reader) Close() { r.watcher.close() }

// Stream implements [capture.Reader].
func (r *reader) Stream(ctx context.Context, s *sorter.Sorter) error {
	r.sorter = s
	err := r.persist(ctx, func() error {
		for {
			err := r.read(ctx)
			if rewound := r.rewind(); rewound != nil {
				return rewound
			} else if errors.Is(err, errEnded) {
				return nil
			} else if !errors.Is(err, errRewind) {
				return err
			}
		}
	})
	if ctx.Err() != nil {
		return err
	}
	if err == nil {
		err = errors.Join(r.watcher.unfit...)
	}
	return errors.Join(err, r.progress(ctx, true, false))
}

// rewind forgets all that is not committed.
func (r *reader) rewind() (err error) {
	r.sorter.DiscardOpen()
	if r.dictionary.dirty {
		r.dictionary, err = decodeDictionary(r.encoded.Bytes)
	}
	return local(err)
}

// read follows the slot on one connection.
func (r *reader) read(ctx context.Context) error {
	in := newInlet()
	sender, err := r.connectSender(ctx, func(from io.Reader, to io.Writer) *pgproto3.Frontend {
		in.Reader, in.buffered = from, bufio.NewReaderSize(in, bufferBytes)
		return pgproto3.NewFrontend(in.buffered, to)
	})
	if err != nil {
		return err
	}
	defer pglogin.HangUp(sender)
	if err := narrow(ctx, sender); err != nil {
		return err
	}
	streaming := r.at.LSN > r.wholeUntil
	if err := r.start(ctx, sender, streaming); err != nil {
		return err
	}
	conn, frontend := sender.Conn(), sender.Frontend()
	in.conn = conn
	var confirming sync.WaitGroup
	defer confirming.Wait()
	confirmations, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	confirming.Go(func() { r.confirm(confirmations, conn) })

	r.decoder = newDecoder()
	for {
		message, err := frontend.Receive()
		if err != nil {
			return err
		}
		switch m := message.(type) {
		case *pgproto3.ErrorResponse:
			return pgconn.ErrorResponseToPgError(m)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return errors.New("the server is shutting down")
		case *pgproto3.CopyData:
			r.drained = frontend.ReadBufferLen() == 0 && in.buffered.Buffered() == 0
			if err = r.receive(ctx, m.Data); err != nil {
				return err
			}
			if in.behind, in.sent = r.behind, timeAt(r.sent); !streaming && r.drained && !r.behind && r.open == nil && r.at.LSN > r.wholeUntil {
				return errRewind
			}
		}
	}
}

func (r *reader) start(ctx context.Context, sender *pgconn.PgConn, streaming bool) error {
	timeline, err := r.checkHistory(ctx, sender, r.at)
	if err == nil {
		r.at.Timeline, err = timeline, r.watcher.open(ctx)
	}
	if err == nil {
		err = r.checkSlot(ctx, r.watcher.conn, r.at)
	}
	if err == nil {
		err = r.checkUnawaited(ctx, r.watcher.conn)
	}
	if err == nil {
		err = evict(ctx, r.watcher.conn, r.at.Slot)
	}
	if err == nil {
		err = pglogrepl.StartReplication(ctx, sender, r.at.Slot, r.at.LSN, pglogrepl.StartReplicationOptions{
			Mode:       pglogrepl.LogicalReplication,
			PluginArgs: []string{"proto_version '2'", fmt.Sprintf("streaming '%t'", streaming), fmt.Sprintf("publication_names '%s'", r.at.Slot)},
		})
	}
	if err != nil {
		return err
	}
	// The server starts later than asked in silence, and only now can nobody else move the slot.
	return r.checkSlot(ctx, r.watcher.conn, r.at)
}

// confirm tells the server what Kafka has committed. It runs apart, so that the
// server does not time out a reader that waits for Kafka.
//
//	'r', be64 written, flushed and applied, be64 time, 1 to ask for a keepalive
func (r *reader) confirm(ctx context.Context, conn net.Conn) {
	defer context.AfterFunc(ctx, func() { _ = conn.SetWriteDeadline(time.Now().Add(time.Second)) })()
	for ending := false; ; ending = wait.For(ctx, statusEvery) != nil {
		lsn, _ := r.lastSettled()
		status := []byte{pglogrepl.StandbyStatusUpdateByteID}
		for _, n := range [...]uint64{uint64(lsn), uint64(lsn), uint64(lsn), uint64(time.Now().UnixMicro() - epochMicros)} {
			status = binary.BigEndian.AppendUint64(status, n)
		}
		message, _ := (&pgproto3.CopyData{Data: append(status, 1)}).Encode(nil) // It is short.
		if _, err := conn.Write(message); err != nil || ending {
			return
		}
	}
}

// between is called between transactions. idle is set if the server has no more to send.
func (r *reader) between(ctx context.Context, idle bool) error {
	if err := r.passObservation(r.at.LSN - 1); err != nil {
		return err
	}
	now := time.Now()
	if r.isAhead(r.at.LSN) && now.Sub(r.watcher.looked) >= lookEvery {
		if err := r.look(ctx, r.at.LSN); err != nil {
			return err
		}
	}
	if now.Sub(r.gauge.last.at) >= lookEvery {
		slot, err := readSlot(ctx, r.watcher.conn, r.at.Slot)
		if err != nil {
			return err
		}
		r.gauge.look(slot, now, time.Now())
	}
	r.gauge.reach(r.at.LSN, r.time, idle && !r.behind, now)
	if r.UntilCaughtUp && r.goal == 0 && r.watcher.visible.known {
		var err error
		if r.goal, err = advance(ctx, r.watcher.conn); err != nil {
			return err
		}
	}
	stopped := r.Stop.Before(uint64(r.at.LSN), r.serverTime) && (r.Stop.Position != 0 || idle && !r.behind)
	if caughtUp := r.goal != 0 && r.at.LSN > r.goal && !r.dictionary.Pending; stopped {
		return errEnded
	} else if caughtUp && !r.needed() {
		// Only the publisher can tell that a table which has just joined needs a load.
		if err := r.progress(ctx, true, true); err != nil {
			return err
		} else if !r.needed() {
			return errEnded
		}
	}
	waited := now.Sub(r.reportedAt)
	if r.sorter.Due() || idle && (r.committed || r.lingering) || r.committed && waited >= progressEvery ||
		waited >= statusEvery/2 && (r.at.LSN > r.reported || len(r.streams) > 0 || idle) {
		return r.progress(ctx, idle, false)
	}
	return nil
}

func (r *reader) needed() bool { return r.from.Needed != nil && r.from.Needed() }

// progress hands on what has committed. With await, it returns once that is stored.
func (r *reader) progress(ctx context.Context, drained, await bool) error {
	at := r.checkpoint()
	at.Awaited = await
	r.reported, r.reportedAt, r.resumeText, r.committed = r.at.LSN, time.Now(), at.Read, false
	r.lingering = !drained
	if err := r.sorter.Progress(ctx, at, drained); err != nil || !await {
		return err
	}
	for {
		if lsn, dictionary := r.lastSettled(); lsn == r.at.LSN && dictionary == r.encoded.Name {
			return nil
		}
		select {
		case <-r.woken:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// isAhead reports whether nothing from an LSN on was published by an earlier session.
func (r *reader) isAhead(lsn pglogrepl.LSN) bool { return uint64(lsn) > r.from.Ahead }

// look reads the catalog, unless entries from an LSN on may be published already:
// those must follow from the observation that they did. News is stored at once. If
// the open transaction would have been read otherwise with it, that is read again.
func (r *reader) look(ctx context.Context, from pglogrepl.LSN) error {
	if !r.isAhead(from) {
		return nil
	}
	news, err := r.watcher.look(ctx, &r.dictionary.Latest)
	if err != nil || news == nil {
		return err
	}
	again := r.dictionary.dirty
	if again {
		if r.dictionary, err = decodeDictionary(r.encoded.Bytes); err != nil {
			return local(err)
		}
	}
	d := r.dictionary
	d.Latest, d.Loosening, d.Pending = *news, true, true
	r.encoded = d.encode()
	if err := r.progress(ctx, false, true); err != nil || r.open == nil {
		return err
	}
	if !again {
		before, epoch := r.open.Changes(), d.epoch
		err = r.loosen(r.open.Transaction)
		again = before > 0 && d.epoch != epoch
	}
	if err == nil && again {
		return errRewind
	}
	return err
}

// lookPast reads the catalog as it stands after a transaction, which the log can
// show a moment before other sessions do.
func (r *reader) lookPast(ctx context.Context, xid uint32, commit pglogrepl.LSN) error {
	for pause := time.Duration(0); r.isAhead(commit) && !r.watcher.visible.sees(xid); pause = min(2*pause+time.Millisecond, lookEvery) {
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
		if err := r.look(ctx, commit); err != nil {
			return err
		}
	}
	return nil
}

// edit changes the dictionary within a transaction.
func (r *reader) edit(t *sorter.Transaction, change func(*editor)) error {
	e := &editor{dictionary: r.dictionary, into: t}
	change(e)
	return e.finish()
}

func (r *reader) loosen(t *sorter.Transaction) error {
	if !r.dictionary.Loosening {
		return nil
	}
	return r.edit(t, (*editor).loosen)
}

// passObservation commits what is left of the observation, if that lies at or before an LSN.
func (r *reader) passObservation(lsn pglogrepl.LSN) error {
	d := r.dictionary
	if !d.Pending || d.Latest.At > lsn || r.Stop.Before(uint64(d.Latest.At), time.Time{}) {
		return nil
	}
	t := r.sorter.Begin(r.resumeText)
	if err := errors.Join(r.loosen(t), r.edit(t, (*editor).arrive)); err != nil {
		return err
	}
	r.sorter.Commit(t, sorter.Commit{ID: "catalog", Position: uint64(d.Latest.At), Time: d.Latest.Time})
	r.encoded, r.committed, r.at.LSN = d.encode(), true, max(r.at.LSN, d.Latest.At)
	return nil
}
