package workload

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"
	"unicode/utf8"

	"redoline/e2e/orasim/datum"
)

// generator draws a value. Each draws only what PostgreSQL can hold exactly.
type generator func(*rand.Rand) datum.Value

// typedColumn is a column and the source of its values.
type typedColumn struct {
	name, typ string
	draw      generator
}

// everyType has a column of each scalar type.
var everyType = []typedColumn{
	{"SMALL", "NUMBER(4)", fixedPoint(4, 0)},
	{"MEDIUM", "NUMBER(9)", fixedPoint(9, 0)},
	{"LARGE", "NUMBER(18)", fixedPoint(18, 0)},
	{"HUGE", "NUMBER(38)", fixedPoint(38, 0)},
	{"MONEY", "NUMBER(12,2)", fixedPoint(12, 2)},
	{"FINE", "NUMBER(38,20)", fixedPoint(38, 20)},
	{"TINY", "NUMBER(3,8)", fixedPoint(3, 8)},
	{"ROUNDED", "NUMBER(5,-3)", fixedPoint(5, -3)},
	{"ANY_NUMBER", "NUMBER", anyNumber},
	{"SINGLE", "BINARY_FLOAT", anyFloat},
	{"DOUBLE", "BINARY_DOUBLE", anyDouble},
	{"DAY", "DATE", func(r *rand.Rand) datum.Value { return datum.Date(anyTime(r)) }},
	{"MOMENT", "TIMESTAMP(6)", func(r *rand.Rand) datum.Value { return datum.Timestamp(anyTime(r)) }},
	{"COARSE_MOMENT", "TIMESTAMP(3)", func(r *rand.Rand) datum.Value { return datum.Timestamp(anyTime(r).Truncate(time.Millisecond)) }},
	{"FINE_MOMENT", "TIMESTAMP(9)", func(r *rand.Rand) datum.Value { return datum.Timestamp(anyTime(r)) }},
	{"ZONED", "TIMESTAMP(6) WITH TIME ZONE", anyZoned},
	{"LOCAL_MOMENT", "TIMESTAMP(6) WITH LOCAL TIME ZONE", func(r *rand.Rand) datum.Value { return datum.TimestampLocal(anyInstant(r), time.UTC) }},
	{"MONTHS", "INTERVAL YEAR(9) TO MONTH", anyMonths},
	{"SPAN", "INTERVAL DAY(9) TO SECOND(6)", anySpan},
	{"BYTES", "RAW(300)", rawUpTo(300)},
	{"PLACE", "ROWID", func(r *rand.Rand) datum.Value { return datum.RowID(r.Uint32(), r.Uint32(), uint16(r.Uint32())) }},
	{"FLAG", "BOOLEAN", func(r *rand.Rand) datum.Value { return datum.Bool(r.IntN(2) == 0) }},
	{"CODE", "CHAR(12)", func(r *rand.Rand) datum.Value { return datum.Char(anyText(r, 12), 12) }},
	{"WORDS", "VARCHAR2(300)", textUpTo(300)},
	{"NATIONAL_CODE", "NCHAR(12)", func(r *rand.Rand) datum.Value { return datum.NChar(anyText(r, 12), 12) }},
	{"NATIONAL_WORDS", "NVARCHAR2(200)", func(r *rand.Rand) datum.Value { return datum.NVarchar(anyText(r, 200)) }},
}

// number converts text that the generators have kept within NUMBER's range.
func number(text string) datum.Value {
	v, err := datum.Number(text)
	if err != nil {
		panic(err)
	}
	return v
}

// signedDigits draws a whole number of at most n digits, often the largest.
func signedDigits(r *rand.Rand, n int) string {
	sign := pick(r, []string{"", "-"})
	switch r.IntN(10) {
	case 0:
		return sign + strings.Repeat("9", n)
	case 1:
		return sign + pick(r, []string{"0", "1"})
	case 2, 3, 4, 5:
		n = 1 + r.IntN(n)
	}
	digits := make([]byte, n)
	for i := range digits {
		digits[i] = '0' + byte(r.IntN(10))
	}
	return sign + string(digits)
}

func fixedPoint(precision, scale int) generator {
	return func(r *rand.Rand) datum.Value {
		return number(fmt.Sprintf("%se%d", signedDigits(r, precision), -scale))
	}
}

func anyNumber(r *rand.Rand) datum.Value {
	if r.IntN(4) == 0 {
		largest, third := strings.Repeat("9", 40)+"e86", "0."+strings.Repeat("3", 40)
		return number(pick(r, []string{"", "-"}) + pick(r, []string{"1e-130", "1e125", largest, third}))
	}
	return number(fmt.Sprintf("%se%d", signedDigits(r, 38), r.IntN(219)-130))
}

