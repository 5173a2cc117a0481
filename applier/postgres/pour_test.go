package postgres_test

import (
	"fmt"
	"strings"
	"testing"

	"redoline/applier"
	"redoline/pkg/plans"
)

// The server ends the COPY while most of the chunk's blocks are yet to be sent.
func TestAChunkThatTheServerRefusesPartWayIsCopiedWholeLater(t *testing.T) {
	r, x := newLoadRoute(t), define("x", "id* v$")
	r.exec("CREATE TABLE x (id int PRIMARY KEY, v text CONSTRAINT picky CHECK (id <> 100))")
	rows := make([]string, 20000)
	for i := range rows {
		rows[i] = fmt.Sprint(i, ",", strings.Repeat("v", 1000))
	}
	l := r.pending(x, plans.Wish{}).plan(1).read(0, rows...).finish()
	r.selects(x)
	r.stops("picky")
	r.expect("SELECT count(*), (SELECT count(*) FROM redoline_control.chunks) FROM x", "0,0")
	r.exec("ALTER TABLE x DROP CONSTRAINT picky")
	defer r.serve(r.applier())()
	l.awaitStage(applier.Live)
	r.expect("SELECT count(*), sum(length(v)) FROM x", "20000,20000000")
}
