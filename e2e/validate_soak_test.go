//go:build soak

package e2e_test

import (
	"strings"
	"testing"
	"time"

	"redoline/e2e/harness"
	"redoline/e2e/orasim/server"
)

func TestSoakAHundredValidationsRaiseNoAlarm(t *testing.T) {
	forBothSources(t, func(_ *testing.T, a *audited) {
		p := a.runLive(5)
		a.rest = 15 * time.Millisecond
		a.keepWriting()
		a.raisesNoAlarm(100)
		a.findsAndRepairsFaults(p)
	})
}

func TestSoakValidationDoesNotShareADecoder(t *testing.T) {
	t.Parallel()
	l := newLive(t, server.Options{}, "binary", "--mode", "full-load-and-cdc")
	l.sql("CREATE TABLE t (id NUMBER(2) PRIMARY KEY, g BINARY_DOUBLE);\nINSERT INTO t VALUES (1, 0.1);\nCOMMIT;")
	a := &audited{route: l.route, url: l.primary}

	// The same binary loads and validates, with a decoder that sets a float's last bit.
	faulty, err := harness.BuildRedoline(t.Context(), t.TempDir(), &harness.Defect{File: "capture/oracle/value/binary.go", Old: "Uint64(stored))))", New: "Uint64(stored))|1))"})
	must(t, err)
	_, err = harness.Run(t.Context(), faulty.Redoline(a.args("run", "--until-caught-up")...))
	must(t, err)
	result, _ := harness.Run(t.Context(), faulty.Redoline(a.args("validate", "--source", a.url, "--repair", "--yes")...))
	if result.Status != 1 || !strings.Contains(result.Stdout, `g: source "0.1", target "0.10000000000000002"`) || !strings.Contains(result.Stderr, "even when written anew") {
		t.Fatalf("got %+v", result)
	}
}
