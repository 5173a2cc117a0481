package postgres_test

import (
	"fmt"
	"strings"
	"testing"

	"redoline/applier/postgres"
	"redoline/pkg/table"
)

// withSkippedRow returns a route whose table has row 1, and lacks row 2.
func withSkippedRow(t *testing.T) (r *route, emp *table.Table) {
	r, emp = newRoute(t), define("emp", "id* name$")
	r.selects(emp)
	r.commit(ins(emp, "a", "1,ann"), ins(emp, "b", "2,secret\x00"))
	r.stops("U+0000")
	r.skip()
	r.apply()
	return r, emp
}

func (r *route) repaired(name string) {
	r.t.Helper()
	repairs, err := r.target().PlanRepairs(r.t.Context(), []string{name})
	must(r.t, err)
	must(r.t, r.target().Repaired(r.t.Context(), repairs))
}

func (r *route) expectDiverged(tables int) {
	r.t.Helper()
	if s := r.status(); len(s.Diverged) != tables {
		r.t.Fatalf("want %d diverged tables, and status is %+v", tables, s)
	}
}

func TestRepairedWhileRunning(t *testing.T) {
	t.Parallel()
	r, emp := withSkippedRow(t)
	defer r.serve(r.applier())()
	_, err := r.target().PlanRepairs(t.Context(), []string{"app.emp", "app.emp'; --"})
	expectStop(t, err, "no table")

	stale, err := r.target().PlanRepairs(t.Context(), []string{postgres.AllTables})
	must(t, err)
	if want := (postgres.Repair{Table: emp.Name, Position: 101, Diverged: true, Rows: 1, Skipped: 1, LastSkipped: 101}); len(stale) != 1 || stale[0] != want {
		t.Fatalf("the plan is %+v", stale)
	}
	r.commit(upd(emp, "b", "2,?", "2,bo"))
	r.awaitApplied()
	expectStop(t, r.target().Repaired(t.Context(), stale), "set aside meanwhile")
	r.expectDiverged(1)

	r.exec("INSERT INTO emp VALUES (2, 'bo')")
	r.repaired("app.emp")
	r.commit(upd(emp, "b", "2,?", "2,bob"))
	r.awaitApplied()
	r.expect("TABLE emp", "1,ann 2,bob")
	r.expectDiverged(0)
	r.expect("SELECT table_name, position, released_rows, asked_by = session_user FROM redoline_control.repairs", "emp,102,1,t")
	r.expect("SELECT position FROM redoline_control.exceptions", "101 102")
}

func TestChangesSetAsideAreLoggedInSum(t *testing.T) {
	t.Parallel()
	r, emp := withSkippedRow(t)
	const changes = 40
	r.memory, r.log = tiny, &logBuffer{}
	for range changes {
		r.commit(upd(emp, "b", "2,?", "2,secret"))
	}
	r.apply()
	var warnings, told int
	for line := range strings.Lines(r.log.String()) {
		if _, count, found := strings.Cut(line, "table=app.emp changes="); found && strings.Contains(line, "level=WARN") {
			var n int
			_, err := fmt.Sscan(count, &n)
			must(t, err)
			warnings, told = warnings+1, told+n
		}
	}
	if told != changes || warnings >= changes || strings.Contains(r.log.String(), "secret") {
		t.Errorf("%d warnings tell of %d changes:\n%s", warnings, told, r.log)
	}
}
