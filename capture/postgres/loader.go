package postgres

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"

	"redoline/capture"
	"redoline/pkg/pglogin"
	"redoline/pkg/pgsql"
	"redoline/pkg/plans"
	"redoline/pkg/stop"
	"redoline/pkg/table"
	"redoline/schemas"
)

const leastChunk, mostChunk = 32 << 20, 256 << 20

// loader reads tables in ranges of pages, under exported snapshots.
type loader struct {
	*Database
	// sessions has a place for each connection, which is nil until it is needed.
	sessions chan *pgx.Conn

	mu        sync.Mutex
	snapshots map[uint64][]*snapshot
}

// snapshot lasts as long as the transaction that holder has open.
type snapshot struct {
	holder *pgx.Conn
	name   string
}

// Loader implements [capture.Loadable].
func (d *Database) Loader(sessions int) capture.Loader {
	l := &loader{Database: d, sessions: make(chan *pgx.Conn, sessions), snapshots: map[uint64][]*snapshot{}}
	for range sessions {
		l.sessions <- nil
	}
	return l
}

func (l *loader) Close() {
	for range cap(l.sessions) {
		if conn := <-l.sessions; conn != nil {
			pglogin.HangUp(conn.PgConn())
		}
	}
	for _, held := range l.snapshots {
		for _, s := range held {
			pglogin.HangUp(s.holder.PgConn())
		}
	}
}

// session keeps a connection only if all went well on it.
func (l *loader) session(ctx context.Context, run func(*pgx.Conn) error) (err error) {
	var conn *pgx.Conn
	select {
	case conn = <-l.sessions:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { l.sessions <- conn }()
	if conn == nil {
		if conn, err = l.connect(ctx); err != nil {
			return err
		}
	}
	if err = run(conn); err == nil {
		return nil
	}
	pglogin.HangUp(conn.PgConn())
	switch conn = nil; {
	case slices.Contains([]string{pgsql.UndefinedTable, pgsql.UndefinedColumn, pgsql.UndefinedSchema}, pgsql.State(err)):
		return capture.ErrMoved
	case passing(err):
		return err
	}
	return l.explain(err)
}

func (l *loader) Position(ctx context.Context) (position uint64, err error) {
	err = l.session(ctx, func(conn *pgx.Conn) error {
		end, err := advance(ctx, conn)
		position = uint64(end) - 1
		return err
	})
	return position, err
}

// Pin implements [capture.Pinner]. Records begin at multiples of eight, so two
// below the snapshot's LSN there is no commit, and a log read up to that is past it.
func (l *loader) Pin(ctx context.Context, waiting func(string)) (position uint64, release func(), err error) {
	s := &snapshot{}
	if s.holder, err = l.connect(ctx); err != nil {
		return 0, nil, err
	}
	// The slot goes with its connection, and the snapshot lives on in the holder.
	at, err := l.openSnapshot(ctx, s.holder, "redoline_load_"+strings.ToLower(rand.Text()), true, waiting)
	if err == nil {
		err = s.holder.QueryRow(ctx, "SELECT pg_export_snapshot()").Scan(&s.name)
	}
	if err != nil {
		pglogin.HangUp(s.holder.PgConn())
		if pgsql.State(err) == pgsql.NoFreeSlot {
			waiting("a free replication slot; raise max_replication_slots")
		} else if !passing(err) {
			err = l.explain(err)
		}
		return 0, nil, err
	}
	position = uint64(at.LSN) - 2
	l.mu.Lock()
	defer l.mu.Unlock()
	l.snapshots[position] = append(l.snapshots[position], s)
	return position, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.snapshots[position] = slices.DeleteFunc(l.snapshots[position], func(other *snapshot) bool { return other == s }); len(l.snapshots[position]) == 0 {
			delete(l.snapshots, position)
		}
		pglogin.HangUp(s.holder.PgConn())
	}, nil
}

// enter begins a transaction that sees the source as of a pinned position.
func (l *loader) enter(ctx context.Context, conn *pgx.Conn, position uint64) error {
	l.mu.Lock()
	held := slices.Clone(l.snapshots[position])
	l.mu.Unlock()
	if len(held) == 0 {
		return capture.ErrTooOld
	}
	err := importSnapshot(ctx, conn, held[len(held)-1].name)
	if code := pgsql.State(err); code == pgsql.InvalidParameter || code == pgsql.UndefinedObject || code == pgsql.WrongState {
		return capture.ErrTooOld
	}
	return err
}

