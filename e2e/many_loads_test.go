package e2e_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"redoline/e2e/orasim/server"
)

// With this many, capture and the copier work from lists between their looks at all tables.
func TestManyTablesLoadInTheirOrderWhileAllAreWritten(t *testing.T) {
	t.Parallel()
	const tables = 120
	l := newLive(t, server.Options{}, "binary")
	var sql strings.Builder
	for i := range tables {
		fmt.Fprintf(&sql, "CREATE TABLE t%03d (id NUMBER(9) PRIMARY KEY, n NUMBER(9));\n%s", i, fill(fmt.Sprintf("t%03d", i), 3))
	}
	l.sql(sql.String())
	rules := writeFile(t, filepath.Join(t.TempDir(), "rules.json"), `{"rules":[
		{"rule-type":"selection","rule-id":"1","rule-name":"1","rule-action":"include","object-locator":{"schema-name":"APP","table-name":"T119"},"load-order":"9"},
		{"rule-type":"selection","rule-id":"2","rule-name":"2","rule-action":"include","object-locator":{"schema-name":"APP","table-name":"%"}},
		{"rule-type":"transformation","rule-id":"3","rule-name":"3","rule-action":"convert-lowercase","rule-target":"schema","object-locator":{"schema-name":"%"}},
		{"rule-type":"transformation","rule-id":"4","rule-name":"4","rule-action":"convert-lowercase","rule-target":"table","object-locator":{"schema-name":"%","table-name":"%"}},
		{"rule-type":"transformation","rule-id":"5","rule-name":"5","rule-action":"convert-lowercase","rule-target":"column","object-locator":{"schema-name":"%","table-name":"%","column-name":"%"}}]}`)
	l.route = newRoute(t, "--source", l.primary, "--table-mappings", rules, "--reader", "binary", "--mode", "full-load-and-cdc", "--load-sessions", "2")

	stopWriting := l.keepWriting(func(step int) string {
		return fmt.Sprintf("UPDATE t%03d SET n = %d WHERE id = 1;\nINSERT INTO t%03[1]d (id) VALUES (-%[2]d);\nCOMMIT;\n-- sleep 0.02", step*7%tables, step)
	})
	p := l.run()
	l.awaitRows(p, liveTables, fmt.Sprint(tables))
	stopWriting()
	l.converges(p)

	before, _, found := strings.Cut(p.Stderr.String(), "app.t119")
	if earlier := strings.Count(before, "loading a table"); !found || earlier > tables/4 {
		t.Errorf("%d tables began to load before the one that is to be first", earlier)
	}
}
