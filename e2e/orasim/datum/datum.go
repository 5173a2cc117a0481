// Package datum makes column values in the form that Oracle stores.
//
// A value's stored bytes and its text are both derived from the logical value,
// never one from the other, so the text can judge a decoder of the bytes.
package datum

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Value is one column of one row. The zero Value is NULL.
type Value struct {
	// Stored holds the bytes as they lie in a row, without a length.
	Stored string
	// Text is the value as PostgreSQL reads it.
	Text string
}

// IsNull reports whether v is NULL. Oracle has no empty value apart from NULL.
func (v Value) IsNull() bool { return v.Stored == "" }

// Varchar returns a VARCHAR2 in AL32UTF8.
func Varchar(s string) Value { return Value{s, s} }

// Char returns a CHAR in AL32UTF8, padded with blanks to width bytes.
func Char(s string, width int) Value { return Varchar(padded(s, width-len(s))) }

// NVarchar returns an NVARCHAR2 in AL16UTF16.
func NVarchar(s string) Value {
	var b []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		b = binary.BigEndian.AppendUint16(b, unit)
	}
	return Value{string(b), s}
}

// NChar returns an NCHAR in AL16UTF16, padded with blanks to width code units.
func NChar(s string, width int) Value {
	return NVarchar(padded(s, width-len(utf16.Encode([]rune(s)))))
}

func padded(s string, blanks int) string {
	if s == "" {
		return ""
	}
	return s + strings.Repeat(" ", max(blanks, 0))
}

// Raw returns a RAW.
func Raw(b []byte) Value {
	if len(b) == 0 {
		return Value{}
	}
	return Value{string(b), `\x` + hex.EncodeToString(b)}
}

// Bool returns a BOOLEAN.
func Bool(b bool) Value {
	if b {
		return Value{"\x01", "true"}
	}
	return Value{"\x00", "false"}
}

// Float returns a BINARY_FLOAT.
func Float(f float32) Value {
	return binaryFloat(binary.BigEndian.AppendUint32(nil, math.Float32bits(f)), float64(f))
}

// Double returns a BINARY_DOUBLE.
func Double(f float64) Value {
	return binaryFloat(binary.BigEndian.AppendUint64(nil, math.Float64bits(f)), f)
}

// binaryFloat alters IEEE 754 bytes so that they sort as the numbers do.
func binaryFloat(ieee []byte, f float64) Value {
	if ieee[0]&0x80 == 0 {
		ieee[0] |= 0x80
	} else {
		for i := range ieee {
			ieee[i] = ^ieee[i]
		}
	}
	text := strconv.FormatFloat(f, 'g', -1, 8*len(ieee))
	if math.IsInf(f, 0) {
		text = strings.TrimPrefix(text, "+") + "inity"
	}
	return Value{string(ieee), text}
}

// RowID returns a ROWID. The top 10 bits of block are the relative file number.
func RowID(dataObject, block uint32, slot uint16) Value {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	text := make([]byte, 0, 18)
	digits := func(n uint32, count int) {
		for i := count - 1; i >= 0; i-- {
			text = append(text, alphabet[n>>(6*i)&63])
		}
	}
	digits(dataObject, 6)
	digits(block>>22, 3)
	digits(block&(1<<22-1), 6)
	digits(uint32(slot), 3)

	b := binary.BigEndian.AppendUint32(make([]byte, 0, 10), dataObject)
	b = binary.BigEndian.AppendUint32(b, block)
	return Value{string(binary.BigEndian.AppendUint16(b, slot)), string(text)}
}
