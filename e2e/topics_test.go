package e2e_test

import (
	"context"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/linkedin/goavro/v2"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"redoline/e2e/orasim/server"
	"redoline/e2e/orasim/workload"
	"redoline/e2e/services"
)

const logAllColumns = "ALTER DATABASE ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;\n"

// image is a row of an event, as generic decoders give it.
type image map[string]any

// tableEvent is a record of a table's topic. A tombstone has no Op.
type tableEvent struct {
	*kgo.Record
	Op            string
	Before, After image
}

// subscriber reads tables' topics with stock libraries alone.
type subscriber struct {
	*route
	// registry is set for Avro.
	registry string
	codecs   map[uint32]*goavro.Codec
}

func (s *subscriber) decode(value []byte) (e tableEvent) {
	text := value
	if s.registry != "" {
		id := binary.BigEndian.Uint32(value[1:])
		if s.codecs[id] == nil {
			client, _ := sr.NewClient(sr.URLs(s.registry))
			schema, err := client.SchemaByID(s.Context(), int(id))
			must(s, err)
			s.codecs[id], err = goavro.NewCodecForStandardJSONFull(schema.Schema)
			must(s, err)
		}
		native, _, err := s.codecs[id].NativeFromBinary(value[5:])
		must(s, err)
		text, err = s.codecs[id].TextualFromNative([]byte(`{"payload":`), native)
		must(s, err)
		text = append(text, '}')
	}
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	must(s, decoder.Decode(&struct{ Payload *tableEvent }{&e}))
	return e
}

func (s *subscriber) admin() *kadm.Client {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.kafka))
	must(s, err)
	s.Cleanup(client.Close)
	return kadm.NewClient(client)
}

