package e2e_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"redoline/e2e/harness"
	"redoline/e2e/services"
)

// pgRoute is a task from one database of a server to another.
type pgRoute struct {
	*route
	server *services.Postgres
	// origin queries the source.
	origin *route
}

func newPGRoute(t *testing.T) *pgRoute {
	t.Helper()
	server := services.Source(t)
	target, err := server.NewDatabase("target")
	must(t, err)
	// The later --mode counts.
	source := []string{"--source", server.URL(), "--tables", "public.%", "--mode", "full-load-and-cdc"}
	return &pgRoute{&route{t, services.TaskName(t), services.Broker(t), target, source, time.Minute}, server, &route{T: t, target: server.URL()}}
}

// sql runs each text as a transaction of the source.
func (p *pgRoute) sql(texts ...string) {
	p.Helper()
	for _, text := range texts {
		if _, err := p.origin.query(text); err != nil {
			p.Fatalf("%s: %v", text, err)
		}
	}
}

// begin leaves a transaction open, and returns a function that goes on with it.
func (p *pgRoute) begin(text string) func(string) {
	conn, err := pgx.Connect(p.Context(), p.server.URL())
	must(p, err)
	p.Cleanup(func() { conn.Close(context.Background()) })
	run := func(text string) {
		p.Helper()
		_, err := conn.Exec(p.Context(), text)
		must(p, err)
	}
	run("BEGIN; " + text)
	return run
}

// difference compares, as the servers print them, the rows of all the source's tables.
func (p *pgRoute) difference() string {
	p.Helper()
	names, err := p.origin.query("SELECT quote_ident(relname) FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition")
	must(p, err)
	for name := range strings.SplitSeq(names, "\n") {
		query := "RESET ALL; SET TIME ZONE 'UTC'; SET extra_float_digits = 3; SET DateStyle = ISO; SET IntervalStyle = postgres; SET bytea_output = hex;" +
			"SELECT count(*), sum(hashtextextended(whole::text, 0)), CASE WHEN count(*) < 20 THEN left(string_agg(whole::text, ' ' ORDER BY whole::text), 1000) END FROM " + name + " whole"
		want, err := p.origin.query(query)
		must(p, err)
		if got, err := p.query(query); got != want {
			return fmt.Sprintf("%s:\n got %s (%v)\nwant %s", name, got, err, want)
		}
	}
	return ""
}

func (p *pgRoute) matches() {
	p.Helper()
	if difference := p.difference(); difference != "" {
		p.Fatal(difference)
	}
}

func (p *pgRoute) converges(running *harness.Process) {
	p.Helper()
	defer func() {
		if p.Failed() {
			p.Log(p.difference())
		}
	}()
	p.await("the target equals the source", func() bool { return p.difference() == "" }, running)
}

func (p *pgRoute) catchesUp() {
	p.Helper()
	p.catchUp("run")
	p.matches()
}

func (p *pgRoute) reload(tables string) {
	p.Helper()
	p.ends(p.route.reload(tables, "--yes"), 0)
}

// balancesSQL counts the different totals, which pgbench keeps equal. It fails while a table is missing.
const balancesSQL = `SELECT count(DISTINCT total) FROM (VALUES ((SELECT sum(abalance) FROM pgbench_accounts)), ((SELECT sum(tbalance) FROM pgbench_tellers)),
	((SELECT sum(bbalance) FROM pgbench_branches)), ((SELECT coalesce(sum(delta), 0) FROM pgbench_history))) totals (total)`

func TestPgbenchSurvivesKills(t *testing.T) {
	t.Parallel()
	p := newPGRoute(t)
	if said, err := p.server.Pgbench(p.Context(), "--initialize", "--foreign-keys", "--scale", "2").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	const fix = `ALTER TABLE "public"."pgbench_history" REPLICA IDENTITY FULL;`
	p.ends(p.start("check"), 1, fix)
	p.stops("run", 1, fix)
	p.origin.expect("SELECT count(*) FROM pg_publication_rel", "0")
	p.sql(fix)
	p.ends(p.start("check"), 0, "ready")

	p.source = append(p.source, "--chunk-size", "256KiB", "--load-sessions", "1")
	writing, stopWriting := context.WithCancel(p.Context())
	defer stopWriting()
	pgbench, err := harness.Start(p.server.Pgbench(writing, "--no-vacuum", "--client", "3", "--rate", "300", "--time", "600"))
	must(t, err)
	random := rand.New(rand.NewPCG(seedOf(t), 0))
	pause := func(most time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(most)))) }

	for _, phrase := range []string{"made a replication slot", "loading a table\" table=public.pgbench_accounts", "loading a table\" table=public.pgbench_accounts"} {
		running := p.start("run")
		p.awaitLog(running, phrase)
		pause(50 * time.Millisecond)
		running.Kill()
	}
	running := p.start("run")
	p.await("the tables are live", func() bool {
		live, _ := p.query("SELECT count(*) FROM redoline_control.tables WHERE state = 'live'")
		return live == "4"
	}, running, pgbench)
	for range 4 {
		moved, _ := p.query("SELECT count(*) FROM pgbench_history")
		for end := time.Now().Add(time.Duration(random.Int64N(int64(time.Second)))); ; {
			p.expect(balancesSQL, "1")
			if now, _ := p.query("SELECT count(*) FROM pgbench_history"); now != moved && time.Now().After(end) || !running.Running() {
				break
			}
		}
		if !running.Running() || !pgbench.Running() {
			t.Fatalf("a process has ended; pgbench said %s", pgbench.Stderr.String())
		}
		running.Kill()
		running = p.start("run")
	}
	stopWriting()
	<-pgbench.Done()
	p.converges(running)
	p.expect("SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND connamespace = 'public'::regnamespace", "5")
}

