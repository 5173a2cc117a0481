package value

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"
)

// Clock is a date and time as text gives it.
type Clock struct {
	// Year is negative before Christ.
	Year, Month, Day, Hour, Minute, Second, Nanos int
	// Offset is in minutes east of Greenwich, if Zoned.
	Offset int
	Zoned  bool
	// HasSeconds is false if the text stopped short of them.
	HasSeconds bool
}

var (
	errClockText = errors.New("the date is not in a format that is known and gives its century")
	errClockZone = errors.New("the time has a zone and its column has none, or the reverse")
)

// ParseClock reads "[-]YYYY-MM-DD[ HH24:MI:SS[.FF][ TZH:TZM]]".
func ParseClock(text []byte) (Clock, error) {
	s := scanner{rest: text}
	s.skipBlanks()
	c := Clock{Year: s.sign() * s.year(), Month: s.after('-'), Day: s.after('-')}
	if c.HasSeconds = len(s.rest) > 0; c.HasSeconds {
		c.Hour, c.Minute, c.Second = s.after(' '), s.after(':'), s.after(':')
		if s.accept('.') {
			c.Nanos = s.fraction()
		}
		c.Zoned = len(s.rest) > 0 && !isDigit(s.rest[0])
		if s.skipBlanks(); c.Zoned {
			c.Offset = s.offset()
		}
	}
	if !s.finished() {
		return Clock{}, errClockText
	}
	return c, nil
}

// ParseFormatted reads text by a format of TO_DATE. It refuses what depends on
// the day on which it is read: a year with no century, or no year or month.
func ParseFormatted(text, format []byte) (Clock, error) {
	if f := string(format); f == "SYYYY-MM-DD HH24:MI:SS" || f == "YYYY-MM-DD HH24:MI:SS" {
		if c, err := ParseClock(text); err == nil {
			return c, nil
		}
	}
	r := formatReader{text: scanner{rest: text}, format: format, clock: Clock{Day: 1}}
	r.text.skipBlanks()
	// Oracle lets the text end before the format does, once the date is whole.
	for len(r.format) > 0 && !r.text.failed && (len(r.text.rest) > 0 || !r.hasDay) {
		r.element()
	}
	if r.twelveHours {
		r.text.failed = r.text.failed || r.clock.Hour < 1 || r.clock.Hour > 12
		r.clock.Hour = r.clock.Hour%12 + r.afternoon
	}
	if r.text.skipBlanks(); !r.text.finished() || r.clock.Year == 0 || r.clock.Month == 0 || r.twelveHours != r.hasMeridian {
		return Clock{}, errClockText
	}
	return r.clock, nil
}

type formatReader struct {
	text                             scanner
	format                           []byte
	clock                            Clock
	hasDay, twelveHours, hasMeridian bool
	afternoon                        int // 0 or 12
}

func cutFold(b *[]byte, prefix string) bool {
	if len(*b) < len(prefix) || !bytes.EqualFold((*b)[:len(prefix)], []byte(prefix)) {
		return false
	}
	*b = (*b)[len(prefix):]
	return true
}

func isPunctuation(b []byte) bool { return len(b) > 0 && bytes.IndexByte([]byte(" -/,.;:"), b[0]) >= 0 }

func (r *formatReader) element() {
	s, c := &r.text, &r.clock
	is := func(element string) bool { return cutFold(&r.format, element) }
	switch {
	case is("SYYYY"):
		c.Year = s.sign() * s.year()
	case is("YYYY"), is("RRRR"):
		c.Year = s.year()
	case is("MM"):
		c.Month = s.number(2)
	case is("MONTH"), is("MON"):
		c.Month = r.monthName()
	case is("DD"):
		c.Day, r.hasDay = s.number(2), true
	case is("HH24"):
		c.Hour = s.number(2)
	case is("HH12"), is("HH"):
		c.Hour, r.twelveHours = s.number(2), true
	case is("MI"):
		c.Minute = s.number(2)
	case is("SS"):
		// SSSSS counts from midnight.
		c.Second, c.HasSeconds = s.number(2), true
		s.failed = s.failed || is("S")
	case is("FF"):
		r.format, c.Nanos = bytes.TrimLeft(r.format, "123456789"), s.fraction()
	case is("AM"), is("PM"):
		if r.hasMeridian = true; cutFold(&s.rest, "PM") {
			r.afternoon = 12
		} else if !cutFold(&s.rest, "AM") {
			s.failed = true
		}
	case is("TZH:TZM"), is(" TZH:TZM"):
		s.skipBlanks()
		c.Offset, c.Zoned = s.offset(), true
	case isPunctuation(r.format):
		if r.format = r.format[1:]; isPunctuation(s.rest) {
			s.rest = s.rest[1:]
		}
		s.skipBlanks()
	default:
		s.failed = true
	}
}

func (r *formatReader) monthName() int {
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); cutFold(&r.text.rest, name) || cutFold(&r.text.rest, name[:3]) {
			return int(month)
		}
	}
	r.text.failed = true
	return 0
}

// StoreClock is [Column.Store] for a time that is already parsed.
func (c *Column) StoreClock(dst []byte, clock Clock) ([]byte, error) {
	switch {
	case !c.Class.IsTime():
		return dst, errLiteral
	case clock.Zoned != (c.Class == ZonedTimestamp || c.Class == LocalTimestamp):
		return dst, errClockZone
	case clock.Nanos != 0 && c.Class == Date:
		return dst, errFraction
	}
	fields := clock.fields()
	seconds, err := clockSeconds(&fields, 1)
	if err != nil {
		return dst, err
	}
	if clock.Zoned {
		at := time.Unix(seconds-int64(clock.Offset)*60, 0).UTC()
		if c.Class == LocalTimestamp {
			at = at.In(c.db.zone)
		}
		fields = clockOf(at).fields()
	}
	dst = append(dst, fields[:]...)
	if clock.Nanos != 0 || c.Class == ZonedTimestamp {
		dst = binary.BigEndian.AppendUint32(dst, uint32(clock.Nanos))
	}
	if c.Class == ZonedTimestamp {
		dst = append(dst, byte(20+clock.Offset/60), byte(60+clock.Offset%60))
	}
	return dst, nil
}

func clockOf(at time.Time) Clock {
	year, month, day := at.Date()
	if year <= 0 {
		year--
	}
	hour, minute, second := at.Clock()
	return Clock{Year: year, Month: int(month), Day: day, Hour: hour, Minute: minute, Second: second}
}

func (c Clock) fields() [dateSize]byte {
	return [dateSize]byte{byte(100 + c.Year/100), byte(100 + c.Year%100), byte(c.Month), byte(c.Day),
		byte(c.Hour + 1), byte(c.Minute + 1), byte(c.Second + 1)}
}
