package postgres_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"redoline/applier"
	"redoline/applier/postgres"
	"redoline/pkg/table"
)

func TestRefusalsApplyAllBeforeThem(t *testing.T) {
	t.Parallel()
	base, keyed, bag := newRoute(t), define("t", "id* u! v$"), define("bag", "a b$")
	swap := []entry{upd(keyed, "a", "1,1,?", "1,2,?"), upd(keyed, "b", "2,2,?", "2,1,?")}
	for _, c := range []struct {
		name, ddl string
		changes   []entry
		phrases   []string
	}{
		{"missing row", "", []entry{upd(keyed, "x", "9,?,?", "9,?,secret")}, []string{"table app.t, at position 103", "id=9", "lacks a row", "redoline tail", "backup"}},
		{"missing row that the update leaves as it is", "", []entry{upd(keyed, "x", "9,?,secret", "9,?,secret")}, []string{"id=9", "lacks a row"}},
		{"missing row behind a swap", "", append(swap[:2:2], del(keyed, "x", "9,?,?")), []string{"id=9", "lacks a row"}},
		{"NUL behind a swap", "", append(swap[:2:2], ins(keyed, "x", "9,9,secret\x00")), []string{"id=9", "column v", "U+0000"}},
		{"duplicate key", "", []entry{ins(keyed, "x", "1,9,secret")}, []string{"id=1", "t_pkey", "23505"}},
		{"check constraint", "ALTER TABLE t ADD CHECK (v <> 'secret')", []entry{ins(keyed, "x", "9,9,secret")}, []string{"id=9", "23514"}},
		{"label that an enum lacks", "CREATE TYPE label AS ENUM ('a'); ALTER TABLE t ALTER v TYPE label USING v::label",
			[]entry{ins(keyed, "x", "9,9,secret")}, []string{"id=9", "22P02"}},
		{"deferred foreign key", "ALTER TABLE t ADD FOREIGN KEY (u) REFERENCES t DEFERRABLE INITIALLY DEFERRED", []entry{ins(keyed, "x", "9,8,secret")}, []string{"23503"}},
		{"key not logged", "", []entry{upd(keyed, "a", "?,?,?", "?,?,secret")}, []string{"primary-key supplemental logging"}},
		{"new row not logged", "", []entry{ins(keyed, "x", "9,?,secret")}, []string{"column u", "did not log"}},
		{"no key, and rows that differ", "INSERT INTO bag VALUES (1,'secret'), (1,'other')", []entry{del(bag, "a", "1,?")}, []string{"all-column supplemental logging"}},
		{"no key, and too few copies", "INSERT INTO bag VALUES (1,'secret')", []entry{del(bag, "a", "1,secret"), del(bag, "b", "1,secret")}, []string{"app.bag", "lacks a row"}},
		{"row-level security", "ALTER TABLE bag ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY", []entry{ins(bag, "a", "1,secret")}, []string{"42501", "row-level security"}},
		{"no partition", "DROP TABLE bag; CREATE TABLE bag (a int, b text) PARTITION BY LIST (a)", []entry{ins(bag, "a", "1,secret")}, []string{"23514", "partition"}},
		{"gap", "", []entry{gap(bag, "a load with no redo"), ins(keyed, "x", "9,9,a")}, []string{"table app.bag, at position 103", "a load with no redo", "redoline skip"}},
	} {
		for _, memory := range []int64{0, tiny} {
			t.Run(fmt.Sprint(c.name, "/memory ", memory), func(t *testing.T) {
				r := base.reuse(t)
				defer r.close()
				r.memory = memory
				r.selects(keyed, bag)
				r.apply()
				r.exec(c.ddl)
				r.commit(ins(keyed, "a", "1,1,a"))
				r.commit(ins(keyed, "b", "2,2,a"))
				r.commit(c.changes...)
				r.commit(ins(keyed, "c", "3,3,a"))
				if said := r.stops(c.phrases...) + r.log.String(); strings.Contains(said, "secret") {
					t.Errorf("a value was shown:\n%s", said)
				}
				r.expect("TABLE t", "1,1,a 2,2,a")
				if s := r.status(); s.State != applier.Stopped || s.Position != 102 || s.Transactions != 2 {
					t.Errorf("status is %+v", s)
				}
			})
		}
	}
}

