// Package flashback reads values that the log lacks from the database, as of a commit.
//
// It answers only with what it knows to be that row's column of that table. When
// the database no longer has that, the answer is a gap; an outage is waited out.
package flashback

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/database"
	"redoline/capture/oracle/deferred"
	"redoline/capture/oracle/live"
	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/value"
	"redoline/pkg/stop"
	"redoline/schemas"
)

// batchUnits bounds the LOBs that come with a batch, in bytes or characters.
// A LOB that is longer than its share is read alone, when its turn comes.
const batchUnits = 4 << 20

// Reader is for one goroutine at a time.
type Reader struct {
	Link *live.Link
}

// Fetch is a [deferred.Fetch].
func (r *Reader) Fetch(ctx context.Context, request deferred.Request) ([]deferred.Fetched, error) {
	rows, err := r.read(ctx, request, max(batchUnits/(len(request.Rows)*len(request.Columns)), 1))
	answers := make([]deferred.Fetched, len(rows))
	for i, row := range rows {
		answers[i] = row
	}
	return answers, err
}

// row is the answer for one address.
type row struct {
	request *deferred.Request
	found   bool
	// values and lengths run parallel to the request's columns. A LOB that is too
	// long for the query has only its length.
	values  [][]byte
	lengths []uint64
	alone   func(column int) (*row, error)
}

// Value implements [deferred.Fetched].
func (r *row) Value(column int) ([]byte, error) {
	if !r.found {
		return nil, deferred.ErrNoRow
	}
	i, l := slices.Index(r.request.Columns, column), r.request.Layout
	content, decoder := r.values[i], l.Decoders[column]
	switch {
	case r.lengths[i] > value.MaxLOBBytes || len(content) >= value.MaxLOBBytes: // The driver asks for no more.
		return nil, redo.Gap("a value of column " + l.Columns[column].Name + " is longer than the limit of 1 GiB")
	case r.lengths[i] > 0 && len(content) == 0:
		whole, err := r.alone(column)
		if err != nil {
			return nil, err
		}
		return whole.Value(column)
	case uint64(len(content)) < r.lengths[i]:
		return nil, redo.Gap("the database gave only a part of a value of column " + l.Columns[column].Name)
	case content == nil:
		return schemas.Null, nil
	case !decoder.IsApart():
		return content, nil
	}
	avro, err := decoder.AppendContent(nil, content)
	if err != nil {
		return nil, redo.Gap(fmt.Sprintf("column %s: %v", l.Columns[column].Name, err))
	}
	return avro, nil
}

// read runs a request, and leaves out the LOBs that are longer than limit.
func (r *Reader) read(ctx context.Context, request deferred.Request, limit int) ([]*row, error) {
	q, err := newQuery(&request, limit)
	if err != nil {
		return nil, err
	}
	rows := make([]*row, len(request.Rows))
	err = r.Link.Do(ctx, func(s *connect.Session, _ *database.Identity) error {
		for i, address := range request.Rows {
			rows[i] = &row{request: &request, alone: func(column int) (*row, error) {
				if limit == value.MaxLOBBytes {
					return nil, redo.Gap("the database gave the length of a LOB, and not its content")
				}
				one, err := r.read(ctx, deferred.Request{SCN: request.SCN, Layout: request.Layout, Columns: []int{column}, Rows: []deferred.Address{address}}, value.MaxLOBBytes)
				if err != nil {
					return nil, err
				}
				return one[0], nil
			}}
		}
		if err := r.Link.Await(ctx, s, request.SCN, "to read a value that its redo lacks"); err != nil {
			return err
		}
		if err := s.Stream(ctx, q.sql, func(columns [][]byte) error { return q.scan(columns, rows) }, q.args...); err != nil {
			return err
		}
		return confirmNames(ctx, s, &request)
	})
	if err != nil {
		return nil, explain(err)
	}
	return rows, nil
}

func (q *query) scan(columns [][]byte, rows []*row) error {
	name, err := q.nameOf(columns[:q.identifying])
	if err != nil {
		return err
	}
	values, lengths := make([][]byte, len(q.Columns)), make([]uint64, len(q.Columns))
	rest := columns[q.identifying:]
	for i, column := range q.Columns {
		if q.Layout.Decoders[column].Class == value.ZonedTimestamp {
			values[i], rest = value.AppendZoned(nil, rest[0], rest[1]), rest[2:]
			continue
		}
		if values[i], rest = bytes.Clone(rest[0]), rest[1:]; !q.Layout.Decoders[column].Class.IsLOB() {
			continue
		}
		if lengths[i], err = connect.StoredUint(rest[0]); err != nil {
			return err
		}
		if _, null := connect.LOB(values[i], rest[0]); !null && values[i] == nil {
			values[i] = []byte{}
		}
		rest = rest[1:]
	}
	for _, i := range q.wanted[name] {
		if rows[i].found {
			return redo.Gap("a value that the log lacks could not be read: two rows have its key")
		}
		rows[i].found, rows[i].values, rows[i].lengths = true, values, lengths
	}
	return nil
}

var errRenamed = redo.Gap("a value that the log lacks could not be read: the table or the column has since been renamed, moved or replaced")

// confirmNames makes sure that the names in a query that has run meant what
// they did at the commit. Even as of an SCN, Oracle takes those of today.
func confirmNames(ctx context.Context, s *connect.Session, request *deferred.Request) error {
	t, same := request.Layout.Source, false
	owner, name := connect.Text(t.Schema), connect.Text(t.Name)
	err := s.Each(ctx, "SELECT OBJECT_ID FROM DBA_OBJECTS WHERE OWNER = :1 AND OBJECT_NAME = :2 AND OBJECT_TYPE = 'TABLE'",
		func(r *connect.Row) { same = r.Uint32() == t.Object }, owner, name)
	if err != nil {
		return err
	}
	positions := map[string]int{}
	err = s.Each(ctx, "SELECT COLUMN_NAME, SEGMENT_COLUMN_ID FROM DBA_TAB_COLS WHERE OWNER = :1 AND TABLE_NAME = :2",
		func(r *connect.Row) { column := r.Text(); positions[column] = r.Int() }, owner, name)
	for _, i := range slices.Concat(request.Columns, request.Layout.Identity) {
		// An XMLTYPE has no position of its own.
		c := request.Layout.Columns[i]
		same = same && (positions[c.Name] == c.Position || positions[c.Name] == 0 && request.Layout.Decoders[i].Class == value.Document)
	}
	if err == nil && !same {
		return errRenamed
	}
	return err
}

// explain makes a gap of an ORA error, since the logs expire while capture stands
// still. Only what a grant or a password mends stays a stop. A message could
// quote a value, so the gap has only the code.
func explain(err error) error {
	const noColumn = 904
	cause := "the database refused"
	switch code := connect.Code(err); {
	case code == 0 || errors.As(err, new(redo.Gap)):
		return err
	case code == connect.NoSuchTable || code == noColumn:
		cause = "the table or the column is gone, or is not granted"
	case stop.Is(err):
		return err
	case connect.HasCode(err, connect.UndoGone, connect.LOBUndoGone, connect.UnknownSCN):
		cause = "its undo is gone; raise UNDO_RETENTION and the LOB's RETENTION"
	case code == connect.DefinitionChanged:
		cause = "DDL has changed the table since"
	}
	return redo.Gap(fmt.Sprintf("a value that the log lacks could not be read as of its commit (ORA-%05d): %s", connect.Code(err), cause))
}
