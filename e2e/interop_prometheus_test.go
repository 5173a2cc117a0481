//go:build interop

package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"redoline/e2e/harness"
	"redoline/e2e/orasim/server"
	"redoline/e2e/services"
)

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	program, err := services.Debian(t.Context(), "promtool", "prometheus")
	must(t, err)
	cmd := exec.Command(program, args...)
	cmd.Stdin = strings.NewReader(input)
	if result, err := harness.Run(t.Context(), cmd); err != nil {
		t.Fatal(err, result.Stdout)
	}
}

func TestInteropPromtoolAcceptsWhatIsDeployed(t *testing.T) {
	t.Parallel()
	promtool(t, "", "check", "config", "--syntax-only", "../deploy/prometheus/prometheus.yml", "../deploy/cloudwatch/prometheus.yml")
	promtool(t, "", "test", "rules", "../deploy/prometheus/alerts_test.yml")
}

// series returns how many series a query gives.
func series(t *testing.T, prometheus *services.Web, query string) int {
	t.Helper()
	response, err := http.PostForm(prometheus.URL+"/api/v1/query", url.Values{"query": {query}})
	must(t, err)
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct{ Result []json.RawMessage }
	}
	if must(t, json.NewDecoder(response.Body).Decode(&answer)); answer.Error != "" {
		t.Fatalf("%s: %s", query, answer.Error)
	}
	return len(answer.Data.Result)
}

func TestInteropPrometheusRaisesTheAlerts(t *testing.T) {
	t.Parallel()
	l := newLive(t, server.Options{}, "binary")
	l.patience = 5 * time.Minute
	l.sql("CREATE TABLE pay (id NUMBER(9) PRIMARY KEY, amount NUMBER(9));")
	// Logs are kept for half a minute longer than the alert's threshold.
	capture, apply := l.listen("capture", "--log-retention", "2h30s"), l.listen("apply")
	l.awaitLog(capture.Process, "capturing")
	l.sql("INSERT INTO pay VALUES (1, 10);\nCOMMIT;")
	l.awaitRows(apply.Process, "SELECT amount FROM app.pay", "10")

	rules, err := filepath.Abs("../deploy/prometheus/alerts.yml")
	must(t, err)
	prometheus, err := services.StartPrometheus(t.Context(), fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: redoline, static_configs: [{targets: [%q, %q]}]}]
`, rules, strings.TrimPrefix(capture.address, "http://"), strings.TrimPrefix(apply.address, "http://")))
	must(t, err)
	t.Cleanup(func() { must(t, prometheus.Stop()) })
	gives := func(query string, want int) {
		t.Helper()
		l.await(fmt.Sprintf("%s gives %d series", query, want), func() bool { return series(t, prometheus, query) == want }, apply.Process)
	}
	gives("count_over_time(redoline_task_heartbeat_age_seconds[1m]) > 3", 2)
	if series(t, prometheus, `ALERTS{severity="critical"}`) > 0 {
		t.Error("a healthy task raises an alert")
	}
	for _, p := range []listener{capture, apply} {
		_, metrics := p.get("/metrics")
		promtool(t, metrics, "check", "metrics")
	}

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	must(t, json.Unmarshal([]byte(readFile(t, "../deploy/grafana/redoline.json")), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			query := strings.NewReplacer("$task", l.task, "$__rate_interval", "1m").Replace(target.Expr)
			if series(t, prometheus, query) == 0 && !strings.Contains(query, "load_chunks") {
				t.Errorf("the dashboard's %s gives nothing", query)
			}
		}
	}

	l.exec("DELETE FROM app.pay")
	l.sql("UPDATE pay SET amount = 11;\nCOMMIT;")
	l.awaitLog(apply.Process, "stopped")
	capture.Kill()
	gives(`ALERTS{alertstate="firing", alertname=~"Redoline(CaptureDead|ApplierStopped|SourceLogsExpiring)"}`, 3)
}
