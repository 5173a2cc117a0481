package postgres_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"redoline/applier"
	"redoline/capture"
	"redoline/pkg/moment"
	"redoline/pkg/plans"
	"redoline/pkg/table"
	"redoline/schemas"
)

func newLoadRoute(t *testing.T) *loadRoute {
	t.Parallel()
	return withLoads(t, newRoute(t))
}

func TestLoadCreatesTablesAndGoesLive(t *testing.T) {
	r := newLoadRoute(t)
	dept, emp := define("dept", "id* name$! head>emp"), define("emp", "id* dept>dept boss>emp")
	depts, emps := r.pending(dept, plans.Wish{}), r.pending(emp, plans.Wish{})
	r.selects(dept, emp)
	r.commit(ins(dept, "O1", "1,a,-"))
	depts.plan(2).read(0, "1,a,-").read(1, "2,b,20").finish()
	r.commit(ins(emp, "O1", "10,1,20"), upd(dept, "O1", "1,?,?", "1,?,10"))
	emps.plan(1).read(0, "10,1,20", "20,2,-").finish()
	r.commit(ins(emp, "O3", "30,2,10"))
	r.apply()
	r.expect("SELECT * FROM dept", "1,a,10 2,b,20")
	r.expect("SELECT * FROM emp", "10,1,20 20,2,- 30,2,10")
	r.expect(keysSQL, "dept,f,t dept,p,t dept,u,t emp,f,t emp,f,t emp,p,t")
	r.expect("SELECT count(*) FROM pg_indexes WHERE schemaname = 'app'", "6")
	must(t, r.board.Sync(t.Context()))
	if !r.board.IsDone(depts.ID) || !r.board.IsDone(emps.ID) {
		t.Error("a load was not reported done")
	}

	r.commit(del(emp, "O3", "30,?,?"))
	r.apply()
	r.expect("SELECT id FROM emp", "10 20")
}

var everything = schemas.Purge{}

// loaded returns a route on which tables have been loaded with rows, and are live.
func loaded(t *testing.T, rows map[*table.Table]string) *loadRoute {
	r := newLoadRoute(t)
	for definition, text := range rows {
		r.whole(definition, plans.Wish{}, text)
	}
	r.selects(slices.Collect(maps.Keys(rows))...)
	r.apply()
	return r
}

func (r *loadRoute) tables() []applier.TableStatus {
	planned, err := applier.ReadPlans(r.t.Context(), r.task, new(r.status()))
	must(r.t, err)
	return planned.Unlive
}

func TestLoadFillsAnEmptyTableAsItIs(t *testing.T) {
	r := newLoadRoute(t)
	parent, child, doc := define("parent", "id* j$ mood$ twice"), define("child", "id* parent>parent"), define("doc", "id* x$")
	r.exec(`CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE doc (id int PRIMARY KEY, x xml);
		CREATE TABLE parent (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, j jsonb, mood mood,
			twice int GENERATED ALWAYS AS (2 * id) STORED, extra text DEFAULT 'e');
		CREATE TABLE child (id numeric PRIMARY KEY, parent bigint CONSTRAINT mine REFERENCES parent MATCH FULL ON DELETE SET NULL DEFERRABLE)
			PARTITION BY HASH (id);
		CREATE TABLE child0 PARTITION OF child FOR VALUES WITH (MODULUS 2, REMAINDER 0);
		CREATE TABLE child1 PARTITION OF child FOR VALUES WITH (MODULUS 2, REMAINDER 1)`)
	const keys = "SELECT conrelid::regclass, conname, pg_get_constraintdef(oid), conparentid = 0 FROM pg_constraint WHERE contype = 'f'"
	before := r.query(keys)
	r.whole(child, plans.Wish{}, "1,1 2,2")
	r.whole(parent, plans.Wish{}, `1,{"a":1},ok,0 2,-,-,0`)
	r.whole(doc, plans.Wish{}, "1,<é/>")
	r.selects(parent, child, doc)
	r.apply()
	r.expect("SELECT * FROM parent", `1,{"a": 1},ok,2,e 2,-,-,4,e`)
	r.expect("SELECT * FROM child", "1,1 2,2")
	r.expect("SELECT * FROM doc", "1,<é/>")
	r.expect(keys, before)
}

