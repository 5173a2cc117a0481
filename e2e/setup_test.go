package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"redoline/e2e/harness"
	"redoline/e2e/orasim/redolog"
	"redoline/e2e/orasim/server"
)

func TestLoginsAndGrantsAreExplained(t *testing.T) {
	underBothReaders(t, func(t *testing.T, reader string) {
		l := newLive(t, server.Options{}, reader)
		l.sql(createT + "CREATE USER weak IDENTIFIED BY sesame;\nGRANT CREATE SESSION TO weak;")
		for url, want := range map[string]string{
			l.oracle.Primary.URLFor("weak", "sesame2"): "ORA-01017",
			l.oracle.Primary.URLFor("weak", "sesame"):  "GRANT SELECT",
		} {
			l.source[1] = url
			for _, command := range []string{"capture", "check"} {
				result := l.wait(l.start(command))
				if said := result.Stdout + result.Stderr; result.Status == 0 || !strings.Contains(said, want) || strings.Contains(said, "sesame") {
					t.Errorf("%s: got status %d, and want %q with no password in:\n%s", command, result.Status, want, said)
				}
			}
		}
		l.source[1] = l.primary
		l.ends(l.start("check"), 0, "ready")
		l.sql("CREATE TABLE notes (id NUMBER(9) PRIMARY KEY, body CLOB);\nGRANT SELECT_CATALOG_ROLE TO weak;")
		l.source[1] = l.oracle.Primary.URLFor("weak", "sesame")
		l.ends(l.start("check"), 1, `FLASHBACK ON "APP"."NOTES"`)
		l.source[1] = l.primary
		l.exec("CREATE SCHEMA app; CREATE TABLE app.t (other int)")
		l.ends(l.start("check"), 1, "app.t", "ALTER TABLE")
	})
}

func TestALogThatIsGoneIsNamed(t *testing.T) {
	underBothReaders(t, func(t *testing.T, reader string) {
		l := newLive(t, server.Options{}, reader)
		l.sql(createT)
		l.catchUp("run")
		l.sql(insert(1))
		for range 6 {
			must(t, l.oracle.SwitchLogs())
		}
		l.sql(insert(2))
		archive := l.oracle.Primary.ArchiveDir()
		must(t, os.Rename(archive, archive+".aside"))
		l.stops("run", 1, "thread 1, sequence", "RESTORE ARCHIVELOG")
		l.expect(ids, "NULL")
		must(t, os.Rename(archive+".aside", archive))
		l.catchUp("run")
		l.expect(ids, "1,2")
	})
}

func TestHazardsAreGapsAndCaptureReadsOn(t *testing.T) {
	t.Parallel()
	l := newLive(t, server.Options{}, "binary")
	l.sql(createT)
	for _, hazard := range redolog.Hazards {
		name := strings.ToUpper(strings.ReplaceAll(string(hazard), "-", "_"))
		l.sql("CREATE TABLE " + name + " (id NUMBER(9) PRIMARY KEY);\nINSERT INTO " + name + " VALUES (1);\nCOMMIT;")
	}
	l.catchUp("capture")
	for _, hazard := range redolog.Hazards {
		must(t, l.oracle.Hazard(hazard, "APP", strings.ToUpper(strings.ReplaceAll(string(hazard), "-", "_"))))
	}
	l.sql(insert(1))
	l.catchUp("capture")
	printed := l.catchUp("tail").Stdout
	for _, hazard := range redolog.Hazards {
		if want := `op=gap table="app.` + strings.ReplaceAll(string(hazard), "-", "_"); !strings.Contains(printed, want) {
			t.Errorf("tail lacks %s:\n%s", want, printed)
		}
	}
	if strings.Count(printed, "op=insert") != 1 {
		t.Errorf("want only the insert that follows the gaps:\n%s", printed)
	}
}

