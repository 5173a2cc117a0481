package datum_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"redoline/e2e/corpus"
	"redoline/e2e/orasim/datum"
)

// sample is a value of the corpus and the bytes that Oracle stored for it.
type sample struct {
	Type       string `json:"type"`
	Hex        string `json:"hex"`
	Value      string `json:"value"`
	UTC        string `json:"utc_model_labelled"`
	DataObject uint32 `json:"data_object"`
	File       uint32 `json:"file"`
	Block      uint32 `json:"block"`
	Slot       uint16 `json:"slot"`
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestStoredBytesMatchTheCorpus(t *testing.T) {
	for _, file := range []string{"number", "datetime", "interval", "float", "rowid", "text"} {
		t.Run(file, func(t *testing.T) {
			for line := range strings.Lines(string(must(os.ReadFile(corpus.Path(t, "values", file+".jsonl"))))) {
				var s sample
				if err := json.Unmarshal([]byte(line), &s); err != nil {
					t.Fatal(err)
				}
				v := encode(t, s)
				if got := hex.EncodeToString([]byte(v.Stored)); s.Hex != "" && got != s.Hex {
					t.Errorf("%s %s is stored as %s, want %s", s.Type, s.Value, got, s.Hex)
				}
			}
		})
	}
}

func encode(t *testing.T, s sample) datum.Value {
	switch s.Type {
	case "NUMBER":
		v := must(datum.Number(s.Value))
		got, _ := new(big.Rat).SetString(v.Text)
		if want, _ := new(big.Rat).SetString(s.Value); got.Cmp(want) != 0 {
			t.Errorf("%s has the text %s", s.Value, v.Text)
		}
		return v
	case "DATE":
		return datum.Date(parseTime(s.Value))
	case "TIMESTAMP":
		return datum.Timestamp(parseTime(s.Value))
	case "TIMESTAMP WITH LOCAL TIME ZONE":
		return datum.TimestampLocal(parseTime(s.Value), time.UTC)
	case "TIMESTAMP WITH TIME ZONE":
		if at, err := time.Parse(time.DateTime+" -07:00", s.Value); err == nil {
			return datum.TimestampOffset(at)
		}
		regions := map[string]uint16{"US/Pacific": 615, "Asia/Riyadh": 288}
		return datum.TimestampRegion(parseTime(s.UTC), regions[strings.Fields(s.Value)[2]])
	case "INTERVAL YEAR TO MONTH":
		var years, months int64
		must(fmt.Sscanf(s.Value[1:], "%d-%d", &years, &months))
		return datum.YearToMonth(sign(s.Value) * (12*years + months))
	case "INTERVAL DAY TO SECOND":
		days, clock, _ := strings.Cut(s.Value, " ")
		rest := parseTime("0001-01-01 " + clock).Sub(time.Time{})
		return datum.DayToSecond(must(strconv.ParseInt(days, 10, 64)), time.Duration(sign(days))*rest)
	case "BINARY_FLOAT":
		return datum.Float(float32(must(strconv.ParseFloat(s.Value, 32))))
	case "BINARY_DOUBLE":
		return datum.Double(must(strconv.ParseFloat(s.Value, 64)))
	case "ROWID":
		v := datum.RowID(s.DataObject, s.File<<22|s.Block, s.Slot)
		if !strings.HasPrefix(v.Text, s.Value[:15]) || s.Hex != "" && v.Text != s.Value {
			t.Errorf("ROWID %s has the text %s", s.Value, v.Text)
		}
		return v
	}
	return datum.Varchar(s.Value)
}

func sign(text string) int64 { return must(strconv.ParseInt(text[:1]+"1", 10, 64)) }

// parseTime reads a time whose year is negative before Christ, with no year 0.
func parseTime(text string) time.Time {
	text, bc := strings.CutPrefix(text, "-")
	at := must(time.Parse(time.DateTime, text))
	if bc {
		return at.AddDate(1-2*at.Year(), 0, 0)
	}
	return at
}

func TestValuesThatTheCorpusLacks(t *testing.T) {
	at := time.Date(2026, 3, 7, 1, 44, 40, 0, time.FixedZone("", -270*60))
	for _, c := range []struct {
		got       datum.Value
		hex, text string
	}{
		{datum.Scaled(-1828, 4), "3f534966", "-0.1828"},
		{datum.Int(math.MinInt64), "355c4f441d62212f182b5d66", "-9223372036854775808"},
		{must(datum.Number("1e-130")), "8002", "0." + strings.Repeat("0", 129) + "1"},
		{must(datum.Number("-." + strings.Repeat("3", 40))), "3f" + strings.Repeat("44", 20), "-0." + strings.Repeat("3", 40)},
		{datum.Date(time.Date(0, 12, 31, 0, 0, 0, 0, time.UTC)), "64630c1f010101", "0001-12-31 00:00:00 BC"},
		{datum.TimestampOffset(at), "787e0307070f2900000000101e", "2026-03-07 01:44:40-04:30"},
		{datum.TimestampLocal(at, time.UTC), "787e0307070f29", "2026-03-07 01:44:40-04:30"},
		{datum.DayToSecond(0, -1500*time.Millisecond), "800000003c3c3b62329b00", "+0 days -00:00:01.5"},
		{datum.Float(float32(math.Inf(-1))), "007fffff", "-Infinity"},
		{datum.Char("é", 3), "c3a920", "é "},
		{datum.NChar("🦆", 3), "d83edd860020", "🦆 "},
		{datum.Raw([]byte{0, 255}), "00ff", `\x00ff`},
		{datum.Bool(false), "00", "false"},
		{datum.Char("", 3), "", ""},
	} {
		if got := hex.EncodeToString([]byte(c.got.Stored)); got != c.hex || c.got.Text != c.text {
			t.Errorf("got %s %q, want %s %q", got, c.got.Text, c.hex, c.text)
		}
	}
}

func TestNumberRefusesWhatItCannotStore(t *testing.T) {
	for _, text := range []string{"", ".", "1e", "abc", "1e126", "1e-131", "1." + strings.Repeat("1", 39)} {
		if v, err := datum.Number(text); err == nil {
			t.Errorf("Number(%q) = %s, want an error", text, v.Text)
		}
	}
}
