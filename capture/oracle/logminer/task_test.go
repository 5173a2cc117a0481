package logminer_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"redoline/capture"
	"redoline/capture/oracle"
	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/logfile"
	"redoline/capture/sorter"
	"redoline/e2e/orasim/script"
	"redoline/e2e/orasim/server"
	"redoline/pkg/mapping"
	"redoline/pkg/moment"
	"redoline/pkg/table"
	"redoline/schemas"
)

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func serve(t testing.TB, o server.Options) *server.Server {
	o.Heartbeat = 50 * time.Millisecond
	return server.ForTest(t, o)
}

// connections runs SQL on connections that last as long as the test.
func connections(t testing.TB, url string) func(sql string) {
	r := script.NewRunner(url)
	t.Cleanup(func() { _ = r.Close() })
	return func(sql string) { t.Helper(); check(t, r.Run(t.Context(), sql)) }
}

// task stands in for capture: it keeps what a reader commits, and each checkpoint.
type task struct {
	t        testing.TB
	database oracle.Database
	parking  *parking
	tables   map[int]*table.Table

	mu sync.Mutex
	// entries are one line each, which ends with the operation.
	entries     []string
	checkpoints []checkpoint
}

type checkpoint struct {
	sorter.Checkpoint
	entries int
}

func newTask(t testing.TB, url string, method oracle.Method, start uint64) *task {
	source, err := connect.Parse(url)
	rules, rulesErr := mapping.Parse("APP.%")
	check(t, err, rulesErr)
	return &task{t: t, parking: new(parking), database: oracle.Database{
		Source: source, Method: method, Local: &logfile.Local{}, Rules: rules, Window: moment.Window{Start: moment.Moment{Position: start}},
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}}
}

// rewound returns the task as it was at a checkpoint.
func (k *task) rewound(i int) *task {
	return &task{t: k.t, database: k.database, parking: k.parking, entries: slices.Clone(k.entries[:k.checkpoints[i].entries]), checkpoints: slices.Clone(k.checkpoints[:i+1])}
}

// run reads on from the last checkpoint.
func (k *task) run(ctx context.Context, untilCaughtUp bool) error {
	from := capture.Resume{Published: len(k.entries) > 0, Changed: func(context.Context, uint64) (map[table.Name]bool, error) {
		return map[table.Name]bool{{Schema: "APP", Table: "T"}: true}, nil
	}}
	if n := len(k.checkpoints); n > 0 {
		from.Checkpoint = &k.checkpoints[n-1].Checkpoint
	}
	k.database.Window.UntilCaughtUp = untilCaughtUp
	reader, err := k.database.Open(ctx, from)
	if err != nil {
		return err
	}
	defer reader.Close()
	s, err := sorter.New(1<<20, k.t.TempDir(), k.parking)
	if err != nil {
		return err
	}
	defer s.Close()
	first, tables := reader.Start()
	k.tables = tables
	var readErr error
	go func() {
		defer s.Finish()
		readErr = reader.Stream(ctx, s)
	}()
	err = k.keep(sorter.Batch{Checkpoint: first})
	for b := range s.Batches() {
		err = errors.Join(err, k.keep(b))
		s.Release(b)
	}
	if errors.Is(readErr, capture.ErrReopen) {
		return k.run(ctx, untilCaughtUp)
	}
	return errors.Join(err, readErr)
}

func (k *task) keep(b sorter.Batch) (err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, t := range b.Transactions {
		err = errors.Join(err, t.Each(func(e sorter.Entry, _ bool) error {
			switch e.Op {
			case schemas.OpAlter:
				a, err := e.Alteration()
				if k.tables[e.Table] = cmp.Or(a.After, k.tables[e.Table]); err != nil {
					return err
				}
			case schemas.OpGap:
				e.Data = nil
			}
			k.entries = append(k.entries, fmt.Sprintf("%d %s %s %08x %s", t.Position, t.ID, k.tables[e.Table].Name, crc32.ChecksumIEEE(e.Data), e.Op))
			return nil
		}))
	}
	if n := len(k.checkpoints); n == 0 || b.Checkpoint.Awaited || k.checkpoints[n-1].Read != b.Checkpoint.Read || k.checkpoints[n-1].Resume != b.Checkpoint.Resume {
		k.checkpoints = append(k.checkpoints, checkpoint{b.Checkpoint, len(k.entries)})
	}
	return err
}

