// Package display prints transactions for people, or as JSON Lines. No value
// loses a digit or a byte, and no control character reaches a terminal.
package display

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"redoline/pkg/table"
	"redoline/schemas"
)

// Style appends the fields of a line. Each field starts with its separator.
type Style struct{ JSON bool }

func (s Style) name(dst []byte, name string) []byte {
	if s.JSON {
		return append(append(append(dst, `,"`...), name...), `":`...)
	}
	return append(append(append(dst, ' '), name...), '=')
}

func quote[T string | []byte](dst []byte, text T) []byte {
	start := len(dst)
	dst, _ = jsontext.AppendQuote(dst, text) // Text is valid UTF-8 throughout Redoline.
	// JSON lets DEL and the C1 controls stand, and terminals act on them. In UTF-8
	// the latter start with 0xc2.
	if quoted := dst[start:]; bytes.IndexByte(quoted, 0x7f) < 0 && bytes.IndexByte(quoted, 0xc2) < 0 {
		return dst
	}
	quoted := string(dst[start:])
	dst = dst[:start]
	for _, r := range quoted {
		if unicode.IsControl(r) {
			dst = fmt.Appendf(dst, `\u%04x`, r)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

// Text appends a field that holds any text.
func (s Style) Text(dst []byte, name, text string) []byte { return quote(s.name(dst, name), text) }

// Word appends a field whose text needs no escaping.
func Word[T string | []byte](s Style, dst []byte, name string, word T) []byte {
	if dst = s.name(dst, name); s.JSON {
		return append(append(append(dst, '"'), word...), '"')
	}
	return append(dst, word...)
}

// Number appends a field that holds a number.
func (s Style) Number(dst []byte, name string, n int64) []byte {
	return strconv.AppendInt(s.name(dst, name), n, 10)
}

// Flag appends a field that holds true or false.
func (s Style) Flag(dst []byte, name string, value bool) []byte {
	return strconv.AppendBool(s.name(dst, name), value)
}

// Stored appends an image as hex, keyed by position from 1. Nil values are left
// out, and empty ones are NULL.
func (s Style) Stored(dst []byte, name string, image [][]byte, present bool) []byte {
	if !present {
		return s.absent(dst, name)
	}
	dst = s.name(dst, name)
	open := len(dst)
	for i, value := range image {
		if value == nil {
			continue
		}
		if dst = append(strconv.AppendInt(append(dst, `,"`...), int64(i+1), 10), `":`...); len(value) == 0 {
			dst = append(dst, "null"...)
		} else {
			dst = append(hex.AppendEncode(append(dst, '"'), value), '"')
		}
	}
	return closeObject(dst, open)
}

// closeObject puts braces round members that each start with a comma.
func closeObject(dst []byte, open int) []byte {
	if len(dst) == open {
		return append(dst, "{}"...)
	}
	dst[open] = '{'
	return append(dst, '}')
}

func (s Style) absent(dst []byte, name string) []byte {
	if s.JSON {
		return append(s.name(dst, name), "null"...)
	}
	return dst
}

// Printer writes the lines of transactions. Its errors are kept for Flush.
type Printer struct {
	Style
	out *bufio.Writer
	// head opens every line of the transaction in JSON.
	head, text []byte
	names      map[*table.Table]*names
}

// names are those of a table and its columns, quoted.
type names struct {
	table   []byte
	columns [][]byte
}

// NewPrinter returns a printer that writes to w.
func NewPrinter(w io.Writer, style Style) *Printer {
	return &Printer{Style: style, out: bufio.NewWriterSize(w, 256<<10), names: map[*table.Table]*names{}}
}

// Begin starts a transaction that has the given fields.
func (p *Printer) Begin(fields []byte) {
	if p.JSON {
		p.head = append(append(p.head[:0], '{'), fields[1:]...)
		return
	}
	p.head = append(p.head[:0], ' ')
	_, _ = p.out.Write(append(append(p.out.AvailableBuffer(), fields[1:]...), '\n'))
}

// Line prints one entry of the transaction, and reports whether writing has failed.
func (p *Printer) Line(fields []byte) error {
	line := append(append(p.out.AvailableBuffer(), p.head...), fields...)
	if p.JSON {
		line = append(line, '}')
	}
	_, err := p.out.Write(append(line, '\n'))
	return err
}

// Flush writes what is buffered.
func (p *Printer) Flush() error { return p.out.Flush() }

func (p *Printer) namesOf(t *table.Table) *names {
	n := p.names[t]
	if n == nil {
		n = &names{table: quote(nil, t.Name.String())}
		for _, c := range t.Columns {
			n.columns = append(n.columns, append(quote([]byte{','}, c.Name), ':'))
		}
		p.names[t] = n
	}
	return n
}

// Change appends the fields of a row change. Columns not logged are left out.
func (p *Printer) Change(dst []byte, op schemas.Op, t *table.Table, images *schemas.Images) []byte {
	n := p.namesOf(t)
	dst = append(p.name(Word(p.Style, dst, "op", op.String()), "table"), n.table...)
	dst = quote(p.name(dst, "rowid"), images.RowID)
	return p.row(p.row(dst, "before", t, n, images.Before), "after", t, n, images.After)
}

func (p *Printer) row(dst []byte, name string, t *table.Table, n *names, row schemas.Row) []byte {
	if len(row) == 0 {
		return p.absent(dst, name)
	}
	dst = p.name(dst, name)
	open := len(dst)
	for i, v := range row {
		if v.Logged() {
			dst = p.value(append(dst, n.columns[i]...), v, t.Columns[i].Type)
		}
	}
	return closeObject(dst, open)
}

// value quotes all that a JSON reader might round.
func (p *Printer) value(dst []byte, v schemas.Value, t table.Type) []byte {
	switch {
	case v.IsNull():
		return append(dst, "null"...)
	case t.Kind == table.Boolean || t.Kind == table.Integer && math.Abs(float64(v.Integer())) < 1<<53:
		return v.AppendText(dst, t)
	case t.Kind == table.Text || t.Kind == table.Char:
		return quote(dst, v.Bytes())
	}
	p.text = v.AppendText(p.text[:0], t)
	return quote(dst, p.text)
}

// Gap appends the fields of a gap.
func (s Style) Gap(dst []byte, name table.Name, reason string) []byte {
	return s.Text(s.Text(Word(s, dst, "op", schemas.OpGap.String()), "table", name.String()), "reason", reason)
}
