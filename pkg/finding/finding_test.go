package finding_test

import (
	"errors"
	"testing"

	"redoline/pkg/finding"
)

func TestASubjectIsNamedOnce(t *testing.T) {
	f := finding.FromError(errors.New("oracle://db:1521/HR: connection refused"), "oracle://db:1521/HR", "start it")
	if want := "error: oracle://db:1521/HR: connection refused\n  Fix: start it"; f.String() != want {
		t.Errorf("got %s", f)
	}
}