func TestLoadStopsAtRowsUntilTheyMayBeReplaced(t *testing.T) {
	r, x, y := newLoadRoute(t), define("x", "id* v$!"), define("y", "id*")
	r.exec(`CREATE TABLE x (id int PRIMARY KEY, v text UNIQUE, extra int); INSERT INTO x VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3), (4, 'd', 4);
		CREATE VIEW seen AS SELECT * FROM x; CREATE TABLE mine (x int REFERENCES x); INSERT INTO mine VALUES (1)`)
	r.whole(x, plans.Wish{}, "1,b")
	r.whole(y, plans.Wish{}, "1")
	r.selects(x, y)
	r.stops("table app.x", "has rows already", "redoline reload --task "+r.task.Name+" --kafka … --tables app.x --yes")
	r.expect("SELECT * FROM y", "1")
	r.expect(keysSQL+" AND contype = 'f'", "mine,f,t")
	if tables := r.tables(); len(tables) != 1 || tables[0].Stop == nil {
		t.Fatalf("status: %+v", tables)
	}

	expectStop(t, r.runOnce(func(a *applier.Applier) { a.Until, a.EndAtTableStop = nil, true }), "has rows already")

	// The old stop does not end an applier while a reload is asked for.
	r.post(plans.Entry{Request: &plans.Request{ID: "operator", Table: x.Name, Wish: plans.Wish{Replace: true}}})
	a := r.applier()
	a.EndAtTableStop = true
	defer r.serve(a)()
	r.await("the applier", func() bool { return r.status().Running })
	l := r.answer(r.request(), x).plan(2).read(0, "1,b", "2,z")
	r.commit(upd(x, "O2", "2,z", "2,a"))
	l.round()
	r.await("the second round", func() bool { return r.record(x).Round == 1 })
	r.expect("SELECT id, v FROM seen", "1,a 2,b 3,c 4,d")
	want := func(began time.Time) applier.TableStatus {
		return applier.TableStatus{Name: x.Name, State: "loading", Chunks: 2, ChunksRead: 1, ChunksCopied: 1, RowsRead: 2, RowsCopied: 2, Rounds: 2, Began: began}
	}
	if tables := r.tables(); len(tables) != 1 || tables[0].Began.IsZero() || tables[0] != want(tables[0].Began) {
		t.Fatalf("status: %+v", tables)
	}
	l.read(1, "3,c", "5,d").finish().awaitStage(applier.Live)
	r.expect("SELECT * FROM seen", "1,b,1 2,a,2 3,c,3 5,d,-")
	r.await("a valid key", func() bool { return r.query(keysSQL+" AND contype = 'f'") == "mine,f,t" })
	r.expect("SELECT count(*) FROM pg_tables WHERE tablename LIKE 'shadow%'", "0")
}

func TestLoadPreparations(t *testing.T) {
	for name, c := range map[string]struct {
		preparation       applier.Preparation
		consent           bool
		sql, stop, result string
	}{
		"drop":                   {applier.DropAndCreate, true, "", "", "1"},
		"drop with no consent":   {applier.DropAndCreate, false, "", "add --yes", "9,e"},
		"drop under a view":      {applier.DropAndCreate, true, "CREATE VIEW v AS SELECT * FROM x", "view app.v depends", "9,e"},
		"truncate":               {applier.Truncate, true, "", "", "1,e"},
		"truncate under a child": {applier.Truncate, true, "CREATE TABLE c (x int REFERENCES x)", "on table app.c", "9,e"},
		"keep":                   {applier.KeepRows, false, "", "", "1,e 9,e"},
		"keep a duplicate":       {applier.KeepRows, false, "INSERT INTO x VALUES (1)", "23505", "1,e 9,e"},
	} {
		t.Run(name, func(t *testing.T) {
			r, x := newLoadRoute(t), define("x", "id*")
			r.exec("CREATE TABLE x (id int PRIMARY KEY, extra text DEFAULT 'e'); INSERT INTO x VALUES (9);" + c.sql)
			r.whole(x, plans.Wish{}, "1")
			r.selects(x)
			run := func() error {
				return r.runOnce(func(a *applier.Applier) { a.Preparation, a.Consent = c.preparation, c.consent })
			}
			if c.stop != "" {
				expectStop(t, run(), c.stop)
				r.expect("SELECT * FROM x", c.result)
				return
			}
			must(t, run())
			r.expect("SELECT * FROM x", c.result)
			// The mode acts once, and a table with others' rows refuses even a reload.
			r.whole(x, plans.Wish{Replace: c.preparation == applier.KeepRows}, "2")
			expectStop(t, run(), "has rows")
			r.expect("SELECT * FROM x", c.result)
		})
	}
}

