package sorter_test

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"redoline/capture/sorter"
	"redoline/pkg/table"
	"redoline/schemas"
)

// shelf is a [sorter.Parking] in memory.
type shelf struct{ snapshots [][]byte }

func (s *shelf) Park(_ context.Context, write func(io.Writer) error) (first, end int64, err error) {
	var b bytes.Buffer
	err = write(&b)
	s.snapshots = append(s.snapshots, b.Bytes())
	return int64(len(s.snapshots) - 1), int64(len(s.snapshots)), err
}

func (s *shelf) Fetch(_ context.Context, first int64, read func(io.Reader) error) error {
	return read(bytes.NewReader(s.snapshots[first]))
}

// step is an entry as the model keeps it.
type step struct {
	table     int
	tag, text string
	alters    bool
}

// expected is the plain account of an open transaction.
type expected struct {
	real       *sorter.Transaction
	id, cursor string
	stack      []step
	gaps       []step
	void       map[int]bool
}

func (e *expected) lines() (lines []string) {
	for _, gap := range e.gaps {
		lines = append(lines, e.id+" "+gap.text)
	}
	for _, s := range e.stack {
		if s.alters || !e.void[s.table] {
			lines = append(lines, e.id+" "+s.text)
		}
	}
	if len(lines) > 0 {
		lines[len(lines)-1] += " last"
	}
	return lines
}

func describe(e sorter.Entry) (string, error) {
	switch e.Op {
	case schemas.OpGap:
		gap, err := e.Gap()
		return fmt.Sprint("gap ", e.Table, gap), err
	case schemas.OpAlter:
		a, err := e.Alteration()
		return fmt.Sprint("alter ", e.Table, a.Columns), err
	}
	return fmt.Sprint(e.Op, e.Table, len(e.Data), crc32.ChecksumIEEE(e.Data)), nil
}

