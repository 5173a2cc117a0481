package postgres_test

import (
	"fmt"
	"strings"
	"testing"

	"redoline/applier"
	"redoline/pkg/table"
)

// ladderCase is a transaction on tables that hold some rows.
type ladderCase struct {
	name   string
	tables []*table.Table
	// ddl makes tables before the applier can, and rows fills them.
	ddl, rows string
	changes   []entry
	// want is the content of each table.
	want   []string
	method applier.Method
}

func ladderCases() []ladderCase {
	parent, child := define("parent", "id* v"), define("child", "id* p>parent")
	family := []*table.Table{child, parent}
	const familyRows = "INSERT INTO parent VALUES (1,10), (2,20); INSERT INTO child VALUES (1,1), (2,2)"
	acting := func(action string) string {
		return "CREATE TABLE parent (id int PRIMARY KEY, v int); CREATE TABLE child (id int PRIMARY KEY, p int REFERENCES parent " + action + ")"
	}
	swapParents := []entry{upd(parent, "a", "1,?", "2,?"), upd(parent, "b", "2,?", "1,?")}
	t, unique := define("t", "id* a b"), define("t", "id* u! b")
	one, tree, bag := []*table.Table{t}, define("t", "id* up>t"), define("t", "a b$")
	emp, dept := define("emp", "id* dept+>dept"), define("dept", "id* head+>emp")
	padded := define("t", "id*$ v")
	padded.Columns[0].Type = table.Type{Kind: table.Char, Length: 4}
	const partitions = " PARTITION BY LIST (a); CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1); CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2)"

	cases := []ladderCase{
		{name: "child before its parent, and deleted after it", tables: family, rows: familyRows,
			changes: []entry{ins(child, "c", "3,3"), ins(parent, "c", "3,30"), del(parent, "a", "1,?"), del(child, "a", "1,?")},
			want:    []string{"2,2 3,3", "2,20 3,30"}},
		{name: "child re-pointed and old parent deleted", tables: family, rows: familyRows,
			changes: []entry{del(parent, "a", "1,?"), upd(child, "a", "1,1", "1,2")}, want: []string{"1,2 2,2", "2,20"}},
		{name: "parent deleted and inserted again", tables: family, rows: familyRows,
			changes: []entry{del(parent, "a", "1,?"), ins(parent, "z", "1,-")}, want: []string{"1,1 2,2", "1,- 2,20"}},
		{name: "key doubled by an insert", tables: family, rows: familyRows,
			changes: []entry{ins(parent, "z", "1,11"), del(parent, "a", "1,?")}, want: []string{"1,1 2,2", "1,11 2,20"}},
		{name: "key updated with its children", tables: family, rows: familyRows, method: applier.OneStatement,
			changes: []entry{upd(parent, "a", "1,?", "7,?"), upd(child, "a", "1,1", "1,7")}, want: []string{"1,7 2,2", "2,20 7,10"}},
		{name: "unique value passes to a new row", tables: []*table.Table{unique}, rows: "INSERT INTO t VALUES (1,5,0)", method: applier.OneStatement,
			changes: []entry{del(unique, "a", "1,?,?"), ins(unique, "b", "2,5,1")}, want: []string{"2,5,1"}},
		{name: "unique values swapped", tables: []*table.Table{unique}, rows: "INSERT INTO t VALUES (1,5,10), (2,6,20)", method: applier.OneStatement,
			changes: []entry{upd(unique, "a", "1,5,?", "1,6,?"), upd(unique, "b", "2,6,?", "2,5,?")}, want: []string{"1,6,10 2,5,20"}},
		{name: "id plus one", tables: one, rows: "INSERT INTO t VALUES (1,1,1), (2,2,2), (3,3,3)", method: applier.OneStatement,
			changes: []entry{upd(t, "a", "1,?,?", "2,?,?"), upd(t, "b", "2,?,?", "3,?,?"), upd(t, "c", "3,?,?", "4,?,?")},
			want:    []string{"2,1,1 3,2,2 4,3,3"}},
		{name: "one row's key updated twice", tables: one, rows: "INSERT INTO t VALUES (1,1,1)",
			changes: []entry{upd(t, "a", "1,?,?", "2,?,?"), upd(t, "a", "2,?,?", "3,?,?")}, want: []string{"3,1,1"}},
		{name: "key updates with no row ids", tables: one, rows: "INSERT INTO t VALUES (1,1,1), (2,2,2)",
			changes: []entry{upd(t, "", "2,?,?", "3,?,?"), upd(t, "", "1,?,?", "2,?,?"), upd(t, "", "2,?,?", "5,?,?")}, want: []string{"3,2,2 5,1,1"}},
		{name: "row that moves away and back", tables: one,
			changes: []entry{ins(t, "a", "1,1,1"), upd(t, "b", "1,1,?", "1,2,?"), upd(t, "a", "1,2,?", "1,3,?")}, want: []string{"1,3,1"}},
		{name: "row that moves and is deleted", tables: one, method: applier.SourceOrder,
			changes: []entry{ins(t, "a", "1,1,1"), del(t, "b", "1,?,?"), ins(t, "c", "2,2,2")}, want: []string{"2,2,2"}},
		{name: "partial updates", tables: one, rows: "INSERT INTO t VALUES (1,1,1), (2,2,2), (3,3,3)",
			changes: []entry{upd(t, "a", "1,1,?", "1,-,?"), upd(t, "b", "2,?,2", "?,?,9"), upd(t, "a", "1,?,1", "1,?,8"), upd(t, "c", "3,3,3", "3,3,3")},
			want:    []string{"1,-,8 2,2,9 3,3,3"}},
		{name: "self-reference", tables: []*table.Table{tree}, rows: "INSERT INTO t VALUES (8,9), (9,8)",
			changes: []entry{ins(tree, "a", "1,2"), ins(tree, "b", "2,1"), del(tree, "x", "8,?"), del(tree, "y", "9,?")}, want: []string{"1,2 2,1"}},
		{name: "cycle", tables: []*table.Table{emp, dept}, method: applier.OneStatement,
			changes: []entry{ins(emp, "a", "1,2"), ins(dept, "a", "2,1")}, want: []string{"1,2", "2,1"}},
		{name: "cascading delete", tables: family, ddl: acting("ON DELETE CASCADE"), rows: familyRows,
			changes: []entry{del(parent, "a", "1,?"), del(child, "a", "1,?")}, want: []string{"2,2", "2,20"}},
		{name: "delete that sets NULL", tables: family, ddl: acting("ON DELETE SET NULL"), rows: familyRows,
			changes: []entry{del(parent, "a", "1,?"), upd(child, "a", "1,1", "1,-")}, want: []string{"1,- 2,2", "2,20"}},
		{name: "key handed on under ON UPDATE CASCADE", tables: family, ddl: acting("ON UPDATE CASCADE"), rows: familyRows,
			changes: []entry{upd(parent, "a", "1,?", "5,?"), upd(parent, "b", "2,?", "1,?"), upd(child, "b", "2,2", "2,1")},
			want:    []string{"1,1 2,1", "1,20 5,10"}},
		{name: "no key", tables: []*table.Table{bag}, rows: "INSERT INTO t VALUES (1,NULL), (1,NULL), (1,NULL), (2,'x'), (2,'x')",
			changes: []entry{del(bag, "a", "1,-"), del(bag, "b", "1,-"), upd(bag, "c", "2,x", "?,y"), ins(bag, "d", "-,-"), ins(bag, "e", "-,-")},
			want:    []string{"-,- -,- 1,- 2,x 2,y"}},
		{name: "no key, and identical rows partly logged", tables: []*table.Table{bag}, rows: "INSERT INTO t VALUES (1,'x'), (1,'x'), (2,'y')",
			changes: []entry{upd(bag, "a", "1,?", "3,?"), del(bag, "b", "2,?")}, want: []string{"1,x 3,x"}},
		{name: "no key, json and a padded scale", tables: []*table.Table{bag}, ddl: "CREATE TABLE t (a numeric, b json)", rows: `INSERT INTO t VALUES (1.0,'[1]'), (2,'[1]')`,
			changes: []entry{del(bag, "a", "1,[1]")}, want: []string{"2,[1]"}},
		{name: "no key, partitioned", tables: []*table.Table{bag}, ddl: "CREATE TABLE t (a int, b text)" + partitions, rows: "INSERT INTO t VALUES (1,'x'), (2,'y')",
			changes: []entry{del(bag, "a", "1,x")}, want: []string{"2,y"}},
		{name: "partitioned", tables: one, ddl: "CREATE TABLE t (id int, a int, b int, PRIMARY KEY (id, a))" + partitions,
			rows:    "INSERT INTO t VALUES (1,1,1), (2,2,2), (3,1,3), (4,2,4)",
			changes: []entry{del(t, "a", "1,?,?"), upd(t, "c", "3,1,?", "3,2,?")}, want: []string{"2,2,2 3,2,3 4,2,4"}},
		{name: "identity, generated and extra columns", tables: one, method: applier.OneStatement,
			ddl:     "CREATE TABLE t (note text DEFAULT 'new', id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, a int, b int GENERATED ALWAYS AS (a * 2) STORED)",
			rows:    "INSERT INTO t (note, a) VALUES ('old', 1)",
			changes: []entry{upd(t, "a", "1,?,?", "5,?,?"), ins(t, "b", "9,4,8")}, want: []string{"new,9,4,8 old,5,1,2"}},
		{name: "deferred constraints", tables: family, ddl: acting("DEFERRABLE INITIALLY DEFERRED"), rows: familyRows,
			changes: []entry{upd(parent, "a", "1,?", "7,?"), upd(child, "a", "1,1", "1,7")}, want: []string{"1,7 2,2", "2,20 7,10"}},
		{name: "padded key", tables: []*table.Table{padded}, rows: "INSERT INTO t VALUES ('ab',1)",
			changes: []entry{upd(padded, "a", "ab  ,1", "ab  ,2")}, want: []string{"ab  ,2"}},
	}
	for _, action := range []string{"CASCADE", "SET NULL", "RESTRICT"} {
		cases = append(cases, ladderCase{
			name: "parents swapped under " + action, tables: family, ddl: acting("ON DELETE " + action), rows: familyRows,
			changes: swapParents, want: []string{"1,1 2,2", "1,20 2,10"}, method: applier.OneStatement,
		})
	}
	return cases
}

