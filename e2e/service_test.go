package e2e_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"redoline/e2e/harness"
	"redoline/e2e/services"
)

func TestASecondCaptureFencesTheFirst(t *testing.T) {
	t.Parallel()
	g := generate(t, "--changes", "30000")
	r := g.route(t)
	first := r.start("capture")
	r.awaitLog(first, "capturing")
	r.catchUp("run")
	r.ends(first, 1, "fenced", "another capture")
	r.equals(g.path("state"))
}

func TestServicesReportAndStopCleanly(t *testing.T) {
	t.Parallel()
	r := generate(t, "--changes", "2000").route(t)
	p := r.start("run", "--listen", "127.0.0.1:0")
	r.awaitLog(p, "capturing")
	service := r.listenerOf(p)
	r.await("the metrics agree with the status", func() bool {
		s := r.status()
		_, metrics := service.get("/metrics")
		counted := func(service string) bool {
			return strings.Contains(metrics, fmt.Sprintf("redoline_%s_changes_total{task=%q} %d\n", service, r.task, s.Capture.Changes))
		}
		return s.Capture.Changes > 1000 && counted("capture") && counted("apply")
	}, p)
	if _, subjects := service.get("/subjects"); !strings.Contains(subjects, "redoline.app.orders.Change") {
		t.Errorf("the registry's subjects are %s", subjects)
	}
	p.Signal(syscall.SIGTERM)
	r.ends(p, 0)
	r.ends(r.start("status"), 0, "not running")
}

func TestUnreachableServersAreNamed(t *testing.T) {
	t.Parallel()
	server, err := services.StartPostgres(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	must(t, server.Kill())
	address := regexp.MustCompile(`127[0-9.:]+`).FindString(server.URL())

	r := generate(t, "--changes", "100").route(t)
	kafka := r.kafka
	r.kafka = address
	r.stops("run", 1, address, "--kafka")
	for _, source := range []string{"oracle://app:sesame@" + address + "/payroll", "postgres://app@" + address + "/payroll"} {
		said := r.ends(r.launch("check", "--source", source, "--tables", "APP.%"), 1, address).Stdout
		if strings.Count(said, "/payroll") != 1 || strings.Count(said, "refused") != 1 {
			t.Errorf("want the source and the cause once each in %s", said)
		}
	}
	r.kafka, r.target = kafka, "postgres://app:sesame@"+address+"/payroll"
	if said := r.ends(r.start("run"), 1, address, "Remedy").Stderr; strings.Contains(said, "sesame") {
		t.Error("the message holds the password")
	}
}

func TestFlagsComeFromTheEnvironmentAndAFile(t *testing.T) {
	t.Parallel()
	g := generate(t, "--changes", "500")
	r := g.route(t)
	config := writeFile(t, filepath.Join(t.TempDir(), "tasks.yaml"), fmt.Sprintf(`
kafka: [%s]
target: postgres://overridden
until-caught-up: true
tasks:
  other: {tables: NONE.%%}
  %s:
    source: file://%s
    dictionary: %s
    tables: [APP.%%]
`, r.kafka, r.task, g.path("logs"), g.path("dictionary.json")))
	cmd := programs.Redoline("run", "--task", r.task)
	cmd.Env = append(cmd.Env, "REDOLINE_CONFIG="+config, "REDOLINE_TARGET="+r.target)
	_, err := harness.Run(t.Context(), cmd)
	must(t, err)
	r.equals(g.path("state"))
}

func TestWrongUseExitsWith2(t *testing.T) {
	t.Parallel()
	misspelt := writeFile(t, filepath.Join(t.TempDir(), "c.yaml"), "tabels: APP.%\n")
	const task = " --task t --kafka unused"
	for args, want := range map[string]string{
		"replicate":                                        "unknown command",
		"capture":                                          "required flag",
		"run oracle://app:sesame@unused/s":                 `"oracle://app:…@unused/s"`,
		"redo dump":                                        "at least 1 arg",
		"tail --task a.b --kafka unused":                   "a task's name",
		"tail --start-at soon" + task:                      "neither a position",
		"apply --memory 5 --target x" + task:               "give a size",
		"capture --config " + misspelt:                     `"tabels" is not a flag`,
		"capture --source file:///x --tables APP.%" + task: "--dictionary",
		"capture --source ftp://x --tables APP.%" + task:   "--source",
		"capture --source file:///x --dictionary /x --tables APP" + task:            "SCHEMA.TABLE",
		"capture --source oracle://u:p@unused/s --tables APP.% --start-at 5" + task: "--mode cdc",
		"capture --source file:///x --dictionary /nil --tables APP.%" + task:        "no such file",
	} {
		result, _ := harness.Run(t.Context(), programs.Redoline(strings.Fields(args)...))
		if result.Status != 2 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%s: status %d, and %q lacks %q", args, result.Status, result.Stderr, want)
		}
	}
}
