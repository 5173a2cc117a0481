package database

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/ddl"
	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/value"
)

// addedColumn is a row of SYS.ECOL$: a column that was added with a default.
type addedColumn struct {
	internalID int
	guarded    bool
	bit        int
	stored     []byte
}

// readBackfills finds the columns that old rows do not store. Where it is in
// doubt it leaves out the guard or the default: a reader then reports such a
// value as unknown, and never as a wrong one.
func (r *reading) readBackfills(ctx context.Context) error {
	if !r.hasECOL {
		for _, t := range r.tables {
			t.guessBackfills()
		}
		return nil
	}
	values, err := r.header.Values()
	if err != nil {
		return err
	}
	added := map[uint32][]addedColumn{}
	err = r.session.Each(ctx, "SELECT TABOBJ#, COLNUM, GUARD_ID, BINARYDEFVAL FROM SYS.ECOL$ ORDER BY COLNUM", func(row *connect.Row) {
		object := row.Uint32()
		added[object] = append(added[object], addedColumn{row.Int(), !row.IsNull(), row.Int(), row.Bytes()})
	})
	for _, t := range r.tables {
		t.markBackfills(added[t.Object], values)
	}
	return err
}

func (t *definition) guardIndex() int {
	return slices.IndexFunc(t.columns, func(c column) bool { return c.isSystem() && c.dataType == dictionary.GuardType })
}

func (t *definition) markBackfills(added []addedColumn, values *value.Database) {
	guard, counted := t.guardIndex(), 0
	for _, a := range added {
		i := slices.IndexFunc(t.columns, func(c column) bool { return c.internalID == a.internalID })
		if i < 0 || t.stored(t.columns[i].name) == nil {
			continue
		}
		c, initial := t.stored(t.columns[i].name), strings.TrimSpace(t.columns[i].initial)
		c.Backfilled = !c.Ignore
		// Today's default is the one that the column was added with if it has the same bytes.
		if decoder, err := values.Column(c.Type); err == nil && c.Backfilled {
			if stored, ok := ddl.Constant(initial, decoder); ok && len(stored) > 0 && bytes.Equal(stored, a.stored) {
				c.Backfill = initial
			}
		}
		switch {
		case !a.guarded || guard < 0:
		case a.bit == counted: // Readers find a column's bit by counting.
			c.Guard = t.columns[guard].name
			counted++
		default:
			c.Backfill, t.stored(t.columns[guard].name).BitsSpent = "", true
		}
	}
}

// guessBackfills marks every column that can have been added with a default: one
// that is NOT NULL, or that follows the guard. Only the first of those that
// follow it is sure of its bit.
func (t *definition) guessBackfills() {
	guard := t.guardIndex()
	for i, raw := range t.columns {
		c := t.stored(raw.name)
		follows := guard >= 0 && i > guard
		if c == nil || i == 0 || raw.identity || raw.initial == "" && !c.Unused || !follows && !c.NotNull {
			continue
		}
		c.Backfilled = !c.Ignore
		switch {
		case follows && i == guard+1:
			c.Guard = t.columns[guard].name
		case follows:
			t.stored(t.columns[guard].name).BitsSpent = true
		}
	}
	t.BackfillsGuessed = guard >= 0
}
