package value

import (
	"encoding/hex"
	"strings"
	"testing"
)

var (
	address = hex.EncodeToString([]byte("221B Baker Street, Marylebone, London"))

	commonValues = []struct {
		name            string
		settings        Settings
		oracleType, hex string
	}{
		{"integer", Settings{}, "NUMBER(10)", "c3081c1b"},
		{"decimal", Settings{}, "NUMBER(12,2)", "c3081c1b33"},
		{"wide decimal", Settings{}, "NUMBER(38,10)", "cb" + strings.Repeat("17", 14)},
		{"number", Settings{}, "NUMBER", "c3081c1b33"},
		{"date", Settings{}, "DATE", "787e0307022d29"},
		{"timestamp", Settings{}, "TIMESTAMP", "787e0307022d29 000003e8"},
		{"zoned", Settings{}, "TIMESTAMP WITH TIME ZONE", "787e0307022d29 000003e8 899c"},
		{"local", Settings{TimeZone: "+00:00"}, "TIMESTAMP WITH LOCAL TIME ZONE", "787e0307022d29"},
		{"ASCII 37", Settings{}, "VARCHAR2(100)", address},
		{"UTF-8 39", Settings{}, "VARCHAR2(100)", address + "c3a9"},
		{"Windows-1252 38", Settings{CharacterSet: "WE8MSWIN1252"}, "VARCHAR2(100)", address + "e9"},
		{"UTF-16 40", Settings{}, "NVARCHAR2(100)", strings.Repeat("0061", 20)},
		{"rowid", Settings{}, "ROWID", "00011c16 0600000e 0001"},
	}
)

func TestCommonValuesDoNotAllocate(t *testing.T) {
	dst := make([]byte, 0, 256)
	for _, v := range commonValues {
		c, stored := column(t, v.settings, v.oracleType), unhex(t, v.hex)
		allocations := testing.AllocsPerRun(100, func() {
			if _, err := c.Append(dst, stored); err != nil {
				t.Fatal(err)
			}
		})
		// Whether math/big allocates depends on the build.
		if allocations > 0 && v.name != "wide decimal" {
			t.Errorf("%s allocates %v times", v.name, allocations)
		}
	}
}

func BenchmarkAppend(b *testing.B) {
	dst := make([]byte, 0, 256)
	for _, v := range commonValues {
		b.Run(v.name, func(b *testing.B) {
			c, stored := column(b, v.settings, v.oracleType), unhex(b, v.hex)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := c.Append(dst, stored); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
