package value

import (
	"encoding/binary"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
)

// codePage defines a character set as a mapping of x/text, which follows the
// web's standards, and the ways in which Oracle's differs from it.
type codePage struct {
	name  string
	web   encoding.Encoding
	form  form
	edits []block
	// gapsFrom, unless 0, is the private-use character from which Oracle numbers,
	// in order, the codes that the edits leave unassigned.
	gapsFrom rune
}

// block is the codes whose first and second bytes each lie between those of
// first and last. They map in order to the characters from start.
type block struct {
	first, last uint16
	start       rune
}

// unassigned is the start of a block that maps to nothing.
const unassigned = 0

// form is how a code page builds characters of more than one byte.
type form uint8

const (
	singleByte form = iota
	shiftJIS        // the second byte is 40-7E or 80-FC
	gbk             // 40-7E or 80-FE; the Korean code page 949 fits within it
	gb18030         // as gbk, and four bytes if the second is a digit
	big5            // 40-7E or A1-FE
	eucJP           // A1-FE, and three bytes if the first is 8F
)

const eucThreeBytes = 0x8f

// has reports whether a code of one byte beyond ASCII, or of two, is well formed.
func (f form) has(code int) bool {
	lead, trail := code>>8, code&0xff
	switch {
	case lead == 0:
		return trail >= 0x80 && (f == singleByte || trail == 0x80 || f == shiftJIS)
	case f == singleByte || lead < 0x81 || lead == 0xff || trail < 0x40 || trail == 0x7f || trail == 0xff:
		return false
	case f == shiftJIS:
		return trail <= 0xfc
	case f == big5:
		return trail < 0x7f || trail >= 0xa1
	case f == eucJP:
		return trail >= 0xa1
	}
	return true
}

// codeTable gives the character of each code, or 0. A code of one or two bytes
// is its own index. One of three has its last two there, with the top bit clear.
type codeTable struct {
	form       form
	characters []rune
	codes      func() map[rune]uint16 // the reverse, which few callers need
}

func (p *codePage) charset() *charset {
	size, maxWidth := 1<<16, 2
	switch p.form {
	case singleByte:
		size, maxWidth = 1<<8, 1
	case eucJP:
		maxWidth = 3
	case gb18030:
		maxWidth = 4
	}
	t := &codeTable{form: p.form, characters: make([]rune, size)}
	t.codes = sync.OnceValue(t.reverse)
	t.fill(p.web.NewDecoder())
	for _, b := range p.edits {
		t.edit(b)
	}
	if p.gapsFrom != 0 {
		t.numberGaps(p.gapsFrom)
	}
	return &charset{p.name, 1, maxWidth, t.next, t.put}
}

func (t *codeTable) fill(web *encoding.Decoder) {
	for code := range t.characters {
		switch lead, trail := byte(code>>8), byte(code); {
		case !t.form.has(code):
		case lead != 0:
			t.characters[code] = webCharacter(web, lead, trail)
			if t.form == eucJP {
				t.characters[code&0x7fff] = webCharacter(web, eucThreeBytes, lead, trail)
			}
		default:
			t.characters[code] = webCharacter(web, trail)
			// Oracle keeps the C1 controls wherever a set has nothing else there.
			if t.form == singleByte && t.characters[code] == 0 && code < 0xa0 {
				t.characters[code] = rune(code)
			}
		}
	}
}

// webCharacter returns the one character that a code maps to, or 0.
func webCharacter(web *encoding.Decoder, code ...byte) rune {
	decoded, err := web.Bytes(code)
	r, size := utf8.DecodeRune(decoded)
	if err != nil || r == utf8.RuneError || size != len(decoded) {
		return 0
	}
	return r
}

func (t *codeTable) edit(b block) {
	r := b.start
	for code := int(b.first); code <= int(b.last); code++ {
		if trail := byte(code); t.form.has(code) && trail >= byte(b.first) && trail <= byte(b.last) {
			t.characters[code] = r
			if r != unassigned {
				r++
			}
		}
	}
}

func (t *codeTable) numberGaps(r rune) {
	for code := range t.characters {
		if t.form.has(code) && t.characters[code] == 0 {
			t.characters[code] = r
			r++
		}
	}
}

func (t *codeTable) next(b []byte) (r rune, size int) {
	r, size = t.characters[b[0]], 1
	switch {
	case r != 0 || t.form == singleByte || len(b) < 2:
	case t.form == eucJP && b[0] == eucThreeBytes:
		if len(b) >= 3 && b[1] >= 0xa1 {
			r, size = t.characters[binary.BigEndian.Uint16(b[1:])&0x7fff], 3
		}
	case t.form == gb18030 && b[1] < 0x40:
		r, size = fourByteGB18030(b), 4
	default:
		r, size = t.characters[binary.BigEndian.Uint16(b)], 2
	}
	if r == 0 {
		return 0, 0
	}
	return r, size
}

// fourByteGB18030 returns the character that b starts with, or 0. These are too
// many for a table. The editions of 2000 and 2005 disagree on one of them.
func fourByteGB18030(b []byte) rune {
	const disputed = "\x81\x35\xf4\x37"
	if len(b) < 4 || string(b[:4]) == disputed || b[1] > '9' {
		return 0
	}
	if string(b[:4]) == "\x84\x31\xa4\x37" {
		return utf8.RuneError // a character like any other, when it is what was stored
	}
	return webCharacter(simplifiedchinese.GB18030.NewDecoder(), b[0], b[1], b[2], b[3])
}
