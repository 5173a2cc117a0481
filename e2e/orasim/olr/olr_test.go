package olr_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"redoline/e2e/orasim/olr"
	"redoline/e2e/orasim/redolog"
	"redoline/e2e/orasim/workload"
)

func TestOpenLogReplicatorReadsTheSimulatorsRecord(t *testing.T) {
	binary := os.Getenv("OLR_BIN")
	if binary == "" {
		t.Skip("OLR_BIN does not name OpenLogReplicator's binary")
	}
	formats := []redolog.Config{
		{Version: "19", BlockSize: 512, Plain: true},
		{Version: "19", BlockSize: 512},
		{Version: "12.2", BlockSize: 1024, Container: 3},
		{Version: "23", BlockSize: 4096, Container: 4, StartSCN: 1<<32 - 1000},
		{Version: "21", BlockSize: 512, BigEndian: true, StartSCN: 0x0d05e761b453},
		{Version: "23", BlockSize: 1024, BigEndian: true, Container: 3},
		{Version: "12.2", BlockSize: 4096, BigEndian: true},
	}
	for seed, format := range formats {
		format.LogSize = 2 << 20
		for name, changes := range map[string]int{workload.Orders: 10_000, workload.Shapes: 2000, workload.Bulk: 1000} {
			t.Run(fmt.Sprintf("%s/%d", name, seed), func(t *testing.T) {
				o := workload.Options{Dir: readableDir(t), Workload: name, Changes: changes, Seed: uint64(seed), Record: true, Redo: format}
				if _, err := workload.Generate(o); err != nil {
					t.Fatal(err)
				}
				want, err := os.ReadFile(filepath.Join(o.Dir, workload.RecordFile))
				if err != nil {
					t.Fatal(err)
				}
				var got strings.Builder
				messages, err := olr.Decode(t.Context(), binary, filepath.Join(o.Dir, workload.LogsDir), &got)
				if err != nil || strings.Contains(messages, " ERROR ") {
					t.Fatalf("%v\n%s", err, messages)
				}
				compare(t, got.String(), string(want))
			})
		}
	}
}

// readableDir returns a temporary folder that another user can read.
func readableDir(t *testing.T) string {
	dir := t.TempDir()
	if err := os.Chmod(filepath.Dir(dir), 0o755); err != nil {
		t.Fatal(err)
	}
	return dir
}

func compare(t *testing.T, got, want string) {
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("row %d differs:\n got %.600s\nwant %.600s", i+1, gotLines[i], wantLines[i])
		}
	}
	t.Logf("%d rows agree", len(wantLines)-1)
}