func TestAWrittenDictionaryReadsTheArchivedLogs(t *testing.T) {
	t.Parallel()
	l := newLive(t, server.Options{PDB: true}, "binary")
	l.sql(createT + "CREATE TABLE by_month (id NUMBER(9) PRIMARY KEY) PARTITION BY RANGE (id) INTERVAL (10) (PARTITION p VALUES LESS THAN (10));")
	dictionary := filepath.Join(t.TempDir(), "app.json")
	said, err := harness.Run(t.Context(), programs.Redoline("redo", "dictionary", "--source", l.primary, "--tables", "APP.%", dictionary))
	must(t, err)
	_, scn, _ := strings.Cut(strings.TrimSpace(said.Stderr), "scn=")
	l.sql(insert(1) + "ALTER TABLE t ADD (v VARCHAR2(9));\nINSERT INTO t VALUES (2, 'new');\nINSERT INTO by_month VALUES (25);\nCOMMIT;")
	must(t, l.oracle.SwitchLogs())
	l.source = []string{"--source", "file://" + l.oracle.Primary.ArchiveDir(), "--dictionary", dictionary, "--tables", "APP.%", "--start-at", scn}
	l.catchUp("run")
	l.expect("TABLE app.t ORDER BY id", "1|NULL\n2|new")
	l.expect("TABLE app.by_month", "25")
}

func TestLogsCanBeReadAsLocalFiles(t *testing.T) {
	t.Parallel()
	l := newLive(t, server.Options{}, "binary", "--local-logs", "/")
	l.oracle.FailNext(server.Failure{Match: "BFILE", Code: 22285, Times: 1 << 20})
	l.sql(createT)
	p := l.run()
	l.sql(insert(1))
	l.awaitRows(p, ids, "1")
}

func TestTablesCanLeaveATaskButNotJoinIt(t *testing.T) {
	t.Parallel()
	l := newLive(t, server.Options{}, "binary")
	l.sql(createT + "CREATE TABLE u (id NUMBER(9));")
	l.catchUp("run")
	l.sql("INSERT INTO u VALUES (1);\n" + insert(1))
	l.catchUp("run")
	l.sql("INSERT INTO u VALUES (2);\n" + insert(2))
	l.source[3] = "APP.T"
	l.catchUp("run")
	l.expect(ids, "1,2")
	l.expect("TABLE app.u", "1")
	l.source[3] = "APP.%"
	l.stops("capture", 2, "APP.U is new to the task")
}

func TestEarlierLogsThatComeTooLateAreAStop(t *testing.T) {
	t.Parallel()
	l := newLive(t, server.Options{}, "binary")
	l.sql(createT)
	dictionary := filepath.Join(t.TempDir(), "app.json")
	_, err := harness.Run(t.Context(), programs.Redoline("redo", "dictionary", "--source", l.primary, dictionary))
	must(t, err)
	for id := range 3 {
		must(t, l.oracle.SwitchLogs())
		l.sql(insert(id))
	}
	must(t, l.oracle.SwitchLogs())
	logs, _ := filepath.Glob(filepath.Join(l.oracle.Primary.ArchiveDir(), "*"))
	folder := t.TempDir()
	add := func(log string) { writeFile(t, filepath.Join(folder, filepath.Base(log)), readFile(t, log)) }
	add(logs[len(logs)-2])
	l.source = []string{"--source", "file://" + folder, "--dictionary", dictionary, "--tables", "APP.%"}
	l.catchUp("run")

	add(logs[len(logs)-3])
	writeFile(t, filepath.Join(folder, filepath.Base(logs[len(logs)-1])+".gz"), "\x1f\x8b")
	said := l.ends(l.start("run", "--until-caught-up"), 2, "logs from before").Stderr
	l.source = append(l.source, "--start-at", regexp.MustCompile(`--start-at (\d+)`).FindStringSubmatch(said)[1])
	l.stops("run", 1, ".gz", "unpacked")
	add(logs[len(logs)-1])
	l.catchUp("run")
	l.expect(ids, "1,2")
}
