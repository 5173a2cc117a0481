package e2e_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"redoline/applier"
	"redoline/e2e/harness"
	"redoline/e2e/services"
	"redoline/pkg/topics"
)

// programs lie outside the checkout, as installed ones would.
var programs harness.Programs

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "redoline-programs-")
	if err == nil {
		programs, err = harness.Build(dir)
	}
	status := 1
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		status = services.Main(m)
	}
	os.RemoveAll(dir)
	os.Exit(status)
}

// route is a task with a target of its own.
type route struct {
	*testing.T
	task, kafka, target string
	// source holds the flags that say what to capture.
	source []string
	// patience only ends a test that hangs.
	patience time.Duration
}

func newRoute(t *testing.T, source ...string) *route {
	t.Helper()
	return &route{t, services.TaskName(t), services.Broker(t), services.Database(t), source, 2 * time.Minute}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// seedOf returns a fixed seed, or the one in REDOLINE_TEST_SEED.
func seedOf(t testing.TB) uint64 {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("REDOLINE_TEST_SEED"), "1"), 10, 64)
	must(t, err)
	return seed
}

func (r *route) args(command string, more ...string) []string {
	args := []string{command, "--task", r.task, "--kafka", r.kafka}
	if command == "capture" || command == "run" || command == "check" {
		args = append(append(args, "--mode", "cdc"), r.source...)
	}
	if command != "capture" && command != "tail" {
		args = append(args, "--target", r.target)
	}
	return slices.Concat(args, more)
}

// start starts a command with the route's flags.
func (r *route) start(command string, more ...string) *harness.Process {
	r.Helper()
	return r.launch(r.args(command, more...)...)
}

// startBare starts a command with no flags but the task's, Kafka's and these.
func (r *route) startBare(command string, more ...string) *harness.Process {
	r.Helper()
	return r.launch(append([]string{command, "--task", r.task, "--kafka", r.kafka}, more...)...)
}

func (r *route) reload(tables string, more ...string) *harness.Process {
	r.Helper()
	return r.startBare("reload", append([]string{"--tables", tables}, more...)...)
}

// launch starts a command with just these arguments, and kills it when the test ends.
func (r *route) launch(args ...string) *harness.Process {
	r.Helper()
	cmd := programs.Redoline(args...)
	cmd.Dir = string(programs)
	p, err := harness.Start(cmd)
	must(r, err)
	r.Cleanup(func() {
		if p.Kill(); r.Failed() {
			r.Logf("%s said:\n%s", args[0], p.Stderr.String())
		}
	})
	return p
}

func (r *route) wait(p *harness.Process) harness.Result {
	ctx, cancel := context.WithTimeout(r.Context(), r.patience)
	defer cancel()
	return p.Wait(ctx)
}

// ends requires a process to end with a status, having said each of the phrases.
func (r *route) ends(p *harness.Process, status int, phrases ...string) harness.Result {
	r.Helper()
	result := r.wait(p)
	if result.Status != status || strings.Contains(result.Stderr, "panic") {
		r.Fatalf("got status %d, want %d", result.Status, status)
	}
	for _, phrase := range phrases {
		if !strings.Contains(result.Stderr+result.Stdout, phrase) {
			r.Fatalf("the output lacks %q", phrase)
		}
	}
	return result
}

// catchUp runs a command with --until-caught-up, which must succeed.
func (r *route) catchUp(command string, more ...string) harness.Result {
	r.Helper()
	return r.ends(r.start(command, append(more, "--until-caught-up")...), 0)
}

// stops runs a command with --until-caught-up, which must fail with a remedy.
func (r *route) stops(command string, status int, phrases ...string) {
	r.Helper()
	r.ends(r.start(command, "--until-caught-up"), status, append(phrases, "Remedy:")...)
}

// exits runs a command that is not a service.
func (r *route) exits(status int, phrase, command string, more ...string) {
	r.Helper()
	r.ends(r.start(command, more...), status, phrase)
}