func (k *task) catchUp() *task {
	k.t.Helper()
	ctx, cancel := context.WithTimeout(k.t.Context(), time.Minute)
	defer cancel()
	check(k.t, k.run(ctx, true))
	return k
}

// tail reads in the background. The function that it returns waits for a
// checkpoint that passes a test, and then ends the reading.
func (k *task) tail() (until func(func(checkpoint) bool)) {
	ctx, cancel := context.WithTimeout(k.t.Context(), time.Minute)
	ended := make(chan error, 1)
	go func() { ended <- k.run(ctx, false) }()
	await := func(test func(checkpoint) bool) {
		k.t.Helper()
		for {
			k.mu.Lock()
			passed := len(k.checkpoints) > 0 && test(k.checkpoints[len(k.checkpoints)-1])
			if k.mu.Unlock(); passed {
				return
			}
			select {
			case err := <-ended:
				k.t.Fatalf("the reader ended: %v", err)
			case <-time.After(5 * time.Millisecond):
			}
		}
	}
	await(func(checkpoint) bool { return true })
	return func(test func(checkpoint) bool) {
		k.t.Helper()
		await(test)
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			k.t.Fatalf("the reader ended: %v", err)
		}
	}
}

func past(scn uint64) func(checkpoint) bool {
	return func(c checkpoint) bool { return c.Position >= scn }
}

func (k *task) mustEqual(what string, other *task) {
	k.t.Helper()
	for i := range max(len(k.entries), len(other.entries)) {
		if got, want := k.entries[min(i, len(k.entries)):], other.entries[min(i, len(other.entries)):]; len(got) == 0 || len(want) == 0 || got[0] != want[0] {
			k.t.Fatalf("%s: from entry %d, got %q of %d, want %q of %d", what, i, got[:min(3, len(got))], len(k.entries), want[:min(3, len(want))], len(other.entries))
		}
	}
}

// sorted returns the task with the transactions of each SCN in the order of their
// ids. The readers have no common order for those of different threads.
func (k *task) sorted() *task {
	commit := func(entry string) []string { return strings.SplitN(entry, " ", 3)[:2] }
	entries := slices.Clone(k.entries)
	for from, to := 0, 0; from < len(entries); from = to {
		for to < len(entries) && commit(entries[to])[0] == commit(entries[from])[0] {
			to++
		}
		slices.SortStableFunc(entries[from:to], func(a, b string) int { return slices.Compare(commit(a), commit(b)) })
	}
	return &task{t: k.t, entries: entries}
}

func (k *task) mustHave(operations string) {
	k.t.Helper()
	var got []byte
	for _, e := range k.entries {
		got = append(got, e[strings.LastIndexByte(e, ' ')+1])
	}
	if string(got) != operations {
		k.t.Fatalf("the operations begin with %q, want %q", got, operations)
	}
}

// parking is a [sorter.Parking] in memory.
type parking struct{ snapshots [][]byte }

func (p *parking) Park(_ context.Context, write func(io.Writer) error) (first, end int64, err error) {
	var b bytes.Buffer
	err = write(&b)
	p.snapshots = append(p.snapshots, b.Bytes())
	return int64(len(p.snapshots) - 1), int64(len(p.snapshots)), err
}

func (p *parking) Fetch(_ context.Context, first int64, read func(io.Reader) error) error {
	return read(bytes.NewReader(p.snapshots[first]))
}
