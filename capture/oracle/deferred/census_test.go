package deferred_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"redoline/e2e/orasim/server"
	"redoline/e2e/orasim/tns"
)

// Each stretch reads the whole transaction, and ends with a query of its own.
func TestRowsThatAreChangedOnceTakeNoStretches(t *testing.T) {
	t.Parallel()
	var queries atomic.Int64
	s := newSource(t, server.Options{OnExecute: func(sql string, _ []tns.Bind) {
		if strings.Contains(sql, "AS OF SCN") && strings.Contains(sql, `"LAST"`) {
			queries.Add(1)
		}
	}}, "CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v VARCHAR2(20), c CLOB, d CLOB, last NUMBER(1) DEFAULT 0) ORGANIZATION INDEX;")
	s.run(`BEGIN FOR i IN 1..600 LOOP INSERT INTO t (id, v, c) VALUES (i, 'first', 'text'); END LOOP; END;
/
		UPDATE t SET v = 'second' WHERE id = 100;
		DELETE FROM t WHERE id = 200;
		UPDATE t SET id = 1000 WHERE id = 300;
		INSERT INTO t (id, v) VALUES (200, 'again');
		COMMIT;`)
	for _, method := range readers {
		replay(t, s, method)
		// A stretch for every three rows would take 200.
		if n := queries.Swap(0); n == 0 || n > 30 {
			t.Errorf("%s took %d queries", method, n)
		}
	}
}
