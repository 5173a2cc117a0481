package deferred

import (
	"bytes"
	"slices"

	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/value"
	"redoline/capture/sorter"
	"redoline/schemas"
)

// assembler turns steps into changes. Oracle writes a row and then its LOBs, so
// the last change is held until a step comes that is not a part of it.
type assembler struct {
	*Completion
	visit func(*change) error
	held  *change
	// writes are those that no locator has ended yet, oldest first.
	writes []*write
	// selected is the cell of held that LogMiner's writes go to, or -1.
	selected int
	// orphan is the table of writes that came with none selected.
	orphan *tableState
}

// assemble visits the transaction's changes, which are the same on every call.
func (c *Completion) assemble(visit func(*change) error) error {
	a := &assembler{Completion: c, visit: visit, selected: -1}
	if err := c.eachStep(a.take); err != nil {
		return err
	}
	if err := a.release(); err != nil {
		return err
	}
	for _, w := range a.writes {
		c.gap(w.table, reasonNoRow)
	}
	a.adoptOrphan(nil)
	return nil
}

func (a *assembler) take(index int, e sorter.Entry, t *tableState) error {
	if t == nil {
		if err := a.release(); err != nil {
			return err
		}
		return a.visit(&change{index: index, entry: e})
	}
	e.Data = bytes.Clone(e.Data)
	s, err := redo.ParseStep(e)
	if err != nil {
		return err
	}
	switch s.Kind {
	case redo.Changed:
		return a.hold(a.newChange(index, t, &s.Row))
	case redo.Selected:
		return a.pick(index, t, &s)
	case redo.Doubted:
		return a.release()
	case redo.Begun:
		a.begin(t, s.LOB)
	case redo.Paged, redo.Loaded:
		a.addBlock(t, &s)
	case redo.Spoilt, redo.WrittenText, redo.WrittenBytes, redo.Trimmed:
		if s.Row.Mined {
			a.edit(t, &s)
		} else {
			a.spoil()
		}
	case redo.Noted:
	}
	return nil
}

func (a *assembler) newChange(index int, t *tableState, row *redo.Row) *change {
	ch := &change{index: index, table: t, row: *row, cells: make([]cell, len(t.layout.Columns)), doubtful: index < t.doubted}
	if rekeys(row, t.layout) && (ch.doubtful || row.DataObject == 0) {
		a.gap(t, "LogMiner does not show which row a change of key belongs to, or whether it was rolled back")
	}
	for _, i := range t.layout.Apart {
		ch.cells[i] = a.readLOB(ch, i)
	}
	return ch
}

// readLOB returns what a change does to a column that is apart.
func (a *assembler) readLOB(ch *change, column int) cell {
	row, l := &ch.row, ch.table.layout
	at := l.Columns[column].Position - 1
	stored := row.After.At(at)
	switch {
	case row.Op == schemas.OpDelete, stored == nil && row.Op == schemas.OpUpdate:
		return cell{state: unset}
	case row.KeyOnly, stored == nil && row.Mined && row.DataObject == 0:
		return cell{state: owed}
	case len(stored) == 0 && row.Op == schemas.OpUpdate && !assigns(row, at):
		return cell{state: unset}
	case len(stored) == 0:
		return cell{state: known, data: schemas.Null}
	case row.Mined && string(stored) == value.Locator:
		// LogMiner says EMPTY_CLOB() of any value, NULL too, that it may give later.
		return cell{state: owed, draft: &draft{whole: true}}
	}
	locator, ok := value.ParseLocator(stored)
	if !ok {
		return cell{state: owed}
	}
	c, w := cell{state: owed, lob: locator.ID}, a.end(locator.ID)
	switch {
	case w == nil && !assigns(row, at): // The row moved, or all its columns are logged.
		c.state = unset
	case l.Source.TransformedLOBs:
	case locator.Storage == value.InRow && (!row.Mined || len(locator.Data) > 0):
		c.set(l.Decoders[column], locator.Data)
	case w != nil:
		if data, whole := w.join(locator); whole {
			c.set(l.Decoders[column], data)
			c.paged = true
		}
	}
	return c
}

func (a *assembler) hold(ch *change) error {
	a.adoptOrphan(ch)
	if a.selected = -1; a.held != nil && ch.setsOnlyLOBs() && a.held.precedes(ch) {
		a.held.absorb(ch)
		return nil
	}
	err := a.release()
	a.held = ch
	return err
}

// release hands on the held change.
func (a *assembler) release() error {
	ch := a.held
	if a.held, a.selected = nil, -1; ch == nil {
		return nil
	}
	a.writes = slices.DeleteFunc(a.writes, func(w *write) bool { return w.owner == ch })
	for _, i := range ch.table.layout.Apart {
		c := &ch.cells[i]
		if c.draft != nil {
			c.draft.settle(c)
		}
		if ch.doubtful && c.state != unset {
			*c = cell{state: owed}
		}
	}
	if ch.row.KeyOnly || ch.doubtful && ch.row.Op == schemas.OpUpdate {
		ch.distrust()
	}
	if reason := ch.flaw(); reason != "" {
		a.gap(ch.table, reason)
	}
	return a.visit(ch)
}

// flaw says why the change cannot be published, if it cannot.
func (ch *change) flaw() string {
	row, l := &ch.row, ch.table.layout
	switch inIndex := l.Source.InIndex(); {
	case !inIndex && row.KeyColumns > 0:
		return ReasonUndeclaredIndex
	case inIndex && l.Source.Partitioning != nil:
		return "an index-organized table with partitions may have changed, which Redoline does not follow"
	case inIndex && !row.Mined && row.KeyColumns == 0:
		return ReasonOverflow
	case inIndex && (len(l.Identity) != len(l.Source.Key) || !row.Mined && row.KeyColumns != len(l.Identity) || ch.keyAfter() == nil):
		return "a change to the index-organized table does not show its whole key"
	case len(l.Identity) == 0 && row.Op != schemas.OpInsert:
		return "a row with a LOB was updated or deleted, and the table has no key to tell it from rows that differ only there"
	}
	return ""
}

// Gaps of index-organized tables.
const (
	ReasonOverflow        = "the overflow segment of the index-organized table changed, which Redoline does not decode"
	ReasonUndeclaredIndex = "its rows lie in an index, and the dictionary does not say that it is index-organized"
)
