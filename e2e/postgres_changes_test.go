package e2e_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"redoline/e2e/harness"
	"redoline/e2e/services"
	"redoline/pkg/topics"
)

func TestPostgresTypesArriveExactly(t *testing.T) {
	t.Parallel()
	p := newPGRoute(t)
	samples := [][]string{
		{"mood", "it's, so", ""}, {"boolean", "t", "f"}, {"smallint", "-32768", "32767"}, {"integer", "-2147483648", "2147483647"}, {"bigint", "-9223372036854775808", "9223372036854775807"},
		{"numeric", "1.500", "NaN", "-Infinity", "0.00", "1e-400"}, {"numeric(6,2)", "NaN", "-9999.9"}, {"money", "-92233720368547758.08", "0.1"},
		{"real", "NaN", "-0", "1e-45", "Infinity", "0.1"}, {"double precision", "NaN", "-0", "5e-324", "-Infinity", "0.30000000000000004"},
		{"text", "", " é\\\n"}, {"varchar", "a "}, {"varchar(3)", "ééé", ""}, {"char(3)", "a", ""}, {"bpchar", "a  "}, {`"char"`, "x", ""}, {"name", "n"},
		{"bytea", "", `\x00ff`}, {"date", "infinity", "-infinity", "4714-11-24 BC", "5874897-12-31", "1969-12-31"},
		{"time", "24:00:00", "00:00:00.000001"}, {"time(1)", "01:02:03.4"}, {"timetz", "12:00:00+05:45:01"},
		{"timestamp", "infinity", "-infinity", "4714-11-24 00:00 BC", "294246-12-31 23:59:59.999999", "1969-12-31 23:59:59.5"},
		{"timestamptz(3)", "infinity", "0001-02-29 01:00:00.12+03 BC", "2027-01-02 03:04:05.06-08"},
		{"interval", "1 day", "24:00:00", "-178000000 years 3 days -2000000000:00:00.000001"}, {"interval day to second(2)", "1 02:03:04.56"},
		{"uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}, {"json", `{"b": 1,  "b": "\u0000"}`, "null"}, {"jsonb", `{"a": 1.10}`}, {"jsonpath", "$.a[*] ? (@ > 2)"},
		{"xml", "a<b/>"}, {"inet", "10.0.0.1", "::1/64"}, {"cidr", "10.0.0.0/8"}, {"macaddr", "08:00:2b:01:02:03"}, {"macaddr8", "08:00:2b:01:02:03:04:05"},
		{"bit(3)", "101"}, {"varbit", "", "10"}, {"point", "(0.1,NaN)"}, {"line", "{1,2,3}"}, {"lseg", "(0,0),(1,1)"}, {"box", "(0,0),(1,1)"}, {"path", "[(0,0),(1,1)]"},
		{"polygon", "(0,0),(1,1),(1,0)"}, {"circle", "<(0,0),1>"}, {"tsvector", "a:1A b"}, {"tsquery", "a & !b"}, {"pg_lsn", "1/A"}, {"oid", "4294967295"}, {"tid", "(1,2)"},
		{"int4range", "[1,5)", "empty"}, {"tstzrange", "[2027-01-01,infinity]"}, {"nummultirange", "{[1.0,2),(3,)}"},
		{"integer[]", "{}", "[0:1][2:2]={{1},{NULL}}"}, {"text[]", `{"NULL","a,b",""}`}, {"numeric(4,1)[]", "{1,NaN}"}, {"char(2)[]", "{a}"}, {"bytea[]", `{"\\x00"}`},
		{"float8[]", "{0.30000000000000004}"}, {"interval[]", `{"-1 day +02:00"}`}, {"date[]", "{2027-01-02}"}, {"json[]", `{"{\"a\":  1}"}`},
		{"mood[]", `{"it's, so",NULL}`}, {"small", "7"}, {"small[]", "{1,2}"}, {"codes", "{ab}"},
	}
	var columns, rows []string
	for i, sample := range samples {
		columns = append(columns, fmt.Sprintf("c%d %s", i, sample[0]))
	}
	for row := 1; row <= 6; row++ {
		values := []string{fmt.Sprint(row)}
		for _, sample := range samples {
			if values = append(values, "NULL"); row < len(sample) {
				values[len(values)-1] = "$v$" + sample[row] + "$v$"
			}
		}
		rows = append(rows, "("+strings.Join(values, ", ")+")")
	}
	p.sql(`CREATE TYPE mood AS ENUM ('it''s, so', ''); CREATE DOMAIN small AS integer CHECK (VALUE < 10); CREATE DOMAIN codes AS varchar(2)[];
		CREATE TABLE keyed (id int PRIMARY KEY, ` + strings.Join(columns, ", ") + `); INSERT INTO keyed VALUES ` + strings.Join(rows, ", ") + `;
		CREATE TABLE keyless AS TABLE keyed; ALTER TABLE keyless REPLICA IDENTITY FULL;
		CREATE TABLE copied AS SELECT id, c0, c5, c6, c8, c9, c18, c19, c22, c23, c26, c27, c28 FROM keyed; ALTER TABLE copied REPLICA IDENTITY FULL;
		CREATE TABLE "UPPER" ("ID" numeric); ALTER TABLE "UPPER" REPLICA IDENTITY FULL; INSERT INTO "UPPER" VALUES (1.0), (1.00), (1.000)`)
	for _, setting := range []string{"DateStyle = 'SQL, DMY'", "IntervalStyle = sql_standard", "extra_float_digits = -5", "bytea_output = escape", "TimeZone = 'Asia/Kathmandu'"} {
		p.sql("ALTER ROLE redoline SET " + setting)
	}
	p.catchesUp()
	for _, name := range []string{"keyed", "keyless", "copied"} {
		p.sql("UPDATE "+name+" SET id = id + 10", "CREATE TEMP TABLE again AS TABLE "+name+"; UPDATE again SET id = id + 10; INSERT INTO "+name+" TABLE again")
	}
	p.sql(`DELETE FROM "UPPER" WHERE "ID"::text = '1.00'`, "ALTER TYPE mood ADD VALUE 'new' BEFORE ''", "INSERT INTO keyed (id, c0) VALUES (99, 'new')")
	p.catchesUp()
	p.expect(`SELECT count("ID"), enum_range(NULL::mood) FROM "UPPER"`, `2|{"it's, so",new,""}`)
	const typesSQL = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'keyed'::regclass AND attnum BETWEEN 1 AND 60 ORDER BY attnum"
	want, err := p.origin.query(typesSQL)
	must(t, err)
	p.expect(typesSQL, strings.NewReplacer("timestamp with", "timestamp(6) with", "time without", "time(6) without").Replace(want))
}

func TestPostgresChangesOfEveryShape(t *testing.T) {
	t.Parallel()
	p := newPGRoute(t)
	p.sql(`ALTER ROLE redoline SET logical_decoding_work_mem = '64kB';
		CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL DEFAULT 0, big text, u int UNIQUE); ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
		CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES t ON DELETE CASCADE ON UPDATE CASCADE);
		CREATE TABLE indexed (a text NOT NULL, b int); CREATE UNIQUE INDEX i ON indexed (a); ALTER TABLE indexed REPLICA IDENTITY USING INDEX i, ALTER a SET STORAGE EXTERNAL;
		CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE, big text); ALTER TABLE deferred REPLICA IDENTITY FULL, ALTER big SET STORAGE EXTERNAL;
		CREATE TABLE parts (id int PRIMARY KEY, v text) PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (10);
		CREATE TABLE high (v text, id int NOT NULL); ALTER TABLE parts ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
		INSERT INTO t VALUES (1, 1, repeat('x', 9000), 1), (2, 2, NULL, 2); INSERT INTO child VALUES (1, 1); INSERT INTO indexed VALUES (repeat('k', 2300), 1);
		INSERT INTO deferred SELECT g, repeat(g::text, 9000) FROM generate_series(1, 3) g; INSERT INTO parts VALUES (1, 'a'), (11, 'b')`)
	running := p.start("run")
	p.converges(running)
	many := func(from int) string {
		return fmt.Sprintf("INSERT INTO t (id) SELECT generate_series(%d, %d);", from, from+2999)
	}
	long, undone := p.begin(many(10000)+"SAVEPOINT a;"+many(20000)+"SAVEPOINT b;"+many(30000)+"RELEASE b;"+many(40000)), p.begin(many(50000))
	p.sql("UPDATE t SET n = 5 WHERE id = 1", "UPDATE t SET id = -id WHERE id < 3", "UPDATE indexed SET b = 2", "UPDATE deferred SET id = id + 1", "UPDATE parts SET id = 12 WHERE id = 1")
	p.converges(running)
	running.Kill()
	running = p.start("run")
	long(many(60000))
	p.sql("UPDATE indexed SET b = 3")
	p.converges(running)
	long("ROLLBACK TO a; SAVEPOINT c;" + many(70000) + "SAVEPOINT d;" + many(80000) + "ROLLBACK TO d; RELEASE c; COMMIT")
	undone("ROLLBACK")
	p.converges(running)

	changes := []string{
		"TRUNCATE t, child;" + many(1) + "INSERT INTO child VALUES (1, 1)",
		many(5000) + "ALTER TABLE t ADD d date NOT NULL DEFAULT '2027-01-02', ADD e text; INSERT INTO t (id, d) VALUES (0, '2000-01-01')",
		"ALTER TABLE t RENAME u TO w; UPDATE t SET w = id WHERE id < 5",
		"ALTER TABLE t ALTER n DROP NOT NULL; UPDATE t SET n = NULL WHERE id = 1",
		"ALTER TABLE t DROP CONSTRAINT t_u_key; UPDATE t SET w = 1 WHERE id < 5",
		"ALTER TABLE child DROP CONSTRAINT child_parent_fkey; DELETE FROM t WHERE id = 1",
		"ALTER TABLE t DROP big, ADD list int[] DEFAULT '{1,2}', ADD v varchar(2) DEFAULT ''",
		"ALTER TABLE t ALTER v TYPE varchar(5); UPDATE t SET v = 'abcde' WHERE id = 2",
		"ALTER TABLE child DROP CONSTRAINT child_pkey, ADD PRIMARY KEY (id, parent); INSERT INTO child VALUES (1, 2); DELETE FROM child WHERE parent = 1",
		"CREATE TABLE top PARTITION OF parts FOR VALUES FROM (20) TO (30); INSERT INTO parts VALUES (21, 'c')",
		"ALTER TABLE parts ADD z int DEFAULT 3; UPDATE parts SET z = 4 WHERE id = 11",
		"CREATE TABLE filled (id int PRIMARY KEY, t int REFERENCES t); INSERT INTO filled VALUES (1, 2)",
	}
	p.sql(changes[0])
	p.converges(running)
	p.sql(changes[1:6]...)
	p.converges(running)
	running.Kill()
	p.sql(changes[6])
	running = p.start("run")
	p.converges(running)
	p.sql(changes[7:]...)
	p.sql("CREATE TABLE blank (id int PRIMARY KEY)")
	p.converges(running)
	p.sql("INSERT INTO blank VALUES (1)", "TRUNCATE parts", "INSERT INTO parts VALUES (2, 'd')", "ALTER TABLE blank RENAME TO named", "INSERT INTO filled VALUES (2, 3)")
	p.converges(running)
	if said := running.Stderr.String(); strings.Contains(said, "gap") {
		t.Error("there was a gap")
	}
}

// The catalog moves on between two tries at a transaction that is half published.
func TestPostgresRepeatsItsEntriesAfterAKill(t *testing.T) {
	t.Parallel()
	p := newPGRoute(t)
	p.source[5] = "cdc"
	p.sql("CREATE TABLE t (id int PRIMARY KEY, a int NOT NULL)")
	p.catchUp("capture")
	const rows = 300_000
	p.sql(fmt.Sprintf("INSERT INTO t VALUES (0, 0); ALTER TABLE t ADD b int DEFAULT 7; INSERT INTO t SELECT g, g FROM generate_series(1, %d) g", rows))
	running := p.start("capture")
	task := topics.Task{Name: p.task, Brokers: []string{p.kafka}}
	published := func() int64 {
		s, err := task.Status(p.Context())
		must(t, err)
		return s.Changes
	}
	p.await("a part is published", func() bool { return published() > 0 }, running)
	if running.Kill(); published() > rows {
		t.Log("the kill came too late to leave a part")
	}
	p.sql("ALTER TABLE t ALTER a DROP NOT NULL; ALTER TABLE t RENAME b TO c; INSERT INTO t VALUES (-1)")
	p.catchUp("capture")
	if got, want := published(), int64(rows+2+3); got != want {
		t.Errorf("got %d entries, want %d: the rows, and three schema changes", got, want)
	}
}

func TestPostgresMappingsAndStops(t *testing.T) {
	t.Parallel()
	p := newPGRoute(t)
	p.sql("CREATE TABLE t (id int PRIMARY KEY, pay numeric(6,2), secret text); INSERT INTO t VALUES (1, 5, 's'), (2, 50, 's'), (3, 'NaN', 's')")
	p.source[2], p.source[3] = "--table-mappings", writeFile(t, filepath.Join(t.TempDir(), "mappings.json"), `{"rules": [
		{"rule-type": "selection", "rule-id": "1", "rule-name": "1", "rule-action": "include", "object-locator": {"schema-name": "public", "table-name": "t"},
			"filters": [{"filter-type": "source", "column-name": "pay", "filter-conditions": [{"filter-operator": "gte", "value": "10"}]}]},
		{"rule-type": "transformation", "rule-id": "2", "rule-name": "2", "rule-target": "column", "rule-action": "remove-column",
			"object-locator": {"schema-name": "public", "table-name": "t", "column-name": "secret"}}]}`)
	const fix = `ALTER TABLE "public"."t" REPLICA IDENTITY FULL;`
	p.ends(p.start("check"), 1, "old values of pay", fix)
	p.sql(fix)
	p.catchUp("run")
	p.expect("TABLE t ORDER BY id", "2|50.00\n3|NaN")
	p.sql("UPDATE t SET pay = 55 - pay")
	position, err := p.origin.query("SELECT pg_current_wal_lsn() - '0/1'")
	must(t, err)
	p.sql("DELETE FROM t WHERE id = 3")
	p.ends(p.start("run", "--stop-at", position), 0)
	p.expect("TABLE t ORDER BY id", "1|50.00\n3|NaN")
	p.catchUp("run")
	p.expect("TABLE t", "1|50.00")
}

func TestPostgresMustHaveAllThatWasRead(t *testing.T) {
	t.Parallel()
	p := newPGRoute(t)
	p.sql("CREATE TABLE t (id int PRIMARY KEY)")
	replica, err := p.server.StartReplica(p.Context(), p.server.Addr())
	must(t, err)
	t.Cleanup(func() { must(t, replica.Stop()) })
	must(t, replica.Promote(p.Context()))
	p.sql("INSERT INTO t VALUES (1)")
	p.catchesUp()
	p.source[1] = replica.URL()
	p.stops("capture", 1, "has lost commits")
	p.source[1] = services.Source(t).URL()
	p.stops("capture", 1, "the task has read cluster")
}

func TestPostgresTasksShareASlot(t *testing.T) {
	t.Parallel()
	p := newPGRoute(t)
	p.sql("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (LIKE a INCLUDING ALL); INSERT INTO a VALUES (0); INSERT INTO b VALUES (0)")
	config := writeFile(t, filepath.Join(t.TempDir(), "tasks.yaml"), fmt.Sprintf("{kafka: %q, source: %q, target: %q, tasks: {%s_a: {tables: public.a}, %[4]s_b: {tables: public.b}}}",
		p.kafka, p.server.URL(), p.target, p.task))
	start := func(args ...string) *harness.Process { return p.launch(append(args, "--config", config)...) }
	running := start("run")
	for id := 1; id <= 2; id++ {
		p.converges(running)
		p.sql(fmt.Sprintf("ALTER TABLE b ADD c%d int DEFAULT 1; INSERT INTO a VALUES (%[1]d); INSERT INTO b VALUES (%[1]d)", id))
		p.converges(running)
		running.Kill()
		p.sql(fmt.Sprintf("ALTER TABLE b RENAME c%d TO d%[1]d; INSERT INTO b VALUES (-%[1]d)", id))
		running = start("run")
	}
	p.converges(running)
	running.Signal(syscall.SIGTERM)
	p.ends(running, 0)
	const slots = "SELECT count(*) FROM pg_replication_slots"
	p.ends(start("retire", "--task", p.task+"_a", "--yes"), 0, "stays")
	p.origin.expect(slots, "1")
	p.ends(start("retire", "--task", p.task+"_b", "--yes"), 0, "the replication slot and the publication")
	p.origin.expect(slots, "0")
}
