package value

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func expectStored(t rapid.TB, c *Column, text string, want []byte) {
	t.Helper()
	if got, err := c.Store([]byte("kept"), []byte(text)); err != nil || !bytes.Equal(got, append([]byte("kept"), want...)) {
		t.Errorf("%q as %v is stored as %x, %v; want %x", text, c.Type, got[4:], err, want)
	}
}

func TestNumbersAreStoredExactly(t *testing.T) {
	c := column(t, Settings{}, "NUMBER")
	rapid.Check(t, func(t *rapid.T) {
		digits, high := drawDigits(t, 40), rapid.IntRange(-129, 126).Draw(t, "high")
		if len(digits) == 40 && high%2 != 0 {
			high++
		}
		sign := rapid.SampledFrom([]string{"", "-"}).Draw(t, "sign")
		n, stored := storeNumber(sign != "", digits, high-len(digits))
		expectStored(t, c, plain(n), stored)
		expectStored(t, c, fmt.Sprintf("%s%s.%s0E%+04d", sign, digits[:1], digits[1:], high-1), stored)
	})
}

func TestFloatsAreStoredExactly(t *testing.T) {
	single, double := column(t, Settings{}, "BINARY_FLOAT"), column(t, Settings{}, "BINARY_DOUBLE")
	rapid.Check(t, func(t *rapid.T) {
		f, d := rapid.Float32().Draw(t, "float"), rapid.Float64().Draw(t, "double")
		if f == 0 || d == 0 {
			f, d = 0, 0
		}
		fBits, dBits := math.Float32bits(f)|1<<31, math.Float64bits(d)|1<<63
		if f < 0 {
			fBits = ^fBits
		}
		if d < 0 {
			dBits = ^dBits
		}
		expectStored(t, single, strconv.FormatFloat(float64(f), 'E', 8, 32), binary.BigEndian.AppendUint32(nil, fBits))
		expectStored(t, double, strconv.FormatFloat(d, 'E', 16, 64), binary.BigEndian.AppendUint64(nil, dBits))
	})
}

