package design_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/database"
	"redoline/capture/oracle/design"
	"redoline/e2e/orasim/script"
	"redoline/e2e/orasim/server"
	"redoline/e2e/orasim/tns/viewtest"
	"redoline/pkg/table"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect compares the designs of all tables, as JSON with a line for each part.
func expect(t *testing.T, url, want string) {
	t.Helper()
	source, err := connect.Parse(url)
	must(t, err)
	s, err := source.Open(t.Context())
	must(t, err)
	defer s.Close()
	d, _, err := database.ReadDictionary(t.Context(), s, func(table.Name) bool { return true })
	must(t, err)
	values, err := d.Values()
	must(t, err)
	var definitions []*table.Table
	for _, found := range d.Tables {
		layout, err := found.Layout(values)
		must(t, err)
		definitions = append(definitions, layout.Definition)
	}
	all, err := design.Read(t.Context(), s, definitions)
	must(t, err)
	var got []string
	for i, d := range all.Tables {
		alone, err := design.ReadOne(t.Context(), s, definitions[i])
		if must(t, err); !reflect.DeepEqual(alone, d) {
			t.Errorf("read alone, %s has the design %+v, and among the others %+v", definitions[i].Name, alone, d)
		}
		got = append(got, definitions[i].Name.Table)
		got = lines(lines(lines(lines(got, d.Constraints), d.Indexes), d.Defaults), d.Sequences)
		if p := d.Partitioning; p != nil {
			got = lines(append(got, fmt.Sprint(p.Method, " ", p.Columns)), p.Partitions)
		}
		for _, line := range d.Untranslated {
			what, _, _ := strings.Cut(line, ":")
			got = append(got, "not "+what)
		}
	}
	text := strings.ReplaceAll(strings.Join(append(got, fmt.Sprint("strays ", all.Strays)), "\n"), "9223372036854775807", "MAX")
	if want = strings.TrimSpace(strings.ReplaceAll(want, "\t", "")); text != want {
		t.Errorf("got:\n%s\nwant:\n%s", text, want)
	}
}

func lines[T any](dst []string, items []T) []string {
	for _, item := range items {
		text, _ := json.Marshal(item)
		dst = append(dst, strings.ReplaceAll(string(text), `"`, ""))
	}
	return dst
}

func simulate(t *testing.T, sql string) string {
	t.Parallel()
	url := server.ForTest(t, server.Options{}).URL()
	must(t, script.Run(t.Context(), url, sql))
	return url
}

func TestDefaultsAndSequences(t *testing.T) {
	expect(t, simulate(t, `
		CREATE SEQUENCE shared START WITH 7 INCREMENT BY 5;
		CREATE SEQUENCE huge START WITH 99999999999999999999;
		CREATE SEQUENCE t_seq;
		CREATE SEQUENCE seq_t_n;
		CREATE SEQUENCE t_other_seq;
		CREATE TABLE t (id NUMBER GENERATED ALWAYS AS IDENTITY (START WITH 10), n NUMBER(9) DEFAULT shared.NEXTVAL, h NUMBER DEFAULT huge.NEXTVAL,
			rate NUMBER(5,2) DEFAULT ON NULL (-.5), note CHAR(9) DEFAULT 'it''s', blank VARCHAR2(1) DEFAULT '', made DATE DEFAULT SYSDATE,
			due DATE DEFAULT SYSDATE + 1, since TIMESTAMP DEFAULT DATE '2020-02-29', tag RAW(2) DEFAULT HEXTORAW('00FF'), twice AS (n * 2));
		INSERT INTO t (note) VALUES ('x');
		COMMIT;`), `
		T
		{column:ID,identity:{next:11,increment:1,min:1,max:MAX}}
		{column:N,sequence:SHARED}
		{column:RATE,constant:-0.5}
		{column:NOTE,constant:it's}
		{column:MADE,now:true}
		{column:SINCE,constant:2020-02-29T00:00:00}
		{column:TAG,constant:00ff}
		{name:SHARED,next:12,increment:5,min:1,max:MAX}
		{name:SEQ_T_N,next:1,increment:1,min:1,max:MAX}
		{name:T_SEQ,next:1,increment:1,min:1,max:MAX}
		not the default of column DUE
		not virtual column TWICE
		not the default of column H
		not ON NULL in the default of column RATE
		strays [APP.HUGE APP.T_OTHER_SEQ]`)
}

