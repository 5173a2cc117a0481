package sqlredo

import (
	"bytes"
	"encoding/hex"
	"unicode/utf16"
	"unicode/utf8"
)

// Form is the way in which a literal is spelt.
type Form uint8

// The forms.
const (
	Null           Form = iota
	String              // 'text', which is also how numbers come
	Bare                // 1.5 or TRUE
	Unicode             // UNISTR('…')
	Hex                 // HEXTORAW('…')
	Date                // TO_DATE('…', '…')
	Timestamp           // TO_TIMESTAMP('…') or TIMESTAMP '…'
	ZonedTimestamp      // TO_TIMESTAMP_TZ('…')
	YearToMonth         // TO_YMINTERVAL('…')
	DayToSecond         // TO_DSINTERVAL('…')
	RowID               // CHARTOROWID('…')
	EmptyLOB            // EMPTY_CLOB(), EMPTY_BLOB() or LM_EMPTY_STRING
	Unsupported         // Unsupported Type
	variable            // :DATA
)

// Literal is a value in a statement.
type Literal struct {
	Form Form
	// Text is UTF-8 with all escapes undone. Format is that of a time, if given.
	Text, Format []byte
}

var functions = [...]struct {
	name string
	form Form
}{
	{"HEXTORAW", Hex}, {"TO_DATE", Date}, {"TO_TIMESTAMP", Timestamp}, {"TO_TIMESTAMP_TZ", ZonedTimestamp},
	{"TO_YMINTERVAL", YearToMonth}, {"TO_DSINTERVAL", DayToSecond}, {"CHARTOROWID", RowID},
}

func (s *scanner) literal() Literal {
	switch {
	case s.peek() == '\'':
		return Literal{Form: String, Text: s.quoted()}
	case s.keyword("NULL"):
		return Literal{}
	}
	for _, f := range &functions {
		if s.keyword(f.name) {
			return s.arguments(f.form)
		}
	}
	switch {
	case s.at("UNISTR"):
		return Literal{Form: Unicode, Text: s.unicode()}
	case s.keyword("TIMESTAMP"):
		return Literal{Form: Timestamp, Text: s.quoted()}
	case s.keyword("EMPTY_CLOB") || s.keyword("EMPTY_BLOB"):
		s.expect(s.symbol('(') && s.symbol(')'))
		return Literal{Form: EmptyLOB}
	case s.keyword("LM_EMPTY_STRING"):
		return Literal{Form: EmptyLOB}
	case s.keyword("Unsupported"):
		s.keyword("Type")
		return Literal{Form: Unsupported}
	case s.symbol(':'):
		return Literal{Form: variable, Text: s.word()}
	}
	text := s.span(func(c byte) bool { return isLetter(c) || isDigit(c) || c == '.' || c == '-' || c == '+' })
	s.expect(text != nil)
	return Literal{Form: Bare, Text: text}
}

func (s *scanner) arguments(form Form) Literal {
	s.expect(s.symbol('('))
	l := Literal{Form: form, Text: s.quoted()}
	if form >= Date && form <= ZonedTimestamp && s.symbol(',') {
		l.Format = s.quoted()
	}
	s.expect(s.symbol(')'))
	return l
}

// unicode reads UNISTR('…') || UNISTR('…'). A cut can fall inside a surrogate pair.
func (s *scanner) unicode() []byte {
	start := len(s.arena)
	for more := true; more; more = s.symbol('|') {
		s.expect((len(s.arena) == start || s.symbol('|')) && s.keyword("UNISTR"))
		end := len(s.arena)
		part := s.arguments(Unicode).Text
		s.arena = append(s.arena[:end], part...)
	}
	// The text only shrinks, so it is decoded where it lies.
	escaped := s.since(start)
	for s.arena = s.arena[:start]; len(escaped) > 0 && !s.failed; {
		switch n := bytes.IndexByte(escaped, '\\'); {
		case n < 0:
			s.arena, escaped = append(s.arena, escaped...), nil
		case n > 0:
			s.arena, escaped = append(s.arena, escaped[:n]...), escaped[n:]
		case bytes.HasPrefix(escaped, []byte(`\\`)):
			s.arena, escaped = append(s.arena, '\\'), escaped[2:]
		default:
			r := s.codeUnit(&escaped)
			if utf16.IsSurrogate(r) {
				r = utf16.DecodeRune(r, s.codeUnit(&escaped))
				s.expect(r != utf8.RuneError)
			}
			s.arena = utf8.AppendRune(s.arena, r)
		}
	}
	return s.since(start)
}

// codeUnit takes a backslash and four hexadecimal digits.
func (s *scanner) codeUnit(escaped *[]byte) rune {
	var unit [2]byte
	if len(*escaped) < 5 || (*escaped)[0] != '\\' {
		s.fail()
		return 0
	}
	_, err := hex.Decode(unit[:], (*escaped)[1:5])
	s.expect(err == nil)
	*escaped = (*escaped)[5:]
	return rune(unit[0])<<8 | rune(unit[1])
}