// events returns what is committed on a table's topic, in order within each partition.
func (s *subscriber) events(table string) (events []tableEvent) {
	topic := s.task + "." + table
	client, err := kgo.NewClient(kgo.SeedBrokers(s.kafka), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	must(s, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(s.Context(), s.patience)
	defer cancel()
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, topic)
	must(s, err)
	unread := maps.Clone(ends[topic])
	maps.DeleteFunc(unread, func(_ int32, end kadm.ListedOffset) bool { return end.Offset <= 0 })
	for java := kgo.StickyKeyPartitioner(nil).ForTopic(topic); len(unread) > 0; {
		fetches := client.PollFetches(ctx)
		must(s, fetches.Err())
		for r := range fetches.RecordsAll() {
			if r.Offset+1 >= unread[r.Partition].Offset {
				delete(unread, r.Partition)
			}
			var e tableEvent
			switch {
			case r.Attrs.IsControl():
				continue
			case r.Key != nil && java.Partition(r, len(ends[topic])) != int(r.Partition):
				s.Fatalf("%s has a key in the wrong partition", topic)
			case r.Value != nil:
				e = s.decode(r.Value)
			}
			e.Record = r
			events = append(events, e)
		}
	}
	return events
}

func (row image) text(columns []string) string {
	values := make([]string, len(columns))
	for i, name := range columns {
		if v := row[strings.ToLower(name)]; v != nil {
			values[i] = fmt.Sprint(v)
		}
	}
	return strings.Join(values, "|")
}

// rows replays a topic. If strict, each event must follow from the last of its
// row, which one that was lost, repeated or out of order does not.
func (s *subscriber) rows(table string, strict bool, columns ...string) []string {
	s.Helper()
	keyed, deleted, bag := map[string]string{}, map[string]bool{}, map[string]int{}
	for _, e := range s.events(table) {
		key, before, after := string(e.Key), e.Before.text(columns), e.After.text(columns)
		had, present := keyed[key]
		switch {
		case e.Op == "t":
			clear(bag)
		case e.Key == nil:
			if e.Before != nil {
				bag[before]--
			}
			if e.After != nil {
				bag[after]++
			}
		case deleted[key] != (e.Op == ""):
			s.Fatalf("%s: a delete and its tombstone are apart at offset %d", table, e.Offset)
		case strict && e.Op != "" && (present != (e.Before != nil) || present && had != before):
			s.Fatalf("%s has %q, and gets the event %q from %q to %q", table, had, e.Op, before, after)
		case e.After != nil:
			keyed[key] = after
		default:
			delete(keyed, key)
			deleted[key] = e.Op == "d"
		}
	}
	rows := slices.Collect(maps.Values(keyed))
	for row, copies := range bag {
		rows = append(rows, slices.Repeat([]string{row}, copies)...)
	}
	slices.Sort(rows)
	return rows
}

func (s *subscriber) has(table, columns, want string) {
	s.Helper()
	if got := strings.Join(s.rows(table, false, strings.Split(columns, ",")...), " "); got != want {
		s.Fatalf("%s has %s, want %s", table, got, want)
	}
}

// stopsAt runs the task up to a stop.
func (s *subscriber) stopsAt(phrases ...string) {
	s.Helper()
	s.stops("run", 1, phrases...)
}

func (s *subscriber) reloads(table string) {
	s.Helper()
	s.ends(s.reload(table, "--yes"), 0)
	s.catchUp("run")
}

func TestTopicsGetEachChangeOnceThroughLoadsAndKills(t *testing.T) {
	t.Parallel()
	topicsSurviveKills(t, nil, 4)
}

// topicsSurviveKills kills the applier in each round. With a broker of its own, it kills that too.
func topicsSurviveKills(t *testing.T, broker *services.Kafka, rounds int) {
	writes, faults := rand.New(rand.NewPCG(seedOf(t), 1)), rand.New(rand.NewPCG(seedOf(t), 2))
	l := newLoading(t, server.Options{}, "binary", "--chunk-size", "16KiB", "--load-sessions", "2", "--load-backlog", "64KiB")
	if broker != nil {
		l.kafka = broker.Addr()
	}
	l.target = "kafka://" + l.kafka + "?partitions=3"
	tables := []string{"shifted", "moving", "bag", "parents", "children"}
	l.sql(logAllColumns + churned)
	for _, table := range tables {
		l.sql(fill(table, churnedRows))
	}
	stopWriting := l.keepWriting(func(step int) string {
		time.Sleep(20 * time.Millisecond)
		return churn(writes, step)
	})
	capture, apply := l.start("capture"), l.start("apply", "--memory", "1MB")
	l.awaitLog(capture, "loading a table")
	for range rounds {
		l.awaitLog(apply, "applying")
		standby := l.start("apply", "--memory", "1MB")
		time.Sleep(time.Duration(200+faults.IntN(900)) * time.Millisecond)
		l.oracle.ExpireUndo()
		if broker != nil {
			must(t, broker.Restart(t.Context()))
			restarted := l.status().Capture.Changes
			l.await("changes flow again", func() bool { return l.status().Apply.Published > restarted }, capture, apply, standby)
		}
		if !apply.Running() {
			t.Fatal("the applier ended")
		}
		apply.Kill()
		apply = standby
	}
	stopWriting()
	// This is larger than the applier's memory.
	l.sql("UPDATE shifted SET id = id + 1;\nUPDATE shifted SET id = id + 1;\nCOMMIT;")
	capture.Kill()
	l.catchUp("capture", "--load-backlog", "1GiB")
	l.await("all is applied", func() bool {
		s := l.status()
		return s.Apply.Published == s.Capture.Changes && s.Apply.Running && len(s.Tables) == 0
	}, apply)

	s, dir := &subscriber{l.route, l.listenerOf(apply).address, map[uint32]*goavro.Codec{}}, t.TempDir()
	must(t, l.oracle.WriteState(dir))
	for _, table := range tables {
		source, err := csv.NewReader(strings.NewReader(readFile(t, filepath.Join(dir, workload.StateDir, "APP."+strings.ToUpper(table)+".csv")))).ReadAll()
		must(t, err)
		var want []string
		for _, row := range source[1:] {
			want = append(want, strings.Join(row, "|"))
		}
		slices.Sort(want)
		if got := s.rows("app."+table, true, source[0]...); !slices.Equal(got, want) {
			t.Errorf("the %d rows of %s are not the source's %d", len(got), table, len(want))
		}
	}
}

func TestTopicsStopAtWhatNoEventShows(t *testing.T) {
	t.Parallel()
	l := newLoading(t, server.Options{}, "binary")
	l.target = "kafka://?format=json&partitions=2"
	s := &subscriber{route: l.route}
	l.sql("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, a NUMBER(3), b VARCHAR2(9), doc CLOB);\n" + fill("t", 3))
	const fix = `ALTER TABLE "APP"."T" ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;`
	l.ends(l.start("check"), 1, fix, "placeholder")
	l.stops("run", 1, fix)
	l.ends(l.start("validate", l.source[:2]...), 2, "needs a PostgreSQL target")

	// An applier by itself learns of it at the first update.
	l.catchUp("capture")
	l.sql("UPDATE t SET a = 1 WHERE id = 1;\nCOMMIT;\n" + fix + "\nUPDATE t SET b = 'x' WHERE id = 2;\nCOMMIT;")
	l.catchUp("apply")
	l.catchUp("capture")
	l.stops("apply", 1, "row (id=1), column b", "SUPPLEMENTAL LOG DATA (ALL) COLUMNS")
	l.ends(l.start("skip", "--yes"), 0)
	l.catchUp("apply")
	s.has("app.t", "id,a,b,doc", "1||| 2||x|__debezium_unavailable_value 3|||")
	if got := l.status().Apply; got.Skipped != 1 || len(got.Diverged) != 1 {
		t.Fatalf("got %+v", got)
	}

	// A reload deletes the rows that have gone meanwhile.
	l.sql("ALTER TABLE t ADD (c NUMBER(3) DEFAULT 5 NOT NULL);\nDELETE FROM t WHERE id = 3;\nCOMMIT;")
	s.stopsAt("added the column c with a default", "redoline reload")
	s.reloads("app.t")
	s.has("app.t", "id,a,c,doc", "1|1|5| 2||5|")
	if got := l.status().Apply; len(got.Diverged) != 0 {
		t.Fatalf("got %+v", got)
	}

	l.sql("TRUNCATE TABLE t;\nALTER TABLE t DROP COLUMN a;\nINSERT INTO t (id, b) VALUES (9, 'y');\nCOMMIT;\nUPDATE t SET id = 8;\nCOMMIT;")
	l.catchUp("run")
	s.has("app.t", "id,b", "8|y")
	if !slices.ContainsFunc(s.events("app.t"), func(e tableEvent) bool {
		return e.Op == "c" && len(e.Headers) == 1 && e.Headers[0].Key == "__debezium.oldkey" && string(e.Headers[0].Value) == `{"id":9}`
	}) {
		t.Fatal("no event names the old key")
	}

	l.sql("ALTER TABLE t ADD (a NUMBER(3));")
	s.stopsAt("added the column a again", "redoline reload")
	s.reloads("app.t")

	l.sql("ALTER TABLE t RENAME TO u;")
	unattended := l.start("run", "--on-gap", "reload")
	l.awaitLog(unattended, "a table is live")
	s.has("app.u", "id,b", "8|y")
}

func TestTopicsFollowPostgreSQL(t *testing.T) {
	t.Parallel()
	p := newPGRoute(t)
	p.target = "kafka://?format=json&partitions=2"
	s := &subscriber{route: p.route}
	p.sql(`CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL, doc text); ALTER TABLE t ALTER doc SET STORAGE EXTERNAL;
		INSERT INTO t VALUES (1, 1, repeat('x', 9000)), (2, 2, 'y');
		CREATE TABLE "<b>'; --" (n int); ALTER TABLE "<b>'; --" REPLICA IDENTITY FULL; INSERT INTO "<b>'; --" VALUES (1), (1), (2)`)
	p.ends(p.start("check"), 0, `ALTER TABLE "public"."t" REPLICA IDENTITY FULL;`, "it has no key")
	p.catchUp("run")
	p.sql(`UPDATE t SET n = n + 2; DELETE FROM "<b>'; --" WHERE n = 2`)
	p.catchUp("run")
	s.has("public.t", "id,n,doc", "1|3|__debezium_unavailable_value 2|4|y")
	s.has("public._b____--", "n", "1 1")

	// The first insert is in the Kafka transaction that must find it.
	p.sql(`INSERT INTO t VALUES (3, 3); TRUNCATE t, "<b>'; --"; INSERT INTO t VALUES (2, 5); INSERT INTO "<b>'; --" VALUES (7)`)
	p.catchUp("run")
	s.has("public.t", "id,n", "2|5")
	s.has("public._b____--", "n", "7")

	p.sql("ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (n)", "INSERT INTO t VALUES (2, 6)")
	s.stopsAt("another kind of key", "delete that topic")
	_, err := s.admin().DeleteTopic(t.Context(), p.task+".public.t")
	must(t, err)
	s.reloads("public.t")
	s.has("public.t", "id,n", "2|5 2|6")

	p.ends(p.start("apply", "--target", "kafka://"), 2, "they hold json")
	p.ends(p.start("retire", "--source", p.server.URL(), "--yes"), 0)
	p.stops("run", 1, "records that this task did not write")
}

func TestTopicsSayWhyAComputedColumnNeedsAKey(t *testing.T) {
	t.Parallel()
	l := newLoading(t, server.Options{}, "binary")
	mappings := filepath.Join(t.TempDir(), "mappings.json")
	keep := func(more string) {
		const rule = `{"rule-type": "transformation", "object-locator": {"schema-name": "APP", "table-name": "T"}, `
		if more != "" {
			more = "," + rule + more
		}
		writeFile(t, mappings, `{"rules": [`+rule+`"rule-id": 1, "rule-action": "add-column", "rule-target": "column", "value": "op",
			"expression": "$AR_H_OPERATION", "data-type": {"type": "string", "length": 10}}`+more+"]}")
	}
	keep("")
	l.source, l.target = append(l.source, "--table-mappings", mappings), "kafka://?format=json&partitions=1"
	s := &subscriber{route: l.route}
	l.sql(logAllColumns + "CREATE TABLE t (id NUMBER(9) NOT NULL, n NUMBER(3));\n" + fill("t", 2))
	l.catchUp("run")
	l.sql("UPDATE t SET n = 7 WHERE id = 1;\nCOMMIT;")
	s.stopsAt("column op: its old value is not known", "define-primary-key and delete its topic")

	keep(`"rule-id": 2, "rule-action": "define-primary-key", "rule-target": "table", "primary-key-def": {"name": "t_key", "columns": ["ID"]}}`)
	_, err := s.admin().DeleteTopic(t.Context(), l.task+".APP.T")
	must(t, err)
	s.reloads("APP.T")
	l.sql("UPDATE t SET n = 8 WHERE id = 1;\nCOMMIT;")
	l.catchUp("run")
	s.has("APP.T", "op", "INSERT UPDATE")
}
