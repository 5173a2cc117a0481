package e2e_test

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"redoline/e2e/harness"
	"redoline/e2e/orasim/redolog"
	"redoline/e2e/orasim/server"
	"redoline/health"
	"redoline/validator"
)

// listener is a service with its HTTP side.
type listener struct {
	*harness.Process
	route   *route
	address string
}

func (r *route) listen(command string, more ...string) listener {
	r.Helper()
	return r.listenerOf(r.start(command, append(more, "--listen", "127.0.0.1:0")...))
}

func (r *route) listenerOf(p *harness.Process) listener {
	r.Helper()
	r.awaitLog(p, "listening")
	return listener{p, r, regexp.MustCompile(`http://[0-9.:]+`).FindString(p.Stderr.String())}
}

func (l listener) get(path string) (status int, body string) {
	l.route.Helper()
	response, err := http.Get(l.address + path)
	must(l.route, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(l.route, err)
	return response.StatusCode, string(text)
}

// awaitMetric waits for a series, whose name may be followed by its labels before task.
func (l listener) awaitMetric(series string, holds func(float64) bool) {
	l.route.Helper()
	line := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + `[{,]task="[^"]*"} (.*)$`)
	l.route.await(series+" is as it should be", func() bool {
		_, metrics := l.get("/metrics")
		if found := line.FindStringSubmatch(metrics); found != nil {
			if value, err := strconv.ParseFloat(found[1], 64); err == nil && holds(value) {
				return true
			}
		}
		time.Sleep(time.Second / 2) // A report serves for a second.
		return false
	}, l.Process)
}

func is(want float64) func(float64) bool { return func(got float64) bool { return got == want } }

// awaitIdle waits for a latency that is less than the age of anything before a time.
func (l listener) awaitIdle(series string, since time.Time) {
	l.route.Helper()
	l.awaitMetric(series, func(latency float64) bool { return latency < 5 && latency+3 < time.Since(since).Seconds() })
}

func (r *route) report() (report health.Report) {
	r.Helper()
	result, _ := harness.Run(r.Context(), programs.Redoline(r.args("status", "--json")...))
	must(r, json.Unmarshal([]byte(result.Stdout), &report))
	return report
}

func TestLatencyIsTrueWhenIdleDeadOrSkewed(t *testing.T) {
	t.Parallel()
	for reader, redo := range map[string]redolog.Config{"binary": {Threads: 2, ClockAhead: -4 * time.Minute}, "logminer": {ClockAhead: 4 * time.Minute}} {
		t.Run(reader, func(t *testing.T) {
			t.Parallel()
			l := newLive(t, server.Options{Redo: redo}, reader)
			l.sql("CREATE TABLE t (id NUMBER(9) PRIMARY KEY);")
			capture := l.listen("capture", "--log-retention", "6h")
			l.awaitLog(capture.Process, "capturing")
			l.catchUp("apply")
			before := time.Now()
			l.sql(fill("t", 3))
			after := time.Now()
			capture.awaitMetric(`redoline_capture_table_changes_total{op="insert",table="app.t"`, is(3))
			capture.awaitIdle("redoline_task_source_latency_seconds", after)

			// A skew that was left in would make the latency minutes, or none.
			l.await("the changes that wait have their age", func() bool {
				time.Sleep(time.Second / 2)
				r := l.report()
				return r.TargetLatency != nil && *r.Pending == 3 && r.Verdict == health.Down && *r.LogLeft <= 6*3600 && *r.LogLeft > 6*3600-120 &&
					*r.TargetLatency > *r.SourceLatency+3 && float64(*r.TargetLatency) < time.Since(before).Seconds()+30
			}, capture.Process)
			// With no applier, capture tells how long Kafka keeps the changes that wait.
			capture.awaitMetric("redoline_task_kafka_left_seconds", func(left float64) bool { return left > 6.9*86400 && left < 7*86400 })
			apply := l.listen("apply")
			apply.awaitIdle("redoline_task_target_latency_seconds", after)

			capture.Kill()
			died := time.Now()
			for _, series := range []string{"redoline_task_source_latency_seconds", "redoline_task_target_latency_seconds", "redoline_task_heartbeat_age_seconds"} {
				apply.awaitMetric(series, func(age float64) bool { return age > 6 && age < time.Since(died).Seconds()+60 })
			}
			apply.awaitMetric(`redoline_task_source_log_left_seconds{basis="stated"`, func(left float64) bool { return left < 6*3600-6 })
			l.exits(0, "DOWN      task "+l.task+": capture: it is not running", "status")
		})
	}
}

