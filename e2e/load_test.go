package e2e_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"redoline/e2e/harness"
	"redoline/e2e/orasim/redolog"
	"redoline/e2e/orasim/script"
	"redoline/e2e/orasim/server"
	"redoline/e2e/orasim/workload"
)

// newLoading is [newLive] for a task that loads its tables.
func newLoading(t *testing.T, o server.Options, reader string, more ...string) *live {
	return newLive(t, o, reader, append([]string{"--mode", "full-load-and-cdc"}, more...)...)
}

func (l *live) equalsSource() {
	l.Helper()
	dir := l.TempDir()
	must(l, l.oracle.WriteState(dir))
	l.equals(filepath.Join(dir, workload.StateDir))
}

const liveTables = "SELECT count(*) FILTER (WHERE state = 'live') FROM redoline_control.tables"

func fill(name string, rows int) string {
	return fmt.Sprintf("INSERT INTO %s (id) SELECT LEVEL FROM DUAL CONNECT BY LEVEL <= %d;\nCOMMIT;\n", name, rows)
}

// The tables of the random loads. Rows are wide, so that there are many chunks.
const churned = `
CREATE TABLE parents (id NUMBER(9) PRIMARY KEY, n NUMBER(9), pad CHAR(200) DEFAULT 'p');
CREATE TABLE children (id NUMBER(9) PRIMARY KEY, parent NUMBER(9) REFERENCES parents, pad CHAR(200) DEFAULT 'c');
CREATE TABLE shifted (id NUMBER(9) PRIMARY KEY, a NUMBER(9), b NUMBER(9), pad CHAR(200) DEFAULT 's');
CREATE TABLE moving (id NUMBER(9) PRIMARY KEY, part NUMBER(3) DEFAULT 0, n NUMBER(9), pad CHAR(200) DEFAULT 'm')
  PARTITION BY RANGE (part) (PARTITION p0 VALUES LESS THAN (1), PARTITION p1 VALUES LESS THAN (2), PARTITION p2 VALUES LESS THAN (3)) ENABLE ROW MOVEMENT;
CREATE TABLE bag (id NUMBER(9), n NUMBER(9), pad CHAR(200) DEFAULT 'b');
ALTER TABLE bag ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;
`

const churnedRows = 600

// churn returns a transaction of the kinds that other ways of loading get wrong. step numbers it.
func churn(random *rand.Rand, step int) string {
	id, other, fresh := 1+random.IntN(churnedRows), 1+random.IntN(churnedRows), 10_000+step
	statements := []string{
		fmt.Sprintf("UPDATE parents SET n = %d WHERE id = %d;", step, id),
		fmt.Sprintf("INSERT INTO parents (id) VALUES (%d);\nUPDATE children SET parent = %[1]d WHERE id = %d;", fresh, id),
		fmt.Sprintf("DELETE FROM children WHERE id = %d;\nINSERT INTO children (id, parent) VALUES (%[1]d, %d);", id, other),
		fmt.Sprintf("UPDATE shifted SET b = %d WHERE id = %d;", step, id),
		fmt.Sprintf("UPDATE shifted SET id = %d - id WHERE id IN (%d, %d);", id+other, id, other),
		fmt.Sprintf("UPDATE shifted SET id = id + 1 WHERE id >= %d AND id < 5000;", churnedRows-random.IntN(20)),
		fmt.Sprintf("UPDATE shifted SET id = %d WHERE id = %d;\nINSERT INTO shifted (id, a) VALUES (%[2]d, %[1]d);", fresh, id),
		fmt.Sprintf("UPDATE moving SET part = %d, n = %d WHERE id = %d;", random.IntN(3), step, id),
		fmt.Sprintf("INSERT INTO bag (id) VALUES (%d);", id),
		fmt.Sprintf("UPDATE bag SET n = %d WHERE id = %d AND ROWNUM = 1;", step, id),
		fmt.Sprintf("DELETE FROM bag WHERE id = %d AND ROWNUM = 1;", id),
	}
	var text string
	for _, i := range random.Perm(len(statements))[:1+random.IntN(3)] {
		text += statements[i] + "\n"
	}
	return text + []string{"COMMIT;", "COMMIT;", "COMMIT;", "ROLLBACK;"}[random.IntN(4)]
}

