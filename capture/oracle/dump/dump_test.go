package dump_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"redoline/capture/oracle/dump"
	"redoline/e2e/corpus"
	"redoline/e2e/orasim/redolog"
	"redoline/e2e/orasim/workload"
	"redoline/pkg/display"
	"redoline/pkg/mapping"
)

func run(t testing.TB, d dump.Dump) (string, error) {
	t.Helper()
	var out bytes.Buffer
	d.Style, d.SpillDir, d.Log = display.Style{JSON: true}, t.TempDir(), slog.New(slog.DiscardHandler)
	d.Rules, _ = mapping.Parse("%.%")
	if d.Memory == 0 {
		d.Memory = 64 << 20
	}
	err := d.Run(t.Context(), &out)
	return out.String(), err
}

func read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func sameLines(t *testing.T, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("line %d:\n got %.1500s\nwant %.1500s", i+1, gotLines[i], wantLines[i])
		}
	}
	if len(gotLines) != len(wantLines) {
		t.Fatalf("got %d lines, want %d", len(gotLines), len(wantLines))
	}
}

func TestRealLogsGiveTheirAnswerKeys(t *testing.T) {
	logs, err := filepath.Glob(filepath.Join(corpus.Path(t, "redo-files"), "*", "*.dbf"))
	if err != nil || len(logs) == 0 {
		t.Fatalf("no logs: %v", err)
	}
	for _, log := range logs {
		got, err := run(t, dump.Dump{Paths: []string{log}})
		if err != nil {
			t.Fatal(err)
		}
		sameLines(t, got, read(t, log+".expected.jsonl"))
	}
}

func TestRealLogsWithATypedDictionary(t *testing.T) {
	dictionary := filepath.Join(t.TempDir(), "d.json")
	write(t, dictionary, `{"tables":[{"schema":"OLR_TEST","name":"TEST_CDC","object":72726,"key":["ID"],
		"columns":[{"name":"ID","type":"NUMBER(10)"},{"name":"NAME","type":"VARCHAR2(100)"}]}]}`)
	got, err := run(t, dump.Dump{Paths: []string{corpus.Path(t, "redo-files", "oracle23-free-hello")}, Dictionary: dictionary})
	if err != nil {
		t.Fatal(err)
	}
	sameLines(t, got, `{"xid":"10.12.572","commit_scn":2267708,"op":"insert","table":"olr_test.test_cdc","rowid":"AAARwWAAYAAAAAOAAA",`+
		`"before":null,"after":{"id":1,"name":"hello world"}}`+"\n")
}

func generate(t testing.TB, o workload.Options) (dir string, logs []string) {
	t.Helper()
	o.Dir, o.Record = t.TempDir(), true
	summary, err := workload.Generate(o)
	if err != nil {
		t.Fatal(err)
	}
	return o.Dir, summary.Logs
}

func withoutDDL(lines string) string {
	var kept strings.Builder
	for line := range strings.Lines(lines) {
		if !strings.Contains(line, `"op":"ddl"`) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

func TestSimulatedLogsGiveTheSimulatorsRecord(t *testing.T) {
	for i, config := range []redolog.Config{
		{},
		{BigEndian: true, BlockSize: 1024, Version: "12.2"},
		{BlockSize: 4096, Version: "23", Container: 3},
		{Threads: 4, Version: "21"},
		{Threads: 2, BigEndian: true, StartSCN: 1<<32 - 500},
	} {
		for _, name := range []string{workload.Orders, workload.Shapes} {
			t.Run(fmt.Sprint(name, i), func(t *testing.T) {
				config.LogSize = 2 << 20
				dir, _ := generate(t, workload.Options{Workload: name, Changes: 4000, Seed: uint64(i), Redo: config})
				// The small budget makes every open transaction spill.
				for _, memory := range []int64{0, 2048} {
					got, err := run(t, dump.Dump{Paths: []string{filepath.Join(dir, workload.LogsDir)}, Memory: memory})
					if err != nil {
						t.Fatal(err)
					}
					sameLines(t, withoutDDL(got), read(t, filepath.Join(dir, workload.RecordFile)))
				}
			})
		}
	}
}

func TestDamageEndsTheOutputBeforeIt(t *testing.T) {
	flip := func(at func(size int) int) func(string) string {
		return func(log string) string {
			b := []byte(log)
			b[at(len(b))] ^= 0x10
			return string(b)
		}
	}
	_, foreign := generate(t, workload.Options{Changes: 100, Redo: redolog.Config{DatabaseID: 99}})
	for name, c := range map[string]struct {
		damage func(log string) string
		want   string
	}{
		"truncated":      {func(log string) string { return log[:len(log)/2] }, "cut short"},
		"header only":    {func(log string) string { return log[:600] }, "cut short"},
		"empty":          {func(string) string { return "" }, "it is empty"},
		"zeroed":         {func(log string) string { return strings.Repeat("\x00", len(log)) }, "Oracle file header"},
		"flipped bit":    {flip(func(size int) int { return size / 2 }), "bad checksum"},
		"flipped header": {flip(func(int) int { return 700 }), "bad checksum"},
		"other database": {func(string) string { return read(t, foreign[0]) }, "another database"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, logs := generate(t, workload.Options{Changes: 5000, Redo: redolog.Config{LogSize: 1 << 20}})
			want := read(t, filepath.Join(dir, workload.RecordFile))
			for _, victim := range []string{logs[1], logs[len(logs)-1]} {
				sound := read(t, victim)
				write(t, victim, c.damage(sound))
				got, err := run(t, dump.Dump{Paths: []string{filepath.Dir(victim)}})
				if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), victim) || !strings.Contains(err.Error(), "Remedy") {
					t.Errorf("got error %v, want one with %q, the file and a remedy", err, c.want)
				}
				if !strings.HasPrefix(want, got) || got == want {
					t.Errorf("printed %d bytes that are not a proper start of the record", len(got))
				}
				write(t, victim, sound)
			}
		})
	}
}

func TestUntidyFoldersJustWork(t *testing.T) {
	dir, logs := generate(t, workload.Options{Changes: 5000, Redo: redolog.Config{LogSize: 1 << 20}})
	folder := t.TempDir()
	for i, log := range logs {
		write(t, filepath.Join(folder, fmt.Sprintf("2026_03_%02d", i%2+1), fmt.Sprintf("%c.bin", 'z'-i)), read(t, log))
	}
	second := read(t, logs[1])
	write(t, filepath.Join(folder, "copy"), second)
	write(t, filepath.Join(folder, "0 broken copy"), second[:5000]+"x"+second[5001:])
	write(t, filepath.Join(folder, "README.txt"), "logs of the weekend")
	write(t, filepath.Join(folder, ".keep"), "")
	got, err := run(t, dump.Dump{Paths: []string{folder}})
	if err != nil {
		t.Fatal(err)
	}
	sameLines(t, got, read(t, filepath.Join(dir, workload.RecordFile)))
}

func TestAMissingSequenceIsNamed(t *testing.T) {
	_, logs := generate(t, workload.Options{Changes: 5000, Redo: redolog.Config{LogSize: 1 << 20}})
	_, err := run(t, dump.Dump{Paths: []string{logs[2], logs[0]}})
	if err == nil || !strings.Contains(err.Error(), "of thread 1 is missing") {
		t.Fatalf("got %v", err)
	}
}
