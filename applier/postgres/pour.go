package postgres

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"redoline/applier"
	"redoline/pkg/stop"
	"redoline/schemas"
)

const (
	// copyFor is how long one COPY goes on. A short one would never reuse the server's
	// ring of buffers, and by an endless one it could not tell a frozen copier from a busy one.
	copyFor = time.Second
	// copyHeader is the signature, no flags, and no extension.
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"
)

// pour writes a chunk's rows. It encodes the next while the server takes the last.
func (s *copySession) pour(ctx context.Context, t *tx, r *relation, rows int64, read func(func(schemas.Block) error) error) error {
	c := &pourer{copySession: s, relation: r}
	var names []string
	for i, column := range r.columns {
		if !column.generated {
			c.written, names = append(c.written, i), append(names, column.name)
		}
	}
	c.sql = fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT binary)", r.name, strings.Join(names, ", "))
	// In binary form, an XML value is read in the encoding that it declares, and not as the text that it is.
	if len(names) == 0 || slices.ContainsFunc(r.Columns, func(c catalogColumn) bool { return c.Type == "xml" }) ||
		slices.ContainsFunc(r.columns, func(c column) bool { return !c.generated && c.parsed }) {
		return read(func(b schemas.Block) error { return c.insert(ctx, t, b) })
	}
	err := read(func(b schemas.Block) error { return c.send(ctx, b) })
	if refused := c.end(); refused != nil {
		return refused
	}
	if err == nil && c.copied != rows {
		return &applier.Refusal{
			Table: r.source.Name, Problem: fmt.Sprintf("a chunk has %d rows, and the target took %d", rows, c.copied),
			Remedy: "disable the trigger that drops rows",
		}
	}
	return err
}

// pourer writes PostgreSQL's binary COPY format:
//
//	the header
//	for each row: be16 columns, then for each a be32 size or -1 for NULL, and its bytes
type pourer struct {
	*copySession
	relation *relation
	written  []int
	sql      string
	row      schemas.Row

	// pipe feeds the COPY that is under way, if one is, and outcome takes its end.
	pipe    *io.PipeWriter
	outcome chan error
	began   time.Time
	copied  int64
}

func (c *pourer) next(b *schemas.Block) (err error) {
	if c.row, err = b.Next(c.row, c.relation.source); err != nil {
		return &stop.Error{Subject: "the load topic", Problem: "a block of rows is damaged: " + err.Error(), Remedy: "find what else writes to that topic"}
	}
	return nil
}

func (c *pourer) encode(b schemas.Block) error {
	p, r := &c.filled, c.relation
	for b.Count > 0 {
		if err := c.next(&b); err != nil {
			return err
		}
		p.bytes = binary.BigEndian.AppendUint16(p.bytes, uint16(len(c.written)))
		for _, i := range c.written {
			if err := p.field(r.columns[i].codec, c.row[i]); err != nil {
				return r.misfit(i, applier.Row{Values: c.row}, err)
			}
		}
	}
	return nil
}

// field is value for COPY, which has no casts. Of the types that travel as text,
// only jsonb has another binary form: a version comes first.
func (p *parameters) field(c *codec, v schemas.Value) error {
	start := len(p.bytes)
	if err := p.value(c, v); err != nil || len(v) == 0 || c.cast != "::jsonb" {
		return err
	}
	p.bytes = slices.Insert(p.bytes, start+4, 1)
	binary.BigEndian.PutUint32(p.bytes[start:], uint32(len(p.bytes)-start-4))
	return nil
}

func (c *pourer) send(ctx context.Context, b schemas.Block) error {
	p := c.filled.reset()
	if c.pipe == nil {
		p.bytes = append(p.bytes, copyHeader...)
	}
	if err := c.encode(b); err != nil {
		return err
	}
	if c.pipe == nil {
		c.begin(ctx)
	}
	if _, err := c.pipe.Write(p.bytes); err != nil || time.Since(c.began) < copyFor {
		return err
	}
	return c.end()
}

func (c *pourer) begin(ctx context.Context) {
	rows, pipe := io.Pipe()
	c.pipe, c.outcome, c.began = pipe, make(chan error, 1), time.Now()
	go func() {
		tag, err := c.conn.PgConn().CopyFrom(ctx, rows, c.sql)
		c.copied += tag.RowsAffected()
		rows.Close()
		c.outcome <- err
	}()
}

// end returns the server's verdict on the rows that it was sent. If those are not
// all, the caller rolls back.
func (c *pourer) end() error {
	if c.pipe == nil {
		return nil
	}
	_, _ = io.WriteString(c.pipe, copyTrailer) // It fails only if the COPY has.
	c.pipe.Close()
	c.pipe = nil
	return <-c.outcome
}

// insert is the way of a table that COPY cannot fill.
func (c *pourer) insert(ctx context.Context, t *tx, b schemas.Block) error {
	var rows []applier.Row
	for b.Count > 0 {
		if err := c.next(&b); err != nil {
			return err
		}
		rows = append(rows, applier.Row{Values: slices.Clone(c.row)})
	}
	return t.writeRows(ctx, c.relation, insert, rows, false)
}
