package postgres_test

import (
	"testing"
	"time"

	"redoline/pkg/table"
)

// successor returns a new task on the same target, whose first commit comes after position.
func (r *route) successor(t *testing.T, position uint64, tables ...*table.Table) *route {
	next := openRoute(t, r.url)
	t.Cleanup(next.close)
	next.position = position
	next.selects(tables...)
	return next
}

func TestNewTaskOnAnOldTasksTable(t *testing.T) {
	t.Parallel()
	base, ledger := newRoute(t), define("ledger", "n")
	overlap := func(r *route) {
		r.stops("table app.ledger, at position 102", "up to position 102", "applied twice", "--repaired app.ledger")
		r.expect("TABLE ledger", "1 2")
		expectStop(r.t, r.target().Skip(r.t.Context(), r.status().Stop), "not at a stop that can be skipped")
	}
	for _, c := range []struct {
		name    string
		start   uint64
		delay   time.Duration
		prepare func(*route)
		want    string
	}{
		{"from the target's position", 102, 0, func(*route) {}, "1 2 2 3"},
		{"after a RESETLOGS", 101, 27 * time.Hour, func(*route) {}, "1 2 2 3"},
		{"replayed", 101, 0, func(r *route) { overlap(r); must(r.t, r.replay(after(102))) }, "1 2 3"},
		{"in another time zone", 101, 9 * time.Hour, func(r *route) { overlap(r); must(r.t, r.replay(after(102))) }, "1 2 3"},
		{"in slices", 101, 0, func(r *route) { r.memory = tiny; overlap(r); r.exec("DELETE FROM ledger") }, "2 3"},
		{"emptied", 101, 0, func(r *route) { r.exec("DELETE FROM ledger") }, "2 3"},
		{"from another source", 101, 0, func(r *route) { overlap(r); r.repaired("app.ledger") }, "1 2 2 3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			old := base.reuse(t)
			defer old.close()
			old.selects(ledger)
			old.commit(ins(ledger, "a", "1"))
			old.commit(ins(ledger, "b", "2"))
			old.apply()
			r := old.successor(t, c.start, ledger)
			r.delay = c.delay
			r.commit(ins(ledger, "b", "2"))
			r.commit(ins(ledger, "c", "3"))
			r.selects(ledger)
			c.prepare(r)
			r.apply()
			r.expect("TABLE ledger", c.want)
		})
	}
}

func TestOverlapIsJudgedAtATablesFirstChange(t *testing.T) {
	t.Parallel()
	old, emptied, full, own := newRoute(t), define("emptied", "n"), define("kept", "n"), define("own", "n")
	old.selects(emptied, full)
	r := old.successor(t, 100, emptied, full, own)
	old.apply()
	r.apply()
	old.position = 200
	old.commit(ins(emptied, "a", "1"), ins(full, "a", "1"))
	old.apply()
	r.exec("DELETE FROM emptied; INSERT INTO own VALUES (0)")
	for _, n := range []string{"1", "2"} {
		r.commit(ins(emptied, n, n), ins(own, n, n))
		r.apply()
	}
	r.expect("TABLE emptied UNION ALL TABLE own", "0 1 1 2 2")
	r.commit(r.alter(full, define("kept", "n m"), nil))
	r.stops("app.kept", "applied twice")
}

func TestDivergenceCarriesOverToANewTask(t *testing.T) {
	t.Parallel()
	old, emp := withSkippedRow(t)
	r := old.successor(t, old.position, emp)
	r.apply()
	r.expectDiverged(1)
	r.commit(upd(emp, "b", "2,?", "2,bob"))
	r.apply()
	r.expect("SELECT position FROM redoline_control.exceptions", "101 102")

	r.exec("INSERT INTO emp VALUES (2, 'bob')")
	r.repaired("app.emp")
	third := r.successor(t, r.position, emp)
	third.apply()
	third.expectDiverged(0)
}

func TestRefillingATableEndsItsDivergence(t *testing.T) {
	t.Parallel()
	old, emp := withSkippedRow(t)
	old.exec("DELETE FROM emp")
	r := old.successor(t, 100, emp)
	r.commit(ins(emp, "a", "1,ann"), ins(emp, "b", "2,bob"))
	r.apply()
	r.expect("TABLE emp", "1,ann 2,bob")
	r.expectDiverged(0)
}

func TestATakenNameCannotBeSkipped(t *testing.T) {
	t.Parallel()
	base, ours, theirs := newRoute(t), define("ours", "id*"), define("theirs", "id*")
	for _, before := range []*table.Table{nil, ours} {
		r := base.reuse(t)
		r.selects(ours)
		r.exec("CREATE TABLE theirs (id int PRIMARY KEY); INSERT INTO theirs VALUES (7)")
		// The skip of the first change must not cover the second.
		r.commit(del(ours, "a", "1"), r.alter(before, theirs, nil), ins(theirs, "b", "2"))
		r.stops("lacks a row")
		r.skip()
		r.stops("not the task's")
		if s := r.status().Stop; s.Skippable {
			t.Errorf("the stop is %+v", s)
		}
		r.exec("ALTER TABLE theirs RENAME TO mine")
		r.apply()
		r.expect("TABLE mine", "7")
		r.expect("TABLE theirs", "2")
		r.close()
	}
}