func TestReloadPassesAGapAndClearsDivergence(t *testing.T) {
	parent, child := define("parent", "id* v$ old"), define("child", "id* parent>parent")
	r := loaded(t, map[*table.Table]string{parent: "1,a,0", child: "1,1"})
	r.commit(del(parent, "O9", "9,?,?"))
	r.stops("redoline reload --task " + r.task.Name + " --kafka … --tables app.parent")
	r.skip()
	r.commit(gap(parent, "no redo"))
	r.commit(ins(child, "O2", "2,2"))
	defer r.serve(r.applier())()
	r.await("the gap", func() bool { s := r.status().Stop; return s != nil && strings.Contains(s.Problem, "no redo") })

	wider := define("parent", "id* v$ new+")
	wider.Columns[1].Type.Length = 30
	l := r.pending(wider, plans.Wish{Replace: true})
	r.await("the other table", func() bool { return r.query("SELECT id FROM child") == "1 2" })
	r.selects(wider, child)
	l.plan(1)
	final := define("parent", "key* v$ new+")
	final.Columns[1].Type.Length = 30
	renamed := define("child", "id* parent")
	renamed.ForeignKeys = []table.ForeignKey{{Columns: []string{"parent"}, Parent: parent.Name, ParentColumns: []string{"key"}}}
	r.commit(r.alter(wider, final, map[int]schemas.Descent{0: {From: 0}}), r.alter(child, renamed, nil))
	r.selects(final, renamed)
	r.commit(ins(final, "O9", "9,i,9"))
	l.read(0, "1,a,1", "2,b,2").finish().awaitStage(applier.Live)
	r.expect("SELECT key, v, new FROM parent", "1,a,1 2,b,2 9,i,9")
	r.await("a valid key", func() bool { return r.query(keysSQL+" AND contype = 'f'") == "child,f,t" })
	if s := r.status(); len(s.Diverged) > 0 || len(s.Stops()) > 0 {
		t.Fatalf("status: %+v", s)
	}
}

func TestGapsReloadByThemselvesButNotForEver(t *testing.T) {
	x, y := define("x", "id*"), define("y", "id*")
	r := loaded(t, map[*table.Table]string{x: "1", y: ""})
	a := r.applier()
	a.ReloadOnGap = true
	defer r.serve(a)()
	r.commit(ins(y, "O1", "1"), gap(x, "no redo"), ins(y, "O2", "2"))
	request := r.request()
	if !request.Replace || request.Target != r.status().ID {
		t.Fatalf("request %+v", request)
	}
	r.await("the other table", func() bool { return r.query("SELECT id FROM y") == "1 2" })
	r.answer(request, x).plan(1).read(0, "2").finish().awaitStage(applier.Live)
	r.expect("SELECT * FROM x", "2")

	r.commit(gap(x, "no redo"))
	for range 2 {
		l := r.answer(r.request(), x).plan(1)
		r.commit(gap(x, "no redo"))
		l.read(0, "3").finish()
	}
	r.await("a stop", func() bool { return r.record(x).Stop != nil })
	expectStop(t, r.record(x).Stop.Err(), "no redo", "redoline reload")
}

func TestAddedParentGetsItsKeyFromALiveChild(t *testing.T) {
	alone, parent, child := define("child", "id* parent"), define("parent", "id*"), define("child", "id* parent>parent")
	r := loaded(t, map[*table.Table]string{alone: "1,1 2,2"})
	r.whole(parent, plans.Wish{}, "1")
	r.selects(parent, child)
	r.stops("table app.child", "finds no parent", "DROP CONSTRAINT")
	r.expect(keysSQL+" AND contype = 'f'", "child,f,f")
	// The key is checked again before the parent is there.
	r.exec("ALTER TABLE parent ADD CHECK (pg_sleep(0.5) IS NOT NULL) NOT VALID")
	r.commit(ins(parent, "O2", "2"))
	r.apply()
	r.expect(keysSQL+" AND contype = 'f'", "child,f,t")
	r.expect("SELECT count(*) FROM pg_indexes WHERE tablename = 'child'", "2")
}

