package deferred_test

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"strings"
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

var readers = []oracle.Method{oracle.Binary, oracle.LogMiner}

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// source is a simulated database, whose commits count from start on.
type source struct {
	*server.Server
	t      *testing.T
	runner *script.Runner
	url    string
	start  uint64
}

func newSource(t *testing.T, o server.Options, setup string) *source {
	o.Heartbeat = 50 * time.Millisecond
	s := &source{Server: server.ForTest(t, o), t: t}
	s.url, s.runner = s.URL(), script.NewRunner(s.URL())
	t.Cleanup(func() { _ = s.runner.Close() })
	s.run(setup)
	s.start = uint64(s.CurrentSCN())
	return s
}

func (s *source) run(sql string) { s.t.Helper(); check(s.t, s.runner.Run(s.t.Context(), sql)) }

func (s *source) database(method oracle.Method) *oracle.Database {
	url, err := connect.Parse(s.url)
	rules, rulesErr := mapping.Parse("APP.%")
	check(s.t, err, rulesErr)
	return &oracle.Database{
		Source: url, Method: method, Local: &logfile.Local{}, Rules: rules, Log: slog.New(slog.NewTextHandler(s.t.Output(), nil)),
		Window: moment.Window{Start: moment.Moment{Position: s.start}, Stop: moment.Moment{Position: uint64(s.CurrentSCN())}},
	}
}

// entry is a change with its values as short text, or a gap.
type entry struct {
	position      uint64
	op            schemas.Op
	before, after []string
	reason        string
}

const notLogged = "?"

// short spells a value, or of a long one its start, length and checksum.
func short(text []byte) string {
	if len(text) <= 12 {
		return "'" + string(text) + "'"
	}
	return fmt.Sprintf("%.4s*%d/%x", text, len(text), crc32.ChecksumIEEE(text))
}

func spell(t *table.Table, row schemas.Row) (values []string) {
	for i, v := range row {
		switch kind := t.Columns[i].Type.Kind; {
		case !v.Logged():
			values = append(values, notLogged)
		case v.IsNull():
			values = append(values, "NULL")
		case kind == table.Text || kind == table.Bytes:
			values = append(values, short(v.Bytes()))
		default:
			values = append(values, short(v.AppendText(nil, t.Columns[i].Type)))
		}
	}
	return values
}

// read returns all that a source commits. Open transactions spill at once.
func read(t *testing.T, from capture.Source) (entries []entry) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	reader, err := from.Open(ctx, capture.Resume{})
	check(t, err)
	defer reader.Close()
	s, err := sorter.New(64<<10, t.TempDir(), nil)
	check(t, err)
	defer s.Close()
	_, tables := reader.Start()
	var readErr error
	go func() {
		defer s.Finish()
		readErr = reader.Stream(ctx, s)
	}()
	for b := range s.Batches() {
		for _, committed := range b.Transactions {
			err = errors.Join(err, committed.Each(func(e sorter.Entry, _ bool) error {
				var images schemas.Images
				switch e.Op {
				case schemas.OpAlter:
					a, err := e.Alteration()
					tables[e.Table] = a.After
					return err
				case schemas.OpGap:
					gap, err := e.Gap()
					entries = append(entries, entry{position: committed.Position, op: e.Op, reason: gap.Reason})
					return err
				default:
					err := images.Parse(e.Data, e.Op, tables[e.Table])
					entries = append(entries, entry{committed.Position, e.Op, spell(tables[e.Table], images.Before), spell(tables[e.Table], images.After), ""})
					return err
				}
			}))
		}
		s.Release(b)
	}
	check(t, err, readErr)
	return entries
}

// expect takes for each entry the start of its operation and new values, or "gap" and a part of the reason.
func expect(t *testing.T, entries []entry, want ...string) {
	t.Helper()
	got, same := make([]string, len(entries)), len(entries) == len(want)
	for i, e := range entries {
		got[i] = e.op.String() + " " + e.reason + strings.Join(e.after, " ")
		if same {
			reason, isGap := strings.CutPrefix(want[i], "gap ")
			same = isGap && e.op == schemas.OpGap && strings.Contains(e.reason, reason) || strings.HasPrefix(got[i], want[i])
		}
	}
	if !same {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
