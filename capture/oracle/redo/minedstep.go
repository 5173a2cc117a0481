package redo

import (
	"bytes"

	"redoline/schemas"
)

// LogMiner gives a change to a deferred table a placeholder for its ROWID, and
// undoes all the rows of one statement with one. So its rollbacks are followed by
// their order, newest first, and where that leaves doubt by a [Doubted] step.

// Tags of steps that no undo row matches alone. The others start with an operation.
const (
	tagPart  = 'p'
	tagDoubt = '?'
)

const reasonNoMatch = "a rollback matches none of the transaction's changes"

// Defer adds a step of a deferred table. An update is whole if it is known to be
// all that a statement did to its row.
func (m *Mined) Defer(x XID, table Table, s *Step, whole bool) error {
	t, err := m.find(x)
	if err != nil || t.rows.IsVoid(table.ID()) {
		return err
	}
	if m.tag = append(m.tag[:0], tagPart); s.Kind == Changed && (whole || s.Row.Op != schemas.OpUpdate) {
		m.tag = appendMinedTag(m.tag[:0], s.Row.Op, &s.Row)
	}
	s.Row.Mined = true
	return m.decoder().addStep(t, table, s, m.tag)
}

// undoDeferredInsert removes the table's latest insert, and the steps after it.
func (t *transaction) undoDeferredInsert(table Table) error {
	for doubted := false; ; {
		var kind byte
		found, err := t.cancel(func(id int, tag []byte) bool {
			if id == table.ID() && len(tag) > 0 {
				kind = tag[0]
			}
			return id == table.ID()
		})
		switch doubted = doubted || kind == tagDoubt; {
		case err != nil || kind == byte(schemas.OpInsert) || !found && t.headless:
			return err
		case !found || kind == byte(schemas.OpDelete) || kind == byte(schemas.OpUpdate) && !doubted:
			t.gap(table, reasonNoMatch) // Such a change would have been undone first.
			return nil
		}
	}
}

// undoDeferredUpdate removes the update that m.tag names, if that is the latest
// change and no part of a statement lies just before it, which may be of the same.
func (m *Mined) undoDeferredUpdate(t *transaction, table Table) error {
	tag, err := t.topTag(table)
	if err != nil {
		return err
	}
	if bytes.Equal(tag, m.tag) {
		if _, _, err = t.rows.Undo(); err == nil {
			tag, err = t.topTag(table)
		}
		if err != nil || len(tag) == 0 || tag[0] != tagPart {
			return err
		}
	}
	return m.doubt(t, table)
}

// Doubt says that a rollback has undone some of a deferred table's updates.
func (m *Mined) Doubt(x XID, table Table) error {
	t, err := m.find(x)
	if err != nil || t.rows.IsVoid(table.ID()) {
		return err
	}
	return m.doubt(t, table)
}

func (m *Mined) doubt(t *transaction, table Table) error {
	if tag, err := t.topTag(table); err != nil || len(tag) > 0 && tag[0] == tagDoubt {
		return err
	}
	return m.decoder().addStep(t, table, &Step{Kind: Doubted}, []byte{tagDoubt})
}

// topTag returns the tag of the latest change, if that is one of the table's.
func (t *transaction) topTag(table Table) ([]byte, error) {
	if t.rows.Changes() == 0 {
		return nil, nil
	}
	e, tag, err := t.rows.Top()
	if e.Table != table.ID() {
		return nil, err
	}
	return tag, err
}
