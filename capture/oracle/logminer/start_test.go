package logminer_test

import (
	"strings"
	"testing"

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
