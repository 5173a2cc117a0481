package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"redoline/e2e/harness"
	"redoline/e2e/orasim/redolog"
	"redoline/e2e/orasim/script"
	"redoline/e2e/orasim/server"
	"redoline/e2e/orasim/workload"
)

// live is a route from a running simulator.
type live struct {
	*route
	oracle *server.Server
	// primary is the URL that takes writes.
	primary string
}

// newLive reads a standby if the options make one, and else the primary.
func newLive(t *testing.T, o server.Options, reader string, more ...string) *live {
	o.Heartbeat, o.Redo.LogSize = 200*time.Millisecond, 1<<20
	oracle := server.ForTest(t, o)
	site := oracle.Primary
	if o.Standby {
		site = oracle.Standby
	}
	source := append([]string{"--source", site.URL(), "--tables", "APP.%", "--reader", reader}, more...)
	if o.ASM {
		source = append(source, "--asm", site.ASMURL())
	}
	return &live{newRoute(t, source...), oracle, oracle.URL()}
}

func (l *live) sql(text string) {
	l.Helper()
	must(l, script.Run(l.Context(), l.primary, text))
}

// begin leaves the statements uncommitted, and returns their connection.
func (l *live) begin(text string) *script.Runner {
	l.Helper()
	runner := script.NewRunner(l.primary)
	l.Cleanup(func() { runner.Close() })
	must(l, runner.Run(l.Context(), text))
	return runner
}

func (l *live) run() *harness.Process {
	l.Helper()
	p := l.start("run")
	l.awaitLog(p, "capturing")
	return p
}

func (l *live) awaitRows(p *harness.Process, sql, want string) {
	l.Helper()
	l.await(sql+" gives "+want, func() bool { got, _ := l.query(sql); return got == want }, p)
}

// converges waits for all that is committed, and compares every table.
func (l *live) converges(p *harness.Process) {
	l.Helper()
	l.oracle.RefuseConnections(0) // The last fault may still hold.
	l.sql("CREATE TABLE the_end (n NUMBER(1) PRIMARY KEY);\nINSERT INTO the_end VALUES (1);\nCOMMIT;")
	l.awaitRows(p, "TABLE app.the_end", "1")
	l.equalsSource()
}

// faults are those that capture must ride out with no help.
func (l *live) faults(o server.Options, random *rand.Rand) []func() {
	oracle := l.oracle
	faults := []func(){
		oracle.DropConnections,
		func() { oracle.RefuseConnections(300 * time.Millisecond); oracle.DropConnections() },
		func() { oracle.Stall(300 * time.Millisecond) },
		func() { must(l, oracle.SwitchLogs()) },
		func() { // The online logs are overwritten under the reader.
			oracle.Stall(time.Second)
			for range 5 {
				must(l, oracle.SwitchLogs())
			}
			oracle.Stall(0)
		},
		func() { oracle.SetLateRedo(random.IntN(2) == 0) },
		func() { oracle.FailNext(server.Failure{Match: "V$THREAD", Code: 3113}) },
		func() { oracle.FailNext(server.Failure{Match: "V$ARCHIVED_LOG", Code: 4036}) },
		func() { oracle.FailNext(server.Failure{Match: "BFILE"}) },
		func() { oracle.FailNext(server.Failure{Match: "DBMS_DISKGROUP.READ", Code: 3135}) },
		func() { oracle.FailNext(server.Failure{Match: "V$LOGMNR_CONTENTS", Code: 310, AfterRows: 7}) },
	}
	if o.Standby {
		faults = append(faults,
			func() { must(l, oracle.SetApplyLag(time.Duration(random.IntN(500))*time.Millisecond)) },
			func() {
				must(l, oracle.PauseTransport())
				must(l, oracle.SwitchLogs())
				time.Sleep(200 * time.Millisecond)
				must(l, oracle.ResumeTransport())
			})
	}
	if o.Redo.Threads > 1 {
		faults = append(faults, func() {
			must(l, oracle.CloseThread(3))
			time.Sleep(500 * time.Millisecond)
			must(l, oracle.OpenThread(3))
		})
	}
	return faults
}

