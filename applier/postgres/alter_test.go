package postgres_test

import (
	"testing"

	"redoline/pkg/table"
	"redoline/schemas"
)

const (
	columnsSQL = "SELECT attname, format_type(atttypid, atttypmod), attnotnull, atthasdef FROM pg_attribute WHERE attnum > 0 AND NOT attisdropped AND attrelid = "
	foreignSQL = "SELECT conrelid::regclass, confrelid::regclass FROM pg_constraint WHERE contype = 'f'"
)

func TestColumnsChange(t *testing.T) {
	t.Parallel()
	r, v1, v2 := newRoute(t), define("t", "id* a+ b gone$"), define("renamed", "id* b a+ gone$+ early")
	v2.Columns[2].Type = money
	r.selects(v1)
	r.commit(ins(v1, "r", "1,10,20,old"))
	r.apply()
	r.exec("ALTER TABLE t ADD early int")
	r.commit(r.alter(v1, v2, map[int]schemas.Descent{
		1: {From: 1}, 2: {From: 2}, 3: {From: schemas.Added, Fill: value(text, `it's \ $1`)}, 4: {From: schemas.Added, Fill: value(integer, "5")},
	}), ins(v2, "s", "2,-,0.25,new,-"))
	r.apply()
	r.expect("SELECT id, b, a, gone, early FROM renamed", `1,10,20.00,it's \ $1,5 2,-,0.25,new,-`)
	r.expect(columnsSQL+"'renamed'::regclass", "a,numeric(38,2),t,f b,integer,f,f early,integer,f,f gone,character varying(20),t,f id,integer,t,f")

	const identitySQL = "SELECT oid, xmin FROM pg_class WHERE relnamespace = 'app'::regnamespace"
	before := r.query(identitySQL)
	r.selects(v2)
	r.apply()
	r.apply()
	r.expect(identitySQL, before)
}

func TestRefusedAlterationIsAtomic(t *testing.T) {
	t.Parallel()
	r, v1, v2 := newRoute(t), define("t", "id* v"), define("t", "id* v w")
	v1.Columns[1].Type = money
	r.selects(v1)
	r.commit(ins(v1, "r", "1,1.25"))
	r.commit(ins(v1, "s", "2,2.00"), r.alter(v1, v2, nil))
	r.stops("column v", "might change values")
	r.expect("TABLE t", "1,1.25")
	r.exec("ALTER TABLE t ALTER v TYPE int, ADD w int, ADD CHECK (id < 3)")
	r.apply()
	r.expect("TABLE t", "1,1,- 2,2,-")

	r.exec("CREATE VIEW uses AS SELECT w FROM t")
	v3 := define("t", "id* v")
	r.commit(r.alter(v2, v3, nil))
	r.commit(del(v3, "r", "1,?"))
	r.stops("2BP01")
	r.skip()
	r.apply()
	r.expect("TABLE t", "2,2,-")
	r.expect("SELECT operation FROM redoline_control.exceptions", "alter")
}

func TestKeysChange(t *testing.T) {
	t.Parallel()
	r := newRoute(t)
	parent, loose := define("parent", "id* u!"), define("parent", "id u")
	child, orphan := define("child", "id* p>parent"), define("child", "id* p")
	r.selects(parent, child)
	r.commit(ins(parent, "a", "1,1"), ins(child, "a", "1,1"))
	r.commit(r.alter(parent, loose, nil))
	r.selects(loose, orphan)
	r.commit(ins(loose, "b", "1,1"), ins(loose, "c", "-,1"), ins(orphan, "b", "2,9"))
	r.apply()
	r.expect(constraintsSQL, "PRIMARY KEY (id)")

	r.commit(del(loose, "b", "1,1"), del(loose, "c", "-,1"), del(orphan, "b", "2,?"))
	r.commit(r.alter(orphan, child, nil)) // Its parent has no key yet.
	r.commit(r.alter(loose, parent, nil))
	r.selects(parent, child)
	r.apply()
	r.expect(constraintsSQL, "FOREIGN KEY (p) REFERENCES parent(id) PRIMARY KEY (id) PRIMARY KEY (id) UNIQUE (u)")
	r.expect("SELECT indexname FROM pg_indexes WHERE tablename = 'child'", "child_p_idx child_pkey")

	mother, wide := define("mother", "id* u!"), define("child", "id* p>mother")
	mother.Columns[0].Type, wide.Columns[1].Type = long, long
	r.commit(r.alter(parent, mother, nil))
	r.commit(r.alter(define("child", "id* p>mother"), wide, nil))
	r.selects(mother, wide)
	r.apply()
	r.expect(foreignSQL, "child,mother")
	r.commit(r.alter(wide, orphan, nil))
	r.apply()
	r.expect(foreignSQL, "")
}

