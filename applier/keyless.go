package applier

import "redoline/schemas"

// keyless follows a table with no key as a multiset: it counts the copies of
// each row that come and go. That takes every column of the old row.
type keyless struct {
	slab    *slab
	tallies []tally
	index   map[string]int
	text    []byte
}

type tally struct {
	row    schemas.Row
	copies int
}

func newKeyless(s *slab) *keyless { return &keyless{slab: s, index: map[string]int{}} }

func (k *keyless) add(images *schemas.Images) bool {
	if len(images.Before) > 0 && !k.count(k.slab.clone(images.Before), -1) {
		return false
	}
	if len(images.After) == 0 {
		return true
	}
	row := k.slab.row(len(images.After))
	copy(row, images.Before)
	merge(row, images)
	return k.count(row, 1)
}

func (k *keyless) count(row schemas.Row, copies int) bool {
	k.text = k.text[:0]
	for _, v := range row {
		k.text = schemas.AppendBytes(k.text, []byte(v))
	}
	if at, ok := k.index[string(k.text)]; ok {
		k.tallies[at].copies += copies
	} else {
		k.index[string(k.text)] = len(k.tallies)
		k.tallies = push(k.tallies, tally{row, copies})
	}
	return complete(row)
}

func (k *keyless) finish(net *TableNet) bool {
	for _, t := range k.tallies {
		for range t.copies {
			net.Inserts = append(net.Inserts, Row{Values: t.row})
		}
		for range -t.copies {
			net.Deletes = append(net.Deletes, Row{Key: t.row})
		}
	}
	return true
}
