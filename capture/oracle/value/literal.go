package value

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"strings"
)

// Class is a family of Oracle types that share a stored form.
type Class uint8

// The classes, with the text that [Column.Store] takes for each.
const (
	Number         Class = iota + 1 // -1.5, .5, 1.0E+125; ~ and -~ are the infinities
	BinaryFloat                     // as a number, or Inf, -Inf or Nan
	BinaryDouble                    // likewise
	Boolean                         // TRUE or FALSE
	Date                            // see [ParseClock]
	Timestamp                       // likewise
	ZonedTimestamp                  // likewise, with an offset
	LocalTimestamp                  // likewise, with an offset
	YearToMonth                     // -12-03
	DayToSecond                     // +5 04:03:02.1
	Text                            // UTF-8
	NationalText                    // UTF-8
	Raw                             // hexadecimal digits
	RowID                           // 18 characters
	UniversalRowID                  // "*" and base 64
	LOB                             // none: CLOB, NCLOB and BLOB
	Document                        // none: XMLTYPE and JSON
)

// IsTime reports whether values of the class are made from a [Clock].
func (c Class) IsTime() bool { return c >= Date && c <= LocalTimestamp }

// IsText reports whether the class is of characters that the row itself holds.
func (c Class) IsText() bool { return c == Text || c == NationalText }

// IsLOB reports whether rows hold a locator in place of the value.
func (c Class) IsLOB() bool { return c == LOB || c == Document }

var errLiteral = errors.New("the text is not an exact value of the column's type")

// Store appends the bytes that Oracle stores for a value given as text, which
// is NULL if empty. It neither rounds nor pads, and leaves the declared limits
// to [Column.Append]. With an error it returns dst as it was.
func (c *Column) Store(dst, text []byte) ([]byte, error) {
	if len(text) == 0 {
		return dst, nil
	}
	stored, ok := dst, false
	switch c.Class {
	case Number:
		stored, ok = storeNumberText(dst, text)
	case BinaryFloat:
		stored, ok = storeFloat(dst, text, 32)
	case BinaryDouble:
		stored, ok = storeFloat(dst, text, 64)
	case Boolean:
		stored, ok = storeBoolean(dst, text)
	case Date, Timestamp, ZonedTimestamp, LocalTimestamp:
		clock, err := ParseClock(text)
		if err != nil {
			return dst, err
		}
		return c.StoreClock(dst, clock)
	case YearToMonth:
		stored, ok = storeYearToMonth(dst, text)
	case DayToSecond:
		stored, ok = storeDayToSecond(dst, text)
	case Text:
		return c.db.charset.store(dst, text)
	case NationalText:
		return c.db.national.store(dst, text)
	case Raw:
		stored, ok = AppendHex(dst, text)
	case RowID:
		stored, ok = storeRowID(dst, text)
	case UniversalRowID:
		stored, ok = storeUniversalRowID(dst, text)
	case LOB, Document:
		return dst, errLOB
	}
	if !ok {
		return dst, errLiteral
	}
	return stored, nil
}

// AppendHex does what HEXTORAW does: an odd count of digits gains a leading zero.
func AppendHex(dst, digits []byte) ([]byte, bool) {
	var first, rest error
	if len(digits)%2 != 0 {
		dst, first = hex.AppendDecode(dst, []byte{'0', digits[0]})
		digits = digits[1:]
	}
	dst, rest = hex.AppendDecode(dst, digits)
	return dst, first == nil && rest == nil
}

func storeBoolean(dst, text []byte) ([]byte, bool) {
	if strings.EqualFold(string(text), "TRUE") {
		return append(dst, 1), true
	}
	return append(dst, 0), strings.EqualFold(string(text), "FALSE")
}

// decimal is ±0.d1d2… × 10^high, with no zero digit at either end.
type decimal struct {
	negative bool
	digits   [2 * maxPairs]byte
	count    int
	high     int
}