func TestPostgresGapsAndTheirWayOut(t *testing.T) {
	t.Parallel()
	p := newPGRoute(t)
	p.sql(`CREATE TABLE retyped (id int PRIMARY KEY, n int); CREATE TABLE volatile (id int PRIMARY KEY); CREATE TABLE readded (id int PRIMARY KEY, n int);
		CREATE TABLE recomputed (id int PRIMARY KEY, n int); CREATE TABLE vacuumed (id int PRIMARY KEY); CREATE TABLE unkeyed (id int PRIMARY KEY);
		CREATE TABLE attached (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE a1 PARTITION OF attached FOR VALUES IN (1);
		CREATE TABLE detached (id int PRIMARY KEY) PARTITION BY HASH (id); CREATE TABLE d1 PARTITION OF detached FOR VALUES WITH (MODULUS 1, REMAINDER 0)`)
	gapped := []string{"retyped", "volatile", "readded", "recomputed", "attached", "detached", "unkeyed"}
	for _, name := range append(gapped, "vacuumed") {
		p.sql("INSERT INTO " + name + " VALUES (1)")
	}
	p.sql("UPDATE readded SET n = 1; ALTER TABLE vacuumed ADD n int DEFAULT 1")
	p.catchesUp()

	p.sql("ALTER TABLE unkeyed DROP CONSTRAINT unkeyed_pkey")
	p.stops("run", 1, `ALTER TABLE "public"."unkeyed" REPLICA IDENTITY FULL;`)
	p.sql("UPDATE unkeyed SET id = 2", "ALTER TABLE unkeyed REPLICA IDENTITY FULL",
		"ALTER TABLE retyped ALTER n TYPE text USING 'n'; INSERT INTO retyped VALUES (2, 'x')", "ALTER TABLE volatile ADD r float8 DEFAULT random()",
		"ALTER TABLE readded DROP n, ADD n int", "ALTER TABLE recomputed ALTER n TYPE int USING 7", "DROP TABLE d1",
		"CREATE TABLE a2 (id int NOT NULL); INSERT INTO a2 VALUES (2); ALTER TABLE attached ATTACH PARTITION a2 FOR VALUES IN (2)")
	conn := p.begin("COMMIT")
	conn("VACUUM FULL vacuumed")
	p.catchUp("capture")
	printed := p.catchUp("tail").Stdout
	for _, name := range append(gapped, "vacuumed") {
		if got, want := strings.Contains(printed, `op=gap table="public.`+name), slices.Contains(gapped, name); got != want {
			t.Errorf("a gap of %s: got %t, want %t in\n%s", name, got, want, printed)
		}
	}
	p.stops("run", 1, "reload")
	p.reload("public." + strings.Join(gapped, ",public."))
	p.catchesUp()
}

