// Package value turns the bytes that Oracle stores for a column into that
// column's Avro value, and the text of a literal into those bytes.
//
// A value comes out exactly or not at all: nothing is rounded, cut or replaced
// (P4). An error that wraps [ErrUnsupported] is about a sound value that cannot
// be carried. Any other says that the bytes are not of the declared type, which
// is how a wrong dictionary shows, so the decoders check all that Oracle itself
// enforces. Errors end up in logs, and never hold a value or its bytes.
package value

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"redoline/pkg/table"
)

// ErrUnsupported marks a valid Oracle value that the topics cannot carry.
var ErrUnsupported = errors.New("the value cannot be replicated")

var errEmpty = errors.New("a value of no bytes is NULL, and has nothing to decode")

// Settings are the properties of a database that give its bytes their meaning.
type Settings struct {
	// CharacterSet is NLS_CHARACTERSET. The default is AL32UTF8.
	CharacterSet string
	// NationalCharacterSet is NLS_NCHAR_CHARACTERSET. The default is AL16UTF16.
	NationalCharacterSet string
	// TimeZone is DBTIMEZONE, an offset or a region. It has no default, and only
	// a column WITH LOCAL TIME ZONE needs it.
	TimeZone string
}

// Database makes the columns of one database. It is safe for concurrent use.
type Database struct {
	charset  *charset
	national *charset
	zone     *time.Location // nil if not given
}

// NewDatabase checks the settings, and reports all that are wrong.
func NewDatabase(s Settings) (*Database, error) {
	var db Database
	var charsetErr, nationalErr, zoneErr error
	db.charset, charsetErr = databaseCharset(strings.ToUpper(cmp.Or(s.CharacterSet, al32UTF8.name)))
	db.national, nationalErr = nationalCharset(strings.ToUpper(cmp.Or(s.NationalCharacterSet, al16UTF16.name)))
	if s.TimeZone != "" {
		db.zone, zoneErr = parseZone(s.TimeZone)
	}
	if err := errors.Join(charsetErr, nationalErr, zoneErr); err != nil {
		return nil, err
	}
	return &db, nil
}

// Column returns a decoder for a type as SQL spells it, such as "NUMBER(10,2)".
func (db *Database) Column(oracleType string) (*Column, error) {
	c, err := db.column(parseDeclaration(oracleType))
	if err != nil {
		return nil, fmt.Errorf("type %q: %w", oracleType, err)
	}
	c.db = db
	return c, nil
}

// Text decodes text in the database's character set, with U+FFFD for each byte
// that is invalid. That suits the text of DDL, and never a column's value.
func (db *Database) Text(stored []byte) string {
	var text []byte
	for {
		text, stored = db.charset.appendUTF8(text, stored)
		if len(stored) == 0 {
			return string(text)
		}
		text, stored = append(text, "\uFFFD"...), stored[1:]
	}
}

// Column decodes the values of one column. It keeps buffers between calls, so
// only one goroutine may use it at a time.
type Column struct {
	Type   table.Type
	Class  Class
	decode decoder
	// content decodes the whole value of a column that is stored apart from its row.
	content decoder
	// stored is content for the bytes as they lie in a LOB, if those are known.
	stored decoder
	db     *Database
}

func newColumn(class Class, as table.Type, decode decoder) *Column {
	return &Column{Type: as, Class: class, decode: decode}
}

// A decoder appends the Avro form of stored, which is not empty. With an error
// it returns dst as it was.
type decoder func(dst, stored []byte) ([]byte, error)

// Append appends the Avro form of a stored value, which must not be empty: that
// is how Oracle stores NULL. With an error it returns dst as it was.
func (c *Column) Append(dst, stored []byte) ([]byte, error) {
	if len(stored) == 0 {
		return dst, errEmpty
	}
	return c.decode(dst, stored)
}

// unsupported returns an error of the class ErrUnsupported.
func unsupported(reason string) error { return fmt.Errorf("%w: %s", ErrUnsupported, reason) }

// malformed returns the error for bytes that no column of a type can hold.
func malformed(oracleType, reason string) error {
	return fmt.Errorf("the bytes are not a valid %s: %s", oracleType, reason)
}
