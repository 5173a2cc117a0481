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

// strayBits watches a guard column for bits that no column is known to have. A
// dictionary that was guessed or typed can lack a column's bit, or miscount it.
type strayBits struct{ guard, known int }

func strayBitsOf(t *dictionary.Table) (all []strayBits) {
	for _, g := range t.Columns {
		known := 0
		for _, c := range t.Columns {
			if c.Guard == g.Name {
				known++
			}
		}
		if known > 0 || g.BitsSpent {
			all = append(all, strayBits{g.Position - 1, known})
		}
	}
	return all
}

// gained reports whether an update sets such a bit.
func (s strayBits) gained(row *redo.Row) bool {
	before, after := row.Before.At(s.guard), row.After.At(s.guard)
	for bit := s.known; bit < 8*len(after); bit++ {
		if isSet(after, bit) && !isSet(before, bit) {
			return true
		}
	}
	return false
}

func isSet(bits []byte, bit int) bool { return bit/8 < len(bits) && bits[bit/8]>>(bit%8)&1 != 0 }

// resolveBackfills gives the backfilled columns of a row's images their values.
func (t *Table) resolveBackfills(row *redo.Row, before, after [][]byte) error {
	stray := row.Op == schemas.OpUpdate && slices.ContainsFunc(t.strays, func(s strayBits) bool { return s.gained(row) })
	for i := range t.backfills {
		b := &t.backfills[i]
		// The bit may be this column's, and the update one from the default to NULL.
		if stray && !t.layout.Columns[b.column].NotNull && len(before[b.column]) == 0 && schemas.Value(after[b.column]).IsNull() {
			return redo.Gap(fmt.Sprintf("column %s was added with a default, and the dictionary does not tell whether an update made it NULL; grant SELECT on SYS.ECOL$", b.name))
		}
		if err := b.resolve(row, before, after); err != nil {
			return err
		}
	}
	return nil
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
	case isSet(bits, b.bit):
	case op == schemas.OpUpdate && b.guard >= 0 && bits == nil:
		image[b.column] = nil
	default:
		image[b.column] = b.value
	}
}