func TestLoadIsTriedAgainBeforeItsStopEndsAnApplier(t *testing.T) {
	x, y := define("x", "id*"), define("y", "id*")
	r := loaded(t, map[*table.Table]string{y: "1"})
	// The live writer's last commit takes the rows out of the load's way, once that has stopped at them.
	r.exec(`CREATE TABLE x (id int PRIMARY KEY); INSERT INTO x VALUES (7);
		CREATE FUNCTION clear() RETURNS bool LANGUAGE sql AS 'SELECT pg_sleep(0.9); DELETE FROM app.x; SELECT true';
		ALTER TABLE y ADD CHECK (clear()) NOT VALID`)
	r.whole(x, plans.Wish{}, "1")
	r.selects(x, y)
	r.commit(ins(y, "O2", "2"))
	r.apply()
	r.expect("SELECT * FROM x", "1")
}

func TestLoadsThatAreRefusedAConnectionGiveUpTheirOthers(t *testing.T) {
	r, x := newLoadRoute(t), define("x", "id*")
	limit := func(n int) {
		r.exec(fmt.Sprintf("ALTER DATABASE %s CONNECTION LIMIT %d", r.query("SELECT current_database()::text"), n))
	}
	// One is the test's, and one the live writer's.
	limit(3)
	l := r.whole(x, plans.Wish{}, "1")
	r.selects(x)
	defer r.serve(r.applier())()
	r.await("a refusal", func() bool { return strings.Contains(r.log.String(), applier.ErrCrowded.Error()) })
	r.await("room for another task", func() bool {
		return r.query("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'") == "2"
	})
	limit(-1)
	l.awaitStage(applier.Live)
	r.expect("SELECT * FROM x", "1")
}

func TestLoadStopsAtAValueUntilItFits(t *testing.T) {
	r, x := newLoadRoute(t), define("x", "id* v$")
	r.exec("CREATE TABLE x (id int PRIMARY KEY, v varchar(2))")
	l := r.pending(x, plans.Wish{}).plan(2).read(0, "1,a", "2,secret").read(1, "3,c").finish()
	r.selects(x)
	if text := r.stops("row (id=2), column v", "does not fit"); strings.Contains(text+r.log.String(), "secret") {
		t.Error("a value was shown")
	}
	defer r.serve(r.applier())()
	r.exec("ALTER TABLE x ALTER v TYPE text")
	l.awaitStage(applier.Live)
	r.expect("SELECT * FROM x", "1,a 2,secret 3,c")
}

func TestFailedAndUnfinishedLoadsAreErrors(t *testing.T) {
	r, x, y := newLoadRoute(t), define("x", "id*"), define("y", "id*")
	l := r.pending(x, plans.Wish{})
	r.whole(y, plans.Wish{}, "1")
	r.selects(x, y)
	r.commit(ins(x, "O1", "1"), ins(y, "O2", "2"))
	expectStop(t, r.runOnce(func(a *applier.Applier) { a.CaptureEnded = a.Until }), "table app.x", "capture has ended before")
	r.expect("SELECT * FROM y", "1 2")
	l.Note, l.Remedy = "no right to read it", "grant that"
	l.enter(plans.Failed)
	r.stops("table app.x", "no right to read it", "grant that")
}

func TestApplierEndsOnceWhenAllIsLive(t *testing.T) {
	r, x := newLoadRoute(t), define("x", "id*")
	r.whole(x, plans.Wish{}, "1")
	r.selects(x)
	must(t, r.runOnce(func(a *applier.Applier) { a.Until, a.EndWhenLive = nil, true }))
	r.expect("SELECT * FROM x", "1")
	a := r.applier()
	a.EndWhenLive = true
	defer r.serve(a)()
	for _, id := range []string{"2", "3"} {
		r.whole(x, plans.Wish{Replace: true}, id).awaitStage(applier.Live)
	}
}

