package postgres

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"redoline/pkg/pglogin"
	"redoline/pkg/pgsql"
	"redoline/pkg/stop"
)

// observation is what the catalog said of the published tables at some time.
type observation struct {
	// At lies past every commit that it shows.
	At     pglogrepl.LSN `json:"at"`
	Time   time.Time     `json:"time"`
	Tables []*facts      `json:"tables"`
	// Publication is the publication's version.
	Publication string `json:"publication,omitempty"`
}

// watcher reads the catalog, and keeps the publication in step with it.
type watcher struct {
	*Database
	publication
	// fingerprint is empty while something is left to do even if nothing changes.
	fingerprint string
	looked      time.Time
	visible     visibility
	// unfit holds why selected tables are left out, and warned when that was last logged.
	unfit  []error
	warned time.Time
}

// fingerprintSQL sums up, cheaply, the rows of the catalog that matter to the tables $1.
const fingerprintSQL = `SELECT pg_current_snapshot()::text, concat_ws(' ',
	(SELECT sum(hashtext(concat(oid, xmin))) FROM pg_class WHERE relkind IN ('r', 'p', 'f', 'c') AND relpersistence <> 't'),
	(SELECT sum(hashtext(concat(oid, xmin))) FROM pg_namespace),
	(SELECT sum(hashtext(concat(oid, xmin))) FROM pg_enum),
	(SELECT sum(hashtext(concat(oid, xmin))) FROM pg_type WHERE oid >= 16384 AND typrelid = 0 AND typelem = 0),
	(SELECT sum(hashtext(concat(inhrelid, xmin))) FROM pg_inherits),
	(SELECT sum(hashtext(concat(oid, xmin))) FROM pg_publication),
	(SELECT sum(hashtext(concat(oid, xmin))) FROM pg_publication_rel),
	(SELECT sum(hashtext(concat(attrelid, attnum, xmin))) FROM pg_attribute WHERE attrelid = ANY ($1) AND attnum > 0),
	(SELECT sum(hashtext(concat(oid, xmin))) FROM pg_constraint WHERE conrelid = ANY ($1)),
	(SELECT sum(hashtext(concat(indexrelid, xmin))) FROM pg_index WHERE indrelid = ANY ($1)))`

func (w *watcher) close() {
	if w.conn != nil {
		pglogin.HangUp(w.conn.PgConn())
		w.conn = nil
	}
}

func (w *watcher) open(ctx context.Context) (err error) {
	if w.conn == nil || w.conn.IsClosed() {
		w.conn, err = w.connect(ctx)
	}
	return err
}

