package value

import (
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"redoline/pkg/table"
	"redoline/schemas"
)

// lengthUnit is what the declared length of a text column counts.
type lengthUnit uint8

const (
	inCharacters lengthUnit = iota
	inBytes
)

const (
	// anyLength stands for a length that was not declared.
	anyLength    = math.MaxInt
	maxCharBytes = 2000
	// maxKeptBuffer bounds the memory that a column holds on to after a LONG.
	maxKeptBuffer = 64 << 10
)

var errNotPadded = errors.New("the value is shorter than the declared length, to which Oracle pads a CHAR or NCHAR")

// text decodes the character types.
type text struct {
	charset            *charset
	minBytes, maxBytes int // as stored
	maxCharacters      int
	buffer             []byte
}

func newText(set *charset, length int, unit lengthUnit) *text {
	t := &text{charset: set, maxBytes: anyLength, maxCharacters: length}
	switch {
	case length == anyLength:
	case unit == inBytes:
		t.maxBytes = length
	default:
		t.maxBytes = length * set.maxWidth
	}
	return t
}

func longColumn(set *charset) *Column {
	return newColumn(Text, table.Type{Kind: table.Text}, newText(set, anyLength, inBytes).append)
}

func charColumn(set *charset, length int, unit lengthUnit) (*Column, error) {
	t := newText(set, length, unit)
	// Padding can stop at a count of bytes whatever the unit, so a full value may
	// have fewer characters than its length.
	t.minBytes = length * set.minWidth
	return newColumn(Text, table.Type{Kind: table.Char, Length: length}, t.append), checkRange("length", length, 1, maxCharBytes/set.minWidth)
}

func varcharColumn(set *charset, length int, unit lengthUnit) (*Column, error) {
	t := newText(set, length, unit)
	if length == anyLength {
		return newColumn(Text, table.Type{Kind: table.Text}, refusingLocators(t.append)), nil
	}
	c := newColumn(Text, table.Type{Kind: table.Text, Length: length}, t.append)
	switch {
	case length*set.minWidth > maxInlineText:
		c.decode, c.content = refuseLOB, t.append
	case t.maxBytes > maxInlineText:
		c.decode = refusingLocators(t.append)
	}
	return c, checkRange("length", length, 1, maxExtended/set.minWidth)
}

func (t *text) append(dst, stored []byte) ([]byte, error) {
	if len(stored) > t.maxBytes {
		return dst, errTooLong
	}
	if len(stored) < t.minBytes {
		return dst, errNotPadded
	}
	decoded := stored
	if !t.charset.isUTF8Already(stored) {
		var invalid []byte
		if decoded, invalid = t.charset.appendUTF8(t.buffer[:0], stored); len(invalid) > 0 {
			return dst, fmt.Errorf("the bytes are not valid text in the character set %s", t.charset.name)
		}
		if cap(decoded) <= maxKeptBuffer {
			t.buffer = decoded
		}
	}
	if len(decoded) > t.maxCharacters && utf8.RuneCount(decoded) > t.maxCharacters {
		return dst, errTooLong
	}
	return schemas.AppendBytes(dst, decoded), nil
}
