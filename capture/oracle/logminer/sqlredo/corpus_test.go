package sqlredo

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"redoline/capture/oracle/ddl"
	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/value"
	"redoline/e2e/corpus"
	"redoline/pkg/table"
	"redoline/schemas"
)

type mined struct {
	Redo      string `json:"SQL_REDO"`
	Undo      string `json:"SQL_UNDO"`
	Operation string `json:"OPERATION"`
	RowID     string `json:"ROW_ID"`
	Owner     string `json:"SEG_OWNER"`
	Table     string `json:"TABLE_NAME"`
	Source    string
	Scenario  string
	After     map[string]*string
	Parsed    *struct {
		Op, Owner, Table, RowID string
		Values, Set, Where      map[string]json.RawMessage
	} `json:"parsed_model_labelled"`
}

func readFile(t *testing.T, name string) []byte {
	text, err := os.ReadFile(corpus.Path(t, "logminer", name))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func readRows(t *testing.T, name string) (rows []mined) {
	for line := range strings.Lines(string(readFile(t, name))) {
		var row mined
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}

func isDML(text string) bool {
	verb, _, _ := strings.Cut(strings.TrimSpace(text), " ")
	return verb == "insert" || verb == "update" || verb == "delete"
}

// agrees compares terms with labels: a string, null, or an expression.
func agrees(terms []Term, labels map[string]json.RawMessage) bool {
	return len(terms) == len(labels) && !slices.ContainsFunc(terms, func(term Term) bool {
		var text *string
		var expression struct{ Expr string }
		switch label := labels[string(term.Column)]; {
		case json.Unmarshal(label, &text) != nil:
			return json.Unmarshal(label, &expression) != nil || term.Value.Form == String ||
				term.Value.Form != Unicode && !strings.Contains(expression.Expr, string(term.Value.Text))
		case text == nil:
			return term.Value.Form != Null
		default:
			return term.Value.Form != String || string(term.Value.Text) != *text
		}
	})
}

func TestCorpusParses(t *testing.T) {
	paths, _ := filepath.Glob(corpus.Path(t, "logminer", "*.jsonl"))
	var p Parser
	parsed, labelled, refused := 0, 0, 0
	for _, path := range paths {
		hasLabels := strings.HasSuffix(path, "statements.jsonl") || strings.HasSuffix(path, "types.jsonl")
		for _, row := range readRows(t, filepath.Base(path)) {
			for _, text := range []string{row.Redo, row.Undo} {
				s, err := p.Parse([]byte(text))
				switch want := row.Parsed; {
				case text == "":
				case (err == nil) != (isDML(text) && (!hasLabels || want != nil)):
					t.Errorf("%s\ngives error %v", text, err)
				case err != nil:
					refused++
				case want == nil:
					parsed++
				default:
					labelled++
					if want.Values != nil {
						want.Set = want.Values
					}
					if string(s.Schema) != want.Owner || string(s.Table) != want.Table || string(s.RowID) != want.RowID ||
						!agrees(s.Set, want.Set) || !agrees(s.Where, want.Where) {
						t.Errorf("%s\ngives %q", text, fmt.Sprint(s))
					}
				}
			}
		}
	}
	if t.Logf("%d parsed, %d more as labelled, %d refused", parsed, labelled, refused); labelled == 0 {
		t.Error("no statement has labels")
	}
}

func TestCorpusLOBs(t *testing.T) {
	layout := layoutOf(t, value.Settings{}, "ID NUMBER", "TIME_A TIMESTAMP WITH TIME ZONE", "TIME_B TIMESTAMP WITH TIME ZONE", "NAME VARCHAR2(99)", "TD DATE",
		"VAL_CLOB", "VAL_BLOB", "VAL_DATA", "CLOB_COL", "BLOB_COL", "AGE", "ADRESS", "FLAG", "DATA", "DATA~OBJ", "PROPERTIES", //nolint:misspell // The column is so named.
		"COLUMN_A", "COLUMN_B", "COLUMN_D", "MODIFICATIONTIME", "C", "NC", "B", "VAL")
	count := 0
	for _, row := range append(readRows(t, "statements.jsonl"), readRows(t, "types.jsonl")...) {
		if !strings.HasPrefix(row.Redo, "XML") && !strings.Contains(row.Redo, "buf_") {
			continue
		}
		count++
		var r redo.Row
		change, err := new(Parser).LOB([]byte(row.Redo), layout, &r)
		selects := strings.Contains(row.Redo, " where ")
		if lossy := strings.Contains(row.Redo, "DD-MON-RR"); (err != nil) != lossy || !lossy && selects != (change.Column != Unselected) {
			t.Errorf("%s\ngives %+v, %v", row.Redo, change, err)
		}
	}
	if count < 20 {
		t.Errorf("only %d rows are about LOBs", count)
	}
}

// Every value that a real server wrote for a type passes that type's decoder.
func TestCorpusTypes(t *testing.T) {
	types := strings.Split("CHAR(10);NCHAR(10);VARCHAR2(99);NVARCHAR2(99);NUMBER;NUMBER(10,2);FLOAT;BINARY_FLOAT;BINARY_DOUBLE;DATE;TIMESTAMP(6);TIMESTAMP(9);"+
		"TIMESTAMP WITH TIME ZONE;TIMESTAMP WITH LOCAL TIME ZONE;INTERVAL YEAR TO MONTH;INTERVAL DAY TO SECOND;RAW(9);CLOB;NCLOB;BLOB;XMLTYPE", ";")
	tables := map[string][]string{"LONGROW": {"A VARCHAR2(4000)", "B VARCHAR2(4000)", "C VARCHAR2(4000)"}}
	for i, dataType := range types {
		if tables[fmt.Sprint("T", i)] = []string{"VAL " + dataType}; i <= 16 {
			tables["CLASSIC"] = append(tables["CLASSIC"], fmt.Sprint("C", i, " ", dataType))
		}
	}
	for _, row := range readRows(t, "types.jsonl") {
		if row.Parsed == nil {
			continue
		}
		name, _, _ := strings.Cut(row.Parsed.Table, "_")
		layout := layoutOf(t, value.Settings{TimeZone: "-07:00"}, append(tables[name], "ID NUMBER")...)
		var r redo.Row
		err := new(Parser).Row([]byte(row.Redo), layout, &r)
		if got := show(layout, r.Before) + show(layout, r.After); err != nil || strings.Contains(got, "error") {
			t.Errorf("%s\ngives %s, %v", row.Redo, got, err)
		}
	}
}

// Numbers that a real server spelt come back as the same numbers.
func TestCorpusNumbers(t *testing.T) {
	number := layoutOf(t, value.Settings{}, "N NUMBER").Decoders[0]
	for _, row := range readRows(t, "committed-rows.jsonl") {
		for column, text := range row.After {
			if row.Scenario != "number-precision" || text == nil || column == "COL_FLOAT" || column == "COL_DOUBLE" {
				continue
			}
			stored, err := number.Store(nil, []byte(*text))
			if got := decoded(number, stored); err != nil || got != *text && strings.Replace(got, "0.", ".", 1) != *text {
				t.Errorf("%s = %s, %v", *text, got, err)
			}
		}
	}
}

func TestOrdersReplayToTheirFinalState(t *testing.T) {
	values, _ := value.NewDatabase(value.Settings{})
	env := ddl.Env{Values: values, Selects: func(table.Name) bool { return true }}
	layouts := map[string]*dictionary.Layout{}
	rows := map[string]map[string]map[string]string{} // by table, row id and column
	var p Parser
	var r redo.Row
	for i, row := range readRows(t, "orders.jsonl") {
		if row.Operation == "DDL" {
			for _, c := range ddl.Apply(nil, ddl.Statement{Text: row.Redo, Object: uint32(i + 1), User: "SYSTEM"}, env).Changes {
				env.Tables, rows[c.Name.Table] = append(env.Tables, c.After), map[string]map[string]string{}
				layouts[c.Name.Table], _ = c.After.Layout(values)
			}
			continue
		}
		layout, live := layouts[row.Table], rows[row.Table]
		if err := p.Row([]byte(row.Redo), layout, &r); err != nil || (r.Op == schemas.OpInsert) != (live[row.RowID] == nil) {
			t.Fatalf("%s: %v", row.Redo, err)
		}
		if r.Op == schemas.OpInsert {
			live[row.RowID] = map[string]string{}
		} else if got := string(value.AppendRowID(nil, r.DataObject, r.DBA, r.Slot)); got != row.RowID {
			t.Fatalf("%s has row id %s", row.Redo, got)
		}
		for i, c := range layout.Columns {
			if old := decoded(layout.Decoders[i], r.Before.At(c.Position-1)); old != "-" && old != live[row.RowID][c.Name] {
				t.Fatalf("%s does not match %v", row.Redo, live[row.RowID])
			}
			if current := decoded(layout.Decoders[i], r.After.At(c.Position-1)); current != "-" {
				live[row.RowID][c.Name] = current
			}
		}
		if r.Op == schemas.OpDelete {
			delete(live, row.RowID)
		}
	}
	var final map[string][]map[string]string
	if err := json.Unmarshal(readFile(t, "orders.final.json"), &final); err != nil || len(final) != len(rows) {
		t.Fatal(len(final), err)
	}
	byID := func(a, b map[string]string) int { return strings.Compare(a["ID"], b["ID"]) }
	for name, want := range final {
		slices.SortFunc(want, byID)
		if got := slices.SortedFunc(maps.Values(rows[name]), byID); !reflect.DeepEqual(got, want) {
			t.Errorf("%s = %v\nwant %v", name, got, want)
		}
	}
}
