package database

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"redoline/capture/oracle/connect"
	"redoline/e2e/orasim/tns/viewtest"
	"redoline/pkg/stop"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url string) *connect.Session {
	t.Helper()
	source, err := connect.Parse(url)
	check(t, err)
	s, err := source.Open(t.Context())
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

func serve(t *testing.T, script string) (*viewtest.Views, *connect.Session) {
	t.Helper()
	views := viewtest.Start(t, script)
	return views, open(t, views.URL)
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got, want = strings.TrimSpace(got), strings.TrimSpace(strings.ReplaceAll(want, "\t", "")); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestIdentity(t *testing.T) {
	_, s := serve(t, `
		UPDATE V$DATABASE SET CDB = 'YES', SUPPLEMENTAL_LOG_DATA_MIN = 'IMPLICIT';
		INSERT INTO DBA_SUPPLEMENTAL_LOGGING VALUES ('NO', 'YES', 'NO');
		INSERT INTO V$PDB_INCARNATION VALUES (3, 1, 'PARENT', 300), (3, 2, 'ORPHAN', 450), (3, 0, 'CURRENT', 400), (4, 1, 'CURRENT', 900);
		UPDATE V$DATABASE_INCARNATION SET STATUS = 'PARENT';
		INSERT INTO V$DATABASE_INCARNATION VALUES (2, 88, 500, 1, 'ORPHAN', NULL), (3, 99, 400, 1, 'CURRENT', NULL);`)
	id, err := ReadIdentity(t.Context(), s)
	check(t, err)
	equal(t, fmt.Sprint(id.DatabaseID, id.Container, id.Container.UID, id.Container.Created, id.Container.Reset, id.Logging, id.Release(), id.CurrentSCN, id.Incarnation().ResetlogsID),
		"42 PDB (id 3, GUID AB01) 33 200 300 {true true false []} 19 1000 99")
	if since, ok := id.Since(77); !ok || len(since) != 1 || since[0].FirstSCN != 400 {
		t.Errorf("since the parent: %v, %v", since, ok)
	}
	if _, ok := id.Since(88); ok {
		t.Error("an abandoned branch counts as an ancestor")
	}
}

const someLogs = `
	INSERT INTO V$LOG (GROUP#, THREAD#, SEQUENCE#, STATUS, FIRST_CHANGE#, NEXT_CHANGE#) VALUES
		(1, 1, 3, 'ACTIVE', 300, 400), (2, 1, 4, 'CURRENT', 400, '18446744073709551615'),
		(3, 2, 9, 'CURRENT', 350, 281474976710655), (4, 2, 0, 'UNUSED', 0, 0);
	INSERT INTO V$STANDBY_LOG (GROUP#, THREAD#, SEQUENCE#, STATUS, FIRST_CHANGE#) VALUES (5, 1, 4, 'ACTIVE', 400), (6, 1, 0, 'UNASSIGNED', 0);
	INSERT INTO V$LOGFILE VALUES (1, 'g1', NULL), (2, 'g2a', NULL), (2, 'g2b', NULL), (2, 'bad', 'STALE'), (3, 'g3', NULL), (4, 'g4', NULL), (5, 's5', NULL), (6, 's6', NULL);
	INSERT INTO V$ARCHIVED_LOG (NAME, SEQUENCE#, FIRST_CHANGE#, NEXT_CHANGE#, STATUS, RESETLOGS_ID, STANDBY_DEST) VALUES
		(NULL, 1, 100, 200, 'D', 77, 'NO'), ('a2', 2, 200, 300, 'A', 77, 'NO'), ('a2', 2, 200, 300, 'A', 77, 'NO'), ('b2', 2, 200, 300, 'A', 77, 'NO'),
		('service', 3, 300, 400, 'A', 77, 'YES'), ('old2', 2, 20, 30, 'A', 66, 'NO');`

func listLogs(t *testing.T, s *connect.Session, filter LogFilter) string {
	t.Helper()
	id, err := ReadIdentity(t.Context(), s)
	check(t, err)
	logs, err := Logs(t.Context(), s, id, filter)
	check(t, err)
	var listed []string
	for _, l := range logs {
		listed = append(listed, fmt.Sprintf("%d/%d %d-%d %v", l.Thread, l.Sequence, l.FirstSCN, l.NextSCN, l.Paths()))
	}
	return strings.Join(listed, ", ")
}

func TestLogs(t *testing.T) {
	views, s := serve(t, someLogs)
	equal(t, listLogs(t, s, LogFilter{}), "1/1 100-200 [], 1/2 200-300 [a2 b2], 1/3 300-400 [g1], 1/4 400-0 [g2a g2b], 2/9 350-0 [g3]")
	equal(t, listLogs(t, s, LogFilter{Thread: 1, FromSCN: 300}), "1/3 300-400 [g1], 1/4 400-0 [g2a g2b]")
	equal(t, listLogs(t, s, LogFilter{FromSequence: 5}), "2/9 350-0 [g3]")
	equal(t, listLogs(t, s, LogFilter{ResetlogsID: 66}), "1/2 20-30 [old2]")
	views.Run("UPDATE V$DATABASE SET DATABASE_ROLE = 'PHYSICAL STANDBY'")
	equal(t, listLogs(t, s, LogFilter{FromSequence: 3}), "1/4 400-0 [s5]")
}

func TestLogsSwitchWhileListed(t *testing.T) {
	const logSwitch = `
		INSERT INTO V$ARCHIVED_LOG (NAME, SEQUENCE#, FIRST_CHANGE#, NEXT_CHANGE#) VALUES ('a3', 3, 300, 400), ('a4', 4, 400, 500);
		UPDATE V$LOG SET SEQUENCE# = 5, STATUS = 'CURRENT', FIRST_CHANGE# = 500, NEXT_CHANGE# = NULL WHERE GROUP# = 1;
		UPDATE V$LOG SET STATUS = 'ACTIVE', NEXT_CHANGE# = 500 WHERE GROUP# = 2;`
	for before, want := range map[string]string{
		"V$LOGFILE":      "1/3 300-400 [a3], 1/4 400-500 [a4 g2a g2b], 1/5 500-0 [g1]",
		"V$ARCHIVED_LOG": "1/3 300-400 [a3 g1], 1/4 400-500 [a4 g2a g2b]",
	} {
		views, s := serve(t, someLogs)
		views.Before(before, logSwitch)
		equal(t, listLogs(t, s, LogFilter{Thread: 1, FromSequence: 3}), want)
	}
}

func TestFindStart(t *testing.T) {
	const begin = "INSERT INTO GV$TRANSACTION (XIDUSN, XIDSLOT, XIDSQN, START_SCN) VALUES "
	for name, c := range map[string]struct {
		script string
		// meanwhile runs before each listing of the transactions.
		meanwhile []string
		want      string
	}{
		"open":                  {begin + "(1, 2, 3, 700), (1, 3, 3, 900);", nil, "700 1000"},
		"commit during listing": {"", []string{"UPDATE V$DATABASE SET CURRENT_SCN = 1010"}, "1000 1010"},
		"start not known yet":   {begin + "(1, 2, 3, 0);", []string{"", "UPDATE GV$TRANSACTION SET START_SCN = 800"}, "800 1000"},
		"prepared and listed":   {begin + "(1, 2, 3, 50); INSERT INTO DBA_2PC_PENDING VALUES ('1.2.3', 'prepared');", nil, "50 1000"},
		"prepared, not listed": {"INSERT INTO DBA_2PC_PENDING VALUES ('1.2.3', 'prepared');",
			[]string{"", "DELETE FROM DBA_2PC_PENDING; UPDATE V$DATABASE SET CURRENT_SCN = 2000"}, "1000 2000"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			views, s := serve(t, c.script)
			for _, script := range c.meanwhile {
				views.Before("GV$TRANSACTION", script)
			}
			start, err := FindStart(t.Context(), s, slog.New(slog.DiscardHandler))
			check(t, err)
			equal(t, fmt.Sprint(start.ReadFrom, start.SCN), c.want)
		})
	}
	_, s := serve(t, "UPDATE V$DATABASE SET DATABASE_ROLE = 'PHYSICAL STANDBY';")
	if _, err := FindStart(t.Context(), s, slog.Default()); !stop.Is(err) {
		t.Errorf("on a standby: %v", err)
	}
}