func TestAStandbyThatGetsNoRedoIsNotTakenForIdle(t *testing.T) {
	t.Parallel()
	l := newLive(t, server.Options{Standby: true}, "binary")
	l.sql("CREATE TABLE t (id NUMBER(9) PRIMARY KEY);")
	capture := l.listen("capture")
	capture.awaitIdle("redoline_task_source_latency_seconds", time.Now())
	must(t, l.oracle.PauseTransport())
	capture.awaitMetric("redoline_task_source_latency_seconds", func(latency float64) bool { return latency > 6 })
	if _, metrics := capture.get("/metrics"); strings.Contains(metrics, "log_left") {
		t.Error("a time is given for logs whose retention is not known")
	}
}

func TestPositionsAndCommitTimesAreAbsentUntilKnown(t *testing.T) {
	t.Parallel()
	l := newLive(t, server.Options{}, "binary")
	l.sql("CREATE TABLE t (id NUMBER(9) PRIMARY KEY);")
	positive := func(got float64) bool { return got > 0 }
	noZero := func(service listener, series string) {
		t.Helper()
		_, metrics := service.get("/metrics")
		if zeros := regexp.MustCompile(`(?m)^redoline_(apply|capture)_(`+series+`){.*} 0$`).FindAllString(metrics, -1); zeros != nil {
			t.Errorf("what is not known is given as 0: %q", zeros)
		}
	}
	run := l.listen("run")
	run.awaitMetric("redoline_capture_position", positive)
	run.awaitMetric("redoline_apply_leader", is(1))
	noZero(run, "position|commit_timestamp_seconds|latency_seconds")

	l.sql(fill("t", 1))
	for _, series := range []string{"capture_commit_timestamp_seconds", "apply_commit_timestamp_seconds", "apply_latency_seconds", "apply_position", "apply_offset"} {
		run.awaitMetric("redoline_"+series, positive)
	}
	standby := l.listen("apply")
	standby.awaitMetric("redoline_apply_leader", is(0))
	noZero(standby, "position|offset|commit_timestamp_seconds|latency_seconds")
}

// hostileName has HTML, quotes, SQL and a terminal's escape.
const hostileName = "<img src=x onerror=alert(1)>\"'; DROP TABLE t; --\\\x1b[2J"

// newHostileRoute has a table of that name, whose target refuses keys from 1000.
func newHostileRoute(t *testing.T) (p *pgRoute, quoted string) {
	p, quoted = newPGRoute(t), pgx.Identifier{hostileName}.Sanitize()
	p.sql("CREATE TABLE t (id int PRIMARY KEY)", "CREATE TABLE "+quoted+" (id int PRIMARY KEY)", "INSERT INTO "+quoted+" VALUES (1)")
	p.exec("CREATE TABLE " + quoted + " (id int PRIMARY KEY CONSTRAINT small CHECK (id < 1000))")
	return p, quoted
}

