package redo

import (
	"slices"
	"testing"
	"time"
)

func TestAReusedSlotIsAGapOrAnError(t *testing.T) {
	for name, c := range map[string]struct {
		running   bool
		successor uint32
		gapped    []string
	}{
		"a running database":  {true, 6, []string{"7.1.5"}},
		"a folder":            {false, 6, nil},
		"a second beginning":  {true, 5, nil},
		"an earlier sequence": {true, 4, nil},
	} {
		d := pluggedDecoder(t)
		d.AllThreads = c.running
		x := XID{Container: 3, Segment: 7, Slot: 1, Sequence: 5}
		err := d.Mine(9, time.Unix(1, 0), false, func(m *Mined) error {
			if err := m.Gap(x, pluggedTable{}, "something to lose"); err != nil {
				t.Fatal(err)
			}
			x.Sequence = c.successor
			return m.Begin(x)
		})
		var gapped []string
		for _, e := range d.ended {
			gapped = append(gapped, e.commit.ID)
		}
		if kept := !d.open[x.key()].rows.Empty(); !slices.Equal(gapped, c.gapped) || kept != (c.gapped == nil) || kept != (err != nil) {
			t.Errorf("%s: gapped %v, kept the rows: %t, error: %v", name, gapped, kept, err)
		}
	}
}
