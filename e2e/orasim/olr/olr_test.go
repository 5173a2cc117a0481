package olr_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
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
		// OpenLogReplicator crashes on the simulator's undo records of three parts. In larger blocks they have two.
		format.LogSize, format.UndoBlockSize = 2<<20, 32768
		for name, changes := range map[string]int{workload.Orders: 10_000, workload.Shapes: 2000, workload.Bank: 3000, workload.Bulk: 1000} {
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
				compare(t, got.String(), string(want), name == workload.Shapes)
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

// compare requires the same lines, but with chained set it allows the two known differences.
func compare(t *testing.T, got, want string, chained bool) {
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	if len(gotLines) != len(wantLines) {
		t.Errorf("got %d rows, want %d", len(gotLines)-1, len(wantLines)-1)
	}
	excused := 0
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] == wantLines[i] {
			continue
		}
		if excused++; !chained || !differsAsKnown(parse(t, gotLines[i]), parse(t, wantLines[i])) {
			t.Fatalf("row %d differs:\n got %.600s\nwant %.600s", i+1, gotLines[i], wantLines[i])
		}
	}
	t.Logf("%d rows are the same, and %d differ as known", len(wantLines)-1-excused, excused)
}

type change struct {
	XID, Op, RowID string
	SCN            uint64 `json:"commit_scn"`
	Object         uint32
	Before, After  map[int]string
}

func parse(t *testing.T, line string) (c change) {
	if err := json.Unmarshal([]byte(line), &c); err != nil {
		t.Fatalf("%.200q: %v", line, err)
	}
	return c
}

// differsAsKnown allows two things, both in rows with a value split between pieces.
// OpenLogReplicator can leave out an updated column that was and stays NULL, and it
// loses one of the two middle parts of a value in four pieces.
func differsAsKnown(got, want change) bool {
	// In the blocks of 2 KiB of the table CHAINED, a middle part has so many hex digits.
	const chainedTable, middlePart = 73020, 2 * 1830
	for position, before := range want.Before {
		if _, told := got.Before[position]; !told && want.Op == "update" && before == "" && want.After[position] == "" {
			delete(want.Before, position)
			delete(want.After, position)
		}
	}
	for _, images := range [][2]map[int]string{{got.Before, want.Before}, {got.After, want.After}} {
		for position, whole := range images[1] {
			if want.Object == chainedTable && len(whole) > 2*middlePart && len(images[0][position]) == len(whole)-middlePart {
				images[0][position] = whole
			}
		}
	}
	return reflect.DeepEqual(got, want)
}
