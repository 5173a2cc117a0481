package compare_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"redoline/capture"
	"redoline/capture/oracle"
	"redoline/capture/oracle/compare"
	"redoline/capture/oracle/connect"
	"redoline/capture/sorter"
	"redoline/e2e/orasim/redolog"
	"redoline/e2e/orasim/script"
	"redoline/e2e/orasim/server"
	"redoline/e2e/orasim/workload"
	"redoline/pkg/mapping"
	"redoline/pkg/table"
	"redoline/schemas"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, binary, logMiner capture.Source) (compare.Summary, string, error) {
	var out bytes.Buffer
	summary, err := compare.Comparison{Binary: binary, LogMiner: logMiner, Memory: 1 << 20, SpillDir: t.TempDir(), JSON: true}.Run(t.Context(), &out)
	for line := range bytes.Lines(out.Bytes()) {
		if !json.Valid(line) {
			t.Errorf("not JSON: %s", line)
		}
	}
	return summary, out.String(), err
}

func TestReadersOfADatabaseAgreeUntilItHasRedoThatOnlyOneCanRead(t *testing.T) {
	srv := server.ForTest(t, server.Options{Heartbeat: 50 * time.Millisecond, Redo: redolog.Config{Threads: 2}})
	check(t, srv.PrepareWorkload(workload.Bank, 1), srv.SwitchLogs(), srv.SwitchLogs())
	done, err := srv.RunWorkload(t.Context(), workload.Pace{Changes: 2000})
	source, parseErr := connect.Parse(srv.URL())
	rules, rulesErr := mapping.Parse("APP.%")
	check(t, err, parseErr, rulesErr)
	now := func() (compare.Summary, string) {
		binary, logMiner, err := compare.Readers(t.Context(), oracle.Database{Source: source, Rules: rules, Log: slog.New(slog.DiscardHandler)})
		check(t, err)
		summary, out, err := run(t, binary, logMiner)
		check(t, err)
		return summary, out
	}
	if summary, out := now(); !summary.Agree() || summary.Rows != int64(done.Changes) {
		t.Fatalf("want %d rows in agreement: %s", done.Changes, out)
	}
	check(t, script.Run(t.Context(), srv.URL(), "CREATE TABLE bulk (id NUMBER(9)); INSERT /*+ APPEND */ INTO bulk SELECT 1 FROM DUAL; COMMIT;"))
	if summary, out := now(); summary.Agree() || !strings.Contains(out, `"reader":"binary","op":"gap"`) {
		t.Fatalf("a direct-path load, which the binary reader cannot decode, passed: %s", out)
	}
}

// scripted is a source of one table. Each of its transactions is "ID POSITION ROW=VALUE...".
type scripted struct {
	transactions []string
	err          error
}

var definition = &table.Table{Name: table.Name{Schema: "app", Table: "t"}, Columns: []table.Column{{Name: "pay", Type: table.Type{Kind: table.Text}}}}

type text struct{}

func (text) Append(dst, stored []byte) ([]byte, error) {
	return append(schemas.AppendLong(dst, int64(len(stored))), stored...), nil
}

func (s scripted) Open(context.Context, capture.Resume) (capture.Reader, error) { return s, nil }
func (scripted) Close()                                                         {}

func (scripted) Start() (sorter.Checkpoint, map[int]*table.Table) {
	return sorter.Checkpoint{}, map[int]*table.Table{0: definition}
}

func (s scripted) Stream(ctx context.Context, to *sorter.Sorter) error {
	for _, line := range s.transactions {
		var commit sorter.Commit
		_, err := fmt.Sscan(line, &commit.ID, &commit.Position)
		t := to.Begin("")
		for _, change := range strings.Fields(line)[2:] {
			row, value, _ := strings.Cut(change, "=")
			data, encodeErr := schemas.AppendChange(nil, []byte(row), []schemas.Encoder{text{}}, nil, [][]byte{[]byte(value)})
			err = errors.Join(err, encodeErr, t.Add(sorter.Entry{Op: schemas.OpInsert, Data: data}, nil))
		}
		to.Commit(t, commit)
		if err := errors.Join(err, to.Progress(ctx, sorter.Checkpoint{Position: commit.Position}, true)); err != nil {
			return err
		}
	}
	return s.err
}

func TestEachKindOfDifferenceIsFound(t *testing.T) {
	base := scripted{transactions: []string{"x 5 a=1 b=2 c=3", "y 5 d=4", "z 6 e=5"}}
	for name, c := range map[string]struct {
		mined []string
		want  compare.Summary
		line  string
	}{
		"another order at one SCN": {[]string{"y 5 d=4", "x 5 a=1 b=2 c=3", "z 6 e=5"}, compare.Summary{}, `"agree":true`},
		"a value": {[]string{"x 5 a=1 b=9 c=3", "y 5 d=4", "z 6 e=5"}, compare.Summary{Entries: 1, Values: 1},
			`{"xid":"x","commit_scn":5,"difference":"content","reader":"logminer","columns":"pay","op":"insert","table":"app.t","rowid":"b","before":null,"after":{"pay":"9"}}`},
		"a lost row":    {[]string{"x 5 a=1 c=3", "y 5 d=4", "z 6 e=5"}, compare.Summary{OnlyBinary: compare.Lone{Entries: 1}}, `"after":{"pay":"2"}`},
		"a doubled row": {[]string{"x 5 a=1 a=1 b=2 c=3", "y 5 d=4", "z 6 e=5"}, compare.Summary{OnlyLogMiner: compare.Lone{Entries: 1}}, `"rowid":"a"`},
		"swapped rows": {[]string{"x 5 b=2 a=1 c=3", "y 5 d=4", "z 6 e=5"},
			compare.Summary{OnlyBinary: compare.Lone{Entries: 1}, OnlyLogMiner: compare.Lone{Entries: 1}}, `"agree":false`},
		"a lost transaction": {[]string{"y 5 d=4", "z 6 e=5"}, compare.Summary{OnlyBinary: compare.Lone{Transactions: 1, Entries: 3}}, `"xid":"x"`},
		"a last one more": {[]string{"x 5 a=1 b=2 c=3", "y 5 d=4", "z 6 e=5", "w 7 f=6"},
			compare.Summary{OnlyLogMiner: compare.Lone{Transactions: 1, Entries: 1}}, `"xid":"w"`},
	} {
		s, out, err := run(t, base, scripted{transactions: c.mined})
		got := compare.Summary{OnlyBinary: s.OnlyBinary, OnlyLogMiner: s.OnlyLogMiner, Entries: s.Entries, Values: s.Values}
		if err != nil || got != c.want || s.Agree() != (c.want == compare.Summary{}) || !strings.Contains(out, c.line) {
			t.Errorf("%s: %v\n%s", name, err, out)
		}
	}
}

func TestAReaderThatFailsIsNoAgreement(t *testing.T) {
	broken := errors.New("broken")
	_, out, err := run(t, scripted{transactions: []string{"x 5 a=1"}}, scripted{[]string{"x 5 a=1"}, broken})
	if !errors.Is(err, broken) || !strings.Contains(out, `"agree":false`) {
		t.Fatalf("%v\n%s", err, out)
	}
}