func TestTargetThatLacksChunksAsksForItsOwnLoad(t *testing.T) {
	for name, lose := range map[string]func(*load){
		"released": func(l *load) { l.enter(plans.Released) },
		"trimmed": func(l *load) {
			var offsets kadm.Offsets
			offsets.AddOffset(l.task.Load(), 0, 1, -1)
			_, err := kadm.NewClient(l.rows).DeleteRecords(l.t.Context(), offsets)
			must(l.t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, x := newLoadRoute(t), define("x", "id*")
			l := r.pending(x, plans.Wish{Replace: true}).plan(2).read(0, "1").read(1, "2").finish()
			r.selects(x)
			lose(l)
			defer r.serve(r.applier())()
			request := r.request()
			if request.After != l.ID || request.Target != r.status().ID || !request.Replace || request.Again {
				t.Fatalf("request %+v", request)
			}
			own := r.answer(request, x)
			r.pending(x, plans.Wish{Target: "another"})
			own.plan(1).read(0, "3").finish().awaitStage(applier.Live)
			r.expect("SELECT * FROM x", "3")
		})
	}
}

func TestLoadThatIsReleasedWithItsRoundOpenIsNotWhole(t *testing.T) {
	r, x := newLoadRoute(t), define("x", "id*")
	l := r.pending(x, plans.Wish{}).plan(1).read(0, "1")
	r.selects(x)
	defer r.serve(r.applier())()
	r.await("the chunk", func() bool { return r.record(x).Chunks == 1 })
	l.enter(plans.Released)
	r.answer(r.request(), x).plan(1).read(0, "1", "2").finish().awaitStage(applier.Live)
	r.expect("SELECT count(*) FROM x", "2")
}

func TestHeldTablesAreDroppedAndRenamed(t *testing.T) {
	live, other := define("live", "id*"), define("other", "id*")
	r := loaded(t, map[*table.Table]string{live: "1", other: "1"})
	gone, old, renamed, taken, cancelled := define("gone", "id*"), define("old", "id*"), define("renamed", "id*"), define("taken", "id*"), define("cancelled", "id*")
	r.pending(other, plans.Wish{Replace: true}).enter(plans.Cancelled)
	r.pending(cancelled, plans.Wish{}).enter(plans.Cancelled)
	r.pending(gone, plans.Wish{}).plan(2).read(0, "1")
	r.pending(old, plans.Wish{}).plan(1)
	later := r.pending(taken, plans.Wish{})
	r.selects(live, other, gone, old, cancelled)
	r.commit(ins(cancelled, "O1", "1"), ins(other, "O2", "2"))
	defer r.serve(r.applier())()
	r.await("a chunk", func() bool { return r.record(gone).Chunks == 1 })
	if tables := r.tables(); len(tables) != 4 || tables[0].State != "held" {
		t.Fatalf("status: %+v", tables)
	}

	r.commit(r.alter(gone, nil, nil), r.alter(nil, gone, nil), ins(gone, "O5", "5"))
	r.commit(r.alter(cancelled, nil, nil))
	r.commit(r.alter(nil, cancelled, nil), ins(cancelled, "O6", "6"))
	r.commit(r.alter(old, renamed, nil), ins(renamed, "O7", "7"))
	r.commit(r.alter(live, taken, nil), ins(taken, "O8", "8"))
	r.selects(other, gone, renamed, taken, cancelled)
	later.plan(1).read(0, "1", "8").finish()
	r.answer(r.request(), renamed).plan(1).read(0, "7").finish().awaitStage(applier.Live)
	later.awaitStage(applier.Live)
	for name, want := range map[string]string{"gone": "5", "cancelled": "6", "renamed": "7", "taken": "1 8", "live": "1", "other": "1 2"} {
		r.expect("SELECT * FROM "+name, want)
	}
	if tables := r.tables(); len(tables) != 0 {
		t.Fatalf("status: %+v", tables)
	}
}

