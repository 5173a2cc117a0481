package logminer

import (
	"errors"
	"log/slog"
	"testing"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/database"
	"redoline/capture/oracle/live"
	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/threads"
	"redoline/e2e/orasim/server"
	"redoline/pkg/stop"
)

func TestOnlineLogReusedSinceItWasListedIsNotTakenForEmpty(t *testing.T) {
	srv := server.ForTest(t, server.Options{})
	link := &live.Link{Source: must(connect.Parse(srv.URL())), Log: slog.New(slog.DiscardHandler)}
	defer link.Close()
	must(link.Take(t.Context())).Close()
	at := threads.Cursor{Resetlogs: link.Identity().Incarnation().ResetlogsID}
	log := must((&live.Shelf{Link: link}).Survey(t.Context(), at)).Threads[0].Logs[0]
	m := &miner{link: link.Fork()}
	defer m.close()

	// There are three groups.
	for switches, want := range []error{nil, nil, nil, errReused} {
		w := &window{
			resetlogs: at.Resetlogs, from: threads.Place{Thread: 1, Sequence: log.Sequence, Block: redo.FirstBlock},
			files: []file{{log, log.Paths[0]}}, filter: newObjects(nil, database.Container{}, nil).filter(), batches: make(chan *batch, 1),
		}
		if err := w.mine(t.Context(), m); !errors.Is(err, want) {
			t.Fatalf("after %d switches: got %v, want %v", switches, err, want)
		}
		if err := srv.SwitchLogs(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAChangeOfNoContainerStopsOnlyWhereThereAreContainers(t *testing.T) {
	columns := viewRow{address: "0x000001.00000002.0010", code: codeInsert}.columns()
	columns[columnNoContainer] = stored(1)
	for container, want := range map[uint16]bool{0: false, 3: true} {
		f := &fetch{window: &window{filter: newObjects(nil, database.Container{ID: container}, nil).filter()}, batch: new(batch)}
		if err := f.take(columns); stop.Is(err) != want {
			t.Errorf("container %d: got error %v", container, err)
		}
	}
}
