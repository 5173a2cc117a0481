package redo

import (
	"bytes"
	"encoding/binary"
	"time"

	"redoline/schemas"
)

// XID names a transaction. A Sequence of 0 means whichever holds the slot.
type XID struct {
	Container, Segment, Slot uint16
	Sequence                 uint32
}

func (x XID) key() slotKey { return keyOf(x.Container, x.Segment, x.Slot) }

// Mined is a decoder that is told what a record means, by LogMiner. So both
// readers keep, park and commit transactions in one way.
type Mined Decoder

// Mine is [Decoder.Decode] for a record whose steps tell gives.
func (d *Decoder) Mine(scn SCN, at time.Time, replay bool, tell func(*Mined) error) error {
	if d.record == nil {
		d.record = new(Record)
	}
	d.record.SCN, d.replay, d.ended, d.clockUnix = scn, replay, d.ended[:0], at.Unix()
	if err := tell((*Mined)(d)); err != nil {
		return err
	}
	return d.commitEnded()
}

func (m *Mined) decoder() *Decoder { return (*Decoder)(m) }
func (m *Mined) now() time.Time    { return time.Unix(m.clockUnix, 0).UTC() }

func (m *Mined) find(x XID) (*transaction, error) { return m.decoder().find(x.key(), x.Sequence) }

// Begin opens a transaction.
func (m *Mined) Begin(x XID) error { return m.decoder().restart(x.key(), x.Sequence) }

// Branch says that a transaction, if it is open, is a branch of another.
func (m *Mined) Branch(x, parent XID) {
	if t := m.open[x.key()]; t != nil && t.sequence == x.Sequence {
		m.decoder().setParent(x.key(), t, parent)
	}
}

// End commits a transaction, or rolls it back. It reports whether the catalog
// may change by that.
func (m *Mined) End(x XID, committed bool) (defines bool, err error) {
	defines = m.Defines(x)
	return defines, m.decoder().finish(x.key(), x.Sequence, committed, m.now())
}

// Change adds a row change, unless the transaction has given up on the table.
func (m *Mined) Change(x XID, table Table, row *Row) error {
	t, err := m.find(x)
	if err != nil || t.rows.IsVoid(table.ID()) {
		return err
	}
	m.row, m.tag = *row, appendMinedTag(m.tag[:0], row.Op, row)
	m.row.Replay = m.replay
	return m.decoder().addRow(t, table)
}

func appendMinedTag(dst []byte, op schemas.Op, row *Row) []byte {
	dst = binary.LittleEndian.AppendUint32(append(dst, byte(op)), row.DataObject)
	return binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint32(dst, row.DBA), row.Slot)
}

// Undo cancels the latest change of the operation op at the row's address.
func (m *Mined) Undo(x XID, table Table, op schemas.Op, row *Row) error {
	t, err := m.find(x)
	if err != nil || t.rows.IsVoid(table.ID()) {
		return err
	}
	m.tag = appendMinedTag(m.tag[:0], op, row)
	if table.Deferred() && op == schemas.OpInsert {
		return t.undoDeferredInsert(table)
	} else if table.Deferred() && op == schemas.OpUpdate {
		return m.undoDeferredUpdate(t, table)
	}
	found, err := t.cancel(func(id int, tag []byte) bool { return id == table.ID() && bytes.Equal(tag, m.tag) })
	if !found && !t.headless {
		t.gap(table, reasonNoMatch)
	}
	return err
}

// cancel removes the newest change that match accepts.
func (t *transaction) cancel(match func(table int, tag []byte) bool) (found bool, err error) {
	depth, err := t.rows.Cancel(match)
	switch {
	case depth == t.faultDepth:
		t.fault, t.faultDepth = nil, 0
	case depth != 0 && depth < t.faultDepth:
		t.faultDepth--
	}
	return depth != 0, err
}

// Gap gives up on what a transaction does to a table.
func (m *Mined) Gap(x XID, table Table, reason string) error {
	t, err := m.find(x)
	if err == nil {
		t.gap(table, reason)
	}
	return err
}

// Unlogged publishes a gap at once, for a change that names no transaction.
func (m *Mined) Unlogged(container uint16, dataObject uint32, reason string) error {
	return m.decoder().unlogged(m.catalog.Unlogged, container, dataObject, m.now(), reason)
}

// DDL returns what the transaction does to the dictionary, to be added to.
func (m *Mined) DDL(x XID) (*DDL, error) {
	t, err := m.find(x)
	if err != nil {
		return nil, err
	}
	return t.definitions(x.Container), nil
}

// Defines reports whether the transaction has changed the dictionary so far.
func (m *Mined) Defines(x XID) bool {
	t := m.open[x.key()]
	return t != nil && t.ddl != nil
}