func TestMendingResumes(t *testing.T) {
	t.Parallel()
	r, emp := newRoute(t), define("emp", "id* pay")
	r.selects(emp)
	r.commit(upd(emp, "a", "1,?", "1,200"))
	defer r.serve(r.applier())()
	r.await("the stop", func() bool { return r.status().State == applier.Stopped })
	r.exec("INSERT INTO emp VALUES (1, 100)")
	r.awaitApplied()
	r.expect("TABLE emp", "1,200")
	if s := r.status(); s.State != applier.Applying || s.Stop != nil {
		t.Errorf("status is %+v", s)
	}
}

func TestSkip(t *testing.T) {
	t.Parallel()
	for _, memory := range []int64{0, tiny} {
		r, emp := newRoute(t), define("emp", "id* name$")
		r.memory = memory
		r.selects(emp)
		r.commit(ins(emp, "a", "1,ann"), ins(emp, "b", "2,b\x00b"), ins(emp, "c", "3,cy"))
		r.commit(upd(emp, "b", "2,?", "7,?"), upd(emp, "a", "1,?", "1,anna"))
		end := r.serve(r.applier())
		r.await("the stop", func() bool { return r.status().Stop != nil })
		r.skip()
		r.awaitApplied()
		end()

		r.commit(upd(emp, "b", "7,?", "7,bob"), ins(emp, "d", "4,di"))
		r.apply()
		r.expect("TABLE emp", "1,anna 3,cy 4,di")
		r.expect("SELECT position, operation FROM redoline_control.exceptions", "101,insert 102,update 103,update")
		r.expect(`SELECT "TABLE_NAME", count(*) FROM redoline_control.awsdms_apply_exceptions WHERE "STATEMENT" LIKE '%id%' GROUP BY 1`, "emp,3")
		r.expect("SELECT task_status, source_current_position FROM redoline_control.awsdms_status", "CHANGE PROCESSING,103")
		r.expect("SELECT sum(timeslot_records) FROM redoline_control.awsdms_history", "7")
		if s := r.status(); s.Skipped != 3 || len(s.Diverged) != 1 || s.Diverged[0].Name != emp.Name {
			t.Errorf("status is %+v", s)
		}

		r.commit(ins(emp, "e", "1,again"))
		r.stops("23505") // A skip is for one transaction.
	}
}

func TestSkipGaps(t *testing.T) {
	t.Parallel()
	r, a, b := newRoute(t), define("a", "id*"), define("b", "id*")
	r.selects(a, b)
	r.commit(gap(a, "first"), gap(b, "second"), ins(a, "r", "1"))
	r.stops("first")
	r.skip()
	r.stops("second")
	stale := r.status().Stop
	r.skip()
	r.apply()
	r.expect("TABLE a", "1")
	r.expect("SELECT table_name, operation FROM redoline_control.exceptions", "a,gap b,gap")
	expectStop(t, r.target().Skip(t.Context(), stale), "no longer")
}

func TestEachGapNeedsItsOwnSkip(t *testing.T) {
	t.Parallel()
	r, a := newRoute(t), define("a", "id*")
	r.selects(a)
	for _, reason := range []string{"first", "second"} {
		r.commit(gap(a, reason))
		r.stops(reason)
		r.skip()
	}
	r.apply()
	r.expect("SELECT position, operation FROM redoline_control.exceptions", "101,gap 102,gap")
}

// The position stays before a gap until the next commit, so each try reads it again.
func TestSkippedGapIsPassedOnce(t *testing.T) {
	t.Parallel()
	r, a := newRoute(t), define("a", "id*")
	r.selects(a)
	r.commit(gap(a, "unknown"), del(a, "r", "1"))
	r.stops("unknown")
	r.skip()
	r.stops("lacks a row")
	before := r.status()
	r.stops("lacks a row")
	if s := r.status(); s.Changes != 1 || !s.AppliedAt.Equal(before.AppliedAt) {
		t.Errorf("status went from %+v to %+v", before, s)
	}
}

// cascading returns a route whose three tables hang from each other by ON DELETE CASCADE.
func cascading(t *testing.T) (r *route, dept, emp *table.Table) {
	r, dept, emp = newRoute(t), define("dept", "id*"), define("emp", "id* dept>dept name$")
	pay := define("pay", "id* emp>emp")
	r.exec(`CREATE TABLE dept (id int PRIMARY KEY);
		CREATE TABLE emp (id int PRIMARY KEY, dept int REFERENCES dept ON DELETE CASCADE, name text);
		CREATE TABLE pay (id int PRIMARY KEY, emp int REFERENCES emp ON DELETE CASCADE)`)
	r.selects(dept, emp, pay)
	r.commit(ins(dept, "a", "1"), ins(dept, "b", "2"), ins(emp, "a", "1,1,ann"), ins(pay, "a", "1,1"))
	return r, dept, emp
}

