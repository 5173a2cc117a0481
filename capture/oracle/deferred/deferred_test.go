package deferred_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"redoline/capture"
	"redoline/capture/oracle"
	"redoline/capture/sorter"
	"redoline/e2e/orasim/server"
	"redoline/pkg/moment"
	"redoline/pkg/stop"
)

const (
	oneLOB = "CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v VARCHAR2(9), c CLOB)"
	oneRow = ";\nINSERT INTO t VALUES (1, 'old', RPAD(TO_CLOB('old'), 20000, '.'));\nCOMMIT;"
	edit   = "DECLARE l CLOB; BEGIN SELECT c INTO l FROM t WHERE id = 1 FOR UPDATE; DBMS_LOB.WRITE(l, 4, 1, 'edit'); END;\n/\n"
	edited = "update '1' ? edit*20000"

	wholeValues = `INSERT INTO t VALUES (2, 'new', RPAD(TO_CLOB('long'), 200000, '.'));
		INSERT INTO t VALUES (3, 'new', 'short');
		INSERT INTO t VALUES (4, 'new', NULL);
		COMMIT;
		UPDATE t SET c = RPAD(TO_CLOB('next'), 9000, '.') WHERE id = 2;
		UPDATE t SET v = 'alone' WHERE id = 1;
		COMMIT;`
)

var wholeChanges = []string{"insert '2' 'new' long*200000", "insert '3' 'new' 'short'", "insert '4' 'new' NULL", "update '2' ? next*9000", "update '1' 'alone' ?"}

func underBothReaders(t *testing.T, s *source, want ...string) {
	t.Helper()
	for _, method := range readers {
		expect(t, read(t, s.database(method)), want...)
	}
}

func TestWholeValuesComeFromTheLogAlone(t *testing.T) {
	t.Parallel()
	for _, storage := range []string{"BASICFILE", "SECUREFILE"} {
		s := newSource(t, server.Options{}, oneLOB+" LOB (c) STORE AS "+storage+oneRow)
		s.run(wholeValues)
		s.ExpireUndo()
		underBothReaders(t, s, wholeChanges...)
	}
}

func TestAFolderGivesWholeValuesAndGaps(t *testing.T) {
	t.Parallel()
	s := newSource(t, server.Options{}, oneLOB+oneRow)
	s.run(wholeValues + "\nINSERT INTO t VALUES (5, NULL, NULL);\n" + edit + "COMMIT;")
	live := s.database(oracle.Binary)
	d, _, err := live.Dictionary(t.Context())
	text, textErr := json.Marshal(d)
	file := filepath.Join(t.TempDir(), "dictionary.json")
	check(t, err, textErr, os.WriteFile(file, text, 0o600), s.SwitchLogs())
	folder, err := oracle.NewArchive(s.Primary.ArchiveDir(), file, live.Rules, moment.Window{Start: live.Window.Start, UntilCaughtUp: true}, live.Log)
	check(t, err)
	expect(t, read(t, folder), append(wholeChanges[:5:5], "gap no database to read it from")...)
}

func TestAFailedReadLeavesAsManyEntries(t *testing.T) {
	t.Parallel()
	s := newSource(t, server.Options{}, oneLOB+oneRow)
	s.run("INSERT INTO t VALUES (2, 'a', 'b');\n" + edit + "DELETE FROM t WHERE id = 2;\nCOMMIT;\nUPDATE t SET c = 'later';\nCOMMIT;")
	underBothReaders(t, s, "insert '2'", edited, "delete", "update '1' ? 'later'")
	s.ExpireUndo()
	underBothReaders(t, s, "insert '2'", "gap ORA-01555", "delete", "update '1' ? 'later'")
}

func TestOnlyTheLastChangeGetsTheValueAtTheCommit(t *testing.T) {
	t.Parallel()
	s := newSource(t, server.Options{}, oneLOB+oneRow)
	s.run(edit + "UPDATE t SET v = 'between';\n" + edit + "UPDATE t SET id = 7;\nCOMMIT;")
	for _, method := range readers {
		expect(t, read(t, s.database(method)), "update '1' ? ?", "update '1' 'between' edit*20000", "update '7' ? ?")
	}
}

