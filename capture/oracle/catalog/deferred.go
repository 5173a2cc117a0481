package catalog

import (
	"regexp"
	"slices"

	"redoline/capture/oracle/deferred"
	"redoline/capture/oracle/redo"
	"redoline/capture/sorter"
	"redoline/schemas"
)

// Deferred implements [redo.Table].
func (t *Table) Deferred() bool { return t.patched != nil }

// InIndex implements [redo.Table].
func (t *Table) InIndex() bool { return t.Source.InIndex() }

// patchedEncoders returns those of AppendPatched, or nil if the table is not deferred.
func (t *Table) patchedEncoders() []schemas.Encoder {
	if len(t.layout.Apart) == 0 && !t.Source.InIndex() {
		return nil
	}
	encoders := slices.Clone(t.encoders)
	for _, i := range t.layout.Apart {
		encoders[i] = schemas.Encoded{}
	}
	return encoders
}

// AppendPatched implements [deferred.Table].
func (t *Table) AppendPatched(dst []byte, row *redo.Row, patch func(before, after [][]byte)) ([]byte, error) {
	if t.patched == nil {
		return dst, errAltered
	}
	// The images must not keep a large value alive.
	defer clear(t.after)
	t.noteBound(row)
	t.noteIndex(row)
	return t.appendRow(dst, row, t.patched, patch)
}

// noteIndex learns which index holds a table's rows from one of them, so that no
// other index is taken for it any more.
func (t *Table) noteIndex(row *redo.Row) {
	if s := t.Source; row.KeyColumns == 0 || s.IndexObject != 0 || s.Partitioning != nil {
		return
	}
	t.Source = t.Source.Clone()
	if t.Source.IndexObject = row.Object; row.Object == t.Source.Object+2 {
		t.Source.OverflowObject = t.Source.Object + 1
	}
	t.catalog.changed()
}

// Complete implements [redo.Catalog].
func (c *Catalog) Complete(commit sorter.Commit, steps, to *sorter.Transaction) error {
	work := deferred.Completion{Fetch: c.edge.Guard(commit.Position, c.options.Fetch), SCN: commit.Position, From: steps, To: to, Tables: func(id int) deferred.Table {
		if t := c.byID[id]; t != nil && t.layout != nil {
			return t
		}
		return nil
	}}
	return work.Run()
}

// indexOverflows finds the overflow segments. Oracle numbers one right after its table.
func (c *Catalog) indexOverflows() {
	c.byOverflow, c.partitionedIndex = map[uint32]*Table{}, nil
	for _, t := range c.tables {
		switch s := t.Source; {
		case !s.InIndex():
			continue
		case s.OverflowObject != 0:
			c.byOverflow[s.OverflowObject] = t
		case s.IndexObject == 0:
			c.byOverflow[s.Object+1] = t
		}
		if t.Source.Partitioning != nil {
			c.partitionedIndex = t
		}
	}
}

// transformsLOBs matches DDL that may make a LOB's bytes other than its content.
var transformsLOBs = regexp.MustCompile(`(?is)\bLOB\b.*\b(COMPRESS|DEDUPLICATE|ENCRYPT)\b|\b(N?CLOB|BLOB)\s+ENCRYPT\b`)

func (e *edit) noteLOBStorage(statement redo.Statement) {
	if !transformsLOBs.Match(statement.Text) {
		return
	}
	for _, t := range e.tables {
		if t.Source.Object == statement.Object && t.layout != nil {
			t.Source, e.dirty = t.Source.Clone(), true
			t.Source.TransformedLOBs, t.layout.Source = true, t.Source
		}
	}
}