// look returns nil if the tables are as last observed.
func (w *watcher) look(ctx context.Context, last *observation) (*observation, error) {
	if err := w.open(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	if err := w.checkUnawaited(ctx, w.conn); err != nil {
		return nil, err
	}
	var (
		watched               []uint32
		snapshot, fingerprint string
		next                  observation
		changed               bool
	)
	for _, f := range last.Tables {
		for _, p := range f.Parts {
			watched = append(watched, p.OID)
		}
	}
	err := pgx.BeginTxFunc(ctx, w.conn, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(pgx.Tx) error {
		err := w.conn.QueryRow(ctx, fingerprintSQL, watched).Scan(&snapshot, &fingerprint)
		if changed = fingerprint != w.fingerprint; err != nil || !changed {
			return err
		}
		_, oids, err := w.listTables(ctx, w.conn)
		if err == nil {
			next.Tables, err = readFacts(ctx, w.conn, oids, w.name)
		}
		return err
	})
	if err == nil && changed {
		w.fingerprint = fingerprint
		err = w.publish(ctx, last, &next)
	}
	if changed = changed && (next.Publication != last.Publication || !sameTables(next.Tables, last.Tables)); err == nil && changed {
		next.Time = time.Now().UTC()
		next.At, err = advance(ctx, w.conn)
	}
	if err == nil {
		w.visible, err = parseVisibility(snapshot)
	}
	if w.looked = time.Now(); err != nil {
		w.fingerprint = ""
		return nil, err
	}
	if len(w.unfit) > 0 && time.Since(w.warned) > time.Minute {
		w.warned = time.Now()
		w.Log.Error("a selected table is not replicated until it is fixed", "cause", errors.Join(w.unfit...))
	}
	if !changed {
		return nil, nil
	}
	return &next, nil
}

// sameTables compares them as they are stored.
func sameTables(a, b []*facts) bool {
	first, _ := json.Marshal(a) // They hold only strings and numbers.
	second, _ := json.Marshal(b)
	return len(a)+len(b) == 0 || bytes.Equal(first, second)
}

// advance returns the end of the log, and commits an empty transaction so that the log goes past it.
func advance(ctx context.Context, conn *pgx.Conn) (end pglogrepl.LSN, err error) {
	err = conn.QueryRow(ctx, "SELECT pg_current_wal_insert_lsn()::text FROM pg_current_xact_id()").Scan(&end)
	return end, err
}

// rolledBackSQL gives each of the ids $1 the high half that puts it nearest to the present.
const rolledBackSQL = `SELECT EXISTS (SELECT FROM unnest($1::int8[]) low, CAST(pg_snapshot_xmax(pg_current_snapshot())::text AS int8) present
	WHERE coalesce(pg_xact_status((present + ((low - present + 2147483648) & 4294967295) - 2147483648)::text::xid8), 'aborted') = 'aborted')`

// anyRolledBack reports whether one of some subtransactions may have been. The
// server does not tell that of a large one which it has streamed from its disk.
func (w *watcher) anyRolledBack(ctx context.Context, subs []uint32) (found bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	for some := range slices.Chunk(subs, 50_000) {
		if err = w.conn.QueryRow(ctx, rolledBackSQL, some).Scan(&found); found || err != nil {
			break
		}
	}
	return found, err
}

// checkSound refuses a publication that is not as last observed. It returns its version.
func (w *watcher) checkSound(ctx context.Context, last *observation) (string, error) {
	version, err := w.version(ctx)
	if err == nil && (version == "" || last.Publication != "" && version != last.Publication) {
		return "", w.lost("its publication " + w.name + " was dropped, altered, or given a row filter or a column list")
	}
	return version, err
}

// publish makes the publication list next's tables, and leaves out of next those that it cannot.
func (w *watcher) publish(ctx context.Context, last, next *observation) (err error) {
	if next.Publication, err = w.checkSound(ctx, last); err != nil {
		return err
	}
	var (
		published []*facts
		wanted    []uint32
		broken    []error
	)
	w.unfit = nil
	for _, f := range next.Tables {
		before := find(last.Tables, f.OID)
		if err := w.leaveOutBare(ctx, f, before); err != nil {
			return err
		}
		flaws := f.flaws(serverVersion(w.conn))
		if len(flaws) > 0 && before == nil {
			w.unfit, w.fingerprint = append(w.unfit, flaws...), ""
			continue
		} else if len(flaws) > 0 {
			broken = append(broken, flaws...)
			continue
		}
		switch err := w.admit(ctx, f, before); {
		case errors.Is(err, errBusy) && before == nil:
			w.fingerprint = ""
		case err != nil:
			return err
		default:
			published = append(published, f)
		}
		for _, p := range f.members() {
			wanted = append(wanted, p.OID)
		}
	}
	// A published table with no identity refuses updates, so it must go before capture does.
	done, err := w.keepOnly(ctx, wanted)
	switch next.Tables = published; {
	case err != nil:
		return err
	case !done && len(broken) > 0:
		return errBusy
	case !done:
		w.fingerprint = ""
	}
	if len(broken) > 0 {
		return errors.Join(broken...)
	}
	return w.guard(ctx, published)
}

// leaveOutBare gives a new partition time to get a replica identity, while it is empty.
func (w *watcher) leaveOutBare(ctx context.Context, f, before *facts) (err error) {
	if before == nil || f.Parts[0].Membership != 0 {
		return nil
	}
	whole := *f
	f.Parts = slices.DeleteFunc(slices.Clone(f.Parts), func(p part) (empty bool) {
		if flaw := whole.flaw(&p, serverVersion(w.conn)); err == nil && flaw != nil && before.part(p.OID) == nil {
			if empty, err = isEmpty(ctx, w.conn, p.OID); empty {
				w.unfit, w.fingerprint = append(w.unfit, flaw), ""
			}
		}
		return empty
	})
	return err
}

// admit lists a table, and notes which of its parts may have rows that the log will not tell.
func (w *watcher) admit(ctx context.Context, f, before *facts) error {
	f.Blank = before == nil
	for _, p := range f.members() {
		if p.Membership != 0 {
			f.Blank, p.Filled = false, before != nil && before.part(p.OID) == nil
			continue
		}
		blank, err := w.add(ctx, f, p)
		if pgsql.State(err) == pgsql.InsufficientPrivilege {
			return &stop.Error{Subject: "table " + p.Name.String(), Problem: notOwner, Remedy: ownerRemedy(p.Name, w.config.User)}
		} else if err != nil {
			return fmt.Errorf("publish %s: %w", p.Name, err)
		}
		f.Blank, p.Filled = f.Blank && blank, !blank && before != nil
	}
	if before == nil {
		return nil
	}
	var added []*part
	for i := range f.Parts {
		if p, old := &f.Parts[i], before.part(f.Parts[i].OID); old != nil {
			p.Filled = old.Filled
		} else if f.Parts[0].Membership != 0 {
			added = append(added, p)
		}
	}
	return w.markFilled(ctx, added)
}

// birthSQL tells whether a partition was attached by the transaction that made it,
// and how many commands came between the two. One that no longer has its first file
// does not count, as it may have been filled while it was unlogged.
const birthSQL = `SELECT t.xmin = i.xmin AND relfilenode IN (0, c.oid), t.cmin::text::int8, i.cmin::text::int8
FROM pg_class c JOIN pg_type t ON t.oid = reltype JOIN pg_inherits i ON inhrelid = c.oid WHERE c.oid = $1`

// markFilled marks the new partitions that may have had rows before they were attached.
func (w *watcher) markFilled(ctx context.Context, added []*part) error {
	grafted := false
	// A level above the leaves may have been attached with all that is below it.
	slices.SortStableFunc(added, func(a, b *part) int { return int(a.Kind[0]) - int(b.Kind[0]) })
	for _, p := range added {
		var (
			born           bool
			made, attached int64
		)
		err := w.conn.QueryRow(ctx, birthSQL, p.OID).Scan(&born, &made, &attached)
		if err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return err
		} else if !p.holdsRows() {
			grafted = grafted || !born
			continue
		}
		empty, err := isEmpty(ctx, w.conn, p.OID)
		if p.Filled = !empty && (!born || grafted); err == nil && !empty && !p.Filled && attached > made+1 {
			// Rows that came in between are the first in the file.
			err = w.alter(ctx, func() error {
				return w.conn.QueryRow(ctx, fmt.Sprintf("SELECT coalesce((SELECT cmin::text::int8 > $1 AND cmin::text::int8 < $2 FROM ONLY %s WHERE ctid >= '(0,0)' LIMIT 1), false)",
					pgsql.Table(p.Name)), made, attached).Scan(&p.Filled)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