// keepWriting runs transactions until the function that it returns is called.
func (l *live) keepWriting(next func(step int) string) (stop func()) {
	ctx, cancel := context.WithCancel(l.Context())
	done := make(chan error, 1)
	go func() {
		runner := script.NewRunner(l.primary)
		defer runner.Close()
		var err error
		for step := 0; err == nil && ctx.Err() == nil; step++ {
			err = runner.Run(l.Context(), next(step))
			time.Sleep(5 * time.Millisecond)
		}
		done <- err
	}()
	return func() { cancel(); must(l, <-done) }
}

func TestLoadsUnderWritesAndKillsEndEqual(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		options server.Options
		reader  string
	}{
		"binary":      {server.Options{}, "binary"},
		"logminer":    {server.Options{}, "logminer"},
		"RAC standby": {server.Options{Standby: true, Redo: redolog.Config{Threads: 2}}, "binary"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seed := seedOf(t)
			writes, faults := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, uint64(len(name))))
			l := newLoading(t, c.options, c.reader, "--chunk-size", "16KiB", "--load-sessions", "2", "--load-backlog", "64KiB")
			l.sql(churned)
			for _, table := range []string{"parents", "children", "shifted", "moving", "bag"} {
				l.sql(fill(table, churnedRows))
			}
			l.sql("UPDATE children SET parent = id;\nUPDATE shifted SET a = id;\nUPDATE moving SET part = MOD(id, 3);\nCOMMIT;")
			stopWriting := l.keepWriting(func(step int) string { return churn(writes, step) })

			commands, said := []string{"capture", "apply", "apply"}, ""
			running := []*harness.Process{l.start("capture"), l.start("apply"), l.start("apply")}
			l.awaitLog(running[0], "loading a table")
			tookRounds := func() bool {
				return strings.Contains(said+running[0].Stderr.String(), "a load goes on at a later position")
			}
			allLive := func() bool { got, _ := l.query(liveTables); return got == "5" }
			// On a slow machine, the first faults can all come before a round has begun.
			for fault := 0; fault < 12 || !tookRounds() && !allLive(); fault++ {
				time.Sleep(time.Duration(faults.IntN(700)) * time.Millisecond)
				if l.oracle.ExpireUndo(); fault < 12 && faults.IntN(2) == 0 {
					i := faults.IntN(len(running))
					if !running[i].Running() {
						t.Fatalf("%s ended", commands[i])
					}
					running[i].Kill()
					said, running[i] = said+running[i].Stderr.String(), l.start(commands[i])
				}
			}
			l.await("all tables are live", allLive, running...)
			time.Sleep(300 * time.Millisecond)
			stopWriting()
			l.converges(running[0])
			l.awaitRows(running[1], "SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND convalidated", "1")
			if said += running[0].Stderr.String(); !tookRounds() || strings.Contains(said, "loading a table again") {
				t.Fatalf("some load was to take several rounds, and none to start again:\n%s", said)
			}
		})
	}
}

func TestATransactionOpenBeforeTheLoadArrivesWhole(t *testing.T) {
	underBothReaders(t, func(t *testing.T, reader string) {
		l := newLoading(t, server.Options{}, reader)
		l.sql(createT + fill("t", 3))
		open := l.begin("INSERT INTO t VALUES (4);\nDELETE FROM t WHERE id = 1;")
		for range 4 {
			must(t, l.oracle.SwitchLogs())
		}
		p := l.run()
		l.awaitRows(p, liveTables, "1")
		l.sql(insert(5))
		l.awaitRows(p, ids, "1,2,3,5")
		p.Kill()
		p = l.run()
		must(t, open.Run(t.Context(), "INSERT INTO t VALUES (6);\nCOMMIT;"))
		l.awaitRows(p, ids, "2,3,4,5,6")
	})
}

func TestRowsThatMoveUnloggedStartTheLoadAgain(t *testing.T) {
	t.Parallel()
	for _, ddl := range []string{"ALTER TABLE t MOVE", "ALTER TABLE t SHRINK SPACE", "TRUNCATE TABLE t", "ALTER TABLE t ADD (c NUMBER(2) DEFAULT 7)"} {
		t.Run(ddl, func(t *testing.T) {
			t.Parallel()
			l := newLoading(t, server.Options{}, "binary", "--chunk-size", "16KiB", "--load-sessions", "1", "--load-backlog", "8KiB")
			l.sql("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, pad CHAR(200) DEFAULT 'x') ENABLE ROW MOVEMENT;\n" + fill("t", 600) + "DELETE FROM t WHERE id BETWEEN 10 AND 300;\nCOMMIT;")
			// With no applier, capture waits after the first chunks.
			capturer := l.start("capture")
			l.awaitLog(capturer, "loading a table")
			time.Sleep(500 * time.Millisecond)
			l.sql(ddl + ";\nINSERT INTO t (id) VALUES (10);\nCOMMIT;")
			l.oracle.ExpireUndo()
			l.awaitRows(l.start("apply"), liveTables, "1")
			l.converges(capturer)
			l.awaitLog(capturer, "loading a table again")
		})
	}
}