func TestSkipPassesAViolationOfACascadingKey(t *testing.T) {
	t.Parallel()
	r, dept, emp := cascading(t)
	r.commit(del(dept, "b", "2"), ins(emp, "b", "2,9,bob"))
	r.stops("23503")
	r.skip()
	r.apply()
	r.expect("TABLE dept", "1")
	r.expect("SELECT table_name, operation FROM redoline_control.exceptions", "emp,insert")
	r.expect(foreignSQL, "emp,dept pay,emp")
}

func TestCascadeDoesNotRunThroughASkippedRow(t *testing.T) {
	t.Parallel()
	r, dept, emp := cascading(t)
	r.commit(upd(emp, "a", "1,1,?", "1,2,\x00"))
	r.stops("U+0000")
	r.skip()
	r.commit(del(dept, "a", "1"))
	r.stops("23503")
	r.skip()
	r.apply()
	r.expect("TABLE pay", "1,1")
}

func TestCascadeDoesNotRunThroughASkippedRowOfAPartition(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ root, middle, leaf, keyed string }{
		"key below the root":      {"emp", "middle", "leaf", "leaf"},
		"key below a partition":   {"root", "emp", "leaf", "leaf"},
		"key above the partition": {"root", "middle", "emp", "root"},
	} {
		t.Run(name, func(t *testing.T) {
			r, dept, emp := newRoute(t), define("dept", "id*"), define("emp", "id* dept name$")
			r.exec(fmt.Sprintf(`CREATE TABLE dept (id int PRIMARY KEY);
				CREATE TABLE %[1]s (id int PRIMARY KEY, dept int, name text) PARTITION BY LIST (id);
				CREATE TABLE %[2]s PARTITION OF %[1]s DEFAULT PARTITION BY LIST (id); CREATE TABLE %[3]s PARTITION OF %[2]s DEFAULT;
				ALTER TABLE %[4]s ADD FOREIGN KEY (dept) REFERENCES dept ON DELETE CASCADE`, c.root, c.middle, c.leaf, c.keyed))
			r.selects(dept, emp)
			r.commit(ins(dept, "a", "1"), ins(dept, "b", "2"))
			r.commit(ins(emp, "a", "1,1,ann"))
			r.commit(upd(emp, "a", "1,1,?", "1,2,\x00"))
			r.stops("U+0000")
			r.skip()
			r.commit(del(dept, "a", "1"))
			r.stops("23503")
			r.expect("TABLE emp", "1,1,ann")
		})
	}
}

// The key is not the partition's own, so nothing would keep its cascade from a skipped row.
func TestAPartitionWhoseRootHasACascadeIsRefused(t *testing.T) {
	t.Parallel()
	r, dept, emp := newRoute(t), define("dept", "id*"), define("emp", "id* dept name$")
	r.exec(`CREATE TABLE root (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE dept PARTITION OF root DEFAULT;
		CREATE TABLE emp (id int PRIMARY KEY, dept int CONSTRAINT works_in REFERENCES root ON DELETE CASCADE, name text)`)
	r.selects(dept, emp)
	r.commit(ins(dept, "a", "1"), ins(dept, "b", "2"))
	r.commit(ins(emp, "a", "1,1,ann"))
	r.commit(upd(emp, "a", "1,1,?", "1,2,\x00"))
	r.stops("works_in", "NO ACTION")
	r.exec("ALTER TABLE emp DROP CONSTRAINT works_in, ADD FOREIGN KEY (dept) REFERENCES root")
	r.stops("U+0000")
	r.skip()
	r.commit(del(dept, "a", "1"))
	r.stops("23503")
	r.expect("TABLE emp", "1,1,ann")
}

// A crash empties an unlogged table, and leaves the position where it was.
func TestUnloggedTablesAreRefused(t *testing.T) {
	t.Parallel()
	r, a, b := newRoute(t), define("a", "id*"), define("b", "id*")
	r.exec(`CREATE UNLOGGED TABLE a (id int PRIMARY KEY);
		CREATE TABLE b (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE UNLOGGED TABLE part PARTITION OF b DEFAULT`)
	r.selects(a, b)
	r.stops("ALTER TABLE app.a SET LOGGED", "ALTER TABLE app.part SET LOGGED")
	r.exec("ALTER TABLE a SET LOGGED; ALTER TABLE part SET LOGGED")
	r.apply()
}

