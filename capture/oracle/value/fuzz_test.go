package value

import (
	"math/big"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"redoline/pkg/table"
)

func FuzzAppend(f *testing.F) {
	var columns []*Column
	for i, s := range samples {
		columns = append(columns, column(f, s.settings, s.oracleType))
		f.Add(uint8(i), unhex(f, s.hex))
	}
	f.Fuzz(func(t *testing.T, which uint8, stored []byte) {
		c := columns[int(which)%len(columns)]
		got, err := decode(t, c, stored)
		if err != nil {
			return
		}
		if !utf8.ValidString(got) || c.Type.Length > 0 && utf8.RuneCountInString(got) > c.Type.Length {
			t.Errorf("%q is not text that fits %+v", got, c.Type)
		}
		// A number has one stored form, so nothing else may decode to it.
		isNumber := c.Type.Kind == table.Number || c.Type.Kind == table.Decimal || c.Type.Kind == table.Integer
		if value, finite := new(big.Rat).SetString(got); isNumber && finite && value.Sign() != 0 {
			whole, fraction, _ := strings.Cut(got, ".")
			_, want := storeNumber(value.Sign() < 0, strings.TrimLeft(whole+fraction, "-0"), -len(fraction))
			if !slices.Equal(stored, want) {
				t.Errorf("%x = %s, which is stored as %x", stored, got, want)
			}
		}
	})
}

func FuzzColumn(f *testing.F) {
	for _, d := range declarations {
		f.Add(d.oracleType, []byte{0xc1, 0x02})
	}
	for _, s := range samples {
		f.Add(s.oracleType, unhex(f, s.hex))
	}
	db := database(f, paris)
	f.Fuzz(func(t *testing.T, oracleType string, stored []byte) {
		c, err := db.Column(oracleType)
		if err != nil {
			return
		}
		if c.Type.Kind == 0 || min(c.Type.Precision, c.Type.Scale, c.Type.Length) < 0 || c.Type.Scale > c.Type.Precision {
			t.Errorf("%q = %+v", oracleType, c.Type)
		}
		if got, err := decode(t, c, stored); err == nil && got == "" {
			t.Errorf("%x as %q is empty", stored, oracleType)
		}
	})
}
