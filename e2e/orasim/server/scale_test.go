package server_test

import (
	"testing"

	"redoline/e2e/orasim/server"
)

func BenchmarkDictionaryOf3000Tables(b *testing.B) {
	conn := session(b, server.ForTest(b, server.Options{}).URL()+"?PREFETCH_ROWS=5000")
	_, err := conn.ExecContext(b.Context(), `BEGIN FOR i IN 1..3000 LOOP EXECUTE IMMEDIATE 'CREATE TABLE t' || i ||
		' (id NUMBER PRIMARY KEY, up NUMBER REFERENCES t1, a DATE NOT NULL, b DATE, c DATE, d CHAR, e CHAR, f CHAR, g CHAR, h CHAR)'; END LOOP; END;`)
	must(b, err)
	for name, query := range map[string]string{
		"columns": "SELECT owner, table_name, column_name, data_type, data_length, nullable, data_default FROM dba_tab_cols WHERE owner = 'APP' ORDER BY internal_column_id",
		"keys": `SELECT k.table_name, c.column_name FROM dba_constraints k JOIN dba_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
			WHERE k.constraint_type IN ('P', 'R')`,
		"one": "SELECT column_name FROM dba_tab_cols WHERE table_name = 'T7' ORDER BY 1",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				rows, err := conn.QueryContext(b.Context(), query)
				must(b, err)
				for rows.Next() {
					must(b, rows.Err())
				}
			}
		})
	}
}
