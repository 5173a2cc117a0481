package engine_test

import (
	"errors"
	"slices"
	"testing"

	"redoline/e2e/orasim/datum"
	"redoline/e2e/orasim/engine"
	"redoline/e2e/orasim/redolog"
)

// family is a parent and a child table, with two sessions and parent 1 committed.
type family struct {
	db            *engine.Database
	parent, child *engine.Table
	a, b          *engine.Session
	first         *engine.Row
}

func expect(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func insert(t *testing.T, s *engine.Session, table *engine.Table, id int64, want error) *engine.Row {
	t.Helper()
	row, err := s.Insert(table, engine.Values{datum.Int(id)})
	expect(t, err, want)
	return row
}

func newFamily(t *testing.T) family {
	db, err := engine.Open(redolog.Config{Dir: t.TempDir()})
	expect(t, err, nil)
	t.Cleanup(func() { expect(t, db.Close(), nil) })
	f := family{db: db, a: db.Connect(), b: db.Connect()}
	id, columns := []string{"ID"}, []engine.Column{{Name: "ID", Type: "NUMBER"}}
	f.parent, err = db.CreateTable(engine.Definition{Name: "PARENT", Columns: columns, Key: id})
	expect(t, err, nil)
	f.child, err = db.CreateTable(engine.Definition{Name: "CHILD", Columns: columns, ForeignKeys: []engine.ForeignKey{{Columns: id, Parent: f.parent}}})
	expect(t, err, nil)
	f.first = insert(t, f.a, f.parent, 1, nil)
	expect(t, f.a.Commit(), nil)
	return f
}

func expectRows(t *testing.T, table *engine.Table, want ...string) {
	t.Helper()
	var got []string
	for values := range table.Committed() {
		got = append(got, values[0].Text)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%s holds %v, want %v", table, got, want)
	}
}

func TestOthersNeitherSeeNorTouchAnUncommittedChange(t *testing.T) {
	f := newFamily(t)
	expect(t, f.a.Update(f.first, engine.Assignment{Value: datum.Int(2)}), nil)
	if mine, theirs := f.a.Read(f.first)[0].Text, f.b.Read(f.first)[0].Text; mine != "2" || theirs != "1" {
		t.Fatalf("the owner reads %s and the other %s, want 2 and 1", mine, theirs)
	}
	expect(t, f.b.Lock(f.first), engine.ErrLocked)
	insert(t, f.b, f.parent, 1, engine.ErrLocked)
	insert(t, f.b, f.child, 2, engine.ErrLocked)
	expect(t, f.a.Commit(), nil)
	insert(t, f.b, f.child, 1, engine.ErrNoParent)
	insert(t, f.b, f.parent, 2, engine.ErrDuplicateKey)
	insert(t, f.b, f.parent, 1, nil)
}

func TestAParentOutlivesItsChildren(t *testing.T) {
	f := newFamily(t)
	child := insert(t, f.a, f.child, 1, nil)
	expect(t, f.a.Commit(), nil)
	expect(t, f.b.Delete(f.first), engine.ErrHasChildren)
	expect(t, f.a.Delete(child), nil)
	expect(t, f.b.Delete(f.first), engine.ErrLocked)
	expect(t, f.a.Delete(f.first), nil)
	expect(t, f.a.Commit(), nil)
	expect(t, f.b.Lock(f.first), engine.ErrNoRow)
	expectRows(t, f.parent)
}

func TestWhatIsTakenBackLeavesNothing(t *testing.T) {
	f := newFamily(t)
	insert(t, f.a, f.parent, 2, nil)
	savepoint := f.a.Savepoint()
	expect(t, f.a.Delete(f.first), nil)
	f.a.RollbackTo(savepoint)
	_, err := f.a.InsertArray(f.parent, []engine.Values{{datum.Int(3)}, {{}}})
	expect(t, err, engine.ErrNull)
	insert(t, f.b, f.parent, 3, nil)
	expect(t, f.b.Delete(f.first), nil)
	f.b.Rollback()
	expect(t, f.a.Commit(), nil)
	expectRows(t, f.parent, "1", "2")
}

func TestHazardsReachTheLogButNotTheTable(t *testing.T) {
	f := newFamily(t)
	expect(t, f.db.SwitchLogs(), nil)
	for _, h := range redolog.Hazards {
		expect(t, f.a.Hazard(h, f.parent, engine.Values{datum.Int(2)}), nil)
		expect(t, f.a.Commit(), nil)
		expect(t, f.db.SwitchLogs(), nil)
		logs := f.db.Logs()
		if log := logs[len(logs)-1]; log.Size <= 3*512 {
			t.Errorf("%s left a log of only %d bytes", h, log.Size)
		}
	}
	expectRows(t, f.parent, "1")
}
