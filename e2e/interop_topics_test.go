//go:build interop

package e2e_test

import (
	"errors"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"redoline/e2e/harness"
	"redoline/e2e/orasim/server"
	"redoline/e2e/orasim/workload"
	"redoline/e2e/services"
)

// sinkPatience allows for the start of Hibernate.
const sinkPatience = 5 * time.Minute

// jdbcSink is Debezium's JDBC sink, on a broker of its own.
type jdbcSink struct {
	broker *services.Kafka
	worker *services.Debezium
}

// follow has the sink write a route's topics to the tables of a database. It reads JSON if there is no registry.
func (s jdbcSink) follow(r *route, server *services.Postgres, database, registry string) {
	settings := server.SinkSettings(database)
	maps.Copy(settings, services.ReadingSettings(registry))
	settings["topics.regex"], settings["collection.name.format"] = r.task+`\..*`, "${source.schema}.${source.table}"
	// PostgreSQL then casts text to the column's type.
	settings["connection.url"] += "&stringtype=unspecified"
	settings["consumer.override.metadata.max.age.ms"] = "1000"
	must(r, s.worker.Configure(r.Context(), r.task, settings))
	r.Cleanup(func() {
		if r.Failed() {
			r.Log(s.worker.Explain(errors.New("the test failed")))
		}
	})
}

func TestInteropDebeziumsSinkReadsTheTopics(t *testing.T) {
	t.Parallel()
	var (
		s   jdbcSink
		err error
	)
	s.broker, err = services.StartKafka(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, s.broker.Stop()) })
	s.worker, err = services.StartDebeziumSink(t.Context(), s.broker, 512)
	must(t, err)
	t.Cleanup(func() { must(t, s.worker.Stop()) })

	t.Run("Oracle as Avro", func(t *testing.T) { s.fromOracle(t, "avro") })
	t.Run("Oracle as JSON", func(t *testing.T) { s.fromOracle(t, "json") })
	t.Run("PostgreSQL as Avro with Apicurio's registry", s.fromPostgres)
}

const (
	sinkSource = logAllColumns + churned + `
CREATE TABLE kinds (id NUMBER PRIMARY KEY, small NUMBER(3), big NUMBER(18), pay NUMBER(30,4), free NUMBER, f BINARY_FLOAT, d BINARY_DOUBLE,
  name NVARCHAR2(20), bin RAW(9), day DATE, fine TIMESTAMP(6), finer TIMESTAMP(9), zoned TIMESTAMP(6) WITH TIME ZONE,
  months INTERVAL YEAR TO MONTH, days INTERVAL DAY TO SECOND, doc CLOB);
CREATE TABLE emptied (id NUMBER(9) PRIMARY KEY);
`
	sinkRows = `INSERT INTO kinds (id) VALUES (%d.5);
INSERT INTO kinds VALUES (%d, -999, 999999999999999999, -12345678901234567890123456.789, 0.00000000000000000000000000000012345678901234567, 0.1, -2.5e100,
  'é "x" \', HEXTORAW('00FF'), TO_DATE('1900-01-02 03:04:05', 'YYYY-MM-DD HH24:MI:SS'), TIMESTAMP '9999-12-31 23:59:59.999999', TIMESTAMP '1969-12-31 23:59:59.123456000',
  TIMESTAMP '2020-07-01 12:00:00.000001 -04:30', INTERVAL '-1-2' YEAR TO MONTH, INTERVAL '3 04:05:06.78' DAY TO SECOND, 'a document');
COMMIT;
`
	sinkTables = `CREATE SCHEMA app; SET search_path = app;
CREATE TABLE kinds (id numeric PRIMARY KEY, small smallint, big bigint, pay numeric(30,4), free numeric, f real, d float8,
  name text, bin bytea, day timestamp, fine timestamp, finer timestamp, zoned timestamptz, months interval, days interval, doc text);
CREATE TABLE emptied (id int PRIMARY KEY);
CREATE TABLE parents (id int PRIMARY KEY, n int, pad char(200));
CREATE TABLE children (id int PRIMARY KEY, parent int, pad char(200));
CREATE TABLE shifted (id int PRIMARY KEY, a int, b int, pad char(200));
CREATE TABLE moving (id int PRIMARY KEY, part int, n int, pad char(200))`
)

func (s jdbcSink) fromOracle(t *testing.T, format string) {
	t.Parallel()
	l, target := newLoading(t, server.Options{}, "binary"), services.Source(t)
	l.kafka, l.target, l.patience = s.broker.Addr(), target.URL(), sinkPatience
	l.expect(sinkTables, "")
	// The sink cannot update or delete rows that have no key.
	l.sql(sinkSource + "DROP TABLE bag;\n" + strings.ReplaceAll(sinkRows, "%d", "1"))
	for _, table := range []string{"parents", "children", "shifted", "moving", "emptied"} {
		l.sql(fill(table, churnedRows))
	}
	run, registry := l.start("run", "--target", "kafka://?partitions=3&format="+format), ""
	if format == "avro" {
		registry = l.listenerOf(run).address
	}
	s.follow(l.route, target, "redoline", registry)
	converges := func() {
		t.Helper()
		dir, err := t.TempDir(), error(nil)
		must(t, l.oracle.WriteState(dir))
		defer func() { t.Log(err) }()
		l.await("the sink's tables equal the source's", func() bool {
			_, err = harness.Equal(t.Context(), l.target, filepath.Join(dir, workload.StateDir), "APP")
			return err == nil
		}, run)
	}
	converges()
	random := rand.New(rand.NewPCG(seedOf(t), 1))
	for step := range 200 {
		if text := churn(random, step); !strings.Contains(text, "bag") {
			l.sql(text)
		}
	}
	l.sql(strings.ReplaceAll(sinkRows, "%d", "2") + "UPDATE shifted SET id = id + 1;\nDELETE FROM kinds WHERE id = 1;\nCOMMIT;\nTRUNCATE TABLE emptied;\n" + fill("emptied", 3))
	converges()
}

func (s jdbcSink) fromPostgres(t *testing.T) {
	t.Parallel()
	registry, err := services.StartRegistry(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, registry.Stop()) })
	p := newPGRoute(t)
	p.kafka, p.patience = s.broker.Addr(), sinkPatience
	const (
		table = `CREATE TABLE t (id uuid, n int, yes boolean, pay numeric(9,2), free numeric, day date, clock time, at timestamptz,
			doc jsonb, span interval, list int[], note text, PRIMARY KEY (n, id))`
		rows = `INSERT INTO t SELECT gen_random_uuid(), n, n % 2 = 0, n / 8.0, n / 7.0, date '1969-12-01' + n, time '01:02:03.000004', now() - n * interval '1 day',
			jsonb_build_object('n', n), n * interval '1 month 1 second', ARRAY[n, 1], (SELECT string_agg(md5(m::text), '') FROM generate_series(1, n % 200) m)
			FROM generate_series(1, 500) n`
	)
	p.sql(table, "ALTER TABLE t REPLICA IDENTITY FULL", rows)
	p.expect(table, "")
	run := p.start("run", "--target", "kafka://", "--schema-registry", registry.URL)
	s.follow(p.route, p.server, "target", registry.URL)
	p.converges(run)
	p.expect("ALTER TABLE t ADD later int", "")
	p.sql(rows, "UPDATE t SET n = -n, at = 'infinity' WHERE n % 3 = 0", "DELETE FROM t WHERE n % 5 = 0", "ALTER TABLE t ADD later int", "UPDATE t SET later = n WHERE n < 300")
	p.converges(run)
}
