package sqlredo

import "bytes"

// scanner reads tokens. Once it has failed it has no text left, so loops end.
type scanner struct {
	text   []byte
	failed bool
	// arena holds what had to be converted. Growing it leaves its older slices sound.
	arena []byte
}

func (s *scanner) fail() { s.text, s.failed = nil, true }

func (s *scanner) expect(ok bool) {
	if !ok {
		s.fail()
	}
}

func (s *scanner) finished() bool { return s.peek() == 0 && len(s.text) == 0 && !s.failed }

// peek passes over blanks and comments, and returns the next byte or 0.
func (s *scanner) peek() byte {
	for len(s.text) > 0 {
		switch c := s.text[0]; {
		case c == ' ' || c == '\n' || c == '\r' || c == '\t':
			s.text = s.text[1:]
		case c == '/' && bytes.HasPrefix(s.text, []byte("/*")):
			s.skipPast("*/")
		default:
			return c
		}
	}
	return 0
}

func (s *scanner) skipPast(end string) {
	_, rest, found := bytes.Cut(s.text, []byte(end))
	s.text = rest
	s.expect(found)
}

func (s *scanner) symbol(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.text = s.text[1:]
	return true
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

func isWordByte(c byte) bool { return isLetter(c) || isDigit(c) || c == '_' || c == '$' || c == '#' }

// at reports whether a word, in any case, comes next.
func (s *scanner) at(word string) bool {
	if s.peek(); len(s.text) < len(word) {
		return false
	}
	for i := range len(word) {
		if c := s.text[i]; c != word[i] && (!isLetter(c) || c^0x20 != word[i]) {
			return false
		}
	}
	return len(s.text) == len(word) || !isWordByte(s.text[len(word)])
}

func (s *scanner) keyword(word string) bool {
	found := s.at(word)
	if found {
		s.text = s.text[len(word):]
	}
	return found
}

// span takes the bytes that pass a test, and returns nil if there are none.
func (s *scanner) span(test func(byte) bool) []byte {
	s.peek()
	n := 0
	for n < len(s.text) && test(s.text[n]) {
		n++
	}
	if n == 0 {
		return nil
	}
	taken := s.text[:n]
	s.text = s.text[n:]
	return taken
}

func (s *scanner) word() []byte { return s.span(isWordByte) }

// integer reads a count or an offset.
func (s *scanner) integer() (n int64) {
	digits := s.span(isDigit)
	s.expect(digits != nil && len(digits) <= 18)
	for _, c := range digits {
		n = n*10 + int64(c-'0')
	}
	return n
}

// until takes the text up to a closing quote, and that quote.
func (s *scanner) until(quote byte) []byte {
	n := bytes.IndexByte(s.text, quote)
	if n < 0 {
		s.fail()
		return nil
	}
	taken := s.text[:n:n]
	s.text = s.text[n+1:]
	return taken
}

func (s *scanner) name() []byte {
	s.expect(s.symbol('"'))
	return s.until('"')
}

// quoted reads a string. It copies only one that has a doubled apostrophe.
func (s *scanner) quoted() []byte {
	s.expect(s.symbol('\''))
	part := s.until('\'')
	if len(s.text) == 0 || s.text[0] != '\'' {
		return part
	}
	start := len(s.arena)
	for s.arena = append(s.arena, part...); len(s.text) > 0 && s.text[0] == '\''; {
		s.text = s.text[1:]
		s.arena = append(append(s.arena, '\''), s.until('\'')...)
	}
	return s.since(start)
}

// since returns what the arena has gained since it had this length.
func (s *scanner) since(start int) []byte { return s.arena[start:len(s.arena):len(s.arena)] }
