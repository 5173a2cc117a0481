package value

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// charset is an Oracle character set. It does not change once it is made.
type charset struct {
	name string
	// The bytes that one unit of a declared length in characters can take. A set
	// whose minWidth is 1 extends ASCII.
	minWidth, maxWidth int
	// next decodes the first character of b, which is not empty and, in a set that
	// extends ASCII, does not start with it. The size is 0 if b is invalid.
	next func(b []byte) (r rune, size int)
	// put is the reverse of next. It appends nothing if the set lacks r.
	put func(dst []byte, r rune) []byte
}

var (
	al32UTF8  = &charset{"AL32UTF8", 1, 4, nextUTF8, utf8.AppendRune}
	cesu8     = &charset{"UTF8", 1, 3, nextCESU8, putCESU8}
	al16UTF16 = &charset{"AL16UTF16", 2, 2, nextUTF16, putUTF16}
	us7ASCII  = &charset{"US7ASCII", 1, 1, func([]byte) (rune, int) { return 0, 0 }, func(dst []byte, _ rune) []byte { return dst }}
)

func databaseCharset(name string) (*charset, error) {
	var names []string
	for _, set := range []*charset{al32UTF8, cesu8, us7ASCII} {
		if set.name == name {
			return set, nil
		}
		names = append(names, set.name)
	}
	for i := range codePages {
		if codePages[i].name == name {
			return codePages[i].charset(), nil
		}
		names = append(names, codePages[i].name)
	}
	slices.Sort(names)
	return nil, fmt.Errorf("character set %q is not supported; these are: %s", name, strings.Join(names, ", "))
}

func nationalCharset(name string) (*charset, error) {
	switch name {
	case al16UTF16.name:
		return al16UTF16, nil
	case cesu8.name:
		return cesu8, nil
	}
	return nil, fmt.Errorf("national character set %q is not supported; these are: %s, %s", name, al16UTF16.name, cesu8.name)
}

// isUTF8Already reports whether stored is valid, and needs no conversion.
func (c *charset) isUTF8Already(stored []byte) bool {
	return c.minWidth == 1 && isASCII(stored) || c == al32UTF8 && utf8.Valid(stored)
}

// appendUTF8 converts stored up to its first invalid character, and returns
// what is left from there.
func (c *charset) appendUTF8(dst, stored []byte) (decoded, invalid []byte) {
	for len(stored) > 0 {
		r, size := rune(stored[0]), 1
		if r >= utf8.RuneSelf || c.minWidth > 1 {
			if r, size = c.next(stored); size == 0 {
				break
			}
		}
		dst, stored = utf8.AppendRune(dst, r), stored[size:]
	}
	return dst, stored
}

func isASCII(b []byte) bool {
	var seen uint64
	if len(b) < 8 {
		for _, c := range b {
			seen |= uint64(c)
		}
	} else {
		seen = binary.LittleEndian.Uint64(b[len(b)-8:])
		for ; len(b) > 8; b = b[8:] {
			seen |= binary.LittleEndian.Uint64(b)
		}
	}
	return seen&0x8080808080808080 == 0
}

func nextUTF8(b []byte) (r rune, size int) {
	if r, size = utf8.DecodeRune(b); r == utf8.RuneError && size == 1 {
		return 0, 0
	}
	return r, size
}

// nextCESU8 reads Oracle's "UTF8", which writes a character beyond U+FFFF as two
// surrogates of three bytes each, and never in four bytes.
func nextCESU8(b []byte) (r rune, size int) {
	if r, size = nextUTF8(b); size > 0 && size < 4 {
		return r, size
	}
	if len(b) < 6 {
		return 0, 0
	}
	return joinSurrogates(cesu8Surrogate(b), cesu8Surrogate(b[3:]), 6)
}

// cesu8Surrogate returns the code that three bytes give in U+D000 to U+DFFF, or 0.
func cesu8Surrogate(b []byte) rune {
	if b[0] != 0xed || b[1]&0xc0 != 0x80 || b[2]&0xc0 != 0x80 {
		return 0
	}
	return 0xd000 | rune(b[1]&0x3f)<<6 | rune(b[2]&0x3f)
}

func nextUTF16(b []byte) (r rune, size int) {
	if len(b) < 2 {
		return 0, 0
	}
	if r = rune(binary.BigEndian.Uint16(b)); !utf16.IsSurrogate(r) {
		return r, 2
	}
	if len(b) < 4 {
		return 0, 0
	}
	return joinSurrogates(r, rune(binary.BigEndian.Uint16(b[2:])), 4)
}

func joinSurrogates(high, low rune, pairSize int) (r rune, size int) {
	if r = utf16.DecodeRune(high, low); r == utf8.RuneError {
		return 0, 0
	}
	return r, pairSize
}
