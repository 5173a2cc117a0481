package server_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"redoline/e2e/corpus"
	"redoline/e2e/orasim/redolog"
	"redoline/e2e/orasim/server"
	"redoline/e2e/orasim/workload"
)

const (
	catalog = "DBMS_LOGMNR.DICT_FROM_ONLINE_CATALOG"
	terse   = catalog + " + DBMS_LOGMNR.NO_ROWID_IN_STMT + DBMS_LOGMNR.NO_SQL_DELIMITER"

	isoFormats = `ALTER SESSION SET NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF9'
		NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF9 TZH:TZM';`
)

// mine starts LogMiner on the current logs.
func (c *client) mine(options string) {
	c.t.Helper()
	option := "NEW"
	for name := range strings.SplitSeq(c.run("SELECT member FROM v$logfile JOIN v$log l ON l.group# = v$logfile.group# WHERE l.status = 'CURRENT'"), "; ") {
		c.run("EXEC DBMS_LOGMNR.ADD_LOGFILE(LOGFILENAME => '%s', OPTIONS => DBMS_LOGMNR.%s)", name, option)
		option = "ADDFILE"
	}
	c.run("EXEC SYS.DBMS_LOGMNR.START_LOGMNR(OPTIONS => %s)", options)
}

// Each insert that a real LogMiner printed, when run, must be printed the same.
func TestMinedInsertsReadAsRealOnes(t *testing.T) {
	file, err := os.Open(corpus.Path(t, "logminer", "types.jsonl"))
	must(t, err)
	defer file.Close()
	types := strings.Split("CHAR(10);NCHAR(10);VARCHAR2(40);NVARCHAR2(40);NUMBER;NUMBER(10,2);FLOAT;BINARY_FLOAT;BINARY_DOUBLE;DATE;TIMESTAMP(6);"+
		"TIMESTAMP(9);TIMESTAMP WITH TIME ZONE;TIMESTAMP WITH LOCAL TIME ZONE;INTERVAL YEAR(4) TO MONTH;INTERVAL DAY(5) TO SECOND;RAW(9)", ";")
	c := connect(t, server.ForTest(t, server.Options{}).URL())
	c.run("%s CREATE USER t_schema IDENTIFIED BY x", isoFormats)
	for i, typ := range types {
		c.run("CREATE TABLE t_schema.t%d (id NUMBER, val %s)", i, typ)
	}
	var printed []string
	scalarInsert := regexp.MustCompile(`^insert into "T_SCHEMA"."T(\d|1[0-6])"`)
	for lines := bufio.NewScanner(file); lines.Scan(); {
		var row struct {
			Text string `json:"SQL_REDO"`
		}
		if must(t, json.Unmarshal(lines.Bytes(), &row)); scalarInsert.MatchString(row.Text) {
			c.run("%s", row.Text)
			printed = append(printed, row.Text)
		}
	}
	if len(printed) != 2*len(types) {
		t.Fatalf("the corpus gave %d inserts", len(printed))
	}
	c.mine(terse)
	c.want("SELECT sql_redo FROM v$logmnr_contents WHERE seg_owner = 'T_SCHEMA' AND operation_code = 1", strings.Join(printed, "; "))
}

func TestMiningShowsRollbacksArraysAndOldDefinitions(t *testing.T) {
	c := connect(t, server.ForTest(t, server.Options{}).URL())
	c.run(`CREATE TABLE t (id NUMBER PRIMARY KEY, a VARCHAR2(4000), b DATE);
		ALTER SYSTEM SWITCH LOGFILE;
		INSERT INTO t (id) SELECT LEVEL FROM dual CONNECT BY LEVEL <= 2;
		SAVEPOINT s;
		UPDATE t SET b = DATE '2025-06-15' WHERE id = 1;
		ROLLBACK TO s;
		-- error 1
		INSERT INTO t VALUES (2, 'x', NULL);
		COMMIT;`)
	rowID := c.run("SELECT DBMS_ROWID.ROWID_CREATE(1, data_object_id, 7, 128, 2) FROM dba_objects")
	c.mine(terse)
	c.want("SELECT operation_code, rollback, ssn, sql_redo FROM v$logmnr_contents", `6|0|0|set transaction read write; `+
		`1|0|0|insert into "APP"."T"("ID","A","B") values ('1',NULL,NULL); 1|0|1|insert into "APP"."T"("ID","A","B") values ('2',NULL,NULL); `+
		`3|0|0|update "APP"."T" set "B" = TO_DATE('15-JUN-25', 'DD-MON-RR') where "ID" = '1' and "B" IS NULL; 3|1|0|update "APP"."T" set "B" = NULL; `+
		`1|0|0|insert into "APP"."T"("ID","A","B") values ('2','x',NULL); 2|1|0|delete from "APP"."T" where ROWID = '`+rowID+`'; 7|0|0|commit`)
	c.want("SELECT COUNT(DISTINCT rs_id) FROM v$logmnr_contents WHERE operation = 'INSERT'", "2")

	c.run("UPDATE t SET a = RPAD('x', 4000, 'x') WHERE id = 2")
	c.want("SELECT csf, LENGTH(sql_redo) FROM v$logmnr_contents WHERE sql_redo LIKE '%xxx%'", "1|4000; 0|62")

	const firstInsert = "SELECT status, sql_redo FROM v$logmnr_contents WHERE operation_code = 1 AND ROWNUM = 1"
	c.run("ALTER TABLE t ADD c NUMBER")
	c.want(firstInsert, `2|insert into "APP"."T"("COL 1") values (HEXTORAW('c102'))`)
	c.want("SELECT table_name, sql_redo FROM v$logmnr_contents WHERE operation = 'DDL'", "T|ALTER TABLE t ADD c NUMBER")
	c.mine("0")
	c.want(firstInsert, `2|insert into "UNKNOWN"."OBJ# `+c.run("SELECT object_id FROM dba_objects")+`"("COL 1") values (HEXTORAW('c102'));`)
}

