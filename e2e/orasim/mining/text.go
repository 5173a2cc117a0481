package mining

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"redoline/e2e/orasim/engine"
	"redoline/e2e/orasim/scalar"
	"redoline/e2e/orasim/tns"
)

func (r *row) redoText() string {
	if r.redo != "" {
		return r.redo
	}
	switch {
	case r.operation == unsupported:
		r.redo = "Unsupported"
	case r.LOB != nil:
		r.redo = r.lobText()
	case r.Kind == engine.Started:
		r.redo = r.finish([]byte("set transaction read write"))
	case r.Kind == engine.Defined:
		r.redo = r.finish([]byte(r.DDL.Text))
	case r.layout == nil:
		r.redo = r.finish([]byte(strings.ToLower(r.operation.name)))
	case r.Kind == engine.Undone:
		r.redo = r.statement(r.operation, nil, r.Before)
	default:
		r.redo = r.statement(r.operation, r.Before, r.After)
	}
	return r.redo
}

func (r *row) undoText() string {
	switch {
	case r.undo != "":
	case r.operation == unsupported:
		r.undo = r.redoText()
	case r.Kind == engine.Changed && r.operation != lock && r.LOB == nil:
		r.undo = r.statement(inverse[r.Statement], r.After, r.Before)
	}
	return r.undo
}

func (r *row) finish(b []byte) string {
	if r.scan.Options&NoSQLDelimiter == 0 {
		b = append(b, ';')
	}
	return string(b)
}

// positions returns the columns, from 1, of a whole row. With no dictionary the
// trailing NULLs are not known to exist.
func (r *row) positions(values engine.Values) []int {
	positions := make([]int, 0, len(values))
	for r.layout.types == nil && len(values) > 0 && values[len(values)-1].IsNull() {
		values = values[:len(values)-1]
	}
	for i := range values {
		positions = append(positions, i+1)
	}
	return positions
}

// list appends an element for each column that is shown, with lead before the first.
func (r *row) list(b []byte, positions []int, lead, separator string, element func(b []byte, i int) []byte) []byte {
	for _, position := range positions {
		if r.layout.names[position-1] != "" {
			b, lead = element(append(b, lead...), position-1), separator
		}
	}
	return b
}

// statement spells a change. The row that takes one back has no before image.
func (r *row) statement(op operation, before, after engine.Values) string {
	before, after = r.Table.Logical(before), r.Table.Logical(after)
	names, table := r.layout.names, `"`+r.owner+`"."`+r.table+`"`
	b, known := r.buffer[:0], r.positions(before)
	switch op {
	case lock:
		return r.finish(fmt.Appendf(b, "select * from %s where ROWID = '%s' for update", table, r.rowID()))
	case insert:
		all := r.positions(after)
		b = r.list(append(b, "insert into "+table+"("...), all, "", ",", func(b []byte, i int) []byte { return append(b, names[i]...) })
		b = r.list(append(b, ") values ("...), all, "", ",", func(b []byte, i int) []byte { return r.value(b, i, after[i]) })
		b = append(b, ')')
		r.buffer = b
		return r.finish(b)
	case remove:
		b = append(b, "delete from "+table...)
	default:
		// A rewritten row does not show that NULL was assigned to a column past its end.
		shown := slices.DeleteFunc(slices.Clone(r.Assigned), func(position int) bool { return !slices.Contains(r.Logged, position) })
		if len(shown) == 0 {
			shown = r.Assigned
		}
		b = r.list(append(b, "update "+table...), shown, " set ", ", ", func(b []byte, i int) []byte {
			return r.value(append(append(b, names[i]...), " = "...), i, after[i])
		})
		if before != nil {
			known = r.Logged
		}
	}
	bare := len(b)
	b = r.conditions(b, known, before)
	switch withRowID := r.scan.Options&NoRowIDInStatement == 0; {
	case len(b) == bare && (withRowID || op == remove):
		b = append(b, " where ROWID = '"+r.rowID()+"'"...)
	case withRowID:
		b = append(b, " and ROWID = '"+r.rowID()+"'"...)
	}
	r.buffer = b
	return r.finish(b)
}

var constructors = map[tns.Type]string{
	tns.Date: "TO_DATE", tns.Timestamp: "TO_TIMESTAMP", tns.TimestampTZ: "TO_TIMESTAMP_TZ", tns.TimestampLTZ: "TO_TIMESTAMP_TZ",
	tns.IntervalYM: "TO_YMINTERVAL", tns.IntervalDS: "TO_DSINTERVAL",
}

func (r *row) literal(b []byte, column int, stored string) []byte {
	t := scalar.Raw
	if r.layout.types != nil {
		t = r.layout.types[column]
	}
	return AppendLiteral(b, stored, t, &r.scan.NLS)
}

// AppendLiteral appends a stored value as SQL_REDO spells it.
func AppendLiteral(b []byte, stored string, t scalar.Type, nls *scalar.NLS) []byte {
	switch {
	case stored == "":
		return append(b, "NULL"...)
	case t.IsBytes():
		return append(hex.AppendEncode(append(b, "HEXTORAW('"...), []byte(stored)), "')"...)
	case t.National:
		return appendNational(b, stored)
	}
	constructor := constructors[t.Kind]
	if constructor != "" {
		b = append(append(b, constructor...), '(')
	}
	if b = appendQuoted(b, nls.Convert(stored, t, scalar.Text)); t.Kind == tns.Date {
		b = appendQuoted(append(b, ", "...), nls.DateFormat)
	}
	if constructor != "" {
		b = append(b, ')')
	}
	return b
}

func appendQuoted(b []byte, text string) []byte {
	return append(append(append(b, '\''), strings.ReplaceAll(text, "'", "''")...), '\'')
}

func appendNational(b []byte, utf16 string) []byte {
	b = append(b, "UNISTR('"...)
	for ; len(utf16) >= 2; utf16 = utf16[2:] {
		switch c := utf16[1]; {
		case utf16[0] != 0 || c >= 0x80:
			b = fmt.Appendf(b, `\%X`, utf16[:2])
		case c == '\\' || c == '\'':
			b = append(b, c, c)
		default:
			b = append(b, c)
		}
	}
	return append(b, "')"...)
}
