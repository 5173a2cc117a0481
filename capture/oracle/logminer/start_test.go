package logminer_test

import (
	"strings"
	"testing"
	"time"

	"redoline/capture/oracle"
	"redoline/e2e/orasim/server"
)

func TestADirectLoadThatIsOpenAtTheStartIsAGap(t *testing.T) {
	for name, c := range map[string]struct{ before, want string }{"open": {"", "gi"}, "committed": {"COMMIT;", "i"}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.sql("-- connection loader\nCREATE TABLE other (id NUMBER(9) PRIMARY KEY); INSERT /*+ APPEND */ INTO t (id) SELECT LEVEL FROM dual CONNECT BY LEVEL <= 3;" + c.before)
			k := newTask(t, s.URL(), oracle.Binary, uint64(s.CurrentSCN()))
			s.sql("-- connection second\nINSERT INTO other VALUES (1);")
			k.catchUp().mustHave("")
			s.sql("-- connection loader\nCOMMIT;\n-- connection second\nCOMMIT;")
			k.catchUp().mustHave(c.want)
			k.rewound(0).catchUp().mustEqual("with no restart", k)
		})
	}
}

func TestADirectLoadIsOneGapThroughARestart(t *testing.T) {
	s := newScene(t, 1)
	k := newTask(t, s.URL(), oracle.Binary, s.start)
	s.sql("INSERT /*+ APPEND */ INTO t (id) SELECT LEVEL FROM dual CONNECT BY LEVEL <= 3;")
	k.catchUp().mustHave("g")
	s.sql("COMMIT;")
	k.catchUp().mustHave("g")
}

// A reload can lie between two loads of one minute, and holds only the first.
func TestADirectLoadAfterAPauseHasItsOwnGap(t *testing.T) {
	s := newScene(t, 1)
	k := newTask(t, s.URL(), oracle.Binary, s.start)
	s.sql("INSERT /*+ APPEND */ INTO t (id) SELECT 1 FROM dual; COMMIT;")
	k.catchUp().mustHave("g")
	k.catchUp()
	s.sql("INSERT /*+ APPEND */ INTO t (id) SELECT 2 FROM dual; COMMIT;")
	k.catchUp().mustHave("gg")
}

// Until it has applied the TRUNCATE, the standby's dictionary gives the new segment to no table.
func TestADirectLoadIsAGapOnAStandbyThatLags(t *testing.T) {
	t.Parallel()
	srv := serve(t, server.Options{Standby: true})
	sql := connections(t, srv.URL())
	sql("CREATE TABLE t (id NUMBER(9) PRIMARY KEY); INSERT INTO t VALUES (1); COMMIT;")
	k := newTask(t, srv.Standby.URL(), oracle.Binary, uint64(srv.CurrentSCN())).catchUp()
	check(t, srv.SetApplyLag(time.Second))
	sql("TRUNCATE TABLE t; INSERT /*+ APPEND */ INTO t SELECT 2 FROM dual; COMMIT;")
	k.tail()(past(uint64(srv.CurrentSCN())))
	k.mustHave("ag")
}

func TestAStartBeforeATableWasReplacedIsRefused(t *testing.T) {
	const create = "CREATE TABLE t (id NUMBER(9) PRIMARY KEY); INSERT INTO t VALUES (2); COMMIT;"
	s := newScene(t, 1)
	s.sql("INSERT INTO t (id) VALUES (1); COMMIT; DROP TABLE t;")
	between := uint64(s.CurrentSCN())
	s.sql(create + "DROP TABLE t;" + create)
	for _, method := range []oracle.Method{oracle.Binary, oracle.LogMiner} {
		if err := newTask(t, s.URL(), method, s.start).run(t.Context(), true); err == nil || !strings.Contains(err.Error(), "leaves no trace") {
			t.Errorf("%s: got error %v, want a refusal of the start", method, err)
		}
		newTask(t, s.URL(), method, between).catchUp().mustHave("aiaai")
	}
}

func TestAnOutageDoesNotHideABeginning(t *testing.T) {
	s := newScene(t, 1)
	s.sql("INSERT INTO t (id) VALUES (1);")
	for range 5 {
		check(t, s.SwitchLogs())
	}
	k := newTask(t, s.URL(), oracle.Binary, uint64(s.CurrentSCN()))
	k.database.Local = nil
	s.FailNext(server.Failure{Match: "1_3_"})
	s.sql("COMMIT;")
	k.catchUp().mustHave("i")
}
