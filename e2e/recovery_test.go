package e2e_test

import (
	"fmt"
	"net/url"
	"path"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"redoline/applier"
	"redoline/e2e/orasim/server"
	"redoline/e2e/services"
)

// withEmptyTarget returns a route from the same topics to a new database.
func (r *route) withEmptyTarget() *route {
	other := *r
	other.target = services.Database(r.T)
	return &other
}

// withBackup returns a route to a copy of the target as it stands.
func (r *route) withBackup() *route {
	database := func(r *route) string {
		address, err := url.Parse(r.target)
		must(r, err)
		return path.Base(address.Path)
	}
	backup := r.withEmptyTarget()
	outside, err := pgx.Connect(r.Context(), r.withEmptyTarget().target)
	must(r, err)
	defer outside.Close(r.Context())
	for _, sql := range []string{"DROP DATABASE " + database(backup), "CREATE DATABASE " + database(backup) + " TEMPLATE " + database(r)} {
		_, err := outside.Exec(r.Context(), sql)
		must(r, err)
	}
	return backup
}

func TestARefusalIsMendedOrSkipped(t *testing.T) {
	t.Parallel()
	l := newLive(t, server.Options{}, "binary")
	l.sql(createT)
	l.catchUp("run")
	l.exits(1, "not at a stop", "skip", "--yes")
	l.exec("ALTER TABLE app.t ADD CONSTRAINT two CHECK (id <> 2), ADD CONSTRAINT four CHECK (id <> 4)")
	l.sql(insert(1) + insert(2) + "INSERT INTO t VALUES (3);\n" + insert(4) + insert(5))
	l.catchUp("capture")
	l.stops("apply", 1, "table app.t", "id=2", "23514", "redoline skip")
	l.expect(ids, "1")
	l.exits(1, "id=2", "status")

	p := l.start("apply")
	l.awaitLog(p, "id=2")
	l.exec("ALTER TABLE app.t DROP CONSTRAINT two")
	l.awaitLog(p, "id=4")
	l.expect(ids, "1,2")

	l.exits(2, "add --yes", "skip")
	l.expect("SELECT count(*) FROM redoline_control.skips", "0")
	l.exits(0, "goes on by itself", "skip", "--yes")
	l.awaitRows(p, ids, "1,2,3,5")
	l.expect("SELECT operation, after->>'id' FROM redoline_control.exceptions", "insert|4")
	l.exits(0, "diverged  app.t: 1 change skipped", "status")

	l.exec("ALTER TABLE app.t DROP CONSTRAINT four; INSERT INTO app.t (id) VALUES (4)")
	l.exits(1, "no table", "skip", "--repaired", "app.other", "--yes")
	l.exits(2, "add --yes", "skip", "--repaired", "app.t")
	l.exits(0, "its 1 set-aside row ", "skip", "--repaired", "app.t", "--yes")
	l.sql("DELETE FROM t WHERE id = 4;\nCOMMIT;")
	l.catchUp("capture")
	l.awaitRows(p, ids, "1,2,3,5")
}

func TestRestoredAndSecondTargetsCatchUp(t *testing.T) {
	t.Parallel()
	l := newLive(t, server.Options{}, "binary")
	// With no key, a change applied twice would show.
	l.sql("CREATE TABLE t (id NUMBER(9));")
	l.catchUp("run")
	l.sql(insert(1))
	l.catchUp("run")
	backedUpAt := fmt.Sprint(l.status().Apply.Position)
	whole, bare := l.withBackup(), l.withBackup()
	bare.exec("DROP SCHEMA redoline_control CASCADE")
	l.sql(insert(2) + insert(3))
	l.catchUp("run")

	l.exits(1, "older changes would corrupt", "replay", "--start-at", backedUpAt, "--yes")
	l.exits(1, "older changes would corrupt", "replay", "--offset", "0", "--yes")
	bare.exits(2, "either --start-at or --offset", "replay", "--yes")
	bare.exits(2, "add --yes", "replay", "--start-at", backedUpAt)
	if s := bare.status().Apply; s.State != applier.NeverApplied {
		t.Errorf("a replay without consent left the status %+v", s)
	}
	bare.exits(0, "no record of what it holds", "replay", "--start-at", backedUpAt, "--yes")

	for _, r := range []*route{l.route, whole, bare, l.withEmptyTarget()} {
		r.catchUp("apply")
		r.expect(ids, "1,2,3")
		r.exits(0, "behind    0 changes", "status")
		if s := r.status().Apply; len(s.Diverged) > 0 {
			t.Errorf("status is %+v", s)
		}
	}
}

func TestANewTaskThatStartsTooEarly(t *testing.T) {
	t.Parallel()
	l := newLive(t, server.Options{}, "binary")
	l.sql("CREATE TABLE t (id NUMBER(9));")
	l.catchUp("run")
	early := fmt.Sprint(l.status().Apply.Position)
	l.sql(insert(1))
	l.catchUp("run")
	reached := fmt.Sprint(l.status().Apply.Position)
	l.sql(insert(2))

	l.task += "b"
	l.exits(1, "would be applied twice", "run", "--start-at", early, "--until-caught-up")
	l.exits(1, "cannot be skipped", "skip", "--yes")
	l.exits(0, "The position is set", "replay", "--start-at", reached, "--yes")
	l.catchUp("apply")
	l.expect(ids, "1,2")
}

func TestAnInterruptedCatchUpFails(t *testing.T) {
	t.Parallel()
	r, _ := realRoute(t)
	r.catchUp("capture")
	leader := r.start("apply")
	r.awaitLog(leader, "msg=applying")
	for _, command := range []string{"apply", "run"} {
		standby := r.start(command, "--until-caught-up")
		r.awaitLog(standby, "standing by")
		standby.Signal(syscall.SIGTERM)
		r.ends(standby, 1, "before it had caught up")
	}
}
