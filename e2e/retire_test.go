package e2e_test

import (
	"testing"

	"redoline/e2e/orasim/server"
)

func TestANewTaskTakesOverAKeylessTableWithoutDoublingIt(t *testing.T) {
	t.Parallel()
	l := newLoading(t, server.Options{}, "binary", "--task-settings", settingsFile(t, `{"FullLoadSettings": {"TargetTablePrepMode": "DO_NOTHING"}}`))
	l.sql("CREATE TABLE t (id NUMBER(9));\nALTER TABLE t ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;\n" + fill("t", 2))
	first := l.task + "_first"
	l.ends(l.start("run", "--mode", "full-load", "--task", first), 0)
	l.ends(l.start("run", "--mode", "full-load", "--task", first), 0, "capture loads nothing", "redoline reload")
	l.ends(l.startBare("check", "--source", l.primary, "--tables", "APP.T", "--target", l.target), 0, "it has rows already")
	l.stops("run", 1, "would double them", "redoline retire --task "+first)
	// The target can be released after the topics have gone.
	l.ends(l.startBare("retire", "--task", first, "--yes"), 0)
	l.ends(l.startBare("retire", "--task", first, "--target", l.target, "--yes"), 0, "other tasks may load them")
	l.ends(l.reload("APP.T", "--yes"), 0)
	l.catchUp("run")
	l.expect("TABLE app.t ORDER BY id", "1\n2")
}