func TestReaderOfATableDoesNotStallTheOthers(t *testing.T) {
	parent, child := define("parent", "id*"), define("child", "id* parent>parent")
	r := loaded(t, map[*table.Table]string{parent: "1", child: ""})
	defer r.serve(r.applier())()
	r.exec("BEGIN; SELECT FROM parent")
	l := r.whole(parent, plans.Wish{Replace: true}, "1 2")
	r.await("the try", func() bool { return strings.Contains(r.log.String(), "trying again later") })
	r.commit(ins(child, "O1", "1,1"))
	r.awaitApplied()
	r.exec("COMMIT")
	l.awaitStage(applier.Live)
	r.expect("SELECT * FROM parent", "1 2")
}

func TestReplayPassesTheLoadsOfTablesThatAreThere(t *testing.T) {
	r, x, y := newLoadRoute(t), define("x", "id*"), define("y", "id*")
	r.exec("CREATE TABLE x (id int PRIMARY KEY); INSERT INTO x VALUES (1)")
	r.whole(x, plans.Wish{}, "1")
	r.whole(y, plans.Wish{}, "1")
	r.selects(x, y)
	start := r.position
	r.commit(ins(x, "O2", "2"), ins(y, "O2", "2"))
	r.selects(x, y)
	r.flush()
	session, err := r.target().LeadNow(t.Context())
	must(t, err)
	plan, err := (&applier.Replay{Task: r.task, Seek: capture.Seek, Start: moment.Moment{Position: start}}).Plan(t.Context(), session.Position())
	must(t, err)
	must(t, plan.Apply(t.Context(), session))
	session.Close()
	r.apply()
	r.expect("SELECT * FROM x UNION ALL SELECT * FROM y", "1 1 2 2")
}

func TestTaskJoinsAFullLoadThatHasEnded(t *testing.T) {
	x := define("x", "id* v")
	full := loaded(t, map[*table.Table]string{x: "1,0"})
	full.commit(upd(x, "O1", "1,0", "1,1"), ins(x, "O2", "2,0"))
	ended := full.position
	full.position += 10
	full.watermark("")
	full.describe(plans.Task{Mode: plans.FullLoad, Ended: ended})
	full.apply()

	follow := func(began uint64) *loadRoute {
		r := withLoads(t, openRoute(t, full.url))
		t.Cleanup(r.close)
		r.position = began
		r.describe(plans.Task{Mode: plans.CDC, Began: began})
		r.selects(x)
		return r
	}
	late := follow(ended + 1)
	late.stops("table app.x", fmt.Sprintf("--start-at %d", ended))

	early := follow(ended - 1)
	if at, err := early.target().JoinPosition(t.Context(), func(name table.Name, _ string) bool { return name == x.Name }); at != ended || err != nil {
		t.Fatalf("the position to join is %d (%v), want %d", at, err, ended)
	}
	// The later commit comes first, and the applier is restarted between the two.
	early.position++
	early.publish([]entry{ins(x, "O3", "3,0")}, true)
	early.apply()
	early.position -= 2
	early.commit(upd(x, "O1", "1,0", "1,1"), ins(x, "O2", "2,0"))
	early.position++
	early.commit(upd(x, "O1", "1,1", "1,2"))
	early.apply()
	early.expect("SELECT * FROM x", "1,2 2,0 3,0")
}

func TestControlTablesOfFormatOneAreMigrated(t *testing.T) {
	r, x := newLoadRoute(t), define("x", "id*")
	first, err := os.ReadFile("control.sql")
	must(t, err)
	r.selects(x)
	r.commit(ins(x, "O1", "1"))
	r.apply()
	const tasks = "task, topic, next_offset, sequence, position, selection, published, commit_time, applied_at, written_at, transactions, changes, stop"
	const tables = "task, table_schema, table_name, definition, created, state, skipped, diverged_at, whole_at, claimed"
	r.exec("ALTER SCHEMA redoline_control RENAME TO later; CREATE SCHEMA redoline_control;" + string(first) +
		"INSERT INTO redoline_control.tasks SELECT " + tasks + " FROM later.tasks; INSERT INTO redoline_control.tables SELECT " + tables + " FROM later.tables")
	if s := r.status(); s.Position != r.position || s.ID != "" {
		t.Fatalf("status: %+v", s)
	}
	r.commit(ins(x, "O2", "2"))
	r.apply()
	r.expect("SELECT * FROM x", "1 2")
	r.whole(x, plans.Wish{Replace: true}, "3")
	r.apply()
	r.expect("SELECT id, version FROM x, redoline_control.format", "3,3")
}
