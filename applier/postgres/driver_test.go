package postgres_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"redoline/pkg/table"
)

func TestURLCannotChooseTheDriversMode(t *testing.T) {
	t.Parallel()
	r, a := newRoute(t), define("a", "id*")
	r.url += "&default_query_exec_mode=simple_protocol&statement_cache_capacity=0"
	r.selects(a)
	r.commit(ins(a, "a", "1"))
	r.apply()
	r.expect("TABLE a", "1")
}

func TestStatementsTooLargeForTheProtocol(t *testing.T) {
	t.Parallel()
	r, a := newRoute(t), define("a", "id* v$")
	r.largest, a.Columns[1].Type = 1000, table.Type{Kind: table.Text}
	r.selects(a)
	long := strings.Repeat("x", 600)
	r.commit(ins(a, "a", "1,"+long), ins(a, "b", "2,"+long))
	r.commit(ins(a, "c", "3,"+long+long))
	r.stops("app.a, at position 102", "id=3", "1 GiB")
	r.skip()
	r.apply()
	r.expect("SELECT id FROM a", "1 2")
	r.expect("SELECT after, problem LIKE '%too large to keep%' FROM redoline_control.exceptions", "-,t")
}

func TestMoreStatementsThanAreKeptPrepared(t *testing.T) {
	t.Parallel()
	const columns = 10
	r, a := newRoute(t), define("a", "id* a b c d e f g h i j")
	r.memory = tiny
	r.selects(a)
	entries := []entry{ins(a, "a", "1"+strings.Repeat(",0", columns))}
	for set := 1; set < 1<<columns; set++ {
		after := "1"
		for i := range columns {
			if set>>i&1 == 1 {
				after += fmt.Sprint(",", set)
			} else {
				after += ",?"
			}
		}
		entries = append(entries, upd(a, "a", "1"+strings.Repeat(",?", columns), after))
	}
	r.commit(entries...)
	r.apply()
	r.expect("SELECT a, j FROM a", "1023,1023")
	if strings.Contains(r.log.String(), "interrupted") {
		t.Errorf("a session was lost:\n%s", r.log)
	}
}

func TestEndingCancelsABlockedStatement(t *testing.T) {
	t.Parallel()
	r, a := newRoute(t), define("a", "id*")
	r.selects(a)
	r.apply()
	r.exec("BEGIN; LOCK a")
	r.commit(ins(a, "a", "1"))
	end := r.serve(r.applier())
	r.await("the applier blocked", func() bool {
		return r.query("SELECT 1 FROM pg_locks WHERE relation = 'a'::regclass AND pg_backend_pid() = ANY (pg_blocking_pids(pid))") != ""
	})
	end()
	r.await("the lock released", func() bool { return !r.status().Running })
	r.exec("COMMIT")
	r.expect("TABLE a", "")
}

func TestConnectErrorsOfSeveralTries(t *testing.T) {
	t.Parallel()
	r := newRoute(t)
	address, err := url.Parse(r.url)
	must(t, err)
	address.Path, address.RawQuery = "/absent", "sslmode=prefer"
	r.url = address.String()
	if said := r.stops("3D000", "create the database"); strings.Contains(said, "\n"+address.Host) {
		t.Errorf("the tries are not on one line:\n%s", said)
	}
}
