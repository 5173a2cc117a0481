package e2e_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"redoline/e2e/harness"
	"redoline/e2e/orasim/server"
	"redoline/e2e/services"
)

// configured runs the tasks of a file, whose sections are given in YAML.
type configured struct {
	*live
	path string
}

func newConfigured(t *testing.T, reader string) *configured {
	return &configured{newLive(t, server.Options{}, reader), filepath.Join(t.TempDir(), "redoline.yaml")}
}

func (c *configured) write(tasks ...string) {
	writeFile(c, c.path, fmt.Sprintf("kafka: %s\nsource: %s\nreader: %s\ntarget: %s\ntasks:\n  %s\n",
		c.kafka, c.oracle.URL(), c.source[5], c.target, strings.Join(tasks, "\n  ")))
}

func (c *configured) startAll() *harness.Process { return c.startEach("run") }

func (c *configured) startEach(command string, more ...string) *harness.Process {
	return c.launch(append([]string{command, "--config", c.path}, more...)...)
}

// longestStall watches app.beat, and returns the longest time for which it stood still.
func (c *configured) longestStall() (end func() time.Duration) {
	conn, err := pgx.Connect(c.Context(), c.target)
	must(c, err)
	stop, result := make(chan struct{}), make(chan time.Duration, 1)
	go func() {
		defer conn.Close(c.Context())
		var longest time.Duration
		for last, moved := int64(0), time.Now(); ; {
			var n int64
			if err := conn.QueryRow(c.Context(), "SELECT n FROM app.beat").Scan(&n); err == nil && n != last {
				last, moved, longest = n, time.Now(), max(longest, time.Since(moved))
			}
			select {
			case <-stop:
				result <- max(longest, time.Since(moved))
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	}()
	return func() time.Duration { close(stop); return <-result }
}

func TestATaskGrowsFrom50To154TablesWhileItRuns(t *testing.T) {
	t.Parallel()
	c := newConfigured(t, "binary")
	// Each table refers to one that joined in the same step or an earlier one.
	ddl := "CREATE TABLE beat (id NUMBER(9) PRIMARY KEY, n NUMBER(9));\n" + fill("beat", 1)
	names := []string{"beat"}
	for i := 1; i < 154; i++ {
		names = append(names, fmt.Sprint("t", i))
		ddl += fmt.Sprintf("CREATE TABLE t%d (id NUMBER(9) PRIMARY KEY, n NUMBER(9), up NUMBER(9) DEFAULT 1 REFERENCES %s);\n", i, names[i/2]) + fill(names[i], 20)
	}
	c.sql(ddl)
	stopWriting := c.keepWriting(func(step int) string {
		return fmt.Sprintf("UPDATE beat SET n = %d;\nINSERT INTO %s (id) VALUES (%d);\nCOMMIT;", step, names[1+step%153], 100+step)
	})
	grow := func(count int) {
		c.write(fmt.Sprintf("%s: {tables: [APP.THE_%%, APP.%s]}", c.task, strings.Join(names[:count], ", APP.")))
	}
	grow(50)
	p := c.startAll()
	c.awaitRows(p, liveTables, "50")
	stalled := c.longestStall()
	for _, count := range []int{76, 102, 128, 154} {
		grow(count)
		c.awaitRows(p, liveTables, fmt.Sprint(count))
	}
	c.awaitRows(p, "SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND convalidated", "153")
	t.Log("the live tables stood still for at most", stalled())
	stopWriting()
	c.converges(p)

	grow(153)
	c.awaitRows(p, "SELECT state FROM redoline_control.tables WHERE table_name = 't153'", "deselected")
}

func TestATableThatJoinsWaitsForOpenTransactions(t *testing.T) {
	underBothReaders(t, func(t *testing.T, reader string) {
		c := newConfigured(t, reader)
		c.sql(createT + "CREATE TABLE first (id NUMBER(9) PRIMARY KEY);\n" + fill("t", 2) + fill("first", 1))
		c.write(c.task + ": {tables: APP.FIRST}")
		p := c.startAll()
		c.awaitRows(p, liveTables, "1")
		// Capture is away while the table changes, so its definition is newer than the checkpoint.
		p.Kill()
		c.sql("ALTER TABLE t ADD (n NUMBER(3));\nUPDATE t SET n = id;\nCOMMIT;")
		open := c.begin("INSERT INTO t VALUES (3, 3);")
		c.write(c.task + ": {tables: [APP.FIRST, APP.T, APP.THE_%]}")
		p = c.startAll()
		c.awaitLog(p, "a load is waiting for transaction")
		c.sql("INSERT INTO first VALUES (2);\nCOMMIT;")
		c.awaitRows(p, "SELECT count(*) FROM app.first", "2")
		must(t, open.Run(t.Context(), "COMMIT;"))
		c.awaitRows(p, liveTables, "2")

		c.write(c.task + ": {tables: [APP.FIRST, APP.TYPO]}")
		c.awaitLog(p, "the edited mapping is refused")
		c.sql("UPDATE t SET n = 9;\nCOMMIT;")
		c.converges(p)
	})
}

func TestManyTasksShareOneReading(t *testing.T) {
	underBothReaders(t, func(t *testing.T, reader string) {
		c := newConfigured(t, reader)
		c.sql(createT + "CREATE TABLE u (id NUMBER(9) PRIMARY KEY);\n" + fill("t", 3) + fill("u", 3))
		stopWriting := c.keepWriting(func(step int) string { return fmt.Sprintf("INSERT INTO u VALUES (%d);\n", 10+step) + insert(10+step) })
		tasks := []string{c.task + "_t: {tables: APP.T}", c.task + "_u: {tables: APP.U}"}
		c.write(tasks...)
		p := c.startAll()
		c.awaitRows(p, liveTables, "2")
		p.Kill()

		second := *c.route
		second.target = services.Database(t)
		c.write(append(tasks, fmt.Sprintf("%s_all: {tables: APP.%%, target: '%s'}", c.task, second.target))...)
		for range 3 {
			p = c.startAll()
			c.awaitLog(p, "capturing")
			time.Sleep(1200 * time.Millisecond)
			if p.Kill(); strings.Contains(p.Stderr.String(), "read more than once") {
				t.Fatal("the tasks ceased to share the reading")
			}
		}
		stopWriting()
		c.ends(c.startEach("capture", "--until-caught-up"), 0)
		c.ends(c.startEach("apply", "--until-caught-up"), 0)
		c.equalsSource()
		c.route = &second
		c.equalsSource()
	})
}
