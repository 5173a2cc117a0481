package redo

import (
	"bytes"
	"fmt"
)

// maxStatementBytes is far above the longest DDL that people write.
const maxStatementBytes = 16 << 20

func (d *Decoder) ddlOf(v *vector, xid []byte) (*DDL, error) {
	t, err := d.findXID(v, xid)
	if err != nil {
		return nil, err
	}
	return t.definitions(v.container()), nil
}

// definitions returns what t does to the dictionary, to be added to.
func (t *transaction) definitions(container uint16) *DDL {
	if t.ddl == nil {
		t.ddl = &DDL{Container: container}
	}
	return t.ddl
}

// ddl handles a fragment of a statement's text.
func (d *Decoder) ddl(v *vector) error {
	o, about := v.order, v.field(1)
	if len(about) < 22 {
		return v.tooShort()
	}
	switch kind := o.u16(about, 16); kind {
	case 4, 5, 6, 8, 9, 10: // Temporary and internal objects.
		return nil
	}
	ddl, err := d.ddlOf(v, about[4:])
	if err != nil {
		return err
	}
	fragment, fragments := o.u16(about, 18), o.u16(about, 20)
	if fragment <= 1 {
		ddl.Statements = append(ddl.Statements, Statement{User: bytes.Clone(v.field(2))})
	} else if len(ddl.Statements) == 0 { // It began before the first record read.
		return nil
	}
	s := &ddl.Statements[len(ddl.Statements)-1]
	if fragment > 1 {
		s.Text = append(s.Text, v.field(2)...)
	}
	if s.Text = append(s.Text, bytes.TrimSuffix(v.field(8), []byte{0})...); len(s.Text) > maxStatementBytes {
		return fmt.Errorf("a DDL statement is longer than the limit of %d MiB", maxStatementBytes>>20)
	}
	if object := v.field(12); len(object) >= 4 && s.Object == 0 {
		s.Object = o.u32(object, 0)
	}
	s.Whole = fragment >= fragments
	return nil
}

// renumbered notes an update of the first column of SYS.OBJ$.
func (d *Decoder) renumbered(undo, redo *vector, xid []byte) error {
	d.undo, d.redo = undo.appendFields(d.undo[:0]), redo.appendFields(d.redo[:0])
	o, p, before, after := redo.order, &d.pair, d.undo.from(4), d.redo.from(2)
	if p.redo.parse(o, &after) != nil || p.undo.parse(o, &before) != nil || p.redo.flags != wholeRow ||
		p.undo.op != updatePiece || len(p.redo.columns) == 0 || len(p.undo.columns) == 0 || o.u16(redo.field(3), 0) != 0 {
		return nil //nolint:nilerr // The comparison with the live dictionary finds what this misses.
	}
	r, changed := RenumberingOf(p.undo.columns[0].value, p.redo.columns[0].value)
	if !changed {
		return nil
	}
	ddl, err := d.ddlOf(undo, xid)
	if err == nil {
		ddl.Renumbered = append(ddl.Renumbered, r)
	}
	return err
}

// objectChanged notes a new row of SYS.OBJ$, or a new id in one.
func (d *Decoder) objectChanged(undo, redo *vector, xid []byte) error {
	if redo.op.code() == updatePiece {
		return d.renumbered(undo, redo, xid)
	}
	d.redo = redo.appendFields(d.redo[:0])
	p, rest := &d.pair.redo, d.redo.from(2)
	if redo.op.code() != insertPiece || p.parse(redo.order, &rest) != nil || p.flags != wholeRow {
		return nil //nolint:nilerr // Such a row is not one that describes a new object.
	}
	var row Image
	for _, c := range p.columns {
		row = append(row, bytes.Clone(c.value))
	}
	ddl, err := d.ddlOf(undo, xid)
	if err == nil {
		ddl.Created = append(ddl.Created, row)
	}
	return err
}