func TestLateRedoLandsWithOldSCNs(t *testing.T) {
	c := connect(t, server.ForTest(t, server.Options{}).URL())
	c.run(`CREATE TABLE t (n NUMBER);
		EXEC ORASIM.SET_LATE_REDO(TRUE);
		-- connection slow
		INSERT INTO t VALUES (1);
		-- connection quick
		SELECT current_scn FROM v$database;
		INSERT INTO t VALUES (2);
		COMMIT;`)
	c.mine(terse)
	const rows = "SELECT SUBSTR(sql_redo, -3, 1) FROM v$logmnr_contents WHERE table_name = 'T' AND operation_code = 1 ORDER BY "
	c.want(rows+"scn", "2")
	c.run("-- connection slow\nCOMMIT;\n-- connection quick")
	c.want(rows+"rs_id", "2; 1")
	c.want(rows+"scn", "1; 2")
}

func TestMiningReportsLogsThatAreMissing(t *testing.T) {
	srv := server.ForTest(t, server.Options{})
	c := connect(t, srv.URL())
	const contents = "SELECT COUNT(*) FROM v$logmnr_contents"
	wantORA(t, c.try(contents), 1306)
	c.mine(catalog)
	for range 3 {
		must(t, srv.SwitchLogs())
	}
	wantORA(t, c.try(contents), 310)

	names := strings.Split(c.run("SELECT name FROM v$archived_log"), "; ")
	add := func(i int) string { return "DBMS_LOGMNR.ADD_LOGFILE('" + names[i] + "');" }
	wantORA(t, c.try("BEGIN DBMS_LOGMNR.END_LOGMNR; "+add(0)+add(2)+" DBMS_LOGMNR.START_LOGMNR; END;"), 1291)
	wantORA(t, c.try("EXEC "+add(0)), 1289)
	must(t, srv.DeleteArchivedLogs(0, false))
	wantORA(t, c.try("EXEC "+add(1)), 1284)
	c.want("SELECT DISTINCT status FROM v$archived_log", "A")
	c.want("EXEC ORASIM.DELETE_ARCHIVED_LOGS(catalogued => TRUE); SELECT DISTINCT status, name FROM v$archived_log", "D|")
}

func TestAPluggableDatabaseHasATwinWithTheSameIDs(t *testing.T) {
	srv := server.ForTest(t, server.Options{PDB: true})
	pdb, root := connect(t, srv.URL()), connect(t, srv.Primary.RootURL())
	start := srv.CurrentSCN()
	pdb.run("CREATE TABLE t (n NUMBER); ALTER SYSTEM SWITCH LOGFILE; INSERT INTO t VALUES (1); COMMIT")
	wantORA(t, pdb.try("EXEC DBMS_LOGMNR.ADD_LOGFILE('any')"), 65040)
	pdb.run("EXEC DBMS_LOGMNR.START_LOGMNR(STARTSCN => %d, OPTIONS => %s)", start, catalog)
	pdb.want("SELECT operation, src_con_name FROM v$logmnr_contents WHERE table_name = 'T'", "DDL|PDB1; INSERT|PDB1")

	root.mine(catalog)
	root.want("SELECT COUNT(DISTINCT src_con_id), COUNT(DISTINCT xid), COUNT(DISTINCT data_obj#) FROM v$logmnr_contents WHERE table_name = 'T'", "2|1|1")
	root.want("SELECT COUNT(*) FROM dba_tables", "0")
	root.run("CREATE USER c##reader IDENTIFIED BY secret; GRANT CREATE SESSION, SET CONTAINER, SELECT ANY TABLE TO c##reader CONTAINER = ALL")
	common := connect(t, srv.Primary.ServiceURL(server.Service, "C##READER", "secret"))
	common.want("ALTER SESSION SET CONTAINER = pdb1; SELECT n, SYS_CONTEXT('USERENV', 'CON_ID') FROM app.t", "1|3")
}

func BenchmarkMining(b *testing.B) {
	srv := server.ForTest(b, server.Options{Redo: redolog.Config{LogSize: 256 << 20}})
	must(b, srv.PrepareWorkload(workload.Orders, 1))
	_, err := srv.RunWorkload(b.Context(), workload.Pace{Changes: 200_000})
	must(b, err)
	conn := session(b, srv.URL()+"?PREFETCH_ROWS=5000")
	var name string
	must(b, conn.QueryRowContext(b.Context(), "SELECT member FROM v$logfile WHERE group# = 1").Scan(&name))
	_, err = conn.ExecContext(b.Context(), fmt.Sprintf("BEGIN DBMS_LOGMNR.ADD_LOGFILE(:1); DBMS_LOGMNR.START_LOGMNR(OPTIONS => %s); END;", terse), name)
	must(b, err)
	count := 0
	for b.Loop() {
		rows, err := conn.QueryContext(b.Context(), `SELECT scn, timestamp, xidusn, xidslt, xidsqn, operation_code, rollback, status, data_obj#, row_id,
			rs_id, ssn, csf, sql_redo FROM v$logmnr_contents WHERE rs_id > ' 0x000001' AND (operation_code IN (6, 7, 36) OR seg_owner = 'APP')`)
		must(b, err)
		for rows.Next() {
			count++
		}
		must(b, rows.Err())
	}
	b.ReportMetric(float64(count)/b.Elapsed().Seconds(), "rows/s")
}