// describe returns a table's facts as the connection sees them, if it has the columns defined.
func describe(ctx context.Context, conn *pgx.Conn, definition *table.Table) (*facts, error) {
	rows, _ := conn.Query(ctx, "SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1 AND relname = $2", definition.Name.Schema, definition.Name.Table)
	oids, err := pgx.CollectRows(rows, pgx.RowTo[uint32])
	if err != nil {
		return nil, err
	}
	found, err := readFacts(ctx, conn, oids, "")
	if err != nil {
		return nil, err
	}
	differs := func(c table.Column) bool {
		now := found[0].named(c.Name)
		if now == nil {
			return true
		}
		t := now.Base.neutral()
		t.Enum.List = c.Type.Enum.List
		return t != c.Type
	}
	if len(found) == 0 || slices.ContainsFunc(definition.Columns, differs) {
		return nil, capture.ErrMoved
	}
	return found[0], nil
}

// pages is a range's Private: a part's pages from First up to End, or with End 0 all the rest.
type pages struct {
	Part  uint32     `json:"part"`
	Name  table.Name `json:"name"`
	First int64      `json:"first"`
	End   int64      `json:"end,omitempty"`
}

// weighSQL gives a part's pages, and its bytes. Those include the values that are
// stored out of line, which can be nearly all that a chunk carries.
const weighSQL = `SELECT heap / current_setting('block_size')::int8, heap + coalesce((SELECT pg_relation_size(reltoastrelid) FROM pg_class WHERE oid = $1), 0)
FROM coalesce(pg_relation_size($1::oid), 0) heap`

func (l *loader) Cut(ctx context.Context, definition *table.Table, hints capture.Hints) (cut plans.Cut, err error) {
	err = l.session(ctx, func(conn *pgx.Conn) (err error) {
		if hints.Position != 0 {
			err = l.enter(ctx, conn, hints.Position)
		} else {
			_, err = conn.Exec(ctx, "BEGIN")
		}
		if err != nil {
			return err
		}
		f, err := describe(ctx, conn, definition)
		if err != nil {
			return err
		}
		parts, err := chooseParts(f, hints)
		if err != nil {
			return err
		}
		var total int64
		counts, sizes := make([]int64, len(parts)), make([]int64, len(parts))
		for i, p := range parts {
			if err := conn.QueryRow(ctx, weighSQL, p.OID).Scan(&counts[i], &sizes[i]); err != nil {
				return err
			}
			total += sizes[i]
		}
		all, _ := chooseParts(f, capture.Hints{}) // Only a list can be refused.
		cut = plans.Cut{Method: "ranges of pages", Partial: len(parts) < len(all)}
		for i, p := range parts {
			pageBytes := max(sizes[i]/max(counts[i], 1), 1)
			cut.Ranges = append(cut.Ranges, divide(p, counts[i], max(chunkBytes(total, hints)/pageBytes, 1), pageBytes)...)
		}
		_, err = conn.Exec(ctx, "COMMIT")
		return err
	})
	return cut, err
}

func chunkBytes(total int64, hints capture.Hints) int64 {
	size := hints.ChunkBytes
	if size == 0 {
		size = min(max(total/1000, leastChunk), mostChunk)
	}
	if hints.Chunks > 0 {
		size = min(size, total/int64(hints.Chunks))
	}
	return size
}

func chooseParts(f *facts, hints capture.Hints) (parts []part, err error) {
	refuse := func(problem string) error {
		return &stop.Error{Subject: "table " + f.name().String(), Problem: problem, Remedy: "correct the partitions in the table's mapping"}
	}
	for _, name := range hints.Partitions {
		if !slices.ContainsFunc(f.Parts, func(p part) bool { return p.holdsRows() && p.Name.Table == name }) {
			return nil, refuse("it has no partition " + name + " that holds rows")
		}
	}
	for _, p := range f.Parts {
		switch {
		case !p.holdsRows():
		case len(hints.Partitions) == 0 || slices.Contains(hints.Partitions, p.Name.Table):
			parts = append(parts, p)
		case hints.Whole:
			return nil, refuse("its partition " + p.Name.Table + " would not be loaded, though its changes are replicated")
		}
	}
	return parts, nil
}

