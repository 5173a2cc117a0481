package value

import (
	"encoding/binary"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/simplifiedchinese"
)

// store converts UTF-8 to the set. Where two codes have one character, it
// writes one of them, which decodes to the same text as the other.
func (c *charset) store(dst, text []byte) ([]byte, error) {
	if c.isUTF8Already(text) {
		return append(dst, text...), nil
	}
	stored := dst
	for len(text) > 0 {
		r, size := nextUTF8(text)
		before := len(stored)
		switch {
		case size == 0:
		case r < utf8.RuneSelf && c.minWidth == 1:
			stored = append(stored, byte(r))
		default:
			stored = c.put(stored, r)
		}
		if len(stored) == before {
			return dst, fmt.Errorf("the text is not UTF-8, or has a character that %s lacks", c.name)
		}
		text = text[size:]
	}
	return stored, nil
}

func putUTF16(dst []byte, r rune) []byte {
	var units [2]uint16
	for _, unit := range utf16.AppendRune(units[:0], r) {
		dst = binary.BigEndian.AppendUint16(dst, unit)
	}
	return dst
}

func putCESU8(dst []byte, r rune) []byte {
	if utf16.RuneLen(r) == 1 {
		return utf8.AppendRune(dst, r)
	}
	high, low := utf16.EncodeRune(r)
	for _, unit := range [...]rune{high, low} {
		dst = append(dst, 0xed, 0x80|byte(unit>>6)&0x3f, 0x80|byte(unit)&0x3f)
	}
	return dst
}

func (t *codeTable) isThreeBytes(code uint16) bool {
	return t.form == eucJP && code > 0xff && code < 0x8000
}

// reverse gives each character its shortest code, so that it fits its column.
func (t *codeTable) reverse() map[rune]uint16 {
	codes := map[rune]uint16{}
	for code, r := range t.characters {
		if other, taken := codes[r]; r != 0 && (!taken || t.isThreeBytes(other)) {
			codes[r] = uint16(code)
		}
	}
	return codes
}

func (t *codeTable) put(dst []byte, r rune) []byte {
	switch code, ok := t.codes()[r]; {
	case ok && code <= 0xff:
		return append(dst, byte(code))
	case ok && t.isThreeBytes(code):
		return binary.BigEndian.AppendUint16(append(dst, eucThreeBytes), code|0x8000)
	case ok:
		return binary.BigEndian.AppendUint16(dst, code)
	case t.form == gb18030:
		code, err := simplifiedchinese.GB18030.NewEncoder().Bytes(utf8.AppendRune(nil, r))
		if err == nil && fourByteGB18030(code) == r {
			return append(dst, code...)
		}
	}
	return dst
}
