package postgres_test

import "testing"

func TestGapsInThePlaceOfChanges(t *testing.T) {
	t.Parallel()
	r, a, b := newRoute(t), define("a", "id*"), define("b", "id*")
	r.selects(a, b)
	r.commit(ins(a, "q", "0"))
	r.commit(ins(a, "r", "1"), gap(b, "first row"), ins(a, "s", "2"), gap(b, "second row"))
	r.stops("first row")
	r.expect("TABLE a", "0")
	r.skip()
	r.commit(gap(a, "third row"), gap(a, "fourth row"))
	r.stops("third row")
	r.skip()
	r.apply()
	r.expect("SELECT id FROM a ORDER BY id", "0 1 2")
	r.expect("SELECT table_name, operation FROM redoline_control.exceptions", "a,gap b,gap")
}
