package value

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func plain(r *big.Rat) string {
	return strings.TrimSuffix(strings.TrimRight(r.FloatString(200), "0"), ".")
}

func powerOfTen(n int) *big.Rat {
	r, _ := new(big.Rat).SetString("1e" + strconv.Itoa(n))
	return r
}

// storeNumber returns ±digits×10^exponent, and the bytes that Oracle has for it.
func storeNumber(negative bool, digits string, exponent int) (*big.Rat, []byte) {
	value, _ := new(big.Rat).SetString(fmt.Sprintf("%se%d", digits, exponent))
	if exponent%2 != 0 {
		digits, exponent = digits+"0", exponent-1
	}
	if len(digits)%2 != 0 {
		digits = "0" + digits
	}
	e := exponent/2 + len(digits)/2 - 1
	stored := []byte{byte(0xc1 + e)}
	for pair := range slices.Chunk([]byte(digits), 2) {
		stored = append(stored, (pair[0]-'0')*10+pair[1]-'0'+1)
	}
	for stored[len(stored)-1] == 1 {
		stored = stored[:len(stored)-1]
	}
	if !negative {
		return value, stored
	}
	stored[0] = byte(0x3e - e)
	for i := 1; i < len(stored); i++ {
		stored[i] = 102 - stored[i]
	}
	if len(stored) < 21 {
		stored = append(stored, 102)
	}
	return value.Neg(value), stored
}

func drawDigits(t *rapid.T, most int) string {
	n := rapid.IntRange(0, most-1).Draw(t, "length")
	return string(rapid.RuneFrom([]rune("123456789")).Draw(t, "first")) +
		rapid.StringOfN(rapid.RuneFrom([]rune("9012345678")), n, n, -1).Draw(t, "rest")
}

func TestPlainNumbersAgreeWithBig(t *testing.T) {
	c := column(t, Settings{}, "NUMBER")
	rapid.Check(t, func(t *rapid.T) {
		digits := drawDigits(t, 40)
		high := rapid.IntRange(-129, 126).Draw(t, "high")
		if len(digits) == 40 && high%2 != 0 {
			high++ // 40 digits fit only as 20 whole pairs
		}
		want, stored := storeNumber(rapid.Bool().Draw(t, "negative"), digits, high-len(digits))
		expect(t, c, stored, plain(want))
	})
}

func TestFixedNumbersAgreeWithBig(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		precision, scale := rapid.IntRange(1, 38).Draw(t, "precision"), rapid.IntRange(-84, 127).Draw(t, "scale")
		c := column(t, Settings{}, fmt.Sprintf("NUMBER(%d,%d)", precision, scale))
		digits := drawDigits(t, precision+1)
		exponent := rapid.IntRange(-1, precision-len(digits)+1).Draw(t, "shift") - scale
		want, stored := storeNumber(rapid.Bool().Draw(t, "negative"), digits, exponent)
		unscaled := new(big.Rat).Mul(want, powerOfTen(scale))
		if unscaled.IsInt() && unscaled.Num().CmpAbs(powerOfTen(precision).Num()) < 0 {
			expect(t, c, stored, want.FloatString(max(scale, 0)))
		} else if _, err := decode(t, c, stored); !errors.Is(err, errPrecision) && !errors.Is(err, errScale) {
			t.Errorf("%s does not fit, but got error %v", plain(want), err)
		}
	})
}

func storeTime(at time.Time) []byte {
	year := at.Year()
	if year <= 0 {
		year--
	}
	stored := []byte{byte(100 + year/100), byte(100 + year%100), byte(at.Month()), byte(at.Day()),
		byte(at.Hour() + 1), byte(at.Minute() + 1), byte(at.Second() + 1)}
	if at.Nanosecond() == 0 {
		return stored
	}
	return binary.BigEndian.AppendUint32(stored, uint32(at.Nanosecond()))
}

func TestEveryYearAgreesWithTime(t *testing.T) {
	end := time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)
	for at := time.Date(-4711, 1, 1, 0, 0, 0, 0, time.UTC); at.Before(end); at = at.Add(5*24*time.Hour + 3661*time.Second) {
		if got, err := clockSeconds((*[dateSize]byte)(storeTime(at)), 0); err != nil || got != at.Unix() {
			t.Fatalf("%v = %d, %v; want %d", at, got, err, at.Unix())
		}
	}
}

func TestTimestampsAgreeWithTime(t *testing.T) {
	c := column(t, Settings{}, "TIMESTAMP(9)")
	rapid.Check(t, func(t *rapid.T) {
		at := time.Unix(rapid.Int64Range(-210e9, 253e9).Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanos")).UTC()
		expect(t, c, storeTime(at), at.Format("2006-01-02T15:04:05.999999999"))
	})
}

func TestLocalTimesAreExactOrRefused(t *testing.T) {
	regions := []string{"Europe/Paris", "America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "Europe/Dublin"}
	rapid.Check(t, func(t *rapid.T) {
		settings := Settings{TimeZone: rapid.SampledFrom(regions).Draw(t, "region")}
		c := column(t, settings, "TIMESTAMP WITH LOCAL TIME ZONE")
		change, _ := time.Unix(rapid.Int64Range(4e8, 2e9).Draw(t, "era"), 0).In(database(t, settings).zone).ZoneBounds()
		at := change.Add(time.Duration(rapid.IntRange(-180, 180).Draw(t, "minutes")) * time.Minute)
		_, before := change.Add(-time.Second).Zone()
		_, after := change.Zone()
		repeated := time.Duration(before-after) * time.Second
		if since := at.Sub(change); since < -repeated || since >= repeated {
			expect(t, c, storeTime(at), at.UTC().Format(time.RFC3339))
		} else if _, err := decode(t, c, storeTime(at)); !errors.Is(err, errDoubledTime) {
			t.Errorf("%v came twice, but got error %v", at, err)
		}
	})
}

func TestDoublesKeepTheirBits(t *testing.T) {
	c := column(t, Settings{}, "BINARY_DOUBLE")
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.Float64().Draw(t, "value")
		bits := math.Float64bits(want) | 1<<63
		if math.Signbit(want) {
			bits = ^bits
		}
		expect(t, c, binary.BigEndian.AppendUint64(nil, bits), strconv.FormatFloat(want, 'g', -1, 64))
	})
}