// reuse returns a new task in r's database, with an empty schema app. That is
// cheaper than a new database.
func (r *route) reuse(t failer) *route {
	r.exec("DROP SCHEMA app CASCADE")
	if r.query("SELECT to_regclass('redoline_control.tables')") != "-" {
		r.exec("DELETE FROM redoline_control.tables")
	}
	return openRoute(t, r.url)
}

const constraintsSQL = "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'app'::regnamespace AND contype <> 'n'"

// tiny makes every change a slice of its own.
const tiny = 6

func TestLadder(t *testing.T) {
	t.Parallel()
	base := newRoute(t)
	for _, c := range ladderCases() {
		for _, memory := range []int64{0, tiny} {
			t.Run(fmt.Sprint(c.name, "/memory ", memory), func(t *testing.T) {
				r := base.reuse(t)
				defer r.close()
				r.memory = memory
				r.exec(c.ddl)
				r.selects(c.tables...)
				r.apply()
				r.exec(c.rows)
				constraints := r.query(constraintsSQL)
				r.commit(c.changes...)
				r.apply()
				for i, want := range c.want {
					r.expect("TABLE "+c.tables[i].Name.Table, want)
				}
				r.expect(constraintsSQL, constraints)
				if memory == 0 {
					r.committedBy(c.method)
				}
			})
		}
	}
}

