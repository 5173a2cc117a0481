package document_test

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"redoline/pkg/dms/document"
	"redoline/pkg/stop"
)

// read saves text as f.json, and reads that.
func read(t *testing.T, text string) (*document.Node, error) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("f.json", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return document.ReadFile("f.json")
}

func parse(t *testing.T, text string) *document.Node {
	t.Helper()
	root, err := read(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func wantFault(t *testing.T, err error, want string) {
	t.Helper()
	if e, ok := errors.AsType[*stop.Error](err); !ok || !e.Misconfigured || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v\nwant a fault of configuration with %q", err, want)
	}
}

func TestSavedFormsReadAlike(t *testing.T) {
	const plain = "{\n\"Name\": \"é“x”\",\n\"Count\": 8,\n\"On\": true\n}"
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(plain)
	for _, text := range []string{
		plain, "\uFEFF" + plain, little, big, strings.ReplaceAll(plain, "\n", "\r\n"),
		`{"NAME": "é“x”", "count": " 08", "on": "Y"}`,
		`{"Name": "é“x”", "Count": 8, "count": "8", "On": "True"}`,
		`{"Name": "é“x”", "Count": 8.0, "On": 1}`,
	} {
		root := parse(t, text)
		name, err1 := root.Get("Name").Text()
		count, err2 := root.Get("Count").Int()
		on, err3 := root.Get("On").Bool()
		if err := errors.Join(err1, err2, err3); err != nil || name != "é“x”" || count != 8 || !on {
			t.Errorf("%q gives %q, %d, %t, %v", text, name, count, on, err)
		}
	}
}

var damaged = []struct{ text, want string }{
	{"{\n  \"é\": [“2024”]}", "f.json, line 2, column 9: a curly quote (“)"},
	{"{“a”: 1}", "line 1, column 2: a curly quote"},
	{"{\"a\": \"x”,\n\"b\": 1}", "line 1, column 11: a curly quote earlier"},
	{"{'a': 1}", "a single quote"},
	{"{\r\n {\"rule-type\": 1}}", "line 2, column 2: the braces are doubled"},
	{`{{"a": 1}}`, "the braces are doubled"},
	{"{\"a\": 1,\n}", "line 1, column 8: a trailing comma"},
	{`{"a": [1, ]}`, "column 9: a trailing comma"},
	{`{"a": ${count}}`, "column 7: a template placeholder"},
	{`{"a": {{ count }}}`, "a template placeholder"},
	{`{"a": <COUNT>}`, "a template placeholder"},
	{"{\"a\": 1\n \"b\": 2}", "line 2, column 2: a comma is missing"},
	{"```json\n{}\n```", "Markdown fence"},
	{"{ // note\n}", "no comments"},
	{"{\u00a0}", "no-break space"},
	{`{"a": "C:\logs"}`, "backslash"},
	{`{"a": [1`, "ends before"},
	{`{} {}`, "column 4: more text"},
	{" \n", "is empty"},
	{"{\"a\": \"\xe9x\"}", "neither UTF-8"},
	{"{\x00}\x00", "neither UTF-8"},
	{"{\"a\": 1,\n\"A\": 2}", "line 2, column 1 (A): the key is also at f.json, line 1, column 2"},
	{strings.Repeat("[", 33), "more than 32 deep"},
}

func TestDamageIsNamed(t *testing.T) {
	for _, c := range damaged {
		_, err := read(t, c.text)
		wantFault(t, err, c.want)
	}
}

func TestLimits(t *testing.T) {
	_, err := read(t, strings.Repeat(" ", document.MaxBytes)+"1")
	wantFault(t, err, "larger than 16 MiB")
	_, err = read(t, "["+strings.Repeat("1,", document.MaxValues)+"1]")
	wantFault(t, err, "more than 1000000 values")
	_, err = document.ReadFile(t.TempDir())
	wantFault(t, err, "cannot read")
}

func TestValuesAreChecked(t *testing.T) {
	root := parse(t, `{"r": [{"a": "x${schema}", "n": "5 MB", "e": "inclde", "filtres": null, "big": 12345678901234567890.10}]}`)
	rules, _ := root.Get("r").Items()
	rule := rules[0]
	_, err := rule.Get("a").Text()
	wantFault(t, err, "column 9 (r[0].a): a template placeholder was not filled in: ${schema}")
	_, err = rule.Get("n").Int()
	wantFault(t, err, "not a whole number")
	_, err = rule.Get("n").Bool()
	wantFault(t, err, "neither true nor false")
	_, err = rule.Get("e").OneOf("exclude", "include")
	wantFault(t, err, "did you mean include?")
	_, err = rule.Items()
	wantFault(t, err, "write a list")
	if big, _ := rule.Get("big").Text(); big != "12345678901234567890.10" {
		t.Errorf("the number became %s", big)
	}
	unknown := rule.Unknown("A", "n", "e", "big", "filters")
	if len(unknown) != 1 || document.Suggest(unknown[0].Key(), "big", "filters") != "filters" {
		t.Errorf("unknown keys: %v", unknown)
	}
	if got := document.Suggest("colour", "filters", "value"); got != "" {
		t.Errorf("suggested %s for colour", got)
	}
}

func TestTasksAreUnwrapped(t *testing.T) {
	const part = `{"rules": "mine"}`
	mine := `{"ReplicationTaskIdentifier": "pay-roll", "TableMappings": ` + strconv.Quote(part) + `}`
	const other = `{"ReplicationTaskIdentifier": "other", "TableMappings": "{\"rules\": [,]}"}`
	both := `{"ReplicationTasks": [` + other + "," + mine + `]}`
	for _, text := range []string{part, strconv.Quote(part), mine, both, "[" + mine + "]", `{"ReplicationTask": ` + mine + `}`} {
		got, err := parse(t, text).TaskPart(document.TableMappings, "pay-roll")
		if rules, _ := got.Get("rules").Text(); err != nil || rules != "mine" {
			t.Errorf("%s gives %q, %v", text, rules, err)
		}
	}
	_, err := parse(t, both).TaskPart(document.TableMappings, "payroll")
	wantFault(t, err, "did you mean pay-roll?")
	_, err = parse(t, both).TaskPart(document.TableMappings, "other")
	wantFault(t, err, "(ReplicationTasks[0].TableMappings), line 1, column 12")
	_, err = parse(t, both).TaskPart(document.TaskSettings, "other")
	wantFault(t, err, "has no ReplicationTaskSettings")
	_, err = parse(t, `{"ReplicationTasks": []}`).TaskPart(document.TaskSettings, "other")
	wantFault(t, err, "describes 0 tasks")
}

func TestAttributes(t *testing.T) {
	root, err := document.ParseAttributes("flag", " useBfile = Y; script=SET a=b;ids=[2, 3];\r\n")
	if err != nil {
		t.Fatal(err)
	}
	on, _ := root.Get("UseBFile").Bool()
	script, _ := root.Get("script").Text()
	ids, _ := root.Get("ids").Items()
	if !on || script != "SET a=b" || len(ids) != 2 {
		t.Errorf("got %t, %q, %v", on, script, ids)
	}
	_, err = document.ParseAttributes("flag", "password=se; cret")
	wantFault(t, err, "column 14: the attribute is not of the form key=value")
	if strings.Contains(err.Error(), "cret") {
		t.Errorf("%v shows the password", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range damaged {
		f.Add([]byte(c.text))
	}
	f.Add([]byte(`{"ReplicationTasks": [{"TableMappings": "{\"rules\": []}"}], "Endpoints": [1]}`))
	f.Add([]byte(`a=b;c=[1,2];`))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, attributesErr := document.ParseAttributes("f", string(data))
		root, err := document.ParseText("f", data)
		_, taskErr := root.TaskPart(document.TableMappings, "t")
		_, endpointErr := root.Endpoint("SOURCE", "oracle")
		for _, err := range []error{attributesErr, err, taskErr, endpointErr} {
			if err != nil && !stop.Is(err) {
				t.Errorf("%v has no remedy", err)
			}
		}
	})
}
