package postgres

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"redoline/capture"
	"redoline/pkg/finding"
	"redoline/pkg/pglogin"
	"redoline/pkg/stop"
)

var errOtherKind = &stop.Error{Subject: "--source", Problem: "the task began with another kind of source", Remedy: "give the task's own source, or a new --task", Misconfigured: true}

// Open implements [capture.Source].
func (d *Database) Open(ctx context.Context, from capture.Resume) (capture.Reader, error) {
	r := &reader{Database: d, from: from, watcher: watcher{Database: d}, woken: make(chan struct{}, 1)}
	err := d.persist(ctx, func() error {
		r.watcher.close()
		if from.Checkpoint == nil {
			return r.begin(ctx, slotName(from.Task, from.ID), false)
		}
		return r.resume(ctx)
	})
	if err != nil {
		r.watcher.close()
		return nil, err
	}
	r.dictionary.Rules = d.Rules.String()
	r.encoded = r.dictionary.encode()
	r.settled.lsn, r.reported = r.at.LSN, r.at.LSN
	return r, nil
}

func (r *reader) resume(ctx context.Context) (err error) {
	var ok bool
	if r.at, ok = parseCursor(r.from.Checkpoint.Read); !ok {
		return errOtherKind
	}
	r.reached.Store(true)
	r.time, r.watcher.name = r.from.Checkpoint.Time, r.at.Slot
	if r.dictionary, err = decodeDictionary(r.from.Checkpoint.Dictionary().Bytes); err != nil {
		return r.refuse("the task's list of its tables cannot be read: "+err.Error(), "run the release that wrote it")
	}
	if err := r.watcher.open(ctx); err != nil {
		return err
	}
	sender, err := r.connectSender(ctx, nil)
	if err != nil {
		return err
	}
	defer pglogin.HangUp(sender)
	if _, err := r.checkHistory(ctx, sender, r.at); err != nil {
		return err
	}
	if err = r.checkSlot(ctx, r.watcher.conn, r.at); err == nil {
		_, err = r.watcher.checkSound(ctx, &r.dictionary.Latest)
	}
	if _, lost := errors.AsType[lostError](err); lost && len(r.from.Reloading) > 0 && r.reloadsAll() {
		r.Log.Warn("making the slot anew, as every table is to be loaded again", "slot", r.at.Slot)
		return r.begin(ctx, r.at.Slot, true)
	} else if err != nil || r.dictionary.Rules == r.Rules.String() {
		return err
	}
	return r.checkRules(ctx)
}

// meetRules reads the selected tables, and logs how the rules meet the source's.
func (r *reader) meetRules(ctx context.Context) ([]*facts, error) {
	names, _, err := r.listTables(ctx, r.watcher.conn)
	if err != nil {
		return nil, err
	}
	for _, remark := range r.Rules.Remarks(names) {
		r.Log.Warn(remark)
	}
	return r.readSelected(ctx, r.watcher.conn)
}

// checkRules refuses new rules that miss their tables, or add some that cannot be published.
func (r *reader) checkRules(ctx context.Context) error {
	tables, err := r.meetRules(ctx)
	if err != nil {
		return err
	}
	err = r.refuseUnready(ctx, r.watcher.conn, slices.DeleteFunc(tables, func(f *facts) bool { return r.dictionary.table(f.OID) != nil }))
	if refusal, ok := errors.AsType[*stop.Error](err); ok {
		refusal.Misconfigured = true
	}
	return err
}

func (r *reader) reloadsAll() bool {
	return !slices.ContainsFunc(r.dictionary.Tables, func(t *tracked) bool { return r.Rules.Selects(t.name()) && !r.from.Reloading[t.name()] })
}

// begin makes the publication, and then the slot. Any that are there already are
// left from a start that stored no checkpoint, or with again are of no more use.
func (r *reader) begin(ctx context.Context, slot string, again bool) error {
	w := &r.watcher
	if err := w.open(ctx); err != nil {
		return err
	}
	w.name, w.fingerprint = slot, ""
	tables, err := r.meetRules(ctx)
	if err == nil {
		err = r.refuseUnready(ctx, w.conn, tables)
	}
	if err == nil {
		err = fence(ctx, w.conn, slot, r.from.Holds)
	}
	if err == nil {
		err = dropSlot(ctx, w.conn, slot)
	}
	if err == nil {
		err = w.create(ctx)
	}
	if err != nil {
		return err
	}
	first, err := w.look(ctx, &observation{})
	if err != nil {
		return err
	} else if len(first.Tables) == 0 {
		r.Log.Warn("no table is selected yet; those created from now on are captured")
	}
	said := ""
	r.at, err = r.openSnapshot(ctx, w.conn, slot, false, func(what string) {
		if what != said {
			said = what
			r.Log.Info("the replication slot is waiting for " + what)
		}
	})
	if err != nil {
		return err
	}
	// The definitions are read again, as they stand at the slot's start.
	oids := make([]uint32, len(first.Tables))
	for i, f := range first.Tables {
		oids[i] = f.OID
	}
	if first.Tables, err = readFacts(ctx, w.conn, oids, slot); err != nil {
		return err
	}
	if _, err := w.conn.Exec(ctx, "COMMIT"); err != nil {
		return err
	}
	first.At, first.Time = r.at.LSN, time.Now().UTC()
	w.fingerprint, w.visible, w.looked = "", visibility{}, time.Time{}
	if r.dictionary = newDictionary(*first); again {
		for _, t := range r.dictionary.Tables {
			t.Adrift, r.dictionary.Pending = "the replication slot was lost", true
		}
	}
	r.Log.Info("made a replication slot, for which the source keeps WAL until the task is retired", "slot", slot)
	return nil
}

func (d *Database) refuseUnready(ctx context.Context, conn *pgx.Conn, tables []*facts) error {
	findings, err := d.inspect(ctx, conn, tables)
	for _, f := range findings {
		if f.Severity == finding.Error {
			err = errors.Join(err, &stop.Error{Subject: f.Subject, Problem: f.Problem, Remedy: f.Fix})
		} else {
			d.Log.Warn(f.Problem, "subject", f.Subject, "fix", f.Fix)
		}
	}
	return err
}
