package e2e_test

import (
	"strings"
	"testing"
)

const partitionedSQL = "CREATE TABLE t (id int PRIMARY KEY, v int) PARTITION BY LIST (id); CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1, 2)"

func (p *pgRoute) publication(prefix string) string {
	p.Helper()
	name, err := p.origin.query("SELECT pubname FROM pg_publication WHERE starts_with(pubname, '" + prefix + "')")
	must(p, err)
	return name
}

func TestPostgresPartitionStaysLoggedOrIsAGap(t *testing.T) {
	t.Parallel()
	p := newPGRoute(t)
	p.sql(partitionedSQL)
	p.catchUp("capture")
	if _, err := p.origin.query("ALTER TABLE t1 SET UNLOGGED"); err == nil || !strings.Contains(err.Error(), "to unlogged") {
		t.Fatalf("got %v, want a refusal", err)
	}
	p.sql("INSERT INTO t VALUES (1)", "CLUSTER t1 USING t1_pkey")
	p.catchesUp()
	p.sql("DROP PUBLICATION "+p.publication("redoguard_"), "ALTER TABLE t1 SET UNLOGGED", "INSERT INTO t VALUES (2)", "ALTER TABLE t1 SET LOGGED")
	p.catchUp("capture")
	if printed := p.catchUp("tail").Stdout; !strings.Contains(printed, "may have been unlogged") {
		t.Errorf("got no gap in\n%s", printed)
	}
	p.ends(p.startBare("retire", "--source", p.server.URL(), "--yes"), 0)
	p.origin.expect("SELECT count(*) FROM pg_publication", "0")
}

func TestPostgresEditedPublicationStopsUntilAReload(t *testing.T) {
	t.Parallel()
	p := newPGRoute(t)
	p.sql(partitionedSQL + "; CREATE TABLE u (id int PRIMARY KEY, v int)")
	p.catchesUp()
	alter := "ALTER PUBLICATION " + p.publication("redoline_")
	for _, edits := range [][]string{
		{alter + " SET (publish = 'update')", "INSERT INTO t VALUES (1)", alter + " SET (publish = 'insert, update, delete, truncate')"},
		{alter + " SET TABLE t, u (id)", "INSERT INTO u VALUES (1, 1)"},
		{alter + " ADD TABLE t1 WHERE (id = 1)", "INSERT INTO t VALUES (2)"},
	} {
		p.sql(edits...)
		p.stops("capture", 1, "its publication")
		p.sql(alter + " SET TABLE t, u")
		p.stops("capture", 1, "its publication")
		p.reload("%.%")
		p.catchesUp()
	}
}

func TestPostgresStatusFailsAtALostSlot(t *testing.T) {
	t.Parallel()
	p := newPGRoute(t)
	p.sql("CREATE TABLE t (id int PRIMARY KEY)")
	p.catchUp("capture")
	p.await("the slot is dropped", func() bool {
		_, err := p.origin.query("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
		return err == nil
	})
	p.ends(p.startBare("status", "--source", p.server.URL()), 1, "redoline reload --task")
}