func (d *decimal) parse(text []byte) bool {
	s := scanner{rest: text}
	d.negative = s.sign() < 0
	seen, point, zeros := false, false, 0
	for ; len(s.rest) > 0 && s.rest[0]|0x20 != 'e'; s.rest = s.rest[1:] {
		c := s.rest[0]
		switch {
		case c == '.' && !point:
			point = true
			continue
		case !isDigit(c):
			return false
		case c != '0':
			if d.count += zeros + 1; d.count > len(d.digits) {
				return false
			}
			d.digits[d.count-1], zeros = c-'0', 0
		case d.count > 0:
			zeros++
		}
		if seen = true; d.count > 0 && !point {
			d.high++
		} else if d.count == 0 && point {
			d.high--
		}
	}
	if s.accept('E') || s.accept('e') {
		d.high += s.sign() * s.number(4)
	}
	return seen && s.finished()
}

func storeNumberText(dst, text []byte) ([]byte, bool) {
	switch string(text) {
	case "~":
		return append(dst, storedInfinity...), true
	case "-~":
		return append(dst, storedNegativeInfinity...), true
	}
	var d decimal
	if !d.parse(text) {
		return dst, false
	}
	if d.count == 0 {
		return append(dst, storedZero...), true
	}
	lead := d.high & 1 // An odd count of whole digits starts in the middle of a pair.
	exponent, pairs := (d.high+lead)/2-1, (lead+d.count+1)/2
	if pairs > maxPairs || exponent < -65 || exponent > 62 {
		return dst, false
	}
	start := len(dst)
	dst = append(dst, byte(0xc1+exponent))
	for i := -lead; i < d.count; i += 2 {
		pair := byte(1)
		if i >= 0 {
			pair += 10 * d.digits[i]
		}
		if i+1 < d.count {
			pair += d.digits[i+1]
		}
		dst = append(dst, pair)
	}
	if !d.negative {
		return dst, true
	}
	dst[start] = ^dst[start]
	for i := start + 1; i < len(dst); i++ {
		dst[i] = negativeEnd - dst[i]
	}
	if pairs < maxPairs {
		dst = append(dst, negativeEnd)
	}
	return dst, true
}

// storeFloat also takes SQL's suffix for the type: 1.5f, 1.5d.
func storeFloat(dst, text []byte, size int) ([]byte, bool) {
	suffix := byte('d')
	if size == 32 {
		suffix = 'f'
	}
	if n := len(text) - 1; n > 0 && text[n]|0x20 == suffix && text[n-1] <= '9' {
		text = text[:n]
	}
	f, err := strconv.ParseFloat(string(text), size)
	if err != nil || !math.IsNaN(f) && !math.IsInf(f, 0) && !new(decimal).parse(text) {
		return dst, false
	}
	// Oracle has one NaN and one zero.
	switch {
	case math.IsNaN(f):
		f = math.Float64frombits(0x7ff8 << 48)
	case f == 0:
		f = 0
	}
	if size == 32 {
		return binary.BigEndian.AppendUint32(dst, sortableBits(math.Float32bits(float32(f)))), true
	}
	return binary.BigEndian.AppendUint64(dst, sortableBits(math.Float64bits(f))), true
}

// sortableBits is the reverse of ieeeBits.
func sortableBits[T uint32 | uint64](bits T) T {
	if sign := ^(^T(0) >> 1); bits&sign == 0 {
		return bits | sign
	}
	return ^bits
}

func appendWideField(dst []byte, n int) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32(int64(n)+1<<31))
}

func storeYearToMonth(dst, text []byte) ([]byte, bool) {
	s := scanner{rest: text}
	sign, years, months := s.sign(), s.number(maxFieldDigits), s.after('-')
	return append(appendWideField(dst, sign*years), byte(60+sign*months)), s.finished() && months < 12
}

func storeDayToSecond(dst, text []byte) ([]byte, bool) {
	s := scanner{rest: text}
	sign, days, hours, minutes, seconds := s.sign(), s.number(maxFieldDigits), s.after(' '), s.after(':'), s.after(':')
	nanos := 0
	if s.accept('.') {
		nanos = s.fraction()
	}
	dst = append(appendWideField(dst, sign*days), byte(60+sign*hours), byte(60+sign*minutes), byte(60+sign*seconds))
	return appendWideField(dst, sign*nanos), s.finished() && hours < 24 && minutes < 60 && seconds < 60
}