// await waits for a condition, while the processes go on running. Most conditions
// cost a new connection or process, so it asks less often as time passes.
func (r *route) await(what string, holds func() bool, running ...*harness.Process) {
	r.Helper()
	for began := time.Now(); !holds(); time.Sleep(min(80*time.Millisecond+time.Since(began)/6, time.Second)) {
		if slices.ContainsFunc(running, func(p *harness.Process) bool { return !p.Running() }) && !holds() {
			r.Fatalf("a process ended before %s", what)
		}
		if time.Since(began) > r.patience {
			r.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (r *route) awaitLog(p *harness.Process, phrase string) {
	r.Helper()
	r.await("it said "+phrase, func() bool { return strings.Contains(p.Stderr.String(), phrase) }, p)
}

type status struct {
	Capture topics.Status
	Apply   applier.Status
	// Tables has an element for each that is not live.
	Tables []struct{}
}

func (r *route) status() (s status) {
	r.Helper()
	result, _ := harness.Run(r.Context(), programs.Redoline(r.args("status", "--json")...))
	must(r, json.Unmarshal([]byte(result.Stdout), &s))
	return s
}

// query returns the target's rows as text: columns parted by "|", and rows by line ends.
func (r *route) query(sql string) (string, error) {
	conn, err := pgx.Connect(r.Context(), r.target)
	if err != nil {
		return "", err
	}
	defer conn.Close(r.Context())
	results, err := conn.PgConn().Exec(r.Context(), "SET TIME ZONE 'UTC'; "+sql).ReadAll()
	if err != nil {
		return "", err
	}
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		values := make([]string, len(row))
		for i, value := range row {
			if values[i] = string(value); value == nil {
				values[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(values, "|"))
	}
	return strings.Join(lines, "\n"), nil
}

func (r *route) exec(sql string) {
	r.Helper()
	_, err := r.query(sql)
	must(r, err)
}

func (r *route) expect(sql, want string) {
	r.Helper()
	if got, err := r.query(sql); err != nil || got != want {
		r.Fatalf("%s\n got %s (%v)\nwant %s", sql, got, err, want)
	}
}

// generated is a folder that `orasim generate` wrote.
type generated string

func generate(t *testing.T, flags ...string) generated {
	t.Helper()
	dir := t.TempDir()
	_, err := harness.Run(t.Context(), programs.Orasim(append([]string{"generate", "--dir", dir}, flags...)...))
	must(t, err)
	return generated(dir)
}

func (g generated) path(name string) string { return filepath.Join(string(g), name) }

// logs returns the paths of one thread's logs, in order.
func (g generated) logs() []string {
	logs, _ := filepath.Glob(g.path("logs/*"))
	slices.SortFunc(logs, func(a, b string) int { return strings.Compare(fmt.Sprintf("%200s", a), fmt.Sprintf("%200s", b)) })
	return logs
}

func (g generated) route(t *testing.T) *route {
	return newRoute(t, "--source", "file://"+g.path("logs"), "--dictionary", g.path("dictionary.json"), "--tables", "APP.%")
}

func (r *route) equals(stateDir string) {
	r.Helper()
	rows, err := harness.Equal(r.Context(), r.target, stateDir, "APP")
	if must(r, err); rows == 0 {
		r.Fatal("the source has no rows to compare")
	}
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func writeFile(t testing.TB, path, content string) string {
	t.Helper()
	must(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// withhold takes all logs but the first away, and returns a function that gives
// them back in so many equal steps.
func (g generated) withhold(t *testing.T, steps int) (release func()) {
	logs, aside := g.logs()[1:], t.TempDir()
	hidden := func(log string) string { return filepath.Join(aside, filepath.Base(log)) }
	for _, log := range logs {
		must(t, os.Rename(log, hidden(log)))
	}
	return func() {
		count := len(logs) / steps
		for _, log := range logs[:count] {
			must(t, os.Rename(hidden(log), log))
		}
		logs, steps = logs[count:], steps-1
	}
}
