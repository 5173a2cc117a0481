package catalog

import (
	"slices"
	"strings"
	"testing"
	"time"

	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/redo"
	"redoline/pkg/mapping"
	"redoline/schemas"
)

// A restart must give the entries of the run before it, gaps included.
func TestARestoredCatalogGivesASegmentTheSameGaps(t *testing.T) {
	d, err := dictionary.Parse(strings.NewReader(`{"container":0,"tables":[
		{"schema":"A","name":"T","object":8,"columns":[{"name":"ID","type":"NUMBER(9)"}]},
		{"schema":"A","name":"U","object":9,"columns":[{"name":"ID","type":"NUMBER(9)"}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	rules, _ := mapping.Parse("%.%")
	running, err := New(d, Options{Rules: rules})
	if err != nil {
		t.Fatal(err)
	}
	gaps := func(c *Catalog, minute int64) (names []string) {
		tables, err := c.Unlogged(redo.SegmentWrite{DataObject: 20, Time: time.Unix(60*minute, 0)})
		if err != nil {
			t.Fatal(err)
		}
		for _, owner := range tables {
			names = append(names, owner.Name().Table)
		}
		return names
	}
	if got := gaps(running, 1); !slices.Equal(got, []string{"T", "U"}) {
		t.Fatalf("a segment that may be either table's gave gaps to %v", got)
	}
	row := redo.Row{Op: schemas.OpInsert, Object: 8, DataObject: 21, After: redo.Image{{0xc1, 2}}}
	if _, err := running.ByObject(8).AppendRow(nil, &row); err != nil {
		t.Fatal(err)
	}
	restored, err := Restore(running.Snapshot()().Bytes, Options{Rules: rules})
	if err != nil {
		t.Fatal(err)
	}
	if first, again := gaps(running, 2), gaps(restored, 2); !slices.Equal(first, again) || !slices.Contains(first, "U") {
		t.Errorf("once T is known to have another segment, the gaps are for %v, and after a restart for %v", first, again)
	}
}
