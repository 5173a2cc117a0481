package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5"

	"redoline/capture"
	captured "redoline/capture/postgres"
	"redoline/pkg/mapping"
	"redoline/pkg/table"
	"redoline/validator"
)

// Source is a [validator.Source].
type Source struct {
	catalog
	pinned captured.Pinned
	log    *slog.Logger
}

// NewSource does not connect yet.
func NewSource(d *captured.Database, sessions int) *Source {
	return &Source{pinned: d.Pinned(sessions), log: d.Log}
}

// Close ends the sessions.
func (s *Source) Close() { s.pinned.Close() }

// Bind implements [validator.Source].
func (s *Source) Bind(ctx context.Context, definition *table.Table, forms map[string]validator.Form, filters []mapping.Filter) (validator.Side, error) {
	side := validator.Side{Dialect: dialect{}, Name: definition.Name, Columns: map[string]validator.Rendering{}, Filter: filterSQL(filters)}
	return side, s.pinned.Query(ctx, 0, func(conn *pgx.Conn) error {
		columns, err := s.describe(ctx, conn, definition.Name)
		for _, c := range columns {
			// The target has the blanks that a cast to text would drop.
			axis := c.axis()
			if c.is("bpchar") && forms[c.Name] == validator.Text {
				c.Type = ""
			}
			r := c.render(forms[c.Name])
			r.Axis = axis
			side.Columns[c.Name] = r
		}
		return err
	})
}

// IsWorkTable implements [validator.Source].
func (*Source) IsWorkTable(table.Name) bool { return false }

// Now implements [validator.Source].
func (s *Source) Now(ctx context.Context) (validator.Moment, error) {
	said := ""
	position, release, err := s.pinned.Pin(ctx, func(what string) {
		if what != said {
			said = what
			s.log.Info("the source's snapshot is waiting for " + what)
		}
	})
	return validator.Moment{Position: position, Pinned: true, Release: release}, err
}

// At implements [validator.Source].
func (s *Source) At(position uint64) validator.Reader { return sourceReader{s, position} }

// Rows implements [validator.Source].
func (s *Source) Rows(ctx context.Context, definition *table.Table, condition string, position uint64, emit func([]byte) error) error {
	return stale(s.pinned.ReadWhere(ctx, definition, s.fromOf(definition.Name)+" WHERE "+condition, position, emit))
}

type sourceReader struct {
	*Source
	position uint64
}

func (r sourceReader) Query(ctx context.Context, name table.Name, sql func(string) string, _ bool, visit func([][]byte) error) error {
	return stale(r.pinned.Query(ctx, r.position, func(conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, rangeSettingsSQL); err != nil {
			return err
		}
		return r.query(ctx, conn, name, sql, visit)
	}))
}

func stale(err error) error {
	if errors.Is(err, capture.ErrTooOld) || errors.Is(err, capture.ErrMoved) {
		return fmt.Errorf("%w: %w", validator.ErrStale, err)
	}
	return err
}
