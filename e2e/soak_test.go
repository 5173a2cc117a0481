//go:build soak

package e2e_test

import (
	"testing"
	"time"
)

func TestSoakOneTransactionOfFiveMillionRows(t *testing.T) {
	const limit = 256_000_000
	g := generate(t, "--workload", "bulk", "--changes", "5000000")
	r := g.route(t)
	r.patience = 20 * time.Minute
	for _, service := range []string{"capture", "apply"} {
		result := r.catchUp(service)
		t.Logf("%s: %d MB resident at most, %s", service, result.PeakBytes/1e6, result.Wall.Round(time.Second))
		if result.PeakBytes >= limit {
			t.Errorf("%s passed %d MB", service, limit/1_000_000)
		}
	}
	r.equals(g.path("state"))
}

func TestSoakAMillionChangesThroughKills(t *testing.T) { survivesKills(t, 1_000_000, 15, 5) }
