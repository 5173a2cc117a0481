package display_test

import (
	"testing"

	"redoline/pkg/display"
)

func TestCount(t *testing.T) {
	for want, got := range map[string]string{
		"0 warnings": display.Count(0, "warning"), "1 warning": display.Count(1, "warning"),
		"2000 entries": display.Count(2000, "entry"), "2 more keys": display.Count(2, "more key"),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
