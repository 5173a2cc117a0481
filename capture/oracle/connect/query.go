package connect

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"
	"unicode/utf8"

	goora "github.com/sijms/go-ora/v2"

	"redoline/capture/oracle/value"
)

const (
	queryFetchRows = 1000
	// charsetCESU8 is Oracle's UTF8, which the driver takes for UTF-8.
	charsetCESU8 = 871
)

var errCutShort = errors.New("the result ended before the server said that it was complete")

// ErrNoRows is the error of a [QueryRow] that finds nothing.
var ErrNoRows = errors.New("the query returned no row")

// Query returns what scan makes of each row. It is meant for the dictionary
// and the V$ views: the driver alters some numbers, dates, intervals and
// characters, so the values of users' tables are read with [Session.Stream].
func Query[T any](ctx context.Context, s *Session, sql string, scan func(*Row) T, args ...Arg) ([]T, error) {
	var all []T
	if err := s.Each(ctx, sql, func(r *Row) { all = append(all, scan(r)) }, args...); err != nil {
		return nil, err
	}
	return all, nil
}

// QueryRow is [Query] for a result of exactly one row.
func QueryRow[T any](ctx context.Context, s *Session, sql string, scan func(*Row) T, args ...Arg) (one T, err error) {
	switch all, err := Query(ctx, s, sql, scan, args...); {
	case err != nil:
		return one, err
	case len(all) == 0:
		return one, fmt.Errorf("%w: %s", ErrNoRows, sql)
	case len(all) > 1:
		return one, fmt.Errorf("the query returned %d rows, not one: %s", len(all), sql)
	default:
		return all[0], nil
	}
}

// Each is [Query] with nothing kept. The function must not use the session.
func (s *Session) Each(ctx context.Context, sql string, visit func(*Row), args ...Arg) error {
	return s.statement(ctx, sql, func(stmt *goora.Stmt) error {
		setPrefetch(s.conn, queryFetchRows)
		rows, err := stmt.Query(driverValues(args))
		if err != nil {
			return err
		}
		row := &Row{columns: columnsOf(stmt), cesu8: charsetID(s.conn) == charsetCESU8}
		return eachRow(stmt, rows, func(values []driver.Value) error {
			row.values, row.at = values, 0
			visit(row)
			return row.err
		})
	})
}

func eachRow(stmt *goora.Stmt, rows driver.Rows, visit func([]driver.Value) error) error {
	values := make([]driver.Value, len(columnsOf(stmt)))
	visitValues := func() error { return visit(values) }
	for {
		switch err := rows.Next(values); {
		case errors.Is(err, io.EOF) && sawEnd(stmt):
			return nil
		case errors.Is(err, io.EOF):
			return errCutShort
		case err != nil:
			return err
		}
		if err := callBack(visitValues); err != nil {
			return err
		}
	}
}

// Row hands out the values of a row from left to right: each method but IsNull
// takes the next. NULL reads as zero. A value that does not fit fails the query.
type Row struct {
	columns []goora.ParameterInfo
	values  []driver.Value
	at      int
	cesu8   bool
	err     error
}

// IsNull reports whether the next value is NULL, and does not take it.
func (r *Row) IsNull() bool { return r.at < len(r.values) && r.values[r.at] == nil }

// Text takes a VARCHAR2, CHAR, LONG or ROWID, or a NUMBER as all its digits.
func (r *Row) Text() string {
	text := take[string](r, "text")
	if utf8.ValidString(text) {
		return text
	}
	if r.cesu8 {
		if db, err := value.NewDatabase(value.Settings{CharacterSet: "UTF8"}); err == nil {
			return db.Text([]byte(text))
		}
	}
	r.fail("valid text")
	return ""
}

// Is takes text, and reports whether it is want, such as "YES".
func (r *Row) Is(want string) bool { return r.Text() == want }

// Int takes a whole NUMBER.
func (r *Row) Int() int { return int(parse(r, strconv.ParseInt, strconv.IntSize)) }

// Int64 takes a whole NUMBER.
func (r *Row) Int64() int64 { return parse(r, strconv.ParseInt, 64) }

// Uint16 takes a whole NUMBER, such as a thread.
func (r *Row) Uint16() uint16 { return uint16(parse(r, strconv.ParseUint, 16)) }

// Uint32 takes a whole NUMBER, such as an object id.
func (r *Row) Uint32() uint32 { return uint32(parse(r, strconv.ParseUint, 32)) }

// Uint64 takes a whole NUMBER, such as an SCN.
func (r *Row) Uint64() uint64 { return parse(r, strconv.ParseUint, 64) }

// Time takes a DATE or TIMESTAMP, as its wall clock labelled UTC.
func (r *Row) Time() time.Time { return take[time.Time](r, "a time") }

// Bytes takes a RAW, or text without checking it.
func (r *Row) Bytes() []byte {
	if r.at < len(r.values) {
		if _, ok := r.values[r.at].(string); ok {
			return []byte(take[string](r, "text"))
		}
	}
	return take[[]byte](r, "bytes")
}

func take[T string | []byte | time.Time](r *Row, want string) (v T) {
	if r.at == len(r.values) {
		r.err = fmt.Errorf("the query has only %d columns", len(r.values))
		return v
	}
	next, kind := r.values[r.at], r.columns[r.at].DataType
	r.at++
	v, ok := next.(T)
	if !ok && next != nil || kind == goora.IntervalDS_DTY || kind == goora.TimeStampLTZ_DTY {
		r.fail(want)
	}
	return v
}

func parse[T int64 | uint64](r *Row, convert func(string, int, int) (T, error), bits int) T {
	text := take[string](r, "a number")
	if text == "" {
		return 0
	}
	n, err := convert(text, 10, bits)
	if err != nil {
		r.fail(fmt.Sprintf("a whole number of %d bits", bits))
	}
	return n
}

// fail blames the value just taken, without showing it.
func (r *Row) fail(want string) {
	if r.err == nil {
		r.err = fmt.Errorf("column %s cannot be read as %s", r.columns[r.at-1].Name, want)
	}
}
