package server_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"redoline/e2e/orasim/redolog"
	"redoline/e2e/orasim/server"
	"redoline/e2e/orasim/workload"
)

const oneRow = "CREATE TABLE t (n NUMBER PRIMARY KEY); INSERT INTO t VALUES (1); COMMIT;"

func TestReadsAsOfAnSCN(t *testing.T) {
	srv := server.ForTest(t, server.Options{})
	c := connect(t, srv.URL())
	then := "SELECT n FROM t AS OF SCN " + c.run(oneRow+"SELECT current_scn FROM v$database")
	c.want("UPDATE t SET n = 2; COMMIT; DELETE FROM t; INSERT INTO t VALUES (3); "+then, "1")
	wantORA(t, c.try(then+"000"), 8181)
	srv.ExpireUndo()
	wantORA(t, c.try(then), 1555)
	wantORA(t, c.try("TRUNCATE TABLE t; "+then), 1466)
}

func TestAWriterWaitsForALockUnlessThatIsADeadlock(t *testing.T) {
	srv := server.ForTest(t, server.Options{})
	a, b := connect(t, srv.URL()), connect(t, srv.URL())
	a.run(oneRow + "INSERT INTO t VALUES (2); COMMIT; DELETE FROM t WHERE n = 1")
	b.run("DELETE FROM t WHERE n = 2")
	outcomes := make(chan error)
	for _, c := range []*client{a, b} {
		go func() {
			err := c.try("DELETE FROM t")
			_ = c.try("COMMIT") // The count below shows whether it did.
			outcomes <- err
		}()
	}
	first, second := <-outcomes, <-outcomes
	if first == nil {
		first, second = second, first
	}
	wantORA(t, first, 60)
	must(t, second)
	a.want("SELECT COUNT(*) FROM t", "0")
}

func TestGrantsAreEnforced(t *testing.T) {
	srv := server.ForTest(t, server.Options{})
	admin, url := connect(t, srv.URL()), srv.Primary.URLFor("reader", "Secret1")
	admin.run(oneRow + "CREATE USER reader IDENTIFIED BY Secret1; CREATE ROLE reading; GRANT reading TO reader")
	wantORA(t, connect(t, srv.Primary.URLFor("reader", "wrong")).try("COMMIT"), 1017)
	wantORA(t, connect(t, url).try("COMMIT"), 1045)
	wantORA(t, admin.try("GRANT SELECT ON v$log TO reader"), 2030)
	admin.run("GRANT CREATE SESSION TO reader")
	reader := connect(t, url)
	for _, c := range []struct {
		statement string
		code      int
		grant     string
	}{
		{"SELECT * FROM v$log", 942, "SELECT ON sys.v_$log"},
		{"SELECT * FROM dba_tables", 942, "SELECT_CATALOG_ROLE"},
		{"SELECT * FROM sys.ecol$", 942, "SELECT ON sys.ecol$"},
		{"SELECT * FROM app.t", 942, "SELECT ON app.t"},
		{"SELECT * FROM app.t AS OF SCN " + admin.run("SELECT current_scn FROM v$database"), 1031, "FLASHBACK ANY TABLE"},
		{"DELETE FROM app.t", 1031, "DELETE ON t"},
		{"BEGIN IF FALSE THEN DBMS_LOGMNR.END_LOGMNR; END IF; END;", 6550, "EXECUTE ON DBMS_LOGMNR"},
		{"EXEC DBMS_LOGMNR.REMOVE_LOGFILE('none')", 1031, "LOGMINING"},
	} {
		wantORA(t, reader.try(c.statement), c.code)
		admin.run("GRANT %s TO reading", c.grant)
		reader.run("%s", c.statement)
	}
	_, err := readBFile(session(t, url), "ONLINELOG_DIR", "redo01.log")
	wantORA(t, err, 22285)
	admin.run("GRANT READ ON DIRECTORY onlinelog_dir TO reader; REVOKE reading FROM reader")
	_, err = readBFile(session(t, url), "ONLINELOG_DIR", "redo01.log")
	must(t, err)
	wantORA(t, reader.try("SELECT * FROM v$log"), 942)
}

func TestNetworkFaultsHitReadersAndSpareWriters(t *testing.T) {
	srv := server.ForTest(t, server.Options{})
	writer, reader := connect(t, srv.URL()), connect(t, srv.URL())
	writer.run(oneRow + "EXEC ORASIM.FAIL_NEXT('from T', 4036, times => 2)")
	const read = "SELECT n FROM t"
	wantORA(t, reader.try(read), 4036)
	wantORA(t, reader.try(read), 4036)
	reader.want(read, "1")

	writer.want("EXEC ORASIM.STALL(3600); "+read, "1")
	answered := make(chan error)
	go func() { answered <- reader.try("SELECT COUNT(*) FROM t") }()
	writer.run("INSERT INTO t VALUES (2); COMMIT; EXEC ORASIM.STALL(0)")
	if must(t, <-answered); reader.take() != "2" {
		t.Error("the reader was answered during the stall")
	}

	srv.FailNext(server.Failure{Match: "connect by", Code: 1555, AfterRows: 5000})
	wantORA(t, reader.try("SELECT LEVEL FROM dual CONNECT BY LEVEL < 1e9"), 1555)
	if reader.take() == "" {
		t.Error("the query failed before its first rows")
	}

	writer.want("EXEC ORASIM.DROP_CONNECTIONS; EXEC ORASIM.REFUSE_CONNECTIONS(3600); "+read, "1; 2")
	if reader.try(read) == nil {
		t.Error("the reader's connection survived")
	}
	wantORA(t, connect(t, srv.URL()).try(read), 12528)
	srv.RefuseConnections(0)
	connect(t, srv.URL()).want(read, "1; 2")
}

