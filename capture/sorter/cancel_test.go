package sorter_test

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"redoline/capture/sorter"
	"redoline/schemas"
)

func TestCancelRemovesTheNewestMatchWhereverItLies(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		const budget = 600 << 10
		s, err := sorter.New(budget, dir, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		open := s.Begin("")
		var model []sorter.Entry
		for step := range rapid.IntRange(1, 120).Draw(t, "steps") {
			tag := rapid.IntRange(0, 15).Draw(t, "tag")
			if rapid.IntRange(0, 2).Draw(t, "action") > 0 {
				size := rapid.SampledFrom([]int{1, 40 << 10, 300 << 10}).Draw(t, "size")
				model = append(model, sorter.Entry{Table: tag, Op: schemas.OpInsert, Data: bytes.Repeat([]byte{byte(step)}, size)})
				if err := open.Add(model[len(model)-1], []byte{byte(tag)}); err != nil {
					t.Fatal(err)
				}
				continue
			}
			want := len(model)
			for want > 0 && model[want-1].Table != tag {
				want--
			}
			depth, err := open.Cancel(func(table int, got []byte) bool { return table == tag && got[0] == byte(tag) })
			if err != nil || depth != want {
				t.Fatalf("cancelled at depth %d, want %d: %v", depth, want, err)
			}
			if want > 0 {
				model = slices.Delete(model, want-1, want)
			}
		}
		err = open.Each(func(e sorter.Entry, last bool) error {
			if e.Table != model[0].Table || !bytes.Equal(e.Data, model[0].Data) || last != (len(model) == 1) {
				t.Fatalf("an entry differs, with %d to come", len(model))
			}
			model = model[1:]
			return nil
		})
		if err != nil || len(model) > 0 {
			t.Fatalf("%d entries are missing: %v", len(model), err)
		}
	})
}
