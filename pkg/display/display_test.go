package display_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"redoline/pkg/display"
	"redoline/pkg/table"
	"redoline/schemas"
)

func column(name string, kind table.Kind) table.Column {
	return table.Column{Name: name, Type: table.Type{Kind: kind}}
}

var jobs = &table.Table{
	Name:    table.Name{Schema: "hr", Table: "jobs"},
	Columns: []table.Column{column("id", table.Integer), column("title", table.Text), column("pay", table.Number)},
}

func TestLines(t *testing.T) {
	images := &schemas.Images{
		RowID:  []byte("AAA"),
		Before: schemas.Row{schemas.AppendLong(nil, 1<<53-1), nil, schemas.Null},
		After:  schemas.Row{schemas.AppendLong(nil, 1<<53+1), schemas.AppendBytes(nil, `"é"`), schemas.AppendBytes(nil, "0.1")},
	}
	const before, after = `{"id":9007199254740991,"pay":null}`, `{"id":"9007199254740993","title":"\"é\"","pay":"0.1"}`
	for style, want := range map[display.Style]string{
		{JSON: true}: `{"scn":5,"op":"update","table":"hr.jobs","rowid":"AAA","before":` + before + `,"after":` + after + "}\n" +
			`{"scn":5,"before":null,"after":{"1":"c102","3":null}}` + "\n",
		{}: "scn=5\n" + `  op=update table="hr.jobs" rowid="AAA" before=` + before + " after=" + after + "\n" + `  after={"1":"c102","3":null}` + "\n",
	} {
		var out strings.Builder
		p := display.NewPrinter(&out, style)
		p.Begin(p.Number(nil, "scn", 5))
		stored := p.Stored(p.Stored(nil, "before", nil, false), "after", [][]byte{{0xc1, 2}, nil, {}}, true)
		if err := errors.Join(p.Line(p.Change(nil, schemas.OpUpdate, jobs, images)), p.Line(stored), p.Flush()); err != nil || out.String() != want {
			t.Errorf("got\n%swith error %v, want\n%s", out.String(), err, want)
		}
	}
}

func TestTextLosesNothingAndHasNoControlCharacter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.OneOf(rapid.Rune(), rapid.Int32Range(0, 0xff))).Draw(t, "text")
		quoted := strings.TrimPrefix(string(display.Style{}.Text(nil, "x", text)), " x=")
		var got string
		if err := json.Unmarshal([]byte(quoted), &got); err != nil || got != text || strings.ContainsFunc(quoted, unicode.IsControl) {
			t.Fatalf("%q is printed as %q; error %v", text, quoted, err)
		}
	})
}

func TestAlterationsAreSummarized(t *testing.T) {
	after := &table.Table{
		Name: table.Name{Schema: "hr", Table: "roles"}, Key: []string{"id"},
		Columns: []table.Column{column("id", table.Number), column("name", table.Text), column("grade", table.Text)},
	}
	columns := []schemas.Descent{{From: 0}, {From: 1}, {From: schemas.Added}}
	for want, got := range map[string][]byte{
		`"hr.jobs" summary="created"`: display.Style{}.Alteration(nil, nil, jobs, nil, nil),
		`"hr.jobs" summary="dropped"`: display.Style{}.Alteration(nil, jobs, nil, nil, nil),
		`"hr.roles" summary="truncated; renamed from hr.jobs; column id modified; column title renamed to name; ` +
			`column grade added; column pay dropped; keys changed"`: display.Style{}.Alteration(nil, jobs, after, columns, []schemas.Purge{{}}),
	} {
		if string(got) != " op=alter table="+want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
