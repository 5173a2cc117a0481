package script_test

import (
	"slices"
	"strings"
	"testing"

	"redoline/e2e/orasim/script"
)

const sample = `-- connection a
INSERT INTO t VALUES ('a;b', q'[it's;]', 4 / 2); /* ; */ COMMIT;
BEGIN
  -- sleep 1
  FOR i IN 1..2 LOOP x := CASE WHEN i = 1 THEN 2 END; END LOOP;
  BEGIN NULL; END;
END;
/
EXEC p(1);
SELECT 1 FROM dual
/`

func TestSplitKnowsQuotesCommentsAndBlocks(t *testing.T) {
	block := strings.Join(strings.Split(sample, "\n")[2:7], "\n")
	want := []script.Step{
		{Line: 1, Text: "connection a", IsComment: true},
		{Line: 2, Text: "INSERT INTO t VALUES ('a;b', q'[it's;]', 4 / 2)"},
		{Line: 2, Text: "COMMIT"},
		{Line: 3, Text: block},
		{Line: 9, Text: "BEGIN p(1); END;"},
		{Line: 10, Text: "SELECT 1 FROM dual"},
	}
	if got := script.Split(sample); !slices.Equal(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func FuzzSplitKeepsTheOrderOfLines(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		line := 1
		for _, step := range script.Split(text) {
			if step.Line < line || step.Line > 1+strings.Count(text, "\n") {
				t.Fatalf("%+v follows line %d", step, line)
			}
			line = step.Line
		}
	})
}