func TestWorkloadsSurviveEveryFault(t *testing.T) {
	t.Parallel()
	rac := redolog.Config{Threads: 4}
	for name, c := range map[string]struct {
		options server.Options
		reader  string
	}{
		"primary binary":     {server.Options{}, "binary"},
		"primary logminer":   {server.Options{}, "logminer"},
		"standby ASM":        {server.Options{Standby: true, ASM: true}, "binary"},
		"RAC binary":         {server.Options{Redo: rac}, "binary"},
		"RAC logminer":       {server.Options{Redo: rac}, "logminer"},
		"RAC standby in PDB": {server.Options{Redo: rac, Standby: true, PDB: true}, "binary"},
		"PDB logminer":       {server.Options{PDB: true}, "logminer"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seed := seedOf(t)
			random := rand.New(rand.NewPCG(seed, 0))
			l := newLive(t, c.options, c.reader)
			l.source = append(l.source, "--start-at", fmt.Sprint(l.oracle.CurrentSCN()))
			must(t, l.oracle.PrepareWorkload(workload.Orders, seed))
			p := l.run()
			done := make(chan error, 1)
			go func() {
				_, err := l.oracle.RunWorkload(t.Context(), workload.Pace{Changes: 12_000, Rate: 2000})
				done <- err
			}()
			faults := append(l.faults(c.options, random), func() { p.Kill(); p = l.run() })
			for _, i := range random.Perm(len(faults)) {
				time.Sleep(time.Duration(random.IntN(500)) * time.Millisecond)
				faults[i]()
			}
			must(t, <-done)
			l.converges(p)
		})
	}
}

func underBothReaders(t *testing.T, test func(t *testing.T, reader string)) {
	t.Parallel()
	for _, reader := range readers {
		t.Run(reader, func(t *testing.T) {
			t.Parallel()
			test(t, reader)
		})
	}
}

const createT = "CREATE TABLE t (id NUMBER(9) PRIMARY KEY);\n"

func insert(id int) string { return fmt.Sprintf("INSERT INTO t VALUES (%d);\nCOMMIT;\n", id) }

const ids = "SELECT string_agg(id::text, ',' ORDER BY id) FROM app.t"

func TestAParkedTransactionOutlivesItsLogs(t *testing.T) {
	underBothReaders(t, func(t *testing.T, reader string) {
		l := newLive(t, server.Options{}, reader)
		l.sql(createT)
		p := l.run()
		open := l.begin("INSERT INTO t VALUES (1);\nSAVEPOINT a;\nINSERT INTO t VALUES (2);")
		for range 5 {
			must(t, l.oracle.SwitchLogs())
		}
		l.awaitLog(p, "parked")
		l.sql(insert(3))
		l.awaitRows(p, ids, "3")
		if oldest := l.status().Capture.Oldest; oldest == nil || oldest.Changes != 2 {
			t.Fatalf("the status shows %+v as the oldest open transaction", oldest)
		}
		p.Kill()
		must(t, l.oracle.DeleteArchivedLogs(0, true))
		must(t, open.Run(t.Context(), "ROLLBACK TO a;\n"+insert(4)))
		l.catchUp("run")
		l.expect(ids, "1,3,4")
	})
}

func TestAStandbyFindsWhatWasOpenAtTheStart(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"from its logs", "from the primary", "or publishes a gap"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			l := newLive(t, server.Options{Standby: true}, "binary")
			l.sql(createT)
			open := l.begin("INSERT INTO t VALUES (1);")
			for range 6 {
				must(t, l.oracle.SwitchLogs())
			}
			switch how {
			case "from the primary":
				l.source = append(l.source, "--primary", l.primary)
			case "or publishes a gap":
				must(t, l.oracle.DeleteArchivedLogs(0, false))
			}
			p := l.run()
			must(t, open.Run(t.Context(), insert(2)))
			if how == "or publishes a gap" {
				l.awaitLog(p, "began in a log that is gone")
				l.await("the applier has stopped", func() bool { return l.status().Apply.Stop != nil }, p)
				l.expect(ids, "NULL")
			} else {
				l.awaitRows(p, ids, "1,2")
			}
		})
	}
}

func TestAStartInThePastUsesTheDefinitionsOfItsDay(t *testing.T) {
	underBothReaders(t, func(t *testing.T, reader string) {
		l := newLive(t, server.Options{}, reader)
		l.sql("CREATE TABLE old (id NUMBER(9) PRIMARY KEY, a NUMBER(9));\nCREATE TABLE lossy (id NUMBER(9) PRIMARY KEY, a NUMBER(9));")
		tooEarly := l.oracle.CurrentSCN()
		l.sql("ALTER TABLE lossy DROP COLUMN a;\nINSERT INTO old VALUES (0, 0);\nCOMMIT;")
		start := l.oracle.CurrentSCN()
		l.sql(`INSERT INTO old VALUES (1, 1);
			ALTER TABLE old RENAME COLUMN a TO b;
			ALTER TABLE old ADD (c NUMBER(9) DEFAULT 3 NOT NULL);
			ALTER TABLE old RENAME TO renamed;
			INSERT INTO renamed VALUES (2, 2, 2);
			CREATE TABLE t (a DATE, id NUMBER(9) PRIMARY KEY);
			INSERT INTO t VALUES (SYSDATE, 1);
			ALTER TABLE t DROP COLUMN a;`)
		stop := l.oracle.CurrentSCN()
		l.sql(insert(2))
		l.ends(l.start("capture", "--start-at", fmt.Sprint(tooEarly)), 2, "APP.LOSSY", "--dictionary")
		l.ends(l.start("run", "--start-at", fmt.Sprint(start), "--stop-at", fmt.Sprint(stop)), 0)
		l.expect("SELECT id, b, c FROM app.renamed ORDER BY id", "1|1|3\n2|2|2")
		l.expect(ids, "1")
		l.catchUp("run")
		l.expect(ids, "1,2")
	})
}

