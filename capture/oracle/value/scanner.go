package value

// scanner reads the fields of a literal, and remembers whether one was missing.
type scanner struct {
	rest   []byte
	failed bool
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func (s *scanner) finished() bool { return !s.failed && len(s.rest) == 0 }

func (s *scanner) accept(c byte) bool {
	if len(s.rest) == 0 || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) skipBlanks() {
	for len(s.rest) > 0 && s.rest[0] == ' ' {
		s.rest = s.rest[1:]
	}
}

// sign reads an optional sign as 1 or -1.
func (s *scanner) sign() int {
	if s.accept('-') {
		return -1
	}
	s.accept('+')
	return 1
}

// digits reads up to most digits.
func (s *scanner) digits(most int) (n, count int) {
	for ; count < most && count < len(s.rest) && isDigit(s.rest[count]); count++ {
		n = n*10 + int(s.rest[count]-'0')
	}
	s.rest = s.rest[count:]
	return n, count
}

// number reads from one to most digits.
func (s *scanner) number(most int) int {
	n, count := s.digits(most)
	s.failed = s.failed || count == 0
	return n
}

// after reads a separator and a number of up to two digits.
func (s *scanner) after(separator byte) int {
	s.failed = !s.accept(separator) || s.failed
	return s.number(2)
}

// year reads a year that has its century.
func (s *scanner) year() int {
	n, count := s.digits(4)
	s.failed = s.failed || count < 4
	return n
}

// fraction reads the digits after a point, if any, as nanoseconds.
func (s *scanner) fraction() int {
	n, count := s.digits(maxFieldDigits)
	return n * int(powersOfTen[maxFieldDigits-count])
}

// offset reads a zone's offset, in minutes.
func (s *scanner) offset() int {
	sign, hours, minutes := s.sign(), s.number(2), s.after(':')
	s.failed = s.failed || hours > 15 || minutes > 59
	return sign * (hours*60 + minutes)
}
