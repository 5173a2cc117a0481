package table_test

import (
	"encoding/json"
	"testing"

	"redoline/pkg/table"
)

func TestIsUnique(t *testing.T) {
	keyed := &table.Table{Key: []string{"b", "a"}, UniqueKeys: [][]string{{"c"}}}
	if !keyed.IsUnique([]string{"a", "b"}) || !keyed.IsUnique([]string{"c"}) || keyed.Key[0] != "b" {
		t.Errorf("a key of %+v is not found, or was reordered", keyed)
	}
	if keyed.IsUnique([]string{"a"}) || new(table.Table).IsUnique(nil) {
		t.Error("part of a key, or no column at all, passes for a key")
	}
}

func TestAnUnknownKindIsRefused(t *testing.T) {
	for _, text := range []string{`{"kind":"vector"}`, `{"kind":""}`, `{"kind":3}`} {
		if err := json.Unmarshal([]byte(text), new(table.Type)); err == nil {
			t.Errorf("%s passes", text)
		}
	}
}