var oddFloats = []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.Float64frombits(0x7ff8 << 48), 0.1}

func anyFloat(r *rand.Rand) datum.Value {
	if f := math.Float32frombits(r.Uint32()); r.IntN(3) > 0 && !math.IsNaN(float64(f)) {
		return datum.Float(f)
	}
	return datum.Float(float32(pick(r, append(oddFloats, math.MaxFloat32, math.SmallestNonzeroFloat32))))
}

func anyDouble(r *rand.Rand) datum.Value {
	if f := math.Float64frombits(r.Uint64()); r.IntN(3) > 0 && !math.IsNaN(f) {
		return datum.Double(f)
	}
	return datum.Double(pick(r, append(oddFloats, math.MaxFloat64, math.SmallestNonzeroFloat64)))
}

// timeIn draws a time in a year. It keeps to days that the Julian and the
// Gregorian calendar both have.
func timeIn(r *rand.Rand, year int, zone *time.Location) time.Time {
	if year == 1582 {
		year++
	}
	micros := r.IntN(1_000_000) * min(r.IntN(4), 1)
	return time.Date(year, time.Month(1+r.IntN(12)), 1+r.IntN(28), r.IntN(24), r.IntN(60), r.IntN(60), 1000*micros, zone)
}

func anyTime(r *rand.Rand) time.Time {
	const firstYear = -4711 // 4712 BC
	switch r.IntN(8) {
	case 0:
		return pick(r, []time.Time{
			time.Date(firstYear, 1, 1, 0, 0, 0, 0, time.UTC),
			time.Date(0, 12, 31, 23, 59, 59, 0, time.UTC),
			time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC),
			time.Date(1969, 12, 31, 23, 59, 59, 999_999_000, time.UTC),
			time.Date(2024, 2, 29, 12, 0, 0, 0, time.UTC),
			time.Date(9999, 12, 31, 23, 59, 59, 999_999_000, time.UTC),
		})
	case 1, 2, 3:
		return timeIn(r, firstYear+r.IntN(10_000-firstYear), time.UTC)
	}
	return timeIn(r, 1950+r.IntN(100), time.UTC)
}

func anyInstant(r *rand.Rand) time.Time {
	minutes := pick(r, []int{0, 60, -420, 330, 345, -270, -30, 840, -720})
	return timeIn(r, 1900+r.IntN(300), time.FixedZone("", 60*minutes))
}

func anyZoned(r *rand.Rand) datum.Value {
	if r.IntN(2) == 0 {
		return datum.TimestampOffset(anyInstant(r))
	}
	const newYork, london, pacific, kolkata = 100, 369, 615, 772
	return datum.TimestampRegion(anyInstant(r).UTC(), pick(r, []uint16{newYork, london, pacific, kolkata}))
}

func anyMonths(r *rand.Rand) datum.Value {
	// PostgreSQL counts an interval's months in 32 bits.
	return datum.YearToMonth(pick(r, []int64{1, -1}) * r.Int64N(pick(r, []int64{12, 2400, math.MaxInt32})))
}

func anySpan(r *rand.Rand) datum.Value {
	sign := pick(r, []int64{1, -1})
	days := r.Int64N(pick(r, []int64{1, 1000, 1_000_000_000}))
	return datum.DayToSecond(sign*days, time.Duration(sign*r.Int64N(86_400_000_000))*time.Microsecond)
}

// anySize draws a size from 1 to limit, as often short or full as in between.
func anySize(r *rand.Rand, limit int) int {
	return pick(r, []int{1 + r.IntN(min(limit, 20)), 1 + r.IntN(limit), limit})
}

func rawUpTo(limit int) generator {
	return func(r *rand.Rand) datum.Value {
		b := make([]byte, anySize(r, limit))
		for i := range b {
			b[i] = byte(r.Uint32())
		}
		return datum.Raw(b)
	}
}

// syllables make text that is awkward to quote. None gives a line of just \. since
// psql ends its input there, even inside quotes.
var syllables = []string{"redo", "log", " ", "Zürich", "ошибка", "日本語", "🦆", `"`, "'", ",", `\`, `\.,`, `\N`, "\n", "\r\n", "\t", "NULL", "0"}

// anyText draws text of at most limit bytes, and so of no more characters.
func anyText(r *rand.Rand, limit int) string {
	var b strings.Builder
	size := anySize(r, limit)
	for b.Len() <= size {
		b.WriteString(pick(r, syllables))
	}
	text := b.String()
	for !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size]
}

func textUpTo(limit int) generator {
	return func(r *rand.Rand) datum.Value { return datum.Varchar(anyText(r, limit)) }
}