func TestFallbackKeepsGroupsWhole(t *testing.T) {
	t.Parallel()
	r, pair := newRoute(t), define("pair", "id* u!")
	r.selects(pair)
	for i := 0; i < 2000; i += 2 {
		r.commit(ins(pair, fmt.Sprint(i), fmt.Sprint(i, ",", i)), ins(pair, fmt.Sprint(i+1), fmt.Sprint(i+1, ",", i+1)))
	}
	r.apply()
	for i := 0; i < 2000; i += 2 {
		r.commit(upd(pair, fmt.Sprint(i), fmt.Sprint(i, ",?"), fmt.Sprint("?,", i+1)), upd(pair, fmt.Sprint(i+1), fmt.Sprint(i+1, ",?"), fmt.Sprint("?,", i)))
	}
	r.apply()
	r.expect("SELECT count(*) FROM pair WHERE u = id # 1", "2000")
	if r.attempts(applier.OneStatement, "refused") > 0 || r.attempts(applier.SourceOrder, "committed") > 0 {
		t.Error("a group of swaps was split")
	}
}

func TestKeyShiftLargerThanMemory(t *testing.T) {
	t.Parallel()
	r, parent, child := newRoute(t), define("parent", "id* v"), define("child", "id* p>parent")
	const rows = 5000
	r.memory = 200_000
	r.selects(parent, child)
	var load, shift []entry
	for i := range rows {
		id, row := fmt.Sprint(i), fmt.Sprint(i, ",", i)
		load = append(load, ins(parent, id, row), ins(child, id, row))
		shift = append(shift, upd(parent, id, id+",?", fmt.Sprint(i+1, ",?")), upd(child, id, row, fmt.Sprint("?,", i+1)))
	}
	r.commit(load...)
	r.commit(shift...)
	r.apply()
	r.expect("SELECT count(*) FROM parent JOIN child ON p = parent.id WHERE v = child.id AND p = v + 1", fmt.Sprint(rows))
	r.committedBy(applier.Sliced)
	r.committedBy(applier.Staged)
}

