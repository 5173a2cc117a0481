package value

import (
	"encoding/binary"
	"errors"

	"redoline/pkg/table"
	"redoline/schemas"
)

// An interval's fields are each a be32 plus 2^31, or a byte plus 60:
//
//	YEAR TO MONTH  be32 years, months
//	DAY TO SECOND  be32 days, hours, minutes, seconds, be32 nanoseconds
//
// In a negative interval every field is negative or zero.
const (
	yearToMonthSize = 5
	dayToSecondSize = 11
)

var (
	errYearToMonthLength = malformed("INTERVAL YEAR TO MONTH", "it is not 5 bytes long")
	errDayToSecondLength = malformed("INTERVAL DAY TO SECOND", "it is not 11 bytes long")
	errIntervalField     = malformed("INTERVAL", "a field is out of range")
	errIntervalSigns     = malformed("INTERVAL", "its fields differ in sign")
	errIntervalPrecision = errors.New("the interval has more years or days than the declared precision allows")
)

func wideField(b []byte) int64 { return int64(binary.BigEndian.Uint32(b)) - 1<<31 }

func narrowField(b byte) int64 { return int64(b) - 60 }

func abs(n int64) int64 { return max(n, -n) }

func yearToMonthColumn(yearDigits int) (*Column, error) {
	decode := func(dst, stored []byte) ([]byte, error) {
		if len(stored) != yearToMonthSize {
			return dst, errYearToMonthLength
		}
		years, months := wideField(stored), narrowField(stored[4])
		switch {
		case abs(months) >= 12:
			return dst, errIntervalField
		case years*months < 0:
			return dst, errIntervalSigns
		case uint64(abs(years)) >= powersOfTen[yearDigits]:
			return dst, errIntervalPrecision
		}
		return schemas.AppendInterval(dst, schemas.Interval{Months: years*12 + months}), nil
	}
	return newColumn(YearToMonth, table.Type{Kind: table.Interval}, decode), checkRange("precision of years", yearDigits, 0, maxFieldDigits)
}

func dayToSecondColumn(dayDigits, fractionDigits int) (*Column, error) {
	step, err := newFractionStep(fractionDigits)
	if err != nil {
		return nil, err
	}
	decode := func(dst, stored []byte) ([]byte, error) {
		if len(stored) != dayToSecondSize {
			return dst, errDayToSecondLength
		}
		days, nanos := wideField(stored), wideField(stored[7:])
		hours, minutes, seconds := narrowField(stored[4]), narrowField(stored[5]), narrowField(stored[6])
		switch {
		case abs(hours) >= 24 || abs(minutes) >= 60 || abs(seconds) >= 60 || abs(nanos) >= 1e9:
			return dst, errIntervalField
		case min(days, hours, minutes, seconds, nanos) < 0 && max(days, hours, minutes, seconds, nanos) > 0:
			return dst, errIntervalSigns
		case uint64(abs(days)) >= powersOfTen[dayDigits]:
			return dst, errIntervalPrecision
		case !step.divides(uint32(abs(nanos))):
			return dst, errFraction
		}
		return schemas.AppendInterval(dst, schemas.Interval{Days: days, Nanos: (hours*3600+minutes*60+seconds)*1e9 + nanos}), nil
	}
	return newColumn(DayToSecond, table.Type{Kind: table.Interval}, decode), checkRange("precision of days", dayDigits, 0, maxFieldDigits)
}