func TestAStandbyLagsAndTakesOver(t *testing.T) {
	srv := server.ForTest(t, server.Options{Standby: true})
	primary, standby := connect(t, srv.URL()), connect(t, srv.Standby.URL())
	primary.run(oneRow + "EXEC ORASIM.SET_APPLY_LAG(3600); TRUNCATE TABLE t; ALTER TABLE t ADD m NUMBER; INSERT INTO t VALUES (2, 3)")
	standby.want(`SELECT * FROM t; SELECT COUNT(*) FROM dba_tab_cols; SELECT COUNT(*) FROM gv$transaction;
		SELECT database_role FROM v$database, v$standby_log WHERE status = 'ACTIVE' AND last_change# > current_scn`, "1; 1; 0; PHYSICAL STANDBY")
	wantORA(t, standby.try("DELETE FROM t"), 16000)
	wantORA(t, standby.try("SELECT * FROM t AS OF SCN "+primary.run("COMMIT; SELECT current_scn FROM v$database")), 8181)
	must(t, srv.SetApplyLag(0))
	standby.want("SELECT * FROM t", "2|3")

	primary.want("EXEC ORASIM.SWITCHOVER; INSERT INTO t VALUES (4, 5); COMMIT; SELECT db_unique_name FROM v$database", "ORASIM_B")
	connect(t, srv.URL()).want("SELECT MAX(n) FROM t; SELECT end_of_redo_type FROM v$archived_log; SELECT sequence# FROM v$standby_log WHERE status = 'ACTIVE'", "4; SWITCHOVER; 2")

	primary.want(`EXEC ORASIM.PAUSE_TRANSPORT; DELETE FROM t WHERE n = 2; CREATE TABLE lost (n NUMBER); ALTER SYSTEM SWITCH LOGFILE;
		EXEC ORASIM.FAILOVER; SELECT n FROM t; SELECT table_name FROM dba_tables; SELECT sequence# FROM v$thread;
		SELECT end_of_redo_type FROM v$archived_log a, v$database d WHERE a.next_change# = d.resetlogs_change#`, "2; 4; T; 1; TERMINAL")
	wantORA(t, connect(t, srv.Standby.URL()).try("COMMIT"), 12514)
}

func TestResetLogsLosesOnlyWhatItIsAskedTo(t *testing.T) {
	srv := server.ForTest(t, server.Options{})
	c := connect(t, srv.URL())
	c.want(oneRow+"INSERT INTO t VALUES (2); EXEC ORASIM.RESET_LOGS; SELECT n FROM t", "1")
	branch := srv.CurrentSCN()
	c.run("UPDATE t SET n = 3; COMMIT; EXEC ORASIM.RESET_LOGS(%d)", branch)
	wantORA(t, c.try("INSERT INTO t VALUES (3); INSERT INTO t VALUES (1)"), 1)
	c.want("SELECT incarnation#, prior_incarnation#, status FROM v$database_incarnation WHERE resetlogs_change# = "+strconv.Itoa(int(branch)), "3|2|CURRENT")
}

func TestHazardsAreMinedAsUnsupported(t *testing.T) {
	srv := server.ForTest(t, server.Options{})
	c := connect(t, srv.URL())
	c.run(oneRow)
	for _, h := range redolog.Hazards {
		c.run("EXEC ORASIM.HAZARD('%s', 'APP', 'T')", h)
	}
	c.mine(catalog)
	c.want("SELECT COUNT(*) FROM v$logmnr_contents WHERE operation_code = 255; SELECT n FROM t", strconv.Itoa(len(redolog.Hazards))+"; 1")
}

func TestTheBankKeepsItsTotalThroughFaults(t *testing.T) {
	srv := server.ForTest(t, server.Options{Redo: redolog.Config{Threads: 3, LogSize: smallLog}})
	must(t, srv.PrepareWorkload(workload.Bank, 1))
	if srv.PrepareWorkload(workload.Bank, 1) == nil {
		t.Error("the tables were made twice")
	}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := srv.RunWorkload(ctx, workload.Pace{Rate: 20_000})
		ended <- err
	}()
	c := connect(t, srv.URL())
	for _, fault := range []string{"CLOSE_THREAD(2)", "OPEN_THREAD(2)", "RESET_LOGS", "SET_LATE_REDO(TRUE)", "OPEN_THREAD(4)"} {
		c.eventually("SELECT SIGN(COUNT(*)) FROM transfers WHERE id > 50 + "+c.run("SELECT NVL(MAX(id), 0) FROM transfers"), "1")
		c.want("EXEC ORASIM."+fault+"; SELECT SUM(balance) + (SELECT SUM(amount) FROM entries) FROM accounts", strconv.Itoa(workload.BankTotal))
	}
	stop()
	must(t, <-ended)

	dir := t.TempDir()
	must(t, srv.WriteState(dir))
	for name, rows := range map[string]string{"state/APP.ENTRIES.csv": c.run("SELECT COUNT(*) FROM entries"), server.CommitsFile: strconv.Itoa(len(srv.Commits()))} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if got := strconv.Itoa(strings.Count(string(text), "\n") - 1); err != nil || got != rows {
			t.Errorf("%s has %s rows, want %s: %v", name, got, rows, err)
		}
	}
}
