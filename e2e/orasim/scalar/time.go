package scalar

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Regions must work on a machine with no zone files.

	"redoline/e2e/orasim/datum"
	"redoline/e2e/orasim/raise"
	"redoline/e2e/orasim/tns"
)

// regionIDs holds the zone regions that the simulator knows, with Oracle's numbers.
var regionIDs = map[string]uint16{
	"America/New_York": 100, "America/Chicago": 101, "America/Denver": 102, "America/Los_Angeles": 103,
	"Asia/Tokyo": 267, "Australia/Sydney": 352, "Europe/London": 369, "Europe/Paris": 382, "Europe/Berlin": 383,
	"US/Eastern": 612, "US/Pacific": 615, "Asia/Kolkata": 772, "UTC": 5121,
}

var regions = sync.OnceValue(func() map[uint16]*time.Location {
	zones := map[uint16]*time.Location{}
	for name, id := range regionIDs {
		zones[id], _ = time.LoadLocation(name) // The zone data is linked in.
	}
	return zones
})

var offsetSyntax = regexp.MustCompile(`^([+-]?)(\d\d?):([0-5]\d)$`)

// Zone returns a region, or an offset such as "-05:30".
func Zone(name string) *time.Location {
	if m := offsetSyntax.FindStringSubmatch(name); m != nil {
		d, _ := time.ParseDuration(m[1] + m[2] + "h" + m[3] + "m")
		if d.Abs() <= 15*time.Hour {
			return time.FixedZone("", int(d.Seconds()))
		}
	}
	for known, id := range regionIDs {
		if strings.EqualFold(known, name) {
			return regions()[id]
		}
	}
	raise.ORA(1882, "timezone region not found")
	return nil
}

// moment is a wall clock as stored. Unlike a time.Time it holds the leap days of
// the Julian calendar. There is no year 0.
type moment struct {
	year, month, day, hour, minute, second, nano int
	// zone is set if the clock is UTC's, and stands for a time in that zone.
	zone *time.Location
}

func momentOf(v string) moment {
	m := moment{
		year: (int(v[0])-100)*100 + int(v[1]) - 100, month: int(v[2]), day: int(v[3]),
		hour: int(v[4]) - 1, minute: int(v[5]) - 1, second: int(v[6]) - 1,
	}
	if len(v) >= 11 {
		m.nano = int(binary.BigEndian.Uint32([]byte(v[7:11])))
	}
	if len(v) == 13 {
		if m.zone = regions()[uint16(v[11]&0x7f)<<6|uint16(v[12]>>2)]; v[11]&0x80 == 0 {
			m.zone = time.FixedZone("", (int(v[11]&0x3f)-20)*3600+(int(v[12])-60)*60)
		}
	}
	return m
}

func (m moment) in(zone *time.Location) time.Time {
	if m.year < 0 {
		m.year++
	}
	return time.Date(m.year, time.Month(m.month), m.day, m.hour, m.minute, m.second, m.nano, zone)
}

func (m moment) instant() time.Time {
	if m.zone == nil {
		return m.in(time.UTC)
	}
	return m.in(time.UTC).In(m.zone)
}

func (m moment) stored() string {
	b := []byte{byte(100 + m.year/100), byte(100 + m.year%100), byte(m.month), byte(m.day), byte(m.hour + 1), byte(m.minute + 1), byte(m.second + 1)}
	if m.nano != 0 {
		b = binary.BigEndian.AppendUint32(b, uint32(m.nano))
	}
	return string(b)
}

// Time returns a date or timestamp. One with no zone is labelled UTC.
func Time(v string) time.Time { return momentOf(v).instant() }

// FromTime returns a value of a date or timestamp type.
func FromTime(at time.Time, t Type) string {
	if at.Year() < -4711 || at.Year() > 9999 {
		raise.ORA(1841, "(full) year must be between -4713 and +9999, and not be 0")
	}
	switch t.Kind {
	case tns.Date:
		return datum.Date(at).Stored
	case tns.Timestamp:
		return datum.Timestamp(at).Stored
	case tns.TimestampLTZ:
		return datum.Timestamp(at.UTC()).Stored
	}
	if id, isRegion := regionIDs[at.Location().String()]; isRegion {
		return datum.TimestampRegion(at, id).Stored
	}
	return datum.TimestampOffset(at).Stored
}

// AddMonths moves a time by months. A day that the month lacks becomes its last.
func AddMonths(at time.Time, months int64) time.Time {
	moved := at.AddDate(0, int(months), 0)
	if moved.Day() != at.Day() {
		return moved.AddDate(0, 0, -moved.Day())
	}
	return moved
}

