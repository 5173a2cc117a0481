package redolog_test

import (
	"os"
	"strings"
	"testing"

	"redoline/e2e/orasim/redolog"
)

func TestLogsOfEachThreadFormAChainAndEndTogether(t *testing.T) {
	config := redolog.Config{Dir: t.TempDir(), Threads: 3, LogSize: 128 << 10, StartSCN: 1<<32 - 50}
	w, err := redolog.New(config)
	if err != nil {
		t.Fatal(err)
	}
	for i := range 600 {
		txn := w.Begin(1 + i%2) // The third thread stays idle.
		txn.DDL(redolog.DDL{Text: strings.Repeat("x", 10*i)})
		txn.Commit()
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}

	last := []redolog.Log{{Next: config.StartSCN}, {Next: config.StartSCN}, {Next: config.StartSCN}}
	for _, log := range w.Logs() {
		previous := &last[log.Thread-1]
		if log.Sequence != previous.Sequence+1 || log.Low != previous.Next || log.Next <= log.Low {
			t.Errorf("%+v does not follow %+v", log, *previous)
		}
		if info, err := os.Stat(log.Path); err != nil || info.Size() != log.Size || log.Size > config.LogSize {
			t.Errorf("%+v is missing or has the wrong size: %v", log, err)
		}
		*previous = log
	}
	if last[0].Sequence < 5 || last[0].Next != last[1].Next || last[0].Next != last[2].Next {
		t.Errorf("the last logs are %+v, want several sequences and one end", last)
	}
}

func TestAFailedWriteIsReported(t *testing.T) {
	dir := t.TempDir()
	w, err := redolog.New(redolog.Config{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Remove(dir); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err == nil || len(w.Logs()) > 0 {
		t.Errorf("Close gave %v and the logs %v, want an error and none", err, w.Logs())
	}
}