func TestPartitionMadeUnsafeWhileRunning(t *testing.T) {
	t.Parallel()
	for phrase, ddl := range map[string]string{
		"unlogged":  "ALTER TABLE part SET UNLOGGED",
		"trigger g": "CREATE TRIGGER g BEFORE INSERT ON part FOR EACH ROW EXECUTE FUNCTION f()",
	} {
		t.Run(phrase, func(t *testing.T) {
			r, a := newRoute(t), define("a", "id* v")
			r.exec(`CREATE TABLE a (id int PRIMARY KEY, v int) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF a DEFAULT;
				CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.v = 0; RETURN new; END'`)
			r.selects(a)
			r.commit(ins(a, "a", "1,1"))
			defer r.serve(r.applier())()
			r.awaitApplied()
			r.exec(ddl)
			r.commit(ins(a, "b", "2,2"))
			r.await("a stop or a commit", func() bool { s := r.status(); return s.Stop != nil || s.Position == r.position })
			r.expect("TABLE a", "1,1")
			expectStop(t, r.status().Stop.Err(), phrase)
		})
	}
}

func TestNameOfASystemColumn(t *testing.T) {
	t.Parallel()
	r := newRoute(t)
	r.selects(define("box", "id* xmin"))
	r.stops("app.box", `keeps the name "xmin"`, "new --task")
}

func TestUnsafeTablesAreRefusedAtStart(t *testing.T) {
	t.Parallel()
	r, a, b := newRoute(t), define("a", "id* v w"), define("b", "id*")
	r.exec(`CREATE TABLE a (id int, v date, must int NOT NULL); CREATE INDEX ON a USING brin (id); CREATE TABLE b (id int PRIMARY KEY);
		CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.id = 0; RETURN new; END';
		CREATE TRIGGER g BEFORE INSERT ON b FOR EACH ROW EXECUTE FUNCTION f()`)
	r.selects(a, b)
	r.commit(ins(b, "r", "1"))
	r.stops("column v is date", "lacks the column w", "must is NOT NULL", "CREATE UNIQUE INDEX", `DISABLE TRIGGER "g"`)
	r.exec(`DROP TABLE a; CREATE OR REPLACE TRIGGER g BEFORE INSERT ON b FOR EACH ROW
		WHEN (current_setting('redoline.applying', true) IS DISTINCT FROM 'on') EXECUTE FUNCTION f()`)
	r.apply()
	r.expect("TABLE b", "1")
	r.exec("CREATE TRIGGER h BEFORE INSERT ON a FOR EACH ROW EXECUTE FUNCTION f()")
	r.stops("app.a", "trigger h")
	r.exec("ALTER TABLE a DISABLE TRIGGER h")
	if r.apply(); r.status().Stop != nil {
		t.Error("a stop that was mended still shows")
	}
}

func TestColumnNarrowedWhileRunning(t *testing.T) {
	t.Parallel()
	r, emp := newRoute(t), define("emp", "id* pay")
	emp.Columns[1].Type = table.Type{Kind: table.Decimal, Precision: 9, Scale: 2}
	r.selects(emp)
	r.commit(ins(emp, "a", "1,1.50"))
	defer r.serve(r.applier())()
	r.awaitApplied()
	r.exec("ALTER TABLE emp ALTER pay TYPE numeric(9,1)")
	r.commit(ins(emp, "b", "2,1.55"))
	r.await("the stop", func() bool { return r.status().Stop != nil })
	r.expect("TABLE emp", "1,1.5")
}

func TestBadStarts(t *testing.T) {
	t.Parallel()
	r := newRoute(t)
	if s := r.status(); s.State != applier.NeverApplied {
		t.Errorf("status is %+v", s)
	}
	r.selects(define(strings.Repeat("é", 32), "id*"))
	r.stops("64 bytes")

	r.task.Name = "unknown"
	r.stops("capture has not run")
	r.exec("UPDATE redoline_control.format SET version = 4")
	r.stops("format 4")

	good := r.db.Config()
	r.url = strings.Replace(r.url, good.Password, "hunter2", 1)
	if said := r.stops("password authentication failed", "Remedy"); strings.Contains(said, "hunter2") {
		t.Error("the password was shown")
	}
	hangsUp, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer hangsUp.Close()
	go func() {
		for conn, err := hangsUp.Accept(); err == nil; conn, err = hangsUp.Accept() {
			conn.Close()
		}
	}()
	r.url = "postgres://u@" + hangsUp.Addr().String() + "/d"
	r.stops(hangsUp.Addr().String(), "cannot connect")

	_, err = postgres.New("postgres://u:hunter2#@:x/d", "t", nil)
	if strings.Contains(expectStop(t, err, "--target"), "hunter2") {
		t.Error("the password was shown")
	}
}