func TestAHostileNameStaysTextAndTheMetricsAreAsDocumented(t *testing.T) {
	t.Parallel()
	p, quoted := newHostileRoute(t)
	must(t, p.server.Configure(t.Context(), "max_slot_wal_keep_size = '1GB'"))
	run := p.listen("run", "--log-format", "json")
	p.await("the tables are live", func() bool { live, _ := p.query(liveTables); return live == "2" }, run.Process)
	run.awaitMetric(`redoline_task_tables{state="live"`, is(2))
	p.sql("INSERT INTO " + quoted + " VALUES (2)")
	written := time.Now()
	label := `{op="insert",table="public.` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(hostileName) + `"`
	run.awaitMetric("redoline_capture_table_changes_total"+label, is(1))
	run.awaitMetric("redoline_apply_table_changes_total"+label, is(1))
	run.awaitMetric(`redoline_apply_method_changes_total{method="per_table"`, is(1))
	p.expect("SELECT count(*), (SELECT count(*) FROM t) FROM "+quoted, "2|0")
	run.awaitIdle("redoline_task_target_latency_seconds", written)
	run.awaitMetric("redoline_task_source_log_left_bytes", func(left float64) bool { return left > 900<<20 && left < 1100<<20 })
	run.awaitMetric("redoline_task_kafka_left_seconds", func(left float64) bool { return left > 6.9*86400 && left <= 7*86400 })

	p.sql("INSERT INTO " + quoted + " VALUES (987654321)")
	run.awaitMetric("redoline_task_stops", is(1))
	run.awaitMetric(`redoline_task_source_log_left_seconds{basis="slot"`, func(left float64) bool { return left > 60 })
	for path, want := range map[string]string{"/": "public." + hostileName, "/status.json": `"verdict":"stopped"`, "/healthz": "ok", "/readyz": "ready"} {
		status, body := run.get(path)
		if status != http.StatusOK || strings.Contains(body, "<img src=x") || strings.Contains(body, "987654321") || !strings.Contains(html.UnescapeString(body), want) {
			t.Errorf("%s has markup of the name's or a row's key, or lacks %q: %d %s", path, want, status, body)
		}
	}
	if said := p.ends(p.start("status"), 1, "STOPPED", "onerror", "id=987654321", "Remedy").Stdout; strings.Contains(said, "\x1b") {
		t.Error("status lets a name drive the terminal")
	}
	_, metrics := run.get("/metrics")
	checkMetrics(t, metrics)

	watch := p.start("status", "--watch", "--json")
	p.await("status has reported twice", func() bool { return strings.Count(watch.Stdout.String(), "\n") >= 2 }, watch)
	watch.Signal(syscall.SIGINT)
	run.Signal(syscall.SIGTERM)
	for line := range strings.Lines(p.ends(watch, 0).Stdout + p.wait(run.Process).Stderr) {
		if !json.Valid([]byte(line)) {
			t.Errorf("this line is not JSON: %s", line)
		}
	}
}

// checkMetrics lints what a service of both kinds serves, and compares it with the manual.
func checkMetrics(t *testing.T, metrics string) {
	// These two leave out what is not known, so their descriptions stand in.
	descriptions := make(chan *prometheus.Desc, 100)
	health.Collector(nil).Describe(descriptions)
	validator.Collector(nil).Describe(descriptions)
	close(descriptions)
	for d := range descriptions {
		parts := regexp.MustCompile(`fqName: "(\w+)", help: "([^"]*)"`).FindStringSubmatch(d.String())
		if !strings.Contains(metrics, "# TYPE "+parts[1]+" ") {
			metrics += fmt.Sprintf("# HELP %s %s\n# TYPE %[1]s gauge\n%[1]s 0\n", parts[1], parts[2])
		}
	}
	if problems, err := promlint.New(strings.NewReader(metrics)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("promlint: %v %v", problems, err)
	}
	names := func(pattern, text string) []string {
		found := map[string]bool{}
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found[match[1]] = true
		}
		return slices.Sorted(maps.Keys(found))
	}
	served, documented := names(`# TYPE (redoline_\w+)`, metrics), names(`\b(redoline_\w+)`, readFile(t, "../docs/monitoring.md"))
	for _, name := range slices.Concat(served, documented) {
		if isServed, isDocumented := slices.Contains(served, name), slices.Contains(documented, name); isServed != isDocumented {
			t.Errorf("%s: served %t, documented %t", name, isServed, isDocumented)
		}
	}
}
