package logminer_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"redoline/capture/oracle"
	"redoline/e2e/orasim/redolog"
	"redoline/e2e/orasim/server"
	"redoline/pkg/moment"
	"redoline/pkg/stop"
)

// scene is a server with a table, and a LogMiner task that starts after that.
type scene struct {
	*server.Server
	sql   func(string)
	task  *task
	start uint64
}

func newScene(t *testing.T, threads int) *scene {
	t.Parallel()
	srv := serve(t, server.Options{Redo: redolog.Config{Threads: threads}})
	s := &scene{Server: srv, sql: connections(t, srv.URL())}
	s.sql("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, a VARCHAR2(20), z TIMESTAMP WITH TIME ZONE);")
	s.begin(t)
	return s
}

func (s *scene) begin(t *testing.T) {
	s.start = uint64(s.CurrentSCN())
	s.task = newTask(t, s.URL(), oracle.LogMiner, s.start)
}

func (s *scene) mustMatchBinary(t *testing.T) {
	t.Helper()
	s.task.mustEqual("against the binary reader", newTask(t, s.URL(), oracle.Binary, s.start).catchUp())
}

func TestSchemaChangesAndNewPartitions(t *testing.T) {
	s := newScene(t, 2)
	until := s.task.tail()
	s.sql(`INSERT INTO t (id, a) VALUES (1, 'größe'); COMMIT;
		ALTER TABLE t ADD ("maß" NUMBER DEFAULT 7);
		UPDATE t SET "maß" = 8; COMMIT;
		ALTER TABLE t RENAME COLUMN a TO b;
		INSERT INTO t (id, b) VALUES (2, 'x'); COMMIT;
		CREATE TABLE p (id NUMBER(9) PRIMARY KEY) PARTITION BY RANGE (id) INTERVAL (10) (PARTITION p0 VALUES LESS THAN (10));
		INSERT INTO p VALUES (1); INSERT INTO p VALUES (25); INSERT INTO p VALUES (45); COMMIT;
		TRUNCATE TABLE t;
		INSERT INTO t (id) VALUES (3); COMMIT;`)
	until(past(uint64(s.CurrentSCN())))
	s.task.mustHave("iauaiaiiiai")
	s.task.rewound(0).catchUp().mustEqual("read after all the DDL", s.task)
	s.mustMatchBinary(t)
}

func TestStartInThePastUndoesLaterDDL(t *testing.T) {
	s := newScene(t, 1)
	s.sql(`INSERT INTO t (id) VALUES (1); COMMIT; ALTER TABLE t ADD (b NUMBER); INSERT INTO t (id, b) VALUES (2, 2); COMMIT;`)
	s.task.database.Window.Stop = moment.Moment{Position: uint64(s.CurrentSCN())}
	s.sql(`INSERT INTO t (id) VALUES (3); COMMIT;`)
	check(t, s.task.run(t.Context(), false))
	s.task.mustHave("iai")
}

func TestStartAndStopByTime(t *testing.T) {
	s := newScene(t, 1)
	edge := func() moment.Moment {
		next := time.Now().Truncate(time.Second).Add(time.Second)
		time.Sleep(time.Until(next))
		return moment.Moment{Time: next}
	}
	s.sql(`INSERT INTO t (id) VALUES (1); COMMIT;`)
	s.task.database.Window.Start = edge()
	s.sql(`UPDATE t SET a = 'x'; COMMIT;`)
	s.task.database.Window.Stop.Time = edge().Time.Add(-time.Second)
	s.sql(`DELETE FROM t; COMMIT;`)
	check(t, s.task.run(t.Context(), false))
	s.task.mustHave("u")
}

func TestRedoThatLandsLateIsRead(t *testing.T) {
	s := newScene(t, 1)
	s.SetLateRedo(true)
	s.sql("-- connection slow\nINSERT INTO t (id) VALUES (1);\n-- connection quick\nINSERT INTO t (id) VALUES (2); COMMIT;")
	s.task.catchUp().mustHave("i")
	s.sql("-- connection slow\nCOMMIT;")
	s.task.catchUp().mustHave("ii")
	s.mustMatchBinary(t)
}

func TestBeginningInAnOlderLog(t *testing.T) {
	for name, want := range map[string]string{"kept": "iu", "deleted": "g"} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.sql("INSERT INTO t (id) VALUES (1);")
			for range 5 {
				check(t, s.SwitchLogs())
			}
			if name == "deleted" {
				check(t, s.DeleteArchivedLogs(0, false))
			}
			s.sql("UPDATE t SET a = 'x';")
			s.begin(t)
			s.sql("COMMIT;")
			s.task.catchUp().mustHave(want)
		})
	}
}

