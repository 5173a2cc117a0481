package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"redoline/e2e/corpus"
)

const typedDictionary = `{"tables":[{"schema":"OLR_TEST","name":"TEST_CDC","object":72726,"key":["ID"],
	"columns":[{"name":"ID","type":"NUMBER(10)"},{"name":"NAME","type":"VARCHAR2(100)"}]}]}`

func realRoute(t *testing.T) (r *route, dictionary string) {
	logs := corpus.Path(t, "redo-files", "oracle23-free-hello")
	dictionary = writeFile(t, filepath.Join(t.TempDir(), "typed.json"), typedDictionary)
	return newRoute(t, "--source", "file://"+logs, "--dictionary", dictionary, "--tables", "OLR_TEST.%"), dictionary
}

func TestRealLogsReachPostgreSQLOnce(t *testing.T) {
	t.Parallel()
	r, _ := realRoute(t)
	r.catchUp("run")
	r.expect("TABLE olr_test.test_cdc", "1|hello world")
	version, err := r.query("SELECT xmin FROM olr_test.test_cdc")
	must(t, err)
	r.catchUp("run")
	r.expect("SELECT xmin FROM olr_test.test_cdc", version)

	want := `{"transaction":"10.12.572","position":2267708,"time":"2026-03-07T01:44:40Z","offset":2,"op":"insert","table":"olr_test.test_cdc",` +
		`"rowid":"AAARwWAAYAAAAAOAAA","before":null,"after":{"id":1,"name":"hello world"},"last":true}` + "\n"
	if got := r.catchUp("tail", "--json").Stdout; got != want {
		t.Errorf("tail printed\n%swant\n%s", got, want)
	}
	if got := r.catchUp("tail", "--start-at", "2267708").Stdout; got != "" {
		t.Errorf("tail printed %s after the only commit", got)
	}
	if s := r.status(); s.Capture.Changes != 1 || s.Apply.Changes != 1 || s.Capture.Position != 2267722 {
		t.Errorf("status is %+v", s)
	}
}

func TestAWrongDictionaryCanBeMended(t *testing.T) {
	t.Parallel()
	r, dictionary := realRoute(t)
	for _, slip := range []struct{ right, wrong, problem string }{
		{`VARCHAR2(100)`, `DATE`, "column NAME"},
		{`,{"name":"NAME","type":"VARCHAR2(100)"}`, ``, "a row has 2 columns"},
	} {
		writeFile(t, dictionary, strings.Replace(typedDictionary, slip.right, slip.wrong, 1))
		r.stops("run", 1, dictionary, slip.problem)
	}
	writeFile(t, dictionary, strings.Replace(typedDictionary, "72726", "72762", 1))
	r.ends(r.start("run", "--until-caught-up"), 0, "no change to a selected table")
	writeFile(t, dictionary, typedDictionary)
	r.catchUp("run")
	r.expect("TABLE olr_test.test_cdc", "1|hello world")
}

func TestGeneratedWorkloadsEndEqual(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{
		"--workload orders --changes 20000 --log-size 2000000",
		"--workload orders --changes 10000 --threads 4 --container 3 --twin-container --oracle-version 23 --block-size 4096",
		"--workload shapes --changes 3000 --big-endian --block-size 1024 --oracle-version 12.2",
		"--workload bulk --changes 100000",
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			g := generate(t, strings.Fields(flags)...)
			r := g.route(t)
			r.catchUp("run", "--memory", "1MiB")
			r.equals(g.path("state"))
		})
	}
}

func TestDamagedLogsStopAndMend(t *testing.T) {
	t.Parallel()
	g := generate(t, "--changes", "15000", "--log-size", "1048576")
	r, logs := g.route(t), g.logs()
	published := int64(0)
	for i, c := range []struct {
		problem string
		damage  func(path, content string)
	}{
		{"cut short", func(path, content string) { writeFile(t, path, content[:len(content)/2]) }},
		{"bad checksum", func(path, content string) { writeFile(t, path, content[:50000]+"\xff\x00\x01"+content[50003:]) }},
		{"it is empty", func(path, _ string) { writeFile(t, path, "") }},
		{"is missing", func(path, _ string) { must(t, os.Remove(path)) }},
	} {
		victim := logs[i+1]
		content := readFile(t, victim)
		c.damage(victim, content)
		r.stops("run", 1, c.problem, filepath.Dir(victim))
		s := r.status()
		if s.Capture.Changes <= published || s.Apply.Changes != s.Capture.Changes {
			t.Fatalf("after %q: %d changes were published before, and the status is %+v", c.problem, published, s)
		}
		published = s.Capture.Changes
		writeFile(t, victim, content)
	}
	r.catchUp("run")
	r.equals(g.path("state"))
}

func TestLogsThatStartInsideTransactions(t *testing.T) {
	t.Parallel()
	g := generate(t, "--changes", "8000", "--log-size", "1048576")
	first, aside := g.logs()[0], g.path("aside")
	must(t, os.Rename(first, aside))
	r := g.route(t)
	said := r.ends(r.start("capture", "--until-caught-up"), 1, "began in an earlier log").Stderr
	if published := r.status().Capture.Changes; published > 0 {
		t.Fatalf("%d changes were published, so the earlier log could not be added", published)
	}
	start := regexp.MustCompile(`--start-at (\d+)`).FindStringSubmatch(said)[1]

	late := g.route(t)
	late.catchUp("capture", "--start-at", start)
	late.stops("apply", 1, "redoline tail", "restore")

	// A target restored to that position rolls forward.
	must(t, os.Rename(aside, first))
	restored := g.route(t)
	restored.target = late.target
	restored.catchUp("run", "--stop-at", start)
	late.catchUp("apply")
	late.equals(g.path("state"))

	// With the earlier log added, the task that stopped has all of it.
	r.catchUp("run")
	r.equals(g.path("state"))
}

func TestAFollowedFolderTakesLogsAsTheyArrive(t *testing.T) {
	t.Parallel()
	g := generate(t, "--changes", "6000", "--log-size", "1048576")
	logs := g.logs()
	contents := make([]string, len(logs))
	for i := 1; i < len(logs); i++ {
		contents[i] = readFile(t, logs[i])
		must(t, os.Remove(logs[i]))
	}
	r := g.route(t)
	p := r.start("run")
	r.awaitLog(p, "capturing")
	for i := len(logs) - 1; i > 0; i-- { // Out of order, and each in two steps.
		writeFile(t, logs[i], contents[i][:len(contents[i])/2])
		writeFile(t, logs[i], contents[i])
	}
	whole := g.route(t)
	whole.catchUp("capture")
	total := whole.status().Capture.Changes
	r.await(fmt.Sprint(total, " changes were applied"), func() bool { return r.status().Apply.Changes == total }, p)
	r.equals(g.path("state"))
}
