package scalar

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"redoline/e2e/orasim/raise"
	"redoline/e2e/orasim/tns"
)

var (
	modelElement = regexp.MustCompile(`^(?i:"[^"]*"|SYYYY|YYYY|RRRR|RR|YY|MM|MON|DD|HH24|HH12|HH|MI|SS|FF[1-9]?|X|AM|PM|BC|AD|TZH|TZM|TZR|FX|[-/,.;: ])`)
	models       sync.Map
)

// elements cuts a datetime format model into its parts.
func elements(model string) []string {
	if known, ok := models.Load(model); ok {
		return known.([]string)
	}
	var parts []string
	for rest := model; rest != ""; {
		part := modelElement.FindString(rest)
		if part == "" {
			raise.ORA(1821, "date format not recognized")
		}
		if rest = rest[len(part):]; part[0] != '"' {
			part = strings.ToUpper(part)
		}
		parts = append(parts, part)
	}
	models.Store(model, parts)
	return parts
}

// field returns the number that an element stands for, and its width.
func (m *moment) field(element string) (*int, int) {
	switch element {
	case "SYYYY", "YYYY", "RRRR":
		return &m.year, 4
	case "RR", "YY":
		return &m.year, 2
	case "MM":
		return &m.month, 2
	case "DD":
		return &m.day, 2
	case "HH24", "HH12", "HH":
		return &m.hour, 2
	case "MI":
		return &m.minute, 2
	case "SS":
		return &m.second, 2
	}
	return nil, 0
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// FormatTime spells a date or timestamp by a format model.
func (n *NLS) FormatTime(v string, t Type, model string) string {
	m, at := momentOf(v), time.Time{}
	if t.Kind == tns.TimestampLTZ {
		m.zone = n.Zone
	}
	if m.zone != nil {
		at = m.instant()
		m = momentOf(FromTime(at, Timestamp))
	}
	b := make([]byte, 0, 48)
	for _, e := range elements(model) {
		if e[0] == 'T' && at.IsZero() && t.Kind != tns.TimestampTZ || strings.HasPrefix(e, "FF") && t.Kind == tns.Date {
			raise.ORA(1821, "date format not recognized")
		}
		switch field, width := m.field(e); {
		case e == "HH" || e == "HH12":
			b = appendPadded(b, (m.hour+11)%12+1, 2)
		case e == "SYYYY":
			b = appendPadded(append(b, choose(m.year < 0, "-", " ")...), max(m.year, -m.year), 4)
		case width == 2:
			b = appendPadded(b, max(*field, -*field)%100, 2)
		case width == 4:
			b = appendPadded(b, max(*field, -*field), 4)
		case e == "MON":
			b = append(b, strings.ToUpper(time.Month(m.month).String()[:3])...)
		case e == "FF":
			b = appendPadded(b, m.nano, 9)[:len(b)+t.Scale]
		case strings.HasPrefix(e, "FF"):
			b = appendPadded(b, m.nano, 9)[:len(b)+int(e[2]-'0')]
		case e == "X":
			b = append(b, n.Decimal...)
		case e == "AM" || e == "PM":
			b = append(b, choose(m.hour < 12, "AM", "PM")...)
		case e == "BC" || e == "AD":
			b = append(b, choose(m.year < 0, "BC", "AD")...)
		case e == "TZH":
			b = append(b, at.Format("-07:00")[:3]...)
		case e == "TZM":
			b = append(b, at.Format("-07:00")[4:]...)
		case e == "TZR":
			b = append(b, cmp.Or(strings.ToUpper(at.Location().String()), at.Format("-07:00"))...)
		case e != "FX":
			b = append(b, strings.Trim(e, `"`)...)
		}
	}
	return string(b)
}

// timeReader consumes the text of a date.
type timeReader struct{ rest string }

func (r *timeReader) take(limit int, characters string) string {
	n := min(limit, len(r.rest)-len(strings.TrimLeft(r.rest, characters)))
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

const (
	digitSet  = "0123456789"
	letterSet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

func (r *timeReader) digits(limit int) string {
	digits := r.take(limit, digitSet)
	if digits == "" {
		raise.ORA(1858, "a non-numeric character was found where a numeric was expected")
	}
	return digits
}

func (r *timeReader) number(limit int) int {
	n, _ := strconv.Atoi(r.digits(limit))
	return n
}

// ParseTime reads a date or timestamp by a format model. The text can end early.
func (n *NLS) ParseTime(text string, t Type, model string) string {
	now := time.Now().UTC()
	m, zone, r := moment{year: now.Year(), month: int(now.Month()), day: 1}, "", timeReader{strings.ToUpper(text)}
	for _, e := range elements(model) {
		if r.take(len(text), " "); r.rest == "" {
			break
		}
		switch field, width := m.field(e); {
		case e == "SYYYY":
			m.year, _ = strconv.Atoi(r.take(1, "+-") + r.digits(4))
		case e == "RR" || e == "YY":
			if m.year = r.number(4); m.year < 50 || m.year < 100 && e == "YY" {
				m.year += 2000
			} else if m.year < 100 {
				m.year += 1900
			}
		case field != nil:
			*field = r.number(width)
		case e == "MON":
			month, err := time.Parse("Jan", r.take(3, letterSet))
			if m.month = int(month.Month()); err != nil {
				m.month = 0
			}
		case strings.HasPrefix(e, "FF"):
			m.nano, _ = strconv.Atoi((r.take(9, digitSet) + "000000000")[:9])
		case e == "AM" || e == "PM":
			if m.hour %= 12; r.take(2, letterSet) == "PM" {
				m.hour += 12
			}
		case e == "BC" || e == "AD":
			if r.take(2, letterSet) == "BC" {
				m.year = -m.year
			}
		case e == "TZH" || e == "TZR":
			zone = r.take(len(text), letterSet+digitSet+"+-:/_")
		case e[0] == '"':
			r.rest = strings.TrimPrefix(r.rest, strings.ToUpper(strings.Trim(e, `"`)))
		case e == "X" || e == ".":
			r.take(1, ".,")
		case len(e) == 1 && e != " ":
			r.take(1, "-/,.;:")
		}
	}
	if strings.TrimSpace(r.rest) != "" {
		raise.ORA(1830, "date format picture ends before converting entire input string")
	}
	m.validate()
	switch {
	case t.Kind == tns.Date:
		return m.stored()[:7]
	case t.Kind == tns.Timestamp:
		return m.stored()
	case zone != "":
		return FromTime(m.in(Zone(zone)), t)
	}
	return FromTime(m.in(n.Zone), t)
}

func (m moment) validate() {
	const firstGregorianYear = 1583
	last := moment{year: m.year, month: m.month + 1}.in(time.UTC).Day()
	if m.month == 2 && m.year > 0 && m.year < firstGregorianYear && m.year%4 == 0 {
		last = 29
	}
	switch {
	case m.year == 0 || m.year < -4712:
		raise.ORA(1841, "(full) year must be between -4713 and +9999, and not be 0")
	case m.month < 1 || m.month > 12:
		raise.ORA(1843, "not a valid month")
	case m.day < 1 || m.day > last:
		raise.ORA(1839, "date not valid for month specified")
	case m.hour > 23 || m.minute > 59 || m.second > 59:
		raise.ORA(1850, "the time of day is out of range")
	}
}