func divide(p part, count, step, pageBytes int64) (ranges []plans.Range) {
	for first := int64(0); first == 0 || first < count; first += step {
		r := pages{Part: p.OID, Name: p.Name, First: first}
		if first+step < count {
			r.End = first + step
		}
		private, _ := json.Marshal(r) // It holds only strings and numbers.
		ranges = append(ranges, plans.Range{Private: string(private), Bytes: min(step, count-first) * pageBytes})
	}
	return ranges
}

// intactSQL compares the catalog in the snapshot with the one that queries go by.
// After a TRUNCATE or a rewrite, an older snapshot sees no rows.
const intactSQL = `SELECT EXISTS (SELECT FROM pg_class c WHERE oid = $1 AND oid = to_regclass($2) AND relfilenode = pg_relation_filenode(oid)
	AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND attname = ANY ($3)
		AND attname IS DISTINCT FROM (pg_identify_object_as_address('pg_class'::regclass, attrelid, attnum)).object_names[3]))`

func (l *loader) Read(ctx context.Context, definition *table.Table, r plans.Range, position uint64, emit func([]byte) error) error {
	var p pages
	if err := json.Unmarshal([]byte(r.Private), &p); err != nil {
		return capture.ErrMoved
	}
	names, quoted := make([]string, len(definition.Columns)), make([]string, len(definition.Columns))
	for i, c := range definition.Columns {
		names[i], quoted[i] = c.Name, pgsql.Quote(c.Name)
	}
	query := fmt.Sprintf("SELECT %s FROM ONLY %s WHERE ctid >= '(%d,0)'", strings.Join(quoted, ", "), pgsql.Table(p.Name), p.First)
	if p.End != 0 {
		query += fmt.Sprintf(" AND ctid < '(%d,0)'", p.End)
	}
	return l.session(ctx, func(conn *pgx.Conn) error {
		err := l.enter(ctx, conn, position)
		if err == nil {
			_, err = conn.Exec(ctx, "SET LOCAL enable_seqscan = off; LOCK ONLY "+pgsql.Table(p.Name)+" IN ACCESS SHARE MODE")
		}
		var intact bool
		if err == nil {
			err = conn.QueryRow(ctx, intactSQL, p.Part, pgsql.Table(p.Name), names).Scan(&intact)
		}
		if err == nil && !intact {
			err = capture.ErrMoved
		}
		if err == nil {
			err = readRows(ctx, conn, definition, query, emit)
		}
		if pgsql.State(err) == pgsql.InsufficientPrivilege {
			return &stop.Error{Subject: "table " + p.Name.String(), Problem: unreadable, Remedy: readRemedy(p.Name, l.config.User)}
		} else if err == nil {
			_, err = conn.Exec(ctx, "COMMIT")
		}
		return err
	})
}

func readRows(ctx context.Context, conn *pgx.Conn, definition *table.Table, query string, emit func([]byte) error) (err error) {
	var (
		body     []byte
		encoders = encodersOf(definition)
		row      = make([][]byte, len(encoders))
	)
	result := conn.PgConn().ExecParams(ctx, query, nil, nil, nil, nil)
	for result.NextRow() {
		for i, text := range result.Values() {
			if row[i] = schemas.Null; text != nil {
				row[i] = stored(text)
			}
		}
		body, err = schemas.AppendChange(body[:0], nil, encoders, nil, row)
		if fault, ok := errors.AsType[*schemas.ColumnError](err); ok {
			return &stop.Error{
				Subject: "table " + definition.Name.String(), Problem: fmt.Sprintf("its column %s: %v", definition.Columns[fault.Column].Name, err),
				Remedy: "change the value at the source",
			}
		}
		if err := emit(body); err != nil {
			return local(err)
		}
	}
	_, err = result.Close()
	return err
}

// Split has no use, as all ranges are read in one round.
func (*loader) Split(plans.Range) (low, high plans.Range, ok bool) { return low, high, false }

// Unmoved has nothing to add to the test that each Read makes under its lock.
func (*loader) Unmoved(context.Context, *table.Table, string) error { return nil }

func (l *loader) Design(ctx context.Context, definition *table.Table) (design *table.Design, err error) {
	err = l.session(ctx, func(conn *pgx.Conn) error {
		design, err = readDesign(ctx, conn, definition)
		return err
	})
	return design, err
}