func TestTheServicesLoadOneAfterTheOther(t *testing.T) {
	t.Parallel()
	l := newLive(t, server.Options{}, "logminer", "--mode", "")
	l.sql(createT + fill("t", 3) + "CREATE TABLE empty (id NUMBER(9));")
	l.catchUp("capture")
	l.sql(insert(4))
	l.catchUp("apply")
	l.expect(ids, "1,2,3")
	l.catchUp("run")
	l.equalsSource()
}

func TestACDCTaskJoinsASeparateFullLoad(t *testing.T) {
	underBothReaders(t, func(t *testing.T, reader string) {
		l := newLive(t, server.Options{}, reader)
		l.sql("CREATE TABLE t (id NUMBER(9));\nALTER TABLE t ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;\n" + fill("t", 3))
		stopWriting := l.keepWriting(insert)
		l.ends(l.start("run", "--mode", "full-load", "--task", l.task+"_load"), 0)
		time.Sleep(300 * time.Millisecond)
		p := l.run()
		stopWriting()
		l.converges(p)
	})
}

func TestRowsInTheTargetAreKeptUntilAReload(t *testing.T) {
	t.Parallel()
	l := newLoading(t, server.Options{}, "binary")
	l.sql(createT + fill("t", 3))
	l.expect("CREATE SCHEMA app; CREATE TABLE app.t (id bigint PRIMARY KEY, mine text); INSERT INTO app.t VALUES (9); CREATE VIEW app.v AS TABLE app.t", "")
	l.stops("run", 1, "app.t", "redoline reload")
	l.expect(ids, "9")
	l.ends(l.reload("APP.T"), 2, "--yes")
	l.ends(l.reload("APP.U", "--yes"), 2, "APP.U")
	l.ends(l.reload("APP.T", "--yes"), 0, "app.t")
	l.catchUp("run")
	l.expect("SELECT string_agg(id::text, ',' ORDER BY id) FROM app.v", "1,2,3")
}

func TestAReloadClearsAGap(t *testing.T) {
	const tables = createT + "CREATE TABLE child (id NUMBER(9) PRIMARY KEY REFERENCES t);\nCREATE TABLE rlx (id NUMBER(9) PRIMARY KEY);\n"
	underBothReaders(t, func(t *testing.T, reader string) {
		for _, automatic := range []bool{false, true} {
			t.Run(fmt.Sprint("automatic=", automatic), func(t *testing.T) {
				t.Parallel()
				l := newLoading(t, server.Options{}, reader)
				l.sql(tables + fill("t", 3) + fill("child", 2) + fill("rlx", 2))
				p := l.start("run", "--on-gap", map[bool]string{false: "stop", true: "reload"}[automatic])
				l.awaitRows(p, liveTables, "3")
				// The log shows neither the rows of the direct load, nor the columns of the new table.
				l.sql("ALTER TABLE t NOLOGGING;\nINSERT /*+ APPEND */ INTO t SELECT id + 10 FROM rlx;\nCOMMIT;")
				l.awaitLog(p, "publishing a gap")
				l.sql("INSERT INTO child VALUES (11);\nCOMMIT;\nCREATE TABLE made AS SELECT * FROM t;")
				if !automatic {
					l.awaitLog(p, "redoline reload")
					l.awaitLog(p, "table=app.made")
					// LogMiner cannot tell which table of the tablespace was written.
					gapped := map[string]string{"binary": "app.t", "logminer": "app.t,app.child,app.rlx"}[reader]
					l.await("the reload is taken", func() bool { return l.wait(l.reload(gapped+",app.made", "--yes")).Status == 0 }, p)
				}
				l.awaitRows(p, liveTables, "4")
				l.sql("INSERT INTO made VALUES (99);\n" + insert(4))
				l.converges(p)
				l.awaitRows(p, "SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND convalidated", "1")
			})
		}
	})
}