// The server's own count of rows read shows a bad plan, with no clock.
func TestPlansMadeOnEmptyTablesStayGood(t *testing.T) {
	t.Parallel()
	r, parent, child := newRoute(t), define("parent", "id* v"), define("child", "id* p>parent")
	const rounds, batch = 20, 200
	r.selects(parent, child)
	r.apply()
	r.exec("ANALYZE parent, child")
	end := r.serve(r.applier())
	defer end()
	for round := range rounds {
		var changes []entry
		for i := round * batch; i < (round+1)*batch; i++ {
			id, old := fmt.Sprint(i), fmt.Sprint(i-batch)
			changes = append(changes, ins(parent, id, id+",0"), ins(child, id, id+","+id))
			if round > 0 && i%2 == 0 {
				changes = append(changes, upd(parent, old, old+",0", old+",1"))
			} else if round > 0 {
				changes = append(changes, del(child, old, old+",?"), del(parent, old, old+",?"))
			}
		}
		r.commit(changes...)
		r.awaitApplied()
	}
	end()
	r.await("the statistics", func() bool {
		return r.query("SELECT sum(n_tup_ins) FROM pg_stat_user_tables WHERE schemaname = 'app'") == fmt.Sprint(2*rounds*batch)
	})
	r.expect(fmt.Sprintf(`SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables WHERE schemaname = 'app') +
		(SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE schemaname = 'app') < %d`, 10*rounds*batch), "t")
}

func TestNamesStayText(t *testing.T) {
	t.Parallel()
	r, odd := newRoute(t), define(`a"b'; DROP %s $1`, `i"d%d* 'u'! $1x`)
	r.selects(odd)
	r.commit(ins(odd, "a", "1,1,1"), ins(odd, "b", "2,2,2"))
	r.apply()
	r.commit(upd(odd, "a", "1,1,?", "1,2,?"), upd(odd, "b", "2,2,?", "2,1,?"))
	r.apply()
	r.expect(`TABLE "`+strings.ReplaceAll(odd.Name.Table, `"`, `""`)+`"`, "1,2,1 2,1,2")
}
