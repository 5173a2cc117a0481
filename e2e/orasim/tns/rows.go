package tns

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// flushAt is how much of a fetch's reply is gathered before it is sent.
const flushAt = 4 * maxData

// isLong tells whether values of the type travel as LONGs do.
func (t Type) isLong() bool {
	return t == Long || t == LongRaw || t == LongVarchar || t == Clob || t == Blob
}

func (t Type) isText() bool { return t == Varchar2 || t == Char || t == Long || t == Clob }

func (t Type) hasWideScale() bool {
	return t == Number || t == Timestamp || t == TimestampTZ || t == TimestampLTZ || t == IntervalDS
}

func (t Type) usualSize() int {
	switch t {
	case Varchar2, Clob, Blob:
		return 4000
	case Char, Raw:
		return 2000
	default:
		return 22
	}
}

// startResult answers the execution of a query.
func (c *client) startResult(cur *cursor, result Result, e execution) {
	cur.columns, cur.rows, cur.fetched = result.Columns, result.Rows, 0
	cur.repeats = newRepeats(len(cur.columns))
	if cur.lobLocators && slices.ContainsFunc(cur.columns, func(col Column) bool { return col.Type == Clob || col.Type == Blob }) {
		c.fail(cur.id, &Error{3001, "unimplemented feature: LOB locators"})
		return
	}
	if e.describe {
		c.describe(cur.columns)
		if !cur.lobLocators && slices.ContainsFunc(cur.columns, func(col Column) bool { return col.Type.isLong() }) {
			c.end(cur.id, 0, nil) // The rows wait for the call that defines them.
			return
		}
	}
	c.fetch(cur, e.prefetch)
}

func (c *client) describe(columns []Column) {
	c.out.bytes(msgDescribe, 0)
	c.out.int(0, len(columns))
	c.out.bytes(0)
	for i, col := range columns {
		charset, form, nullable := 0, byte(0), byte(1)
		if col.National {
			charset, form = charsetUTF16, formNational
		} else if col.Type.isText() {
			charset, form = c.server.charset(), 1
		}
		if col.NotNull {
			nullable = 0
		}
		c.out.bytes(byte(col.Type), 0, byte(col.Precision))
		if col.Type.hasWideScale() {
			c.out.int(col.Scale)
		} else {
			c.out.bytes(byte(col.Scale))
		}
		size := cmp.Or(col.Size, col.Type.usualSize())
		c.out.int(size, 0, 0, 0, 0, charset)
		c.out.bytes(form)
		c.out.int(size, 0)
		c.out.bytes(nullable, byte(len(col.Name)))
		c.out.counted(col.Name)
		c.out.int(0, 0, i, 0)
	}
	c.out.zeros(6)
}

func (c *client) fetch(cur *cursor, count int) {
	if cur.rows == nil {
		c.fail(cur.id, &Error{1002, "fetch out of sequence"})
		return
	}
	for i := 0; i < count && c.in.err == nil; i++ {
		row, err := cur.rows.Next(c.link.call)
		if err == nil {
			err = c.row(cur, row, i == 0)
		}
		if err != nil {
			cur.closeRows()
			if errors.Is(err, io.EOF) {
				c.end(cur.id, cur.fetched, &Error{1403, "no data found"})
			} else {
				c.fail(cur.id, err)
			}
			return
		}
		if len(c.out.buf) >= flushAt {
			c.flush()
		}
	}
	c.end(cur.id, cur.fetched, nil)
}

func (c *client) header(msg byte, n int) {
	c.out.bytes(msg, 0)
	c.out.int(n&0xff, n>>8, 1, 0, 0, 0)
}

func (c *client) row(cur *cursor, row [][]byte, first bool) error {
	if len(row) != len(cur.columns) {
		return fmt.Errorf("row of %d values for %d columns", len(row), len(cur.columns))
	}
	sent := cur.repeats.compare(cur.columns, row, first)
	if first {
		c.header(msgRowHeader, len(row))
	} else {
		c.out.bytes(msgRepeats)
		c.out.int(sent)
		c.out.bytes(cur.repeats.vector...)
	}
	c.out.bytes(msgRow)
	for i, v := range row {
		switch t := cur.columns[i].Type; {
		case !cur.repeats.isSent(i):
		case t == RowID && len(v) > 0:
			if len(v) != 10 {
				return fmt.Errorf("ROWID of %d bytes", len(v))
			}
			block := int(binary.BigEndian.Uint32(v[4:]))
			c.out.bytes(byte(len(v)))
			c.out.int(int(binary.BigEndian.Uint32(v)), block>>22, 0, block&(1<<22-1), int(binary.BigEndian.Uint16(v[8:])))
		case t.isLong():
			c.out.value(v)
			c.out.zeros(2) // indicator, return code
		default:
			c.out.value(v)
		}
	}
	cur.fetched++
	return nil
}

// repeats finds the values that are as in the row before, which are not sent again.
type repeats struct {
	previous [][]byte
	// vector has a set bit for each column to send, lowest first.
	vector []byte
}

func newRepeats(columns int) repeats {
	return repeats{make([][]byte, columns), make([]byte, (columns+7)/8)}
}

func (r repeats) compare(columns []Column, row [][]byte, sendAll bool) (sent int) {
	clear(r.vector)
	for i, v := range row {
		if !columns[i].Type.isLong() {
			if !sendAll && bytes.Equal(v, r.previous[i]) {
				continue
			}
			r.previous[i] = append(r.previous[i][:0], v...)
		}
		r.vector[i/8] |= 1 << (i % 8)
		sent++
	}
	return sent
}

func (r repeats) isSent(i int) bool { return r.vector[i/8]&(1<<(i%8)) != 0 }
