package dictionary

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"redoline/pkg/stop"
	"redoline/pkg/table"
)

const (
	samplePath = "testdata/sample.json"
	minimal    = `{"tables":[{"schema":"HR","name":"JOBS","object":7,"key":["ID"],"columns":[{"name":"ID","type":"NUMBER(10)"}]}]}`
)

func sample(t testing.TB) (*Dictionary, []byte) {
	d, err := Load(samplePath)
	text, readErr := os.ReadFile(samplePath)
	if err = errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	return d, text
}

func TestLayout(t *testing.T) {
	d, _ := sample(t)
	values, _ := d.Values()
	layout, err := d.Tables[0].Layout(values)
	if err != nil {
		t.Fatal(err)
	}
	want := &table.Table{
		Name: table.Name{Schema: "HR", Table: "PAY"}, Key: []string{"ID"},
		Columns: []table.Column{
			{Name: "ID", Type: table.Type{Kind: table.Integer, Precision: 10}, NotNull: true},
			{Name: "STAFF", Type: table.Type{Kind: table.Integer, Precision: 6}},
			{Name: "Fiche n°", Type: table.Type{Kind: table.Text, Length: 20}},
			{Name: "PAID", Type: table.Type{Kind: table.Timestamp}},
		},
		ForeignKeys: []table.ForeignKey{{Columns: []string{"STAFF"}, Parent: table.Name{Schema: "HR", Table: "STAFF"}, ParentColumns: []string{"ID"}}},
	}
	if !reflect.DeepEqual(layout.Definition, want) || layout.Width != 6 || layout.Columns[3].Position != 6 {
		t.Errorf("got %+v of width %d", layout.Definition, layout.Width)
	}
	for name, want := range map[string]int{"PAID": 3, "OLD": Ignored} {
		if got, known := layout.Index([]byte(name)); got != want || !known {
			t.Errorf("Index(%s) = %d, %t", name, got, known)
		}
	}
}

func TestFilesSavedOnWindows(t *testing.T) {
	want, text := sample(t)
	text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	for _, saved := range [][]byte{append([]byte("\uFEFF"), text...), utf16} {
		if got, err := Parse(bytes.NewReader(saved)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%.20q gives %+v, %v", saved, got, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range []struct{ old, mistake, want string }{
		{minimal, "", "line 1 is not valid JSON"},
		{minimal, "{}", `it has no "tables"`},
		{minimal, minimal + minimal, "not valid JSON"},
		{minimal, strings.Repeat("[", 1<<20), "not valid JSON"},
		{`{"tables"`, `{"version":2,"new":1,"tables"`, "format version 2"},
		{`{"tables"`, `{"character_set":"EBCDIC","tables"`, `character set "EBCDIC"`},
		{`"key"`, `"keys"`, `unknown field "keys"`},
		{`"key"`, `"key":[],"key"`, `"key" is given twice`},
		{`["ID"]`, `["id"]`, "case matters"},
		{`"JOBS"`, "\"J\xe9\"", "not UTF-8"},
		{`:7`, "\n:\"7\"", `line 2: "tables.object" cannot be a JSON string`},
		{`"object":7,`, "", `lacks its "object"`},
		{`"object":7,`, `"object":7,"partitions":[{"object":7}],`, "object 7 is also that of HR.JOBS"},
		{`"object":7,`, `"object":7,"partitioning":{"method":"range"},`, `the method "range"`},
		{`"}]}]}`, `"},{"name":"B","type":"DATE","position":1}]}]}`, "position 1, which is taken"},
		{`,"type":"NUMBER(10)"`, "", `needs a "name" and a "type"`},
	} {
		text := strings.Replace(minimal, c.old, c.mistake, 1)
		if _, err := Parse(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.200s\ngives %v, want %s", text, err, c.want)
		}
	}
	_, err := Load("testdata/absent.json")
	if problem, ok := errors.AsType[*stop.Error](err); !ok || !problem.Misconfigured {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestWithPartition(t *testing.T) {
	old := []Partition{{Name: "A", Object: 1, DataObject: 11, Bound: "5"}, {Name: "B", Bound: "9"}}
	for _, c := range []struct {
		learned Partition
		want    []Partition
	}{
		{Partition{Name: "B", Object: 2, DataObject: 12}, []Partition{old[0], {Name: "B", Object: 2, DataObject: 12, Bound: "9"}}},
		{Partition{Name: "C", Object: 3}, []Partition{old[0], old[1], {Name: "C", Object: 3}}},
		{Partition{Object: 1, DataObject: 21}, []Partition{{Name: "A", Object: 1, DataObject: 21, Bound: "5"}, old[1]}},
		{Partition{Name: "A", Object: 4}, []Partition{{Name: "A", Object: 4, Bound: "5"}, old[1], {Object: 1, DataObject: 11}}},
		{Partition{Name: "B", Object: 1}, []Partition{{Name: "A", Bound: "5"}, {Name: "B", Object: 1, Bound: "9"}}},
	} {
		before := (&Table{Partitions: old}).Clone()
		if got := before.WithPartition(c.learned).Partitions; !reflect.DeepEqual(got, c.want) || !reflect.DeepEqual(before.Partitions, old) {
			t.Errorf("with %+v: %+v, and the old table has %+v", c.learned, got, before.Partitions)
		}
	}
}

// FuzzParse checks that a file that is accepted is written and read back unchanged.
func FuzzParse(f *testing.F) {
	_, text := sample(f)
	f.Add(text)
	f.Add([]byte(minimal))
	f.Fuzz(func(t *testing.T, text []byte) {
		d, err := Parse(bytes.NewReader(text))
		if err != nil {
			return
		}
		var first, second bytes.Buffer
		err = d.Write(&first)
		again, parseErr := Parse(bytes.NewReader(first.Bytes()))
		if err = errors.Join(err, parseErr); err != nil || again.Write(&second) != nil || first.String() != second.String() {
			t.Fatalf("%s\nreads back as %s, %v", &first, &second, err)
		}
		values, _ := d.Values()
		for _, table := range d.Tables {
			if layout, err := table.Layout(values); err == nil && !layout.Definition.Has(layout.Definition.Key) {
				t.Errorf("the key of %+v names a column that it lacks", layout.Definition)
			}
		}
	})
}
