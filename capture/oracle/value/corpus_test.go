package value

import (
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"redoline/e2e/corpus"
)

type corpusRow struct {
	Type, Hex, Value, Charset, Name string
	UTC                             string `json:"utc_model_labelled"`
	TimeZone                        string `json:"db_time_zone"`
	DataObject                      uint32 `json:"data_object"`
	ID, File, Block                 uint32
	Slot                            uint16
}

func corpusRows(t testing.TB, file string) []corpusRow {
	t.Helper()
	data, err := os.ReadFile(corpus.Path(t, "values", file))
	if err != nil {
		t.Fatal(err)
	}
	var rows []corpusRow
	for line := range strings.Lines(string(data)) {
		var row corpusRow
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		t.Fatalf("%s is empty", file)
	}
	return rows
}

func TestCorpusNumbers(t *testing.T) {
	for _, row := range corpusRows(t, "number.jsonl") {
		want, ok := new(big.Rat).SetString(row.Value)
		if !ok {
			t.Fatalf("cannot read %q", row.Value)
		}
		expect(t, column(t, Settings{}, row.Type), unhex(t, row.Hex), plain(want))
	}
}

func TestCorpusFloats(t *testing.T) {
	for _, row := range corpusRows(t, "float.jsonl") {
		expect(t, column(t, Settings{}, row.Type), unhex(t, row.Hex), row.Value)
	}
}

func TestCorpusText(t *testing.T) {
	for _, row := range corpusRows(t, "text.jsonl") {
		stored := unhex(t, row.Hex)
		oracleType := fmt.Sprintf("%s(%d BYTE)", row.Type, len(stored))
		expect(t, column(t, Settings{CharacterSet: row.Charset}, oracleType), stored, row.Value)
	}
}

func TestCorpusTimes(t *testing.T) {
	const isoLayout = "2006-01-02T15:04:05.999999999"
	for _, row := range corpusRows(t, "datetime.jsonl") {
		value, suffix, layout := row.Value, "", time.DateTime
		switch {
		case row.UTC != "":
			value, suffix = row.UTC, "Z["+strings.Fields(row.Value)[2]+"]"
		case row.TimeZone != "":
			value, suffix, layout = value+row.TimeZone, "Z", layout+"-07:00"
		}
		value, bc := strings.CutPrefix(value, "-")
		want, err := time.Parse(layout, value)
		if err != nil {
			t.Fatal(err)
		}
		if bc {
			want = want.AddDate(1-2*want.Year(), 0, 0)
		}
		c := column(t, Settings{TimeZone: row.TimeZone}, strings.Replace(row.Type, "TIMESTAMP", "TIMESTAMP(9)", 1))
		expect(t, c, unhex(t, row.Hex), want.UTC().Format(isoLayout)+suffix)
	}
}

func TestCorpusIntervals(t *testing.T) {
	for _, row := range corpusRows(t, "interval.jsonl") {
		var years, months, days, hours, minutes int
		var seconds float64
		_, err := fmt.Sscanf(row.Value[1:], "%d-%d", &years, &months)
		if strings.Contains(row.Type, "DAY") {
			years = 0
			_, err = fmt.Sscanf(row.Value[1:], "%d %d:%d:%f", &days, &hours, &minutes, &seconds)
		}
		if err != nil {
			t.Fatal(err)
		}
		months, seconds = years*12+months, float64(hours*3600+minutes*60)+seconds
		if row.Value[0] == '-' {
			months, days, seconds = -months, -days, 0-seconds
		}
		want := fmt.Sprintf("P%dM%dDT%sS", months, days, strconv.FormatFloat(seconds, 'f', 9, 64))
		expect(t, column(t, Settings{}, row.Type), unhex(t, row.Hex), want)
	}
}

func TestCorpusRowIDs(t *testing.T) {
	for _, row := range corpusRows(t, "rowid.jsonl") {
		got, want := string(AppendRowID(nil, row.DataObject, row.File<<22|row.Block, row.Slot)), row.Value
		if row.Hex == "" {
			got, want = got[:15], want[:15] // these rows give no slot
		} else {
			expect(t, column(t, Settings{}, row.Type), unhex(t, row.Hex), row.Value)
		}
		if got != want {
			t.Errorf("AppendRowID = %s, want %s", got, want)
		}
	}
}

func TestCorpusRegions(t *testing.T) {
	c := column(t, Settings{}, "TIMESTAMP WITH TIME ZONE")
	for _, row := range corpusRows(t, "timezone-regions.jsonl") {
		expect(t, c, unhex(t, "7864 0101 010101 00000000"+row.Hex), "2000-01-01T00:00:00Z["+row.Name+"]")
	}
}
