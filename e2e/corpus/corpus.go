// Package corpus finds the real Oracle data that tests are judged against. The
// data is under other licences, so it lies beside the checkout, not in it.
package corpus

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Path returns the path of a file or folder of the corpus. Without the corpus
// it skips the test, or fails it when CI is set.
func Path(t testing.TB, elem ...string) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	root := filepath.Join(filepath.Dir(here), "..", "..", "..", "shared", "corpus")
	if _, err := os.Stat(root); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatalf("CI needs the corpus: %v", err)
		}
		t.Skipf("no corpus: %v", err)
	}
	return filepath.Join(append([]string{root}, elem...)...)
}
