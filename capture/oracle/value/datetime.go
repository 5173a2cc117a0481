package value

import (
	"encoding/binary"
	"errors"
	"time"

	"redoline/pkg/table"
	"redoline/schemas"
)

// Dates and timestamps share one layout:
//
//	0, 1     century + 100, year of the century + 100; before year 1, 100 minus each
//	2, 3     month, day
//	4, 5, 6  hour + 1, minute + 1, second + 1
//	7        be32 nanoseconds; left out when 0, unless a zone follows
//	11, 12   the zone, WITH TIME ZONE only; the bytes before it are then in UTC
const (
	dateSize      = 7
	timestampSize = 11
	zonedSize     = 13
)

const (
	defaultFractionDigits = 6
	maxFieldDigits        = 9 // of a fraction of a second, and of an interval's first field
	secondsPerDay         = 24 * 60 * 60
	firstYear, lastYear   = -4713, 9999
)

var (
	errDateLength      = malformed("DATE", "it is not 7 bytes long")
	errTimestampLength = malformed("TIMESTAMP", "it is neither 7 nor 11 bytes long")
	errZonedLength     = malformed("TIMESTAMP WITH TIME ZONE", "it is not 13 bytes long")
	errDateField       = malformed("date or time", "a field is out of range")
	errFraction        = errors.New("the value has more digits of a second than the declared precision allows")
	errYearZero        = unsupported("its year is 0, which is neither BC nor AD")
	errJulianLeapDay   = unsupported("it is a 29 February that the Gregorian calendar lacks")
	errNoTimeZone      = errors.New("its values are stored in the database's time zone (DBTIMEZONE), which was not given")
)

var (
	dateType        = table.Type{Kind: table.Timestamp}
	daysInMonth     = [13]byte{0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
	daysSinceMarch1 = [13]uint32{0, 306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275}
)

// clockSeconds returns the seconds from 1970 to a stored date. Oracle's dates
// before October 1582 are Julian; they keep their fields, not their distance
// from today. Years may pass Oracle's range by spareYears.
func clockSeconds(b *[dateSize]byte, spareYears int) (int64, error) {
	century, years := int(b[0])-100, int(b[1])-100
	year := century*100 + years
	month, day, hour, minute, second := b[2], b[3], b[4]-1, b[5]-1, b[6]-1
	if century*years < 0 || years < -99 || years > 99 || year < firstYear || year > lastYear+spareYears ||
		month-1 >= 12 || day-1 >= daysInMonth[month] || hour >= 24 || minute >= 60 || second >= 60 {
		return 0, errDateField
	}
	if year == 0 {
		return 0, errYearZero
	}
	astronomical := year
	if year < 0 {
		astronomical++
	}
	if month == 2 && day == 29 && !isLeap(astronomical) {
		// Before Christ, either numbering may have made it a leap year.
		if year < 1582 && (year%4 == 0 || astronomical%4 == 0) {
			return 0, errJulianLeapDay
		}
		return 0, errDateField
	}
	return epochDays(astronomical, month, day)*secondsPerDay + int64(hour)*3600 + int64(minute)*60 + int64(second), nil
}

func isLeap(year int) bool { return year%4 == 0 && (year%100 != 0 || year%400 == 0) }

// epochDays counts days from 1970-01-01, several times faster than time.Date. It
// starts from 1 March -4800, so that years are positive and end in their leap day.
func epochDays(year int, month, day byte) int64 {
	const daysTo1970 = 2_472_632
	y := uint32(year + 4800)
	if month <= 2 {
		y--
	}
	return int64(365*y+y/4-y/100+y/400+daysSinceMarch1[month]+uint32(day)-1) - daysTo1970
}

func appendDate(dst, stored []byte) ([]byte, error) {
	if len(stored) != dateSize {
		return dst, errDateLength
	}
	seconds, err := clockSeconds((*[dateSize]byte)(stored), 0)
	if err != nil {
		return dst, err
	}
	return schemas.AppendTime(dst, dateType, schemas.Time{Micros: seconds * 1e6}), nil
}

// fractionStep is the nanoseconds that the last digit of a fraction counts.
type fractionStep uint32

func newFractionStep(digits int) (fractionStep, error) {
	if err := checkRange("precision of seconds", digits, 0, maxFieldDigits); err != nil {
		return 0, err
	}
	return fractionStep(powersOfTen[maxFieldDigits-digits]), nil
}

func (s fractionStep) divides(nanos uint32) bool { return nanos%uint32(s) == 0 }

// timestamp decodes the three TIMESTAMP types.
type timestamp struct {
	as         table.Type
	step       fractionStep
	spareYears int
	local      *time.Location
	zones      zoneNames
}

func (db *Database) timestampColumn(kind table.Kind, digits int) (*Column, error) {
	step, err := newFractionStep(digits)
	if err != nil {
		return nil, err
	}
	t := &timestamp{as: table.Type{Kind: kind, Precision: digits}, step: step}
	if kind == table.Timestamp {
		return newColumn(Timestamp, t.as, t.appendPlain), nil
	}
	t.spareYears = 1 // the end of 9999 in one zone is 10000 in the zone of storage
	if kind == table.ZonedInstant {
		t.zones = zoneNames{}
		return newColumn(ZonedTimestamp, t.as, t.appendZoned), nil
	}
	if t.local = db.zone; t.local == nil {
		return nil, errNoTimeZone
	}
	return newColumn(LocalTimestamp, t.as, t.appendLocal), nil
}

func (t *timestamp) read(stored []byte) (seconds int64, nanos uint32, err error) {
	switch len(stored) {
	case dateSize:
	case timestampSize:
		if nanos = binary.BigEndian.Uint32(stored[dateSize:]); nanos >= 1e9 {
			return 0, 0, errDateField
		}
		if !t.step.divides(nanos) {
			return 0, 0, errFraction
		}
	default:
		return 0, 0, errTimestampLength
	}
	seconds, err = clockSeconds((*[dateSize]byte)(stored), t.spareYears)
	return seconds, nanos, err
}

func (t *timestamp) write(dst []byte, seconds int64, nanos uint32, zone string) []byte {
	v := schemas.Time{Micros: seconds*1e6 + int64(nanos/1000), Nanos: int(nanos % 1000), Zone: zone}
	return schemas.AppendTime(dst, t.as, v)
}

func (t *timestamp) appendPlain(dst, stored []byte) ([]byte, error) {
	seconds, nanos, err := t.read(stored)
	if err != nil {
		return dst, err
	}
	return t.write(dst, seconds, nanos, ""), nil
}

func (t *timestamp) appendZoned(dst, stored []byte) ([]byte, error) {
	if len(stored) != zonedSize {
		return dst, errZonedLength
	}
	zone, err := t.zones.name(binary.BigEndian.Uint16(stored[timestampSize:]))
	if err != nil {
		return dst, err
	}
	seconds, nanos, err := t.read(stored[:timestampSize])
	if err != nil {
		return dst, err
	}
	return t.write(dst, seconds, nanos, zone), nil
}

func (t *timestamp) appendLocal(dst, stored []byte) ([]byte, error) {
	wall, nanos, err := t.read(stored)
	if err != nil {
		return dst, err
	}
	seconds, err := instant(wall, t.local)
	if err != nil {
		return dst, err
	}
	return t.write(dst, seconds, nanos, ""), nil
}
