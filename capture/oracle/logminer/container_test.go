package logminer_test

import (
	"log/slog"
	"strings"
	"testing"

	"redoline/capture/oracle"
	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/database"
	"redoline/capture/oracle/live"
	"redoline/e2e/orasim/server"
)

func TestAPluggableDatabaseThatWasFlashedBackStopsItsTasks(t *testing.T) {
	for _, method := range []oracle.Method{oracle.Binary, oracle.LogMiner} {
		srv := serve(t, server.Options{PDB: true})
		sql := connections(t, srv.URL())
		sql("CREATE TABLE t (id NUMBER(9) PRIMARY KEY); ALTER TABLE t ADD SUPPLEMENTAL LOG DATA (PRIMARY KEY) COLUMNS;")
		start := uint64(srv.CurrentSCN())
		sql("INSERT INTO t VALUES (1); COMMIT;")
		resumed := newTask(t, srv.URL(), method, start).catchUp()
		resumed.mustHave("i")
		source, err := connect.Parse(srv.URL())
		link := &live.Link{Source: source, Log: slog.New(slog.DiscardHandler)}
		reconnect := func() error {
			defer link.Close()
			return link.Try(t.Context(), func(*connect.Session, *database.Identity) error { return nil })
		}
		check(t, err, reconnect())

		sql("INSERT INTO t VALUES (2); COMMIT;")
		srv.ResetPDB()
		for name, err := range map[string]error{
			"running": reconnect(), "resumed": resumed.run(t.Context(), true), "new": newTask(t, srv.URL(), method, start).run(t.Context(), true),
		} {
			if err == nil || !strings.Contains(err.Error(), "flashed back") {
				t.Errorf("%s, %s: got error %v", method, name, err)
			}
		}
		after := newTask(t, srv.URL(), method, uint64(srv.CurrentSCN()))
		sql("INSERT INTO t VALUES (3); COMMIT;")
		after.catchUp().mustHave("i")
	}
}
