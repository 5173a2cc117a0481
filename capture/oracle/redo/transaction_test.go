package redo

import (
	"slices"
	"testing"
	"time"
)

func TestAReusedSlotDropsOnlyATransactionThatIsSurelyDead(t *testing.T) {
	for name, c := range map[string]struct {
		running   bool
		successor uint32
		dropped   []string
	}{
		"a running database":  {true, 6, []string{"7.1.5"}},
		"a folder":            {false, 6, nil},
		"a second beginning":  {true, 5, nil},
		"an earlier sequence": {true, 4, nil},
	} {
		var dropped []string
		d := pluggedDecoder(t)
		if c.running {
			d.OnDead = func(id string, _ int, _ SCN) { dropped = append(dropped, id) }
		}
		x := XID{Container: 3, Segment: 7, Slot: 1, Sequence: 5}
		err := d.Mine(9, time.Unix(1, 0), false, func(m *Mined) error {
			if err := m.Gap(x, pluggedTable{}, "something to lose"); err != nil {
				t.Fatal(err)
			}
			x.Sequence = c.successor
			return m.Begin(x)
		})
		if kept := !d.open[x.key()].rows.Empty(); !slices.Equal(dropped, c.dropped) || kept != (c.dropped == nil) || kept != (err != nil) {
			t.Errorf("%s: dropped %v, kept the rows: %t, error: %v", name, dropped, kept, err)
		}
	}
}
