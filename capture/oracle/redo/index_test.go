package redo

import (
	"encoding/hex"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"redoline/capture/sorter"
	"redoline/schemas"
)

func TestRealIndexEntries(t *testing.T) {
	// Each position is spelt by the length of its value.
	want := map[string][]string{
		"iot-update-whole-nonkey": {"2 8 9 0 0 0 0 > 2 8 9 11 12 13 14"},
		"iot-update-columns":      {"2 8 9 0 0 11 0 > 2 8 9 11 12 13 14", "2 8 9 11 12 13 14 > 2 8 9 12 14 16 14"},
	}
	lengths := func(image map[string]*string) (text []string) {
		for position := 1; position <= len(image); position++ {
			n := 0
			if v := image[fmt.Sprint(position)]; v != nil {
				n = hex.DecodedLen(len(*v))
			}
			text = append(text, fmt.Sprint(n))
		}
		return text
	}
	for _, c := range realCases(t) {
		if !strings.HasPrefix(c.name, "iot-") {
			continue
		}
		rows, gaps := decodeAll(t, c.records(t))
		if len(gaps) > 0 || len(rows) != c.Facts.Rows {
			t.Fatalf("%s: got %d rows and the gaps %q", c.name, len(rows), gaps)
		}
		for _, row := range rows {
			shape := strings.Join(lengths(row.Before), " ") + " > " + strings.Join(lengths(row.After), " ")
			if row.Op != c.Facts.Op || row.Object != c.Facts.Object || !strings.Contains(strings.Join(want[c.name], ","), shape) {
				t.Errorf("%s: got an %s of object %d: %s", c.name, row.Op, row.Object, shape)
			}
			for i, column := range c.Facts.Key {
				if position := fmt.Sprint(i + 1); *row.Before[position] != column || *row.After[position] != column {
					t.Errorf("%s: key column %s differs", c.name, position)
				}
			}
		}
		delete(want, c.name)
	}
	if len(want) > 0 {
		t.Errorf("the corpus lacks %v", want)
	}
}

// FuzzStep passes if whatever reads as a step is written back as the same step.
func FuzzStep(f *testing.F) {
	row := Row{Op: schemas.OpUpdate, Object: 7, Before: Image{{1}, nil}, After: Image{null, {2}}, Mined: true, KeyColumns: 1}
	f.Add((&Step{Row: row, LOB: []byte("id"), Data: null, Number: -1}).append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := ParseStep(sorter.Entry{Data: data})
		if err != nil {
			return
		}
		if again, err := ParseStep(sorter.Entry{Data: s.append(nil)}); err != nil || !reflect.DeepEqual(again, s) {
			t.Fatalf("%+v comes back as %+v: %v", s, again, err)
		}
	})
}
