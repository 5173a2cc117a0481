package value

import (
	"bytes"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"redoline/pkg/table"
	"redoline/schemas"
)

// TestMain fixes the seed of the property tests. Flags still override it.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "3000")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	os.Exit(m.Run())
}

func database(t rapid.TB, s Settings) *Database {
	t.Helper()
	db, err := NewDatabase(s)
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func column(t rapid.TB, s Settings, oracleType string) *Column {
	t.Helper()
	c, err := database(t, s).Column(oracleType)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func unhex(t rapid.TB, s string) []byte {
	t.Helper()
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// decode returns a stored value as text, and checks that Append only appends.
func decode(t rapid.TB, c *Column, stored []byte) (string, error) {
	t.Helper()
	out, err := c.Append([]byte("kept"), stored)
	value, kept := bytes.CutPrefix(out, []byte("kept"))
	if !kept || err != nil && len(value) > 0 {
		t.Fatalf("Append(%x) left %q, with error %v", stored, out, err)
	}
	if err != nil {
		return "", err
	}
	return string(schemas.Value(value).AppendText(nil, c.Type)), nil
}

func expect(t rapid.TB, c *Column, stored []byte, want string) {
	t.Helper()
	if got, err := decode(t, c, stored); err != nil || got != want {
		t.Errorf("%x as %v = %q, %v; want %q", stored, c.Type, got, err, want)
	}
}

var (
	paris   = Settings{TimeZone: "Europe/Paris"}
	locator = "0054 0001" + strings.Repeat("00", 16)
)

// samples are made up from the layouts. They also seed the fuzzer.
var samples = []struct {
	settings              Settings
	oracleType, hex, want string
}{
	{Settings{}, "NUMBER", "ff65", "Infinity"},
	{Settings{}, "NUMBER", "00", "-Infinity"},
	{Settings{}, "NUMBER", "8002", "0." + strings.Repeat("0", 129) + "1"},
	{Settings{}, "NUMBER", "000266", "-99" + strings.Repeat("0", 124)},
	{Settings{}, "INTEGER", "e002", "1" + strings.Repeat("0", 62)},
	{Settings{}, "NUMBER(10,2)", "80", "0.00"},
	{Settings{}, "NUMBER(2,5)", "bf0a5b", "0.00099"},
	{Settings{}, "NUMBER(2,-3)", "c30a5b", "99000"},
	{Settings{}, "NUMBER(38,1)", "3e643366", "-1.5"},
	{Settings{}, "BINARY_FLOAT", "ff800000", "+Inf"},
	{Settings{}, "BINARY_DOUBLE", "000fffffffffffff", "-Inf"},
	{Settings{}, "BINARY_DOUBLE", "fff8000000000000", "NaN"},
	{Settings{}, "BOOLEAN", "00", "false"},
	{Settings{}, "BOOLEAN", "01", "true"},
	{Settings{}, "DATE", "6463 0c1f 010101", "0000-12-31T00:00:00"},
	{Settings{}, "DATE", "73b6 0a04 010101", "1582-10-04T00:00:00"},
	{Settings{}, "DATE", "c7c7 0c1f 183c3c", "9999-12-31T23:59:59"},
	{Settings{}, "TIMESTAMP(9)", "77a9 0c1f 183c3c 3b9ac9ff", "1969-12-31T23:59:59.999999999"},
	{Settings{}, "TIMESTAMP(0)", "7864 0101 010101 00000000", "2000-01-01T00:00:00"},
	{Settings{}, "TIMESTAMP WITH TIME ZONE", "7864 0101 010101 00000000 195a", "2000-01-01T00:00:00Z[+05:30]"},
	{Settings{}, "TIMESTAMP WITH TIME ZONE", "7864 0101 010101 00000000 141e", "2000-01-01T00:00:00Z[-00:30]"},
	{Settings{}, "TIMESTAMP WITH TIME ZONE", "7864 0101 010101 00000000 fffc", "2000-01-01T00:00:00Z[region:8191]"},
	{Settings{}, "TIMESTAMP WITH TIME ZONE", "7864 0101 010101 00000000 d43c", "2000-01-01T00:00:00Z[region:5391]"},
	{Settings{}, "TIMESTAMP WITH TIME ZONE", "c864 0101 010101 00000000 0d3c", "10000-01-01T00:00:00Z[-07:00]"},
	{paris, "TIMESTAMP WITH LOCAL TIME ZONE", "787c 0701 0d0101", "2024-07-01T10:00:00Z"},
	{paris, "TIMESTAMP WITH LOCAL TIME ZONE", "787c 0a1b 040101", "2024-10-27T02:00:00Z"},
	{Settings{TimeZone: "-00:30"}, "TIMESTAMP WITH LOCAL TIME ZONE", "787c 0701 0d0101", "2024-07-01T12:30:00Z"},
	{Settings{TimeZone: "PST"}, "TIMESTAMP WITH LOCAL TIME ZONE", "787c 0701 0d0101", "2024-07-01T19:00:00Z"},
	{Settings{}, "INTERVAL YEAR(9) TO MONTH", "bb9ac9ff 47", "P11999999999M0DT0.000000000S"},
	{Settings{}, "INTERVAL DAY(0) TO SECOND(9)", "80000000 3c3c3c 7fffffff", "P0M0DT-0.000000001S"},
	{Settings{}, "RAW(2)", "00ff", "00ff"},
	{Settings{}, "LONG RAW", locator, strings.ReplaceAll(locator, " ", "")},
	{Settings{}, "ROWID", "ffffffff ffffffff ffff", "D/////AP/AAP///P//"},
	{Settings{}, "UROWID", "02 04 0100009a 02 c102 fe", "*BAEAAJoCwQL+"},
	{Settings{}, "CHAR(3)", "612020", "a  "},
	{Settings{}, "CHAR(3 BYTE)", "c3a920", "é "},
	{Settings{}, "VARCHAR2(1)", "f09f9880", "😀"},
	{Settings{}, "VARCHAR2(4000 CHAR)", "00efbfbd", "\x00\uFFFD"},
	{Settings{}, "NCHAR(2)", "00e9 0020", "é "},
	{Settings{}, "NVARCHAR2(2)", "d83d de00", "😀"},
	{Settings{NationalCharacterSet: "UTF8"}, "NVARCHAR2(2)", "eda0bd edb880", "😀"},
	{Settings{CharacterSet: "we8mswin1252"}, "LONG", "618081", "a€\u0081"},
	{Settings{CharacterSet: "JA16SJIS"}, "VARCHAR2(4 CHAR)", "8160 b1 f040 5c", "\u301cｱ\ue000\\"},
	{Settings{CharacterSet: "JA16EUC"}, "VARCHAR2(3 CHAR)", "8eb1 8fb0a1 a4a2", "ｱ丂あ"},
	{Settings{CharacterSet: "ZHS32GB18030"}, "VARCHAR2(4 CHAR)", "a2e3 d6d0 9439fc36 8431a437", "€中😀\uFFFD"},
}

func TestSamples(t *testing.T) {
	for _, s := range samples {
		expect(t, column(t, s.settings, s.oracleType), unhex(t, s.hex), s.want)
	}
}

func TestRefusals(t *testing.T) {
	const zoned, local = "TIMESTAMP WITH TIME ZONE", "TIMESTAMP WITH LOCAL TIME ZONE"
	for _, r := range []struct {
		oracleType, hex string
		want            error
	}{
		{"NUMBER", "", errEmpty},
		{"NUMBER", "c1", errNumberLength},
		{"NUMBER", "3e66", errNumberLength},
		{"NUMBER", "c1" + strings.Repeat("02", 21), errNumberLength},
		{"NUMBER", "3e" + strings.Repeat("02", 20) + "66", errNumberLength},
		{"NUMBER", "66", errNumberEnd},
		{"NUMBER", "3e64", errNumberEnd},
		{"NUMBER", "c100", errNumberDigit},
		{"NUMBER", "c165", errNumberDigit},
		{"NUMBER", "3e0166", errNumberDigit},
		{"NUMBER", "3e66 6466", errNumberDigit},
		{"NUMBER", "c10102", errNumberZeros},
		{"NUMBER", "c10201", errNumberZeros},
		{"NUMBER", "3e646566", errNumberZeros},
		{"NUMBER(3)", "c20b", errPrecision},
		{"NUMBER(2,5)", "bf0b", errPrecision},
		{"NUMBER(38)", "ff65", errNumberDigit},
		{"NUMBER(5,1)", "c10202", errScale},
		{"NUMBER(5,-2)", "c2020b", errScale},
		{"INTEGER", "c033", errScale},
		{"BINARY_FLOAT", "8000000000000000", errFloatLength},
		{"BINARY_DOUBLE", "80000000", errDoubleLength},
		{"BOOLEAN", "02", errBoolean},
		{"BOOLEAN", "0100", errBoolean},
		{"DATE", "7864 0101 010101 00000001", errDateLength},
		{"DATE", "7864 0001 010101", errDateField},
		{"DATE", "7864 0d01 010101", errDateField},
		{"DATE", "7864 0100 010101", errDateField},
		{"DATE", "7864 041f 010101", errDateField},
		{"DATE", "7764 021d 010101", errDateField},
		{"DATE", "7864 0101 000101", errDateField},
		{"DATE", "7864 0101 190101", errDateField},
		{"DATE", "7864 0101 013d01", errDateField},
		{"DATE", "7864 0101 01013d", errDateField},
		{"DATE", "7863 0101 010101", errDateField},
		{"DATE", "78c8 0101 010101", errDateField},
		{"DATE", "c864 0101 010101", errDateField},
		{"DATE", "3464 0101 010101", errDateField},
		{"DATE", "6464 0101 010101", errYearZero},
		{"DATE", "7364 021d 010101", errJulianLeapDay},
		{"DATE", "6460 021d 010101", errJulianLeapDay},
		{"TIMESTAMP", "7864 0101 010101 00000000 143c", errTimestampLength},
		{"TIMESTAMP", "7864 0101 010101 3b9aca00", errDateField},
		{"TIMESTAMP", "7864 0101 010101 00000064", errFraction},
		{zoned, "7864 0101 010101", errZonedLength},
		{zoned, "7864 0101 010101 00000000 543c", errZone},
		{zoned, "7864 0101 010101 00000000 151e", errZone},
		{zoned, "7864 0101 010101 00000000 1478", errZone},
		{zoned, "7864 0101 010101 00000000 899d", errZone},
		{local, "787c 0a1b 031f01", errDoubledTime},
		{local, "787c 031f 031f01", errSkippedTime},
		{local, "7664 0101 010101", errMeanTime},
		{"INTERVAL YEAR TO MONTH", "80000000", errYearToMonthLength},
		{"INTERVAL YEAR TO MONTH", "80000000 48", errIntervalField},
		{"INTERVAL YEAR TO MONTH", "80000001 3b", errIntervalSigns},
		{"INTERVAL YEAR(2) TO MONTH", "80000064 3c", errIntervalPrecision},
		{"INTERVAL DAY TO SECOND", "80000000 3c", errDayToSecondLength},
		{"INTERVAL DAY TO SECOND", "80000000 543c3c 80000000", errIntervalField},
		{"INTERVAL DAY TO SECOND", "80000000 3d3c3c 7fffffff", errIntervalSigns},
		{"INTERVAL DAY(1) TO SECOND", "7ffffff6 3c3c3c 80000000", errIntervalPrecision},
		{"INTERVAL DAY TO SECOND(6)", "80000000 3c3c3c 80000001", errFraction},
		{"RAW(1)", "0000", errTooLong},
		{"ROWID", "00", errRowIDLength},
		{"UROWID", "02", errUniversalRowID},
		{"UROWID", "4142", errUniversalRowID},
		{"UROWID", "01" + strings.Repeat("00", 12), errUniversalLayout},
		{"VARCHAR2(1 BYTE)", "c3a9", errTooLong},
		{"VARCHAR2(1 CHAR)", "6161", errTooLong},
		{"NVARCHAR2(1)", "d83dde00", errTooLong},
		{"CHAR(2)", "61", errNotPadded},
		{"NCHAR(2)", "0061", errNotPadded},
		{"CLOB", "61", errLOB},
		{"BLOB", "61", errLOB},
		{"JSON", "61", errLOB},
		{"RAW(2001)", "61", errLOB},
		{"VARCHAR2(4001)", "61", errLOB},
		{"NVARCHAR2(2001)", "0061", errLOB},
		{"VARCHAR2(1001 CHAR)", locator, errLOB},
		{"VARCHAR2", locator, errLOB},
	} {
		_, err := decode(t, column(t, paris, r.oracleType), unhex(t, r.hex))
		if !errors.Is(err, r.want) {
			t.Errorf("%s %s: got %v, want %v", r.oracleType, r.hex, err, r.want)
		}
	}
}

func TestErrorClasses(t *testing.T) {
	for _, err := range []error{errYearZero, errJulianLeapDay, errDoubledTime, errMeanTime, errUniversalLayout, errLOB} {
		if !errors.Is(err, ErrUnsupported) {
			t.Errorf("%q does not wrap ErrUnsupported", err)
		}
	}
	for _, err := range []error{errNumberDigit, errPrecision, errDateField, errSkippedTime, errTooLong} {
		if errors.Is(err, ErrUnsupported) {
			t.Errorf("%q wraps ErrUnsupported", err)
		}
	}
}

func TestWrongSettingsAreAllReported(t *testing.T) {
	_, err := NewDatabase(Settings{CharacterSet: "AL16UTF16", NationalCharacterSet: "AL32UTF8", TimeZone: "Local"})
	for _, want := range []string{"WE8MSWIN1252", "these are: AL16UTF16, UTF8", "Europe/Paris"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want it to mention %q", err, want)
		}
	}
}

var declarations = []struct {
	oracleType string
	want       table.Type
}{
	{" number ( 18 ) ", table.Type{Kind: table.Integer, Precision: 18}},
	{"NUMBER(19,0)", table.Type{Kind: table.Decimal, Precision: 19}},
	{"NUMBER(16, -2)", table.Type{Kind: table.Integer, Precision: 18}},
	{"NUMBER(38,-84)", table.Type{Kind: table.Decimal, Precision: 122}},
	{"decimal(10,2)", table.Type{Kind: table.Decimal, Precision: 10, Scale: 2}},
	{"NUMERIC(2,5)", table.Type{Kind: table.Decimal, Precision: 5, Scale: 5}},
	{"NUMBER(*,2)", table.Type{Kind: table.Number}},
	{"smallint", table.Type{Kind: table.Number}},
	{"FLOAT(126)", table.Type{Kind: table.Number}},
	{"double\tprecision", table.Type{Kind: table.Number}},
	{"Date", table.Type{Kind: table.Timestamp}},
	{"TIMESTAMP", table.Type{Kind: table.Timestamp, Precision: 6}},
	{"timestamp (9)with  time zone", table.Type{Kind: table.ZonedInstant, Precision: 9}},
	{"TIMESTAMP(0) WITH LOCAL TIME ZONE", table.Type{Kind: table.Instant}},
	{"INTERVAL DAY(2) TO SECOND(6)", table.Type{Kind: table.Interval}},
	{"CHARACTER", table.Type{Kind: table.Char, Length: 1}},
	{"NATIONAL CHAR(1000)", table.Type{Kind: table.Char, Length: 1000}},
	{"varchar2(100 char)", table.Type{Kind: table.Text, Length: 100}},
	{"CHARACTER VARYING(5 BYTE)", table.Type{Kind: table.Text, Length: 5}},
	{"VARCHAR2(32767)", table.Type{Kind: table.Text, Length: 32767}},
	{"VARCHAR2", table.Type{Kind: table.Text}},
	{"NCLOB", table.Type{Kind: table.Text}},
	{"SYS.XMLTYPE", table.Type{Kind: table.Text}},
	{"UROWID(4000)", table.Type{Kind: table.Text}},
	{"RAW", table.Type{Kind: table.Bytes}},
}

func TestDeclarations(t *testing.T) {
	for _, d := range declarations {
		if got := column(t, paris, d.oracleType).Type; got != d.want {
			t.Errorf("%s = %+v, want %+v", d.oracleType, got, d.want)
		}
	}
	db := database(t, Settings{})
	for _, oracleType := range []string{
		"", "BFILE", "MDSYS.SDO_GEOMETRY", "NUMBER(", "NUMBER()", "NUMBER(#)", "NUMBER(0)", "NUMBER(39)", "NUMBER(5,128)",
		"NUMBER(5,2,1)", "NUMBER(12345678901234567890)", "NUM BER", "FLOAT(127)", "DATE(3)", "TIMESTAMP(10)", "TIMESTAMP(-1)",
		"TIMESTAMP WITH LOCAL TIME ZONE", "INTERVAL YEAR(10) TO MONTH", "INTERVAL DAY TO SECOND(10)", "CHAR(2001)", "NCHAR(1001)",
		"NCHAR(5 BYTE)", "VARCHAR2(0)", "VARCHAR2(32768)", "VARCHAR2(10) NOT NULL", "RAW(0)",
	} {
		if c, err := db.Column(oracleType); c != nil || err == nil {
			t.Errorf("%q is accepted", oracleType)
		}
	}
}
