package stop_test

import (
	"fmt"
	"io"
	"testing"

	"redoline/pkg/stop"
)

func TestAStopPrintsAllThatItKnows(t *testing.T) {
	for position, want := range map[string]string{"": "hr.jobs: lost\nRemedy: reload", "SCN 5": "hr.jobs, at SCN 5: lost\nRemedy: reload"} {
		err := fmt.Errorf("%w", &stop.Error{Subject: "hr.jobs", Position: position, Problem: "lost", Remedy: "reload"})
		if err.Error() != want || !stop.Is(err) {
			t.Errorf("got %q, want the stop %q", err, want)
		}
	}
	if stop.Is(nil) || stop.Is(io.EOF) {
		t.Error("another error passes for a stop")
	}
}
