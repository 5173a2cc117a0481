package datum

import (
	"encoding/binary"
	"fmt"
	"time"
)

// Date returns a DATE with the wall clock of t. Go's year 0 is 1 BC.
func Date(t time.Time) Value { return Timestamp(t.Truncate(time.Second)) }

// Timestamp returns a TIMESTAMP with the wall clock of t.
func Timestamp(t time.Time) Value {
	b := wallClock(t)
	if t.Nanosecond() == 0 {
		b = b[:7]
	}
	return Value{string(b), timeText(t, "")}
}

// TimestampOffset returns a TIMESTAMP WITH TIME ZONE that has the offset of t.
func TimestampOffset(t time.Time) Value {
	_, seconds := t.Zone()
	return zoned(t, byte(seconds/3600+20), byte(seconds/60%60+60))
}

// TimestampRegion returns a TIMESTAMP WITH TIME ZONE that names one of Oracle's
// regions by its id.
func TimestampRegion(t time.Time, region uint16) Value {
	return zoned(t, 0x80|byte(region>>6), byte(region<<2))
}

// TimestampLocal returns a TIMESTAMP WITH LOCAL TIME ZONE of a database in the
// given zone.
func TimestampLocal(t time.Time, database *time.Location) Value {
	return Value{Timestamp(t.In(database)).Stored, timeText(t, offsetLayout)}
}

const offsetLayout = "-07:00"

func zoned(t time.Time, high, low byte) Value {
	return Value{string(append(wallClock(t.UTC()), high, low)), timeText(t, offsetLayout)}
}

func wallClock(t time.Time) []byte {
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	if year <= 0 {
		year-- // Oracle has no year 0.
	}
	b := append(make([]byte, 0, 13), byte(100+year/100), byte(100+year%100), byte(month), byte(day),
		byte(hour+1), byte(minute+1), byte(second+1))
	return binary.BigEndian.AppendUint32(b, uint32(t.Nanosecond()))
}

func timeText(t time.Time, zoneLayout string) string {
	layout := "-01-02 15:04:05.999999999" + zoneLayout
	if t.Year() <= 0 {
		return fmt.Sprintf("%04d%s BC", 1-t.Year(), t.Format(layout))
	}
	return t.Format("2006" + layout)
}

// YearToMonth returns an INTERVAL YEAR TO MONTH.
func YearToMonth(months int64) Value {
	b := append(appendBiased(nil, months/12), byte(months%12+60))
	return Value{string(b), fmt.Sprintf("%+d years %+d months", months/12, months%12)}
}

// DayToSecond returns an INTERVAL DAY TO SECOND. The rest is under a day, and
// its sign is not opposite to that of days.
func DayToSecond(days int64, rest time.Duration) Value {
	b := append(appendBiased(nil, days), byte(rest/time.Hour+60), byte(rest/time.Minute%60+60), byte(rest/time.Second%60+60))
	b = appendBiased(b, int64(rest%time.Second))
	sign := "+"
	if rest < 0 {
		sign = "-"
	}
	clock := time.Time{}.Add(rest.Abs()).Format("15:04:05.999999999")
	return Value{string(b), fmt.Sprintf("%+d days %s%s", days, sign, clock)}
}

func appendBiased(b []byte, n int64) []byte {
	return binary.BigEndian.AppendUint32(b, uint32(n+1<<31))
}
