package catalog

import (
	"fmt"
	"slices"

	"redoline/capture/oracle/ddl"
	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/redo"
	"redoline/schemas"
)

// backfill is a column that was added with a default. A row that is older
// stores nothing there, and yet reads as the default.
type backfill struct {
	name   string
	column int
	// value is the default as Oracle would store it, or nil if it is not known.
	value []byte
	// A column that allows NULL has a bit in a hidden guard column, set once the
	// row has a value or a NULL of its own. guard is -1 for none.
	guard, bit int
}

func backfillsOf(t *dictionary.Table, layout *dictionary.Layout) (all []backfill) {
	for i, c := range layout.Columns {
		if !c.Backfilled {
			continue
		}
		b := backfill{name: c.Name, column: i, guard: -1}
		if stored, ok := ddl.Constant(c.Backfill, layout.Decoders[i]); ok && len(stored) > 0 {
			b.value = stored
		}
		if at := slices.IndexFunc(t.Columns, func(g dictionary.Column) bool { return g.Name == c.Guard }); at >= 0 {
			b.guard = t.Columns[at].Position - 1
		}
		for _, other := range t.Columns {
			if other.Guard == c.Guard && other.Position < c.Position {
				b.bit++
			}
		}
		all = append(all, b)
	}
	return all
}

// resolve replaces a NULL that may stand for the default. Where it cannot tell,
// the column becomes one that was not logged.
func (b *backfill) resolve(row *redo.Row, before, after [][]byte) error {
	hadOwn := len(before) > 0 && len(before[b.column]) > 0
	if before != nil {
		b.replace(before, row.Before, row.Op)
	}
	if after == nil || hadOwn {
		return nil
	}
	if b.replace(after, row.After, row.Op); row.Op == schemas.OpInsert && after[b.column] == nil {
		return redo.Gap(fmt.Sprintf("a row that moved does not store column %s, and the default that it was added with is not known", b.name))
	}
	return nil
}

func (b *backfill) replace(image [][]byte, stored redo.Image, op schemas.Op) {
	if !schemas.Value(image[b.column]).IsNull() {
		return
	}
	var bits []byte
	if b.guard >= 0 {
		bits = stored.At(b.guard)
	}
	switch {
	case b.bit/8 < len(bits) && bits[b.bit/8]>>(b.bit%8)&1 != 0:
	case op == schemas.OpUpdate && b.guard >= 0 && bits == nil:
		image[b.column] = nil
	default:
		image[b.column] = b.value
	}
}