func TestANameThatNowMeansSomethingElseIsNotRead(t *testing.T) {
	t.Parallel()
	for _, swap := range []string{
		"ALTER TABLE t RENAME COLUMN c TO was;\nALTER TABLE t RENAME COLUMN d TO c;",
		"RENAME t TO was;\nRENAME twin TO t;",
	} {
		s := newSource(t, server.Options{}, `CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v VARCHAR2(9), c CLOB, d CLOB);
			CREATE TABLE twin (id NUMBER(9) PRIMARY KEY, v VARCHAR2(9), c CLOB, d CLOB);
			INSERT INTO t VALUES (1, NULL, RPAD(TO_CLOB('old'), 20000, '.'), 'other column');
			INSERT INTO twin VALUES (1, NULL, 'other table', NULL);
			COMMIT;`)
		s.run(edit + "COMMIT;\n" + swap)
		underBothReaders(t, s, "gap renamed")
	}
}

func TestAnOutageIsWaitedOut(t *testing.T) {
	t.Parallel()
	s := newSource(t, server.Options{}, oneLOB+oneRow)
	s.run(edit + "COMMIT;")
	s.FailNext(server.Failure{Match: "DBMS_LOB.GETLENGTH", Code: 3113, Times: 3})
	expect(t, read(t, s.database(oracle.Binary)), edited)
}

func TestAStandbyIsReadOnceItHasAppliedTheCommit(t *testing.T) {
	t.Parallel()
	s := newSource(t, server.Options{Standby: true}, oneLOB+oneRow)
	s.url = s.Standby.URL()
	read(t, s.database(oracle.Binary)) // The standby has the table.
	check(t, s.SetApplyLag(time.Second))
	s.run(edit + "COMMIT;")
	expect(t, read(t, s.database(oracle.Binary)), edited)
}

func TestValuesThatAreAlwaysRead(t *testing.T) {
	t.Parallel()
	for _, columns := range []string{
		"(id NUMBER(9) PRIMARY KEY, c CLOB) LOB (c) STORE AS SECUREFILE (COMPRESS HIGH)",
		"(id NUMBER(9) PRIMARY KEY, c VARCHAR2(8000))",
		"(id NVARCHAR2(9) PRIMARY KEY, c VARCHAR2(9)) ORGANIZATION INDEX",
	} {
		// The first definition comes from the dictionary, and the second from the log.
		s := newSource(t, server.Options{}, "CREATE TABLE t "+columns+";")
		s.run("CREATE TABLE u " + columns + ";\nINSERT INTO t VALUES (1, 'text');\nINSERT INTO u VALUES (2, 'text');\nCOMMIT;")
		before := s.database(oracle.Binary)
		underBothReaders(t, s, "insert '1' 'text'", "insert '2' 'text'")
		s.ExpireUndo()
		expect(t, read(t, before), "gap undo is gone", "gap undo is gone")
	}
}

func TestALOBThatIsLongerThanItsShareOfABatch(t *testing.T) {
	t.Parallel()
	s := newSource(t, server.Options{}, oneLOB+";\nINSERT INTO t VALUES (1, NULL, RPAD(TO_CLOB('old'), 5000000, '.'));\nCOMMIT;")
	s.run(edit + "COMMIT;")
	underBothReaders(t, s, "update '1' ? edit*5000000")
}

func TestWritesThatNoRowCanBeFoundFor(t *testing.T) {
	t.Parallel()
	s := newSource(t, server.Options{}, oneLOB+" LOB (c) STORE AS BASICFILE (DISABLE STORAGE IN ROW)"+oneRow)
	s.run(edit + "COMMIT;")
	expect(t, read(t, s.database(oracle.Binary)), "gap in which row")
	expect(t, read(t, s.database(oracle.LogMiner)), edited)

	s = newSource(t, server.Options{}, "CREATE TABLE t (id NUMBER(9), v VARCHAR2(9), c CLOB)"+oneRow)
	s.run("DELETE FROM t;\nCOMMIT;")
	underBothReaders(t, s, "gap no key")
}

func TestAMissingGrantIsAStop(t *testing.T) {
	t.Parallel()
	s := newSource(t, server.Options{}, oneLOB+oneRow)
	s.run(edit + "COMMIT;")
	s.FailNext(server.Failure{Match: "DBMS_LOB.GETLENGTH", Code: 1031})
	reader, err := s.database(oracle.Binary).Open(t.Context(), capture.Resume{})
	check(t, err)
	defer reader.Close()
	sorted, err := sorter.New(1<<20, t.TempDir(), nil)
	check(t, err)
	defer sorted.Close()
	reader.Start()
	if err := reader.Stream(t.Context(), sorted); !stop.Is(err) || !strings.Contains(err.Error(), "FLASHBACK") {
		t.Errorf("got %v", err)
	}
}
