package catalog

import (
	"errors"
	"fmt"
	"time"

	"redoline/capture/oracle/deferred"
	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/value"
	"redoline/pkg/stop"
	"redoline/pkg/table"
	"redoline/schemas"
)

var errAltered = redo.Gap("the table's columns changed while a transaction that had changed its rows was open")

// Table is a table that the task follows.
type Table struct {
	record
	catalog *Catalog
	// layout is nil for a table whose definition was never known.
	layout *dictionary.Layout

	encoders []schemas.Encoder
	// patched is nil unless the table is deferred.
	patched   []schemas.Encoder
	positions []int
	backfills []backfill
	strays    []strayBits
	// segment is the data object of the last row.
	segment uint32
	// unbounded holds the interval partitions whose bounds are not known yet.
	unbounded map[uint32]bool
	// lastBlock is when a write that names no transaction was last read.
	lastBlock time.Time

	before, after [][]byte
	rowID         []byte
}

// ID implements [redo.Table].
func (t *Table) ID() int { return t.record.ID }

// Name implements [redo.Table].
func (t *Table) Name() table.Name { return t.Source.FullName() }

// Layout returns how the table's rows are stored, or nil if that was never known.
func (t *Table) Layout() *dictionary.Layout { return t.layout }

// lay works out from t.Source how to encode rows.
func (t *Table) lay() error {
	if len(t.Source.Columns) == 0 {
		return nil
	}
	layout, err := t.Source.Layout(t.catalog.values)
	if err != nil {
		return err
	}
	layout.Definition.Omitted = omitted(t.Source)
	t.layout, t.encoders, t.positions, t.segment = layout, nil, nil, 0
	for i, c := range layout.Columns {
		t.encoders, t.positions = append(t.encoders, layout.Decoders[i]), append(t.positions, c.Position-1)
	}
	t.before, t.after = make([][]byte, len(t.positions)), make([][]byte, len(t.positions))
	t.backfills, t.strays, t.patched = backfillsOf(t.Source, layout), strayBitsOf(t.Source), t.patchedEncoders()
	return nil
}

// AppendRow implements [redo.Table].
func (t *Table) AppendRow(dst []byte, row *redo.Row) ([]byte, error) {
	return t.appendRow(dst, row, t.encoders, nil)
}

func (t *Table) appendRow(dst []byte, row *redo.Row, encoders []schemas.Encoder, patch func(before, after [][]byte)) (_ []byte, err error) {
	switch {
	case row.KeyColumns > 0 && patch == nil:
		return dst, redo.Gap(deferred.ReasonUndeclaredIndex)
	case t.Lost != "":
		return dst, redo.Gap(t.Lost)
	case row.SCN < t.Altered:
		return dst, errAltered
	case max(len(row.Before), len(row.After)) > t.layout.Width:
		return dst, t.misfit(row, fmt.Sprintf("a row has %d columns, and the dictionary has %d", max(len(row.Before), len(row.After)), t.layout.Width))
	case row.DataObject != t.segment && !row.Replay:
		t.noteSegment(row.Object, row.DataObject)
		t.noteBound(row)
	}
	var before, after [][]byte
	if row.Op != schemas.OpInsert {
		before = t.pick(t.before, row.Before, row.Op)
	}
	if row.Op != schemas.OpDelete {
		after = t.pick(t.after, row.After, row.Op)
	}
	if len(t.backfills) > 0 {
		if err := t.resolveBackfills(row, before, after); err != nil {
			return dst, err
		}
	}
	t.rowID = value.AppendRowID(t.rowID[:0], row.DataObject, row.DBA, row.Slot)
	if patch != nil {
		if patch(before, after); row.DataObject == 0 {
			t.rowID = t.rowID[:0]
		}
	}
	if dst, err = schemas.AppendChange(dst, t.rowID, encoders, before, after); err != nil {
		return dst, t.explain(row, err)
	}
	return dst, nil
}

// pick takes the task's columns from a stored image. Only an update leaves any
// out; elsewhere a column that is not stored is NULL.
func (t *Table) pick(image [][]byte, stored redo.Image, op schemas.Op) [][]byte {
	for i, position := range t.positions {
		if image[i] = stored.At(position); image[i] == nil && op != schemas.OpUpdate {
			image[i] = schemas.Null
		}
	}
	return image
}

func (t *Table) explain(row *redo.Row, err error) error {
	failed, ok := errors.AsType[*schemas.ColumnError](err)
	if !ok {
		return err
	}
	c := t.layout.Columns[failed.Column]
	problem := fmt.Sprintf("column %s (%s, position %d): %v", c.Name, c.Type, c.Position, failed.Err)
	if errors.Is(err, value.ErrUnsupported) {
		return redo.Gap(problem)
	}
	return t.misfit(row, problem)
}

func (t *Table) misfit(row *redo.Row, problem string) error {
	if t.catalog.options.File == "" {
		return redo.Gap(problem)
	}
	return &stop.Error{
		Subject:  fmt.Sprintf("dictionary %s, table %s (object %d)", t.catalog.options.File, t.Source.FullName(), row.Object),
		Position: fmt.Sprintf("SCN %d", row.SCN), Problem: "the logs do not fit it: " + problem,
		Remedy: "correct the table's object id or columns, as they were at that SCN, and run the same command again; `redoline redo dump` shows the stored bytes",
	}
}