func TestConstraintsAndIndexes(t *testing.T) {
	expect(t, simulate(t, `
		CREATE TABLE t (id NUMBER CONSTRAINT pk PRIMARY KEY, u NUMBER NOT NULL UNIQUE, tag RAW(16), p NUMBER,
			CONSTRAINT fk FOREIGN KEY (p) REFERENCES t ON DELETE CASCADE, CONSTRAINT off UNIQUE (p, u) DISABLE, CONSTRAINT positive CHECK (u > 0));
		CREATE INDEX ix ON t (tag, p);
		CREATE UNIQUE INDEX uq ON t (tag);`), `
		T
		{name:FK,columns:[P],foreign:true,on_delete:CASCADE}
		{name:PK,columns:[ID]}
		{name:IX,columns:[{name:TAG,bytes:16},{name:P}]}
		{name:UQ,columns:[{name:TAG,bytes:16}],unique:true}
		not ON DELETE CASCADE in foreign key FK
		not constraint OFF
		not check POSITIVE
		strays []`)
}

func TestPartitions(t *testing.T) {
	expect(t, simulate(t, `
		CREATE TABLE a (d DATE) PARTITION BY RANGE (d) INTERVAL (NUMTOYMINTERVAL(1, 'MONTH')) (PARTITION old VALUES LESS THAN (DATE '2020-01-01'));
		CREATE TABLE b (n NUMBER(4), s VARCHAR2(5)) PARTITION BY RANGE (n, s) (PARTITION p VALUES LESS THAN (10, 'M'),
			PARTITION q VALUES LESS THAN (20, MAXVALUE), PARTITION r VALUES LESS THAN (MAXVALUE, MAXVALUE));
		CREATE TABLE c (s CHAR(2)) PARTITION BY LIST (s) (PARTITION p VALUES ('é', NULL), PARTITION rest VALUES (DEFAULT));
		CREATE TABLE d (n NUMBER) PARTITION BY HASH (n) (PARTITION p, PARTITION q);
		CREATE TABLE e (s VARCHAR2(5)) PARTITION BY RANGE (s) (PARTITION p VALUES LESS THAN ('é'));`), `
		A
		range [D]
		{name:OLD,below:[2020-01-01T00:00:00]}
		not partitions that Oracle will make by itself
		B
		range [N S]
		{name:P,below:[10,M]}
		{name:Q,below:[20]}
		C
		list [S]
		{name:P,values:[é],null:true}
		D
		hash [N]
		{name:P}
		{name:Q}
		E
		not partitioning
		strays []`)
}

// The simulator has no indexes on expressions, so this fills the views by hand.
func TestIndexesOnExpressions(t *testing.T) {
	t.Parallel()
	expect(t, viewtest.Start(t, `
		ALTER TABLE DBA_TAB_COLS ADD VIRTUAL_COLUMN; ALTER TABLE DBA_TAB_COLS ADD DEFAULT_ON_NULL;
		ALTER TABLE DBA_CONSTRAINTS ADD GENERATED; ALTER TABLE DBA_CONSTRAINTS ADD DELETE_RULE;
		ALTER TABLE DBA_CONSTRAINTS ADD "DEFERRABLE"; ALTER TABLE DBA_CONSTRAINTS ADD "DEFERRED";
		INSERT INTO DBA_TABLES (TABLE_NAME) VALUES ('T');
		INSERT INTO DBA_INDEXES (TABLE_NAME, INDEX_NAME, INDEX_TYPE, UNIQUENESS) VALUES ('T', 'DOWN', 'FUNCTION-BASED NORMAL', 'NONUNIQUE'),
			('T', 'ABS', 'FUNCTION-BASED NORMAL', 'NONUNIQUE'), ('T', 'WORDS', 'DOMAIN', 'NONUNIQUE');
		INSERT INTO DBA_IND_COLUMNS (INDEX_NAME, COLUMN_NAME, DESCEND) VALUES ('DOWN', 'SYS_NC00002$', 'DESC'), ('ABS', 'SYS_NC00003$', 'ASC'), ('WORDS', 'ID', 'ASC');
		INSERT INTO DBA_IND_EXPRESSIONS (INDEX_NAME, COLUMN_EXPRESSION) VALUES ('DOWN', '"ID"'), ('ABS', 'ABS("ID")');`).URL, `
		T
		{name:DOWN,columns:[{name:ID,descending:true}]}
		not index ABS
		not index WORDS
		strays []`)
}