func TestStartingAndStoppingByTime(t *testing.T) {
	underBothReaders(t, func(t *testing.T, reader string) {
		l := newLive(t, server.Options{}, reader)
		nextSecond := func() time.Time {
			next := time.Now().Truncate(time.Second).Add(time.Second)
			time.Sleep(time.Until(next))
			return next.UTC()
		}
		l.sql(createT + insert(1))
		start := nextSecond()
		l.sql(insert(2))
		stop := nextSecond().Add(-time.Second)
		l.sql(insert(3))
		const dms = "2006-01-02T15:04:05"
		l.ends(l.start("run", "--start-at", start.Format(dms), "--stop-at", "commit_time:"+stop.Format(dms)), 0)
		l.expect(ids, "2")
	})
}

func TestResetlogsIsFollowed(t *testing.T) {
	underBothReaders(t, func(t *testing.T, reader string) {
		l := newLive(t, server.Options{}, reader)
		l.sql(createT + "CREATE TABLE untouched (id NUMBER(9));")
		p := l.run()
		l.sql(insert(1))
		must(t, l.oracle.ResetLogs(0))
		l.sql(insert(2))
		l.awaitRows(p, ids, "1,2")

		// Commits that are lost before they are published are no loss.
		p.Kill()
		l.sql(insert(3))
		branch := l.oracle.CurrentSCN()
		l.sql(insert(4))
		must(t, l.oracle.ResetLogs(branch))
		l.sql(insert(5))
		p = l.run()
		l.awaitRows(p, ids, "1,2,3,5")

		branch = l.oracle.CurrentSCN()
		l.sql(insert(6))
		l.awaitRows(p, ids, "1,2,3,5,6")
		must(t, l.oracle.ResetLogs(branch))
		l.sql(insert(7))
		l.await("the applier has stopped", func() bool { return l.status().Apply.Stop != nil }, p)
		l.ends(l.start("status"), 1, "app.t", "RESETLOGS")
		l.exec("DELETE FROM app.t WHERE id = 6")
		_, err := harness.Run(t.Context(), programs.Redoline("skip", "--task", l.task, "--target", l.target, "--yes"))
		must(t, err)
		l.awaitRows(p, ids, "1,2,3,5,7")
	})
}

func TestAStandbyIsFollowedThroughRoleChanges(t *testing.T) {
	t.Parallel()
	l := newLive(t, server.Options{Standby: true}, "binary")
	l.sql(createT)
	p := l.run()
	l.sql(insert(1))
	must(t, l.oracle.Switchover())
	l.primary = l.oracle.Standby.URL()
	l.sql(insert(2))
	l.awaitRows(p, ids, "1,2")
	must(t, l.oracle.Switchover())
	l.primary = l.oracle.Primary.URL()
	l.sql(insert(3))
	must(t, l.oracle.PauseTransport())
	l.sql(insert(4))
	must(t, l.oracle.Failover())
	l.primary = l.oracle.Standby.URL()
	l.sql(insert(5))
	l.awaitRows(p, ids, "1,2,3,5")
}

func TestARowThatTwoInstancesUpdateKeepsItsOrder(t *testing.T) {
	t.Parallel()
	for name, standby := range map[string]bool{"primary": false, "standby": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLive(t, server.Options{Standby: standby, Redo: redolog.Config{Threads: 2}}, "binary")
			l.sql("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v NUMBER(1));")
			p := l.run()
			text := "INSERT INTO t SELECT LEVEL, 0 FROM dual CONNECT BY LEVEL <= 500;\nCOMMIT;\n"
			for id := 1; id <= 500; id++ {
				for v := 1; v <= 2; v++ {
					text += fmt.Sprintf("-- connection c%d\nUPDATE t SET v = %[1]d WHERE id = %d;\nCOMMIT;\n", v, id)
				}
			}
			l.sql(text)
			l.converges(p)
		})
	}
}