func TestPostgresSlotIsKeptWithKafka(t *testing.T) {
	t.Parallel()
	p := newPGRoute(t)
	p.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1); CREATE SCHEMA other; CREATE TABLE other.busy (id int); CREATE TABLE other.late (id int PRIMARY KEY)")
	open := p.begin("INSERT INTO t VALUES (2)")
	running := p.start("run")
	p.awaitLog(running, "waiting for transaction")
	open("COMMIT")
	p.converges(running)

	p.sql("INSERT INTO other.busy SELECT generate_series(1, 10000)")
	end, err := p.origin.query("SELECT pg_current_wal_lsn()")
	must(t, err)
	p.await("the slot has passed the writes to other tables", func() bool {
		passed, _ := p.origin.query("SELECT confirmed_flush_lsn >= '" + end + "' FROM pg_replication_slots")
		return passed == "t"
	}, running)
	p.ends(p.start("status"), 0, "holds back")
	must(t, p.server.Restart(p.Context()))
	p.sql("INSERT INTO t VALUES (3)")
	p.converges(running)
	running.Signal(syscall.SIGTERM)
	p.ends(running, 0)
	p.ends(p.start("status", "--source", p.server.URL()), 0, "holds back")

	// A table that joins waits for the transaction that wrote it unpublished.
	open = p.begin("INSERT INTO other.late VALUES (1)")
	p.source[3] = "public.%,other.late"
	running = p.start("run", "--until-caught-up")
	p.awaitLog(running, "a load is waiting for transaction")
	open("INSERT INTO other.late VALUES (2); COMMIT")
	p.ends(running, 0)
	p.expect("SELECT sum(id) FROM other.late", "3")

	p.sql("INSERT INTO t VALUES (4)", "SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn()) FROM pg_replication_slots")
	p.stops("capture", 1, "past the checkpoint")
	p.sql("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
	p.stops("capture", 1, "dropped or invalidated")
	p.reload("%.%")
	p.catchesUp()

	p.ends(p.startBare("retire", "--yes"), 2, "would keep WAL")
	p.ends(p.startBare("retire", "--yes", "--source", p.target), 1, "not the database")
	p.ends(p.startBare("retire", "--source", p.server.URL()), 2, "--yes")
	p.ends(p.startBare("retire", "--source", p.server.URL(), "--yes"), 0, "Retired")
	p.origin.expect("SELECT (SELECT count(*) FROM pg_replication_slots), (SELECT count(*) FROM pg_publication)", "0|0")
}

func TestPostgresPartitionsArePurgedByTheirBounds(t *testing.T) {
	t.Parallel()
	p := newPGRoute(t)
	p.sql(`CREATE TABLE days (at date, id int GENERATED ALWAYS AS IDENTITY, twice int GENERATED ALWAYS AS (id * 2) STORED, n serial, v varchar(9) DEFAULT 'it''s',
			PRIMARY KEY (at, id)) PARTITION BY RANGE (at); CREATE INDEX by_v ON days (v DESC);
		CREATE TABLE d1 PARTITION OF days FOR VALUES FROM (MINVALUE) TO ('2027-01-02'); CREATE TABLE d2 PARTITION OF days FOR VALUES FROM ('2027-01-02') TO ('2027-01-03');
		CREATE TABLE d3 PARTITION OF days FOR VALUES FROM ('2027-01-03') TO ('2027-01-04'); CREATE TABLE rest PARTITION OF days DEFAULT;
		INSERT INTO days SELECT date '2027-01-01' + g FROM generate_series(0, 2) g; INSERT INTO days VALUES ('2030-01-01');
		CREATE TABLE tags (tag text) PARTITION BY LIST (tag); CREATE TABLE t1 PARTITION OF tags FOR VALUES IN ('a, b', NULL); CREATE TABLE t2 PARTITION OF tags FOR VALUES IN ('c');
		ALTER TABLE t1 REPLICA IDENTITY FULL; ALTER TABLE t2 REPLICA IDENTITY FULL; INSERT INTO tags VALUES ('a, b'), (NULL), ('c')`)
	plan, err := harness.Run(p.Context(), programs.Redoline("plan", "--source", p.server.URL(), "--tables", "public.%"))
	must(t, err)
	for _, want := range []string{"PARTITION BY RANGE", "2027-01-03", "'a, b'", `"v" DESC`, "'it''s'", `"days_n_seq" START 5`, "generated column twice"} {
		if !strings.Contains(plan.Stdout, want) {
			t.Errorf("the plan lacks %s:\n%s", want, plan.Stdout)
		}
	}
	p.catchUp("run")
	const days, tags = "SELECT string_agg(id::text, ',' ORDER BY id) FROM days", "SELECT string_agg(coalesce(tag, '-'), ',' ORDER BY tag) FROM tags"
	p.expect(days, "1,2,3,4")

	// A partition with no replica identity is not published, so its updates go through.
	p.sql("TRUNCATE d2, t1; INSERT INTO days VALUES ('2027-01-02')", "DROP TABLE d1", "CREATE TABLE t3 PARTITION OF tags FOR VALUES IN ('d')",
		"CREATE TABLE d4 PARTITION OF days FOR VALUES FROM ('2027-01-04') TO ('2027-01-05'); INSERT INTO days VALUES ('2027-01-04')")
	p.stops("run", 1, `ALTER TABLE "public"."t3" REPLICA IDENTITY FULL;`)
	p.expect(days, "3,4,5,6")
	p.sql("UPDATE t3 SET tag = tag", "ALTER TABLE t3 REPLICA IDENTITY FULL")
	p.catchUp("run")
	p.sql("INSERT INTO tags VALUES ('d')")
	p.catchUp("run")
	p.expect(tags, "c,d")

	// The row that takes the place of those that went must not go with them.
	p.sql("ALTER TABLE days DETACH PARTITION d3; DROP TABLE d3; INSERT INTO days VALUES ('2027-01-03')")
	p.stops("run", 1, "d3 was detached or dropped")
}
