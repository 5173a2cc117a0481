package value

import (
	"encoding/binary"

	"redoline/pkg/table"
)

// With MAX_STRING_SIZE=EXTENDED, a column that may hold more bytes than the
// inline limits is stored as a LOB, however short its values are.
const (
	maxInlineText = 4000
	maxInlineRaw  = 2000
	maxExtended   = 32767
)

// Locator stands in a stored row for a LOB whose content travels apart. Every
// column that can be stored as a LOB refuses it, so it cannot pass for a value.
const Locator = "\x00\x54\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"

var errLOB = unsupported("it is stored as a LOB")

func refuseLOB(dst, _ []byte) ([]byte, error) { return dst, errLOB }

func apartColumn(class Class, kind table.Kind, content, stored decoder) *Column {
	return &Column{Type: table.Type{Kind: kind}, Class: class, decode: refuseLOB, content: content, stored: stored}
}

// textLOBColumn knows that a LOB holds UTF-16 in the place of any multi-byte set.
// What it holds in a single-byte one has not been confirmed.
func textLOBColumn(set *charset) *Column {
	c := apartColumn(LOB, table.Text, longColumn(set).decode, nil)
	if set.maxWidth > 1 {
		c.stored = longColumn(al16UTF16).decode
	}
	return c
}

// MaxLOBBytes is the size of the largest LOB, as PostgreSQL holds none of a gibibyte.
const MaxLOBBytes = 1<<30 - 1

// IsApart reports whether rows always hold a locator in place of the value, as
// they do for a LOB, a document and an extended string.
func (c *Column) IsApart() bool { return c.content != nil }

// AppendContent is Append for the whole value of a column that is apart, as a
// query gives it. An empty value is not NULL.
func (c *Column) AppendContent(dst, content []byte) ([]byte, error) { return c.content(dst, content) }

// AppendStored is AppendContent for the bytes that lie in the LOB.
func (c *Column) AppendStored(dst, stored []byte) ([]byte, error) {
	if c.stored == nil {
		return dst, errLOB
	}
	return c.stored(dst, stored)
}

// refusingLocators guards a column whose declaration does not tell whether it is
// extended, such as VARCHAR2(4000 CHAR). A locator could pass for text.
func refusingLocators(decode decoder) decoder {
	return func(dst, stored []byte) ([]byte, error) {
		if isLocator(stored) {
			return dst, errLOB
		}
		return decode(dst, stored)
	}
}

// isLocator knows a LOB locator by its start: a be16 length below 256, then a
// be16 version, 1 or 2. As text, those would be control characters.
func isLocator(stored []byte) bool {
	const headerSize = 20
	if len(stored) < headerSize || stored[0] != 0 {
		return false
	}
	version := binary.BigEndian.Uint16(stored[2:])
	return version == 1 || version == 2
}
