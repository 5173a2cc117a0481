package deferred

import (
	"slices"
	"unicode/utf8"

	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/value"
	"redoline/pkg/table"
	"redoline/schemas"
)

// draft is the start of a LOB, as far as LogMiner's writes have given it without
// a hole. Its units are bytes, or for text code points.
type draft struct {
	data  []byte
	units int64
	// whole is set if the LOB ends where data does: it was empty, or was trimmed there.
	whole, spoilt bool
	// wide is set by a character beyond U+FFFF, which Oracle may count as two.
	wide bool
}

// settle makes a whole draft the cell's value.
func (d *draft) settle(c *cell) {
	if *c = (cell{state: owed}); d.whole && !d.spoilt && d.units > 0 {
		*c = cell{state: known, data: schemas.AppendBytes(nil, d.data)}
	}
}

// pick starts, or goes on with, the writes to a column of a row.
func (a *assembler) pick(index int, t *tableState, s *redo.Step) error {
	column := int(s.Number)
	if a.selected = -1; s.Row.Op == 0 {
		return nil
	}
	if !slices.Contains(t.layout.Apart, column) {
		a.gap(t, redo.ReasonUnknownLOB)
		return nil
	}
	if err := a.hold(a.newChange(index, t, &s.Row)); err != nil {
		return err
	}
	if c := &a.held.cells[column]; c.draft == nil {
		*c = cell{state: owed, draft: new(draft)}
	}
	a.selected = column
	return nil
}

func (a *assembler) edit(t *tableState, s *redo.Step) {
	if a.selected < 0 || a.held.table != t {
		if a.orphan != t {
			a.adoptOrphan(nil)
		}
		a.orphan = t
		return
	}
	d, column := a.held.cells[a.selected].draft, t.layout.Decoders[a.selected]
	isText := column.Type.Kind == table.Text
	switch {
	case d.spoilt:
	case t.layout.Source.TransformedLOBs:
		d.spoilt = true
	case column.Class == value.LOB && s.Kind == redo.Trimmed && s.Number == d.units && !d.wide:
		d.whole = true
	case column.Class != value.LOB || s.Number != d.units+1 || len(d.data)+len(s.Data) > value.MaxLOBBytes:
		*d = draft{spoilt: true}
	case s.Kind == redo.WrittenText && isText:
		d.data, d.units = append(d.data, s.Data...), d.units+int64(utf8.RuneCount(s.Data))
		d.wide = d.wide || slices.ContainsFunc(s.Data, func(b byte) bool { return b >= 0xf0 })
	case s.Kind == redo.WrittenBytes && !isText:
		d.data, d.units = append(d.data, s.Data...), d.units+int64(len(s.Data))
	default:
		*d = draft{spoilt: true}
	}
}

// adoptOrphan accounts for writes that named no row. They can come just ahead of
// their insert, whose LOBs are then fetched.
func (a *assembler) adoptOrphan(next *change) {
	if t := a.orphan; t != nil && (next == nil || next.table != t || next.row.Op != schemas.OpInsert) {
		a.gap(t, reasonNoRow)
	} else if t != nil {
		for _, i := range t.layout.Apart {
			next.cells[i] = cell{state: owed}
		}
	}
	a.orphan = nil
}