func TestParkedTransactionOutlivesItsLogs(t *testing.T) {
	s := newScene(t, 1)
	s.sql("INSERT INTO t (id) VALUES (1); SAVEPOINT a; INSERT INTO t (id) VALUES (2);")
	for range 4 {
		check(t, s.SwitchLogs())
	}
	s.task.tail()(func(c checkpoint) bool { return strings.HasPrefix(c.Resume, "parked:") })
	check(t, s.DeleteArchivedLogs(0, false))
	s.sql("ROLLBACK TO a; UPDATE t SET a = 'x'; COMMIT;")
	s.task.catchUp().mustHave("iu")
}

func TestMissingLogStopsAfterAllBeforeIt(t *testing.T) {
	s := newScene(t, 1)
	s.sql("INSERT INTO t (id) VALUES (1); COMMIT;")
	s.task.catchUp()
	for range 5 {
		s.sql("UPDATE t SET a = 'x'; COMMIT;")
		check(t, s.SwitchLogs())
	}
	check(t, s.DeleteArchivedLogs(0, false))
	refusal, ok := errors.AsType[*stop.Error](s.task.run(t.Context(), true))
	if !ok || refusal.Subject != "the log of thread 1, sequence 1" {
		t.Fatalf("got %v", refusal)
	}
	s.task.mustHave("i")
}

func TestThreadsCloseAndOpenThroughAnOutage(t *testing.T) {
	s := newScene(t, 2)
	until := s.task.tail()
	check(t, s.CloseThread(2))
	s.sql("-- connection one\nINSERT INTO t (id) VALUES (1); COMMIT;")
	s.RefuseConnections(300 * time.Millisecond)
	s.DropConnections()
	check(t, s.OpenThread(2), s.OpenThread(3))
	s.RefuseConnections(0)
	for _, name := range []string{"a", "b", "c"} {
		s.sql("-- connection " + name + "\nUPDATE t SET a = '" + name + "'; COMMIT;")
	}
	until(past(uint64(s.CurrentSCN())))
	s.task.mustHave("iuuu")
	s.mustMatchBinary(t)
}

func TestResetlogs(t *testing.T) {
	for name, want := range map[string]string{"nothing lost": "iud", "a published commit lost": "iugd"} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.sql("INSERT INTO t (id) VALUES (1); COMMIT;")
			branch := s.CurrentSCN()
			s.sql("UPDATE t SET a = 'x'; COMMIT;")
			if s.task.catchUp(); name == "nothing lost" {
				branch = 0
			}
			check(t, s.ResetLogs(branch))
			connections(t, s.URL())("DELETE FROM t; COMMIT;")
			s.task.catchUp().mustHave(want)
		})
	}
}

func TestLoggedDirectPathLoadsAreRows(t *testing.T) {
	s := newScene(t, 1)
	s.sql(`INSERT /*+ APPEND */ INTO t (id) SELECT 1 FROM DUAL; COMMIT;`)
	s.task.catchUp().mustHave("i")
	s.sql(`ALTER DATABASE FORCE LOGGING; ALTER TABLE t NOLOGGING; INSERT /*+ APPEND */ INTO t (id) SELECT 2 FROM DUAL; COMMIT;`)
	s.task.catchUp().mustHave("ii")
}

func TestDeletedLogThatWasReadIsNotNeeded(t *testing.T) {
	s := newScene(t, 1)
	s.sql("INSERT INTO t (id) VALUES (1); COMMIT;")
	check(t, s.SwitchLogs())
	s.task.catchUp()
	head := s.task.rewound(len(s.task.checkpoints) - 1)
	at := &head.checkpoints[len(head.checkpoints)-1]
	at.Read = strings.Replace(at.Read, `,"index":1`, "", 1) // The head of the second log.
	at.Resume = at.Read
	check(t, s.DeleteArchivedLogs(0, false), s.SwitchLogs(), s.SwitchLogs())
	s.sql("DELETE FROM t; COMMIT;")
	head.catchUp().mustHave("id")
}

func TestUnsupportedChangeIsAGap(t *testing.T) {
	for _, hazard := range redolog.Hazards {
		t.Run(string(hazard), func(t *testing.T) {
			s := newScene(t, 1)
			check(t, s.Hazard(hazard, "APP", "T"))
			s.task.catchUp().mustHave("g")
		})
	}
}