// AddSeconds moves a time by seconds, which can be more than a time.Duration holds.
func AddSeconds(at time.Time, seconds *big.Rat) time.Time {
	whole, nanos := splitSeconds(seconds)
	return time.Unix(at.Unix()+whole, int64(at.Nanosecond())+nanos).In(at.Location())
}

func splitSeconds(seconds *big.Rat) (whole, nanos int64) {
	all := Round(new(big.Rat).Mul(seconds, pow10(9)), 0).Num()
	quotient, rest := new(big.Int).QuoRem(all, big.NewInt(1e9), new(big.Int))
	return within(quotient, secondsPerDay), rest.Int64()
}

// within refuses an amount whose leading field, of so many units, has over nine digits.
func within(amount *big.Int, units int64) int64 {
	if amount.CmpAbs(big.NewInt(1e9*units)) >= 0 {
		raise.ORA(1873, "the leading precision of the interval is too small")
	}
	return amount.Int64()
}

const secondsPerDay = 86400

func unbiased(v string) int64 { return int64(binary.BigEndian.Uint32([]byte(v))) - 1<<31 }

// Months returns an INTERVAL YEAR TO MONTH.
func Months(v string) int64 { return 12*unbiased(v[:4]) + int64(v[4]) - 60 }

func daysAndRest(v string) (int64, time.Duration) {
	seconds := (int64(v[4])-60)*3600 + (int64(v[5])-60)*60 + int64(v[6]) - 60
	return unbiased(v[:4]), time.Duration(seconds*1e9 + unbiased(v[7:]))
}

// Seconds returns an INTERVAL DAY TO SECOND.
func Seconds(v string) *big.Rat {
	days, rest := daysAndRest(v)
	seconds := big.NewRat(int64(rest), 1e9)
	return seconds.Add(seconds, big.NewRat(days*secondsPerDay, 1))
}

// FromSeconds returns an INTERVAL DAY TO SECOND.
func FromSeconds(seconds *big.Rat) string {
	whole, nanos := splitSeconds(seconds)
	return datum.DayToSecond(whole/secondsPerDay, time.Duration(whole%secondsPerDay*1e9+nanos)).Stored
}

// Units holds the length of each field of an interval, in months or in seconds.
var Units = map[string]int64{"YEAR": 12, "MONTH": 1, "DAY": secondsPerDay, "HOUR": 3600, "MINUTE": 60, "SECOND": 1}

var (
	nextUnit       = map[string]string{"YEAR": "MONTH", "DAY": "HOUR", "HOUR": "MINUTE", "MINUTE": "SECOND"}
	intervalSyntax = regexp.MustCompile(`^\s*([+-]?)(\d{1,9}(?:[-: ]\d{1,2}){0,3}(?:\.\d{0,9})?)\s*$`)
)

// Interval returns an amount of a unit, as an interval of the type that suits it.
func Interval(amount *big.Rat, unit string) (string, Type) {
	amount = new(big.Rat).Mul(amount, big.NewRat(Units[unit], 1))
	if unit == "YEAR" || unit == "MONTH" {
		return datum.YearToMonth(within(Round(amount, 0).Num(), 12)).Stored, YearMonth
	}
	return FromSeconds(amount), DaySecond
}

// ParseInterval reads text such as "-1 02:03:04.5", whose first field is in the given unit.
func ParseInterval(text, unit string) (string, Type) {
	m := intervalSyntax.FindStringSubmatch(text)
	if m == nil {
		raise.ORA(1867, "the interval is invalid")
	}
	total, field := new(big.Rat), unit
	for _, digits := range strings.FieldsFunc(m[2], func(r rune) bool { return r != '.' && (r < '0' || r > '9') }) {
		if Units[field] == 0 {
			raise.ORA(1867, "the interval is invalid")
		}
		n := Rat(ParseNumber(m[1] + digits))
		total.Add(total, n.Mul(n, big.NewRat(Units[field], Units[unit])))
		field = nextUnit[field]
	}
	return Interval(total, unit)
}

func intervalText(v string, t Type) string {
	sign := "+"
	if t.Kind == tns.IntervalYM {
		months := Months(v)
		if months < 0 {
			sign, months = "-", -months
		}
		return fmt.Sprintf("%s%0*d-%02d", sign, t.Precision, months/12, months%12)
	}
	days, rest := daysAndRest(v)
	if days < 0 || rest < 0 {
		sign, days, rest = "-", -days, -rest
	}
	clock := time.Time{}.Add(rest).Format("15:04:05.000000000")[:9+t.Scale]
	return fmt.Sprintf("%s%0*d %s", sign, t.Precision, days, strings.TrimSuffix(clock, "."))
}

func appendPadded(b []byte, n, width int) []byte {
	for limit := 10; width > 1; width, limit = width-1, limit*10 {
		if n < limit {
			b = append(b, '0')
		}
	}
	return strconv.AppendInt(b, int64(n), 10)
}