// machine does the same to a sorter and to its model. Its exported methods are rapid's actions.
type machine struct {
	dir    string
	budget int64
	shelf  shelf
	sorter *sorter.Sorter
	open   []*expected
	// committed holds the lines that the next batch must give.
	committed []string
	clock     int
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (m *machine) start(t *rapid.T) {
	var err error
	m.budget = rapid.SampledFrom([]int64{1, 2000, 300_000, 1 << 30}).Draw(t, "budget")
	m.sorter, err = sorter.New(m.budget, m.dir, &m.shelf)
	must(t, err)
}

func (m *machine) tick() string { m.clock++; return fmt.Sprint("at:", m.clock) }

func (m *machine) pick(t *rapid.T) *expected {
	i := rapid.IntRange(0, min(len(m.open), 3)).Draw(t, "transaction")
	if i == len(m.open) {
		cursor := m.tick()
		m.open = append(m.open, &expected{real: m.sorter.Begin(cursor), id: cursor, cursor: cursor, void: map[int]bool{}})
	}
	return m.open[i]
}

func drawTable(t *rapid.T) int { return rapid.IntRange(0, 5).Draw(t, "table") }

func (m *machine) Add(t *rapid.T) {
	e := m.pick(t)
	for range rapid.IntRange(1, 8).Draw(t, "changes") {
		tag, size := m.tick(), rapid.SampledFrom([]int{0, 30, 600, 17_000, 100_000, 270_000}).Draw(t, "size")
		entry := sorter.Entry{Table: drawTable(t), Op: schemas.OpUpdate, Data: bytes.Repeat([]byte(tag), size/len(tag))}
		text, _ := describe(entry)
		must(t, e.real.Add(entry, []byte(tag)))
		clear(entry.Data)
		e.stack = append(e.stack, step{table: entry.Table, tag: tag, text: text})
	}
}

func (m *machine) Alter(t *rapid.T) {
	e, id := m.pick(t), drawTable(t)
	columns := []schemas.Descent{{From: schemas.Added, Fill: schemas.Value(m.tick())}}
	must(t, e.real.Alter(id, sorter.Alteration{Columns: columns}))
	e.stack = append(e.stack, step{table: id, text: fmt.Sprint("alter ", id, columns), alters: true})
}

func (m *machine) Undo(t *rapid.T) {
	e := m.pick(t)
	for range rapid.IntRange(0, len(e.stack)).Draw(t, "undone") {
		want := e.stack[len(e.stack)-1]
		e.stack = e.stack[:len(e.stack)-1]
		if id, tag, err := e.real.Undo(); err != nil || id != want.table || string(tag) != want.tag {
			t.Fatalf("undid %d %q with error %v, want %+v", id, tag, err, want)
		}
	}
}

func (m *machine) Gap(t *rapid.T) {
	e, id, gap := m.pick(t), drawTable(t), sorter.Gap{Table: table.Name{Schema: "s", Table: "t"}, Reason: m.tick()}
	e.real.Gap(id, gap.Table, gap.Reason)
	if e.void[id] = true; !slices.ContainsFunc(e.gaps, func(s step) bool { return s.table == id }) {
		e.gaps = append(e.gaps, step{table: id, text: fmt.Sprint("gap ", id, gap)})
	}
}

func (m *machine) Void(t *rapid.T) {
	e, id := m.pick(t), drawTable(t)
	e.real.Void(id)
	e.void[id], e.gaps = true, slices.DeleteFunc(e.gaps, func(s step) bool { return s.table == id })
}

func (m *machine) End(t *rapid.T) {
	e := m.pick(t)
	if rapid.IntRange(0, 3).Draw(t, "ending") == 3 {
		m.sorter.Discard(e.real)
	} else {
		m.commit(t, e)
	}
	m.open = slices.DeleteFunc(m.open, func(other *expected) bool { return other == e })
}

func (m *machine) commit(t *rapid.T, e *expected) {
	want := map[int]bool{}
	for _, s := range e.stack {
		if s.alters || !e.void[s.table] {
			want[s.table] = true
		}
	}
	if got, err := e.real.Tables(); err != nil || !maps.Equal(got, want) {
		t.Fatalf("tables %v with error %v, want %v", got, err, want)
	}
	m.sorter.Commit(e.real, sorter.Commit{ID: e.id})
	m.committed = append(m.committed, e.lines()...)
}

func (m *machine) Progress(t *rapid.T) { m.progress(t) }

func (m *machine) progress(t *rapid.T) sorter.Batch {
	read := m.tick()
	batch := nextBatch(t, m.sorter, read)
	var got []string
	for _, transaction := range batch.Transactions {
		must(t, transaction.Each(func(e sorter.Entry, last bool) error {
			text, err := describe(e)
			if last {
				text += " last"
			}
			got = append(got, transaction.ID+" "+text)
			return err
		}))
	}
	if m.sorter.Release(batch); !slices.Equal(got, m.committed) {
		t.Fatalf("got\n%q, want\n%q", got, m.committed)
	}
	resume := read
	if m.committed = nil; len(m.open) > 0 {
		resume = m.open[0].cursor
	}
	if batch.Checkpoint.Resume != resume || batch.Open.Count != int64(len(m.open)) {
		t.Fatalf("resumes at %s with %d open, want %s with %d", batch.Checkpoint.Resume, batch.Open.Count, resume, len(m.open))
	}
	return batch
}

func nextBatch(t rapid.TB, s *sorter.Sorter, read string) sorter.Batch {
	must(t, s.Progress(context.Background(), sorter.Checkpoint{Read: read}, false))
	return <-s.Batches()
}

// Park parks, and may then go on in a new sorter, as a restart would.
func (m *machine) Park(t *rapid.T) {
	m.pick(t)
	cursor, ticket, states := m.tick(), int64(len(m.shelf.snapshots)), map[*sorter.Transaction][]byte{}
	for i, e := range m.open {
		states[e.real], e.cursor = []byte{byte(i)}, fmt.Sprintf("parked:%d:%s", ticket, cursor)
		e.real.Began.Unix = int64(i)
	}
	must(t, m.sorter.Park(context.Background(), cursor, states))
	at := m.progress(t).Checkpoint
	if at.Unparked != ticket {
		t.Fatalf("snapshots below %d are said not to be needed, want %d", at.Unparked, ticket)
	}
	if !rapid.Bool().Draw(t, "restart") {
		return
	}
	must(t, m.sorter.Close())
	m.start(t)
	got, err := m.sorter.Unpark(context.Background(), at.Resume, func(adopted *sorter.Transaction, state []byte) error {
		if m.open[state[0]].real = adopted; adopted.Began.Unix != int64(state[0]) {
			return fmt.Errorf("transaction %d began at %d", state[0], adopted.Began.Unix)
		}
		return nil
	})
	if err != nil || got != cursor {
		t.Fatalf("unparked at %q with error %v, want %q", got, err, cursor)
	}
}

func (m *machine) Check(t *rapid.T) {
	open := slices.Collect(m.sorter.Open())
	if !slices.EqualFunc(open, m.open, func(got *sorter.Transaction, e *expected) bool { return got == e.real && got.Changes() == len(e.stack) }) {
		t.Fatalf("the %d open transactions are not the model's %d", len(open), len(m.open))
	}
}

func TestSorterAgreesWithItsModel(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		m := &machine{dir: dir}
		m.start(t)
		defer func() { must(t, m.sorter.Close()) }()
		t.Repeat(rapid.StateMachineActions(m))
		for _, e := range m.open {
			m.commit(t, e)
		}
		m.open = nil
		m.progress(t)
		if end := m.progress(t); end.BytesInMemory != 0 || end.BytesOnDisk != 0 {
			t.Fatalf("with nothing left, %d bytes are in memory and %d on disk", end.BytesInMemory, end.BytesOnDisk)
		}
	})
}