func TestTimesAreStoredExactly(t *testing.T) {
	plain, zoned := column(t, Settings{}, "TIMESTAMP(9)"), column(t, Settings{}, "TIMESTAMP(9) WITH TIME ZONE")
	local := column(t, Settings{TimeZone: "-03:30"}, "TIMESTAMP(9) WITH LOCAL TIME ZONE")
	spell := func(at time.Time) string {
		year := at.Year()
		if year <= 0 {
			year--
		}
		return fmt.Sprintf("% 05d", year) + at.Format("-01-02 15:04:05.000000000")
	}
	rapid.Check(t, func(t *rapid.T) {
		at := time.Unix(rapid.Int64Range(-210e9, 253e9).Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanos")).UTC()
		minutes := rapid.IntRange(-12*60, 14*60).Draw(t, "offset")
		there := at.In(time.FixedZone("", 60*minutes))
		expectStored(t, plain, spell(at), storeTime(at))
		expectStored(t, local, spell(there)+there.Format(" -07:00"), storeTime(at.Add(-210*time.Minute)))
		full := append(storeTime(at), 0, 0, 0, 0)[:timestampSize]
		expectStored(t, zoned, spell(there)+there.Format(" -07:00"), append(full, byte(20+minutes/60), byte(60+minutes%60)))
	})
}

func TestOtherLiterals(t *testing.T) {
	for _, c := range []struct{ oracleType, text, hex string }{
		{"NUMBER", "-0.00", "80"},
		{"NUMBER", "~", "ff65"},
		{"BINARY_FLOAT", "nan", "ffc00000"},
		{"BINARY_DOUBLE", "NaN", "fff8000000000000"},
		{"BOOLEAN", "true", "01"},
		{"INTERVAL YEAR TO MONTH", "-01-02", "7fffffff3a"},
		{"INTERVAL DAY TO SECOND", "+001 02:03:04.5", "800000013e3f409dcd6500"},
		{"INTERVAL DAY TO SECOND", "-0 00:00:01.000000001", "800000003c3c3b7fffffff"},
		{"RAW(2)", "aBc", "0abc"},
		{"ROWID", "AAAAAHAABAAAAACAAD", "00000007004000020003"},
	} {
		expectStored(t, column(t, Settings{}, c.oracleType), c.text, unhex(t, c.hex))
	}
	for _, c := range [][2]string{
		{"NUMBER", "."}, {"NUMBER", "1e"}, {"NUMBER", "1.2.3"}, {"NUMBER", "1e-131"}, {"NUMBER", "1.0000000000000000000000000000000000000001"},
		{"BINARY_FLOAT", "1e39"}, {"BINARY_DOUBLE", "1.1f"}, {"BOOLEAN", "2"}, {"RAW(2)", "zz"}, {"ROWID", "//////////////////"},
		{"INTERVAL YEAR TO MONTH", "1-12"}, {"INTERVAL DAY TO SECOND", "1 24:00:00"}, {"CLOB", "a"}, {"NCHAR", "\xff"},
		{"DATE", "2020-01-01 00:00:00.5"}, {"DATE", "0000-01-01"}, {"TIMESTAMP", "2020-01-01 00:00:00.1234567891"},
	} {
		if got, err := column(t, Settings{}, c[0]).Store([]byte("kept"), []byte(c[1])); err == nil || string(got) != "kept" {
			t.Errorf("%q as %s is stored as %x, %v", c[1], c[0], got, err)
		}
	}
}

func TestFormats(t *testing.T) {
	for _, c := range []struct {
		text, format string
		want         Clock // zero if it is refused
	}{
		{"1410202215", "DDMMYYYYHH24", Clock{Year: 2022, Month: 10, Day: 14, Hour: 15}},
		{"2020/3", "yyyy-mm", Clock{Year: 2020, Month: 3, Day: 1}},
		{"5 june 2020 12:01:02.5 am", "DD MONTH RRRR HH:MI:SS.FF3 PM", Clock{Year: 2020, Month: 6, Day: 5, Minute: 1, Second: 2, Nanos: 5e8, HasSeconds: true}},
		{"2020-01-02 03 -04:30", "YYYY-MM-DD HH24 TZH:TZM", Clock{Year: 2020, Month: 1, Day: 2, Hour: 3, Offset: -270, Zoned: true}},
		{"01-JAN-20", "DD-MON-RR", Clock{}},
		{"01-JAN-20", "DD-MON-RRRR", Clock{}},
		{"2020", "YYYY", Clock{}},
		{"2020-01-02 12", "YYYY-MM-DD HH", Clock{}},
		{"2020-01 100", "YYYY-MM DDD", Clock{}},
		{"2020-01-02 30", "YYYY-MM-DD SSSSS", Clock{}},
	} {
		if got, err := ParseFormatted([]byte(c.text), []byte(c.format)); got != c.want || (err != nil) != (c.want == Clock{}) {
			t.Errorf("%q by %q = %+v, %v", c.text, c.format, got, err)
		}
	}
}

// Whatever a set can hold comes back as the same text, and no longer as stored.
func TestEveryCharacterIsStoredAgain(t *testing.T) {
	sets := []*charset{cesu8, al16UTF16}
	for i := range codePages {
		sets = append(sets, codePages[i].charset())
	}
	for _, set := range sets {
		check := func(code ...byte) {
			r, size := set.next(code)
			if size != len(code) {
				return
			}
			stored, err := set.store(nil, utf8.AppendRune(nil, r))
			if text, _ := set.appendUTF8(nil, stored); err != nil || string(text) != string(r) || len(stored) > size {
				t.Fatalf("%s: %x is %q, which is stored as %x, %v", set.name, code, r, stored, err)
			}
		}
		for code := 0x8000; code <= 0xffff; code++ {
			if code&0xff == 0 {
				check(byte(code >> 8))
			}
			if set.maxWidth > 1 {
				check(byte(code>>8), byte(code))
				check(eucThreeBytes, byte(code>>8), byte(code))
			}
		}
		check(0x90, 0x30, 0x81, 0x30)
		check(0xd8, 0x3d, 0xde, 0x00)
		check(0xed, 0xa0, 0xbd, 0xed, 0xb8, 0x80)
	}
	if stored, err := us7ASCII.store(nil, []byte("é")); err == nil {
		t.Errorf("US7ASCII stores é as %x", stored)
	}
}