func TestDroppedTableIsKeptApart(t *testing.T) {
	t.Parallel()
	r, parent, child := newRoute(t), define("parent", "id*"), define("child", "id* p>parent")
	r.selects(parent, child)
	r.commit(ins(parent, "a", "1"), ins(child, "a", "1,1"))
	r.commit(r.alter(child, nil, nil))
	r.selects(parent)
	r.commit(del(parent, "a", "1"))
	r.apply()
	r.expect("TABLE child", "1,1")

	r.commit(r.alter(nil, child, nil), ins(child, "a", "1,-"))
	r.selects(parent, child)
	r.apply()
	r.expect("TABLE child", "1,-")
	r.expect("TABLE "+r.query("SELECT tablename FROM pg_tables WHERE tablename LIKE 'child_dropped_2%'"), "1,1")
	r.expect(foreignSQL, "child,parent")

	r.exec("CREATE TABLE theirs AS SELECT 1 id")
	r.commit(r.alter(nil, define("theirs", "id"), nil))
	r.stops("not the task's")
}

func TestPurges(t *testing.T) {
	t.Parallel()
	r, sales := newRoute(t), define("sales", "id* a b$")
	r.selects(sales)
	r.apply()
	tuple := func(values ...string) (row schemas.Row) {
		for i, v := range values {
			row = append(row, value(sales.Columns[i+1].Type, v))
		}
		return row
	}
	both := []int{1, 2}
	for _, c := range []struct {
		purge schemas.Purge
		left  string
	}{
		{schemas.Purge{}, ""},
		{schemas.Purge{Columns: both[:1], High: tuple("2")}, "4 5 6"},
		{schemas.Purge{Columns: both[:1], Low: tuple("2")}, "1 2 3"},
		{schemas.Purge{Columns: both, High: tuple("1", "a")}, "2 3 4 5 6"},
		{schemas.Purge{Columns: both, Low: tuple("1", "a"), High: tuple("1")}, "1 4 5 6"},
		{schemas.Purge{Columns: both, Low: tuple("1"), High: tuple("3", "a")}, "1 2 3 5 6"},
		{schemas.Purge{Columns: both, List: []schemas.Row{tuple("1", "-"), tuple("2", "a")}}, "1 2 5 6"},
		{schemas.Purge{Columns: both[:1], List: []schemas.Row{tuple("1"), tuple("3")}, Others: true}, "1 2 3 5"},
	} {
		r.exec("TRUNCATE sales; INSERT INTO sales VALUES (1,1,'B'), (2,1,'a'), (3,1,NULL), (4,2,'a'), (5,3,'a'), (6,NULL,'a')")
		r.commit(r.alter(sales, sales, nil, c.purge))
		r.apply()
		r.expect("SELECT id FROM sales", c.left)
	}
}

func TestPurgesAcrossForeignKeys(t *testing.T) {
	t.Parallel()
	r, parent, child := newRoute(t), define("parent", "id*"), define("child", "id* p>parent")
	r.selects(parent, child)
	r.commit(ins(parent, "a", "1"), ins(parent, "b", "2"), ins(child, "a", "1,1"), ins(child, "b", "2,2"))
	low := schemas.Purge{Columns: []int{0}, High: schemas.Row{value(integer, "2")}}
	r.commit(r.alter(parent, parent, nil, low), r.alter(child, child, nil, low))
	r.commit(gap(child, "unknown"))
	r.stops("unknown")
	r.expect("TABLE child", "2,2")
	r.skip()
	r.commit(r.alter(parent, parent, nil, schemas.Purge{}), r.alter(child, child, nil, schemas.Purge{}), ins(parent, "a", "3"))
	r.apply()
	r.expect("SELECT id FROM parent UNION ALL SELECT id FROM child", "3")
	r.expect(foreignSQL, "child,parent")
	if s := r.status(); len(s.Diverged) > 0 {
		t.Errorf("an emptied table is diverged: %+v", s)
	}
}

func TestCorrectedDictionary(t *testing.T) {
	t.Parallel()
	r, child := newRoute(t), define("child", "id* p>parent")
	r.selects(define("parent", "id* typo"), child)
	r.apply()
	parent := define("parent", "id* name$")
	r.selects(parent, child)
	r.commit(ins(parent, "a", "1,ann"))
	r.apply()
	r.expect("TABLE parent", "1,ann")
	r.expect(foreignSQL, "child,parent")

	r.selects(define("parent", "id* other"), child)
	r.stops("lacks the column other")
	r.expect("TABLE parent", "1,ann")
}

func TestForeignKeyThatPostgresCannotHold(t *testing.T) {
	t.Parallel()
	r, parent, child := newRoute(t), define("parent", "id*"), define("child", "id* p>parent")
	child.Columns[1].Type = table.Type{Kind: table.Number}
	r.selects(parent, child)
	r.commit(ins(parent, "a", "1"), ins(child, "a", "1,1"))
	r.apply()
	r.expect("TABLE child", "1,1")
}
