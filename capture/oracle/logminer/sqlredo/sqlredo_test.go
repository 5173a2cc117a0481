package sqlredo

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/value"
	"redoline/schemas"
)

// layoutOf makes a table of columns such as "ID NUMBER". One with no type is ignored.
func layoutOf(t testing.TB, settings value.Settings, columns ...string) *dictionary.Layout {
	t.Helper()
	source := &dictionary.Table{Schema: "S", Name: "T"}
	for i, column := range columns {
		name, dataType, _ := strings.Cut(column, " ")
		source.Columns = append(source.Columns, dictionary.Column{Name: strings.ReplaceAll(name, "~", " "), Type: dataType, Position: i + 1, Ignore: dataType == ""})
	}
	values, err := value.NewDatabase(settings)
	if err != nil {
		t.Fatal(err)
	}
	layout, err := source.Layout(values)
	if err != nil {
		t.Fatal(err)
	}
	return layout
}

// decoded sends a stored value down the binary reader's path.
func decoded(column *value.Column, stored []byte) string {
	switch v, err := column.Append(nil, stored); {
	case stored == nil:
		return "-"
	case len(stored) == 0:
		return "NULL"
	case string(stored) == value.Locator && err != nil:
		return "LOB"
	case err != nil:
		return "error: " + err.Error()
	default:
		return string(schemas.Value(v).AppendText(nil, column.Type))
	}
}

func show(layout *dictionary.Layout, image redo.Image) string {
	var values []string
	for i, c := range layout.Columns {
		values = append(values, decoded(layout.Decoders[i], image.At(c.Position-1)))
	}
	return strings.Join(values, "|")
}

func showError(t testing.TB, err error) string {
	if _, ok := errors.AsType[redo.Gap](err); !ok {
		t.Errorf("%v is not a gap", err)
	}
	if strings.Contains(err.Error(), "secret") {
		t.Errorf("%v holds a value", err)
	}
	return "gap"
}

var rowCases = []struct{ text, want string }{
	{`insert into "S"."T"("ID","SKIP","NAME","DOC") values ('1',Unsupported Type,'it''s, "x" and ''',NULL);`, `c -|-|- 1|it's, "x" and '|NULL`},
	{`insert into "S"."T"("ID","NAME","DOC","ORA_ARCHIVE_STATE") values (-.5,NULL,EMPTY_CLOB(),'0')`, `c -|-|- -0.5|NULL|LOB [{2 }]`},
	{`update "S"."T" set "NAME" = NULL where "ID" = '1' and "NAME" = 'a' and ROWID = 'AAAAAHAABAAAAACAAD';`, `u 1|a|- 1|NULL|- at 7.4194306.3`},
	{`update "S"."T" a set a."DOC" = 'é', a."ID" = '2' where a."ID" IS NULL and a.ROWID = 'AAAAAHAAAAAAAACAAD'`, `u NULL|-|- 2|-|LOB [{2 é}] at 7.2.3`},
	{`update "S"."T" set "NAME" = UNISTR('a''\\\D83D') || UNISTR('\DE00''\00e9')`, `u -|-|- -|a'\😀'é|-`},
	{`delete from "S"."T" t where t."ID" = '1' and t."NAME" = null;`, `d 1|NULL|- -|-|-`},
	{`delete from "S"."T" where ROWID = 'AAAAAHAAAAAAAACAAD';`, `d -|-|- -|-|- at 7.2.3`},
	{`insert into "UNKNOWN"."OBJ# 7"("COL 3","COL 1") values (HEXTORAW('80e9'),HEXTORAW('c102'))`, `c -|-|- 1|€é|-`},
	{`update "S"."T" set "COL 3" = NULL where "COL 1" = HEXTORAW('80') and "COL 2" IS NULL`, `u 0|-|- 0|NULL|-`},
	{`update "S"."T" set "NAME" = '€é'`, `u -|-|- -|€é|-`},

	{`Unsupported`, "gap"},
	{`update "S"."T" set "NAME" = Unsupported Type`, "gap"},
	{`update "S"."T" set "NAME" = 'secret's'`, "gap"},
	{`update "S"."T" set "NAME" = 'secret', "NAME" = 'secret'`, "gap"},
	{`update "S"."T" set "NAME" = ''`, "gap"},
	{`update "S"."T" set "NAME" = HEXTORAW('61')`, "gap"},
	{`update "S"."T" set "NAME" = UNISTR('\D83D')`, "gap"},
	{`update "S"."T" set "NAME" = EMPTY_CLOB()`, "gap"},
	{`update "S"."T" set "ID" = 'secret'`, "gap"},
	{`update "S"."T" set "ID" = '1,5'`, "gap"},
	{`update "S"."T" set "OTHER" = '1'`, "gap"},
	{`update "S"."T" set "COL 1" = '1'`, "gap"},
	{`update "S"."T" set "COL 0" = NULL`, "gap"},
	{`update "S"."T" set "ID" = '1' where "ID" = '2' or "ID" = '3'`, "gap"},
	{`insert into "S"."T"("ID") values ('1')`, "gap"},
	{`insert into "S"."T"("ID","NAME") values ('1','secret','x')`, "gap"},
	{`insert into "S"."T"("ID","NAME") values ('1','secret`, "gap"},
	{`delete from "S"."T" where "ID" = '1'`, "gap"},
	{`delete from "S"."T"`, "gap"},
	{`update "S"."T" set "ID" = NULL` + strings.Repeat(`, "SKIP" = NULL`, 5000), "gap"},
}

func sampleLayout(t testing.TB, characterSet string) *dictionary.Layout {
	return layoutOf(t, value.Settings{CharacterSet: characterSet}, "ID NUMBER", "SKIP", "NAME VARCHAR2(30)", "DOC CLOB")
}

func TestRows(t *testing.T) {
	var p Parser
	for _, c := range rowCases {
		layout, row := sampleLayout(t, "AL32UTF8"), redo.Row{}
		if strings.Contains(c.want, "€") {
			layout = sampleLayout(t, "WE8MSWIN1252")
		}
		err := p.Row([]byte(c.text), layout, &row)
		got := fmt.Sprintf("%c %s %s", row.Op, show(layout, row.Before), show(layout, row.After))
		for _, lob := range p.LOBs {
			got += fmt.Sprintf(" [{%d %s}]", lob.Column, lob.Data)
		}
		if row.DataObject != 0 {
			got += fmt.Sprintf(" at %d.%d.%d", row.DataObject, row.DBA, row.Slot)
		}
		if err != nil {
			got = showError(t, err)
		}
		if got != c.want {
			t.Errorf("%.100s\n got %s (%v)\nwant %s", c.text, got, err, c.want)
		}
	}
}

func TestLiterals(t *testing.T) {
	for _, c := range []struct{ dataType, literal, want string }{
		{"DATE", `TO_DATE('-0044-03-15 12:00:00', 'SYYYY-MM-DD HH24:MI:SS')`, "-0043-03-15T12:00:00"},
		{"DATE", `TO_DATE('15-03-2020 12:00:01', 'DD-MM-YYYY HH24:MI:SS')`, "2020-03-15T12:00:01"},
		{"DATE", `TO_DATE('15-JUN-25', 'DD-MON-RR')`, "gap"},
		{"DATE", `TO_DATE('2025-06-15', 'YYYY-MM-DD')`, "gap"},
		{"DATE", `'15-JUN-25'`, "gap"},
		{"DATE", `TO_DATE(' 2025-02-30 00:00:00', 'SYYYY-MM-DD HH24:MI:SS')`, "gap"},
		{"TIMESTAMP", `TO_TIMESTAMP('2020-02-01 00:00:09.')`, "2020-02-01T00:00:09"},
		{"TIMESTAMP", `TIMESTAMP ' 2020-02-01 00:00:09.25'`, "2020-02-01T00:00:09.25"},
		{"TIMESTAMP", `TO_TIMESTAMP('01-FEB-20 01.00.20.5 AM')`, "gap"},
		{"TIMESTAMP", `TO_TIMESTAMP('20-02-01 00:00:09')`, "gap"},
		{"TIMESTAMP WITH TIME ZONE", `TO_TIMESTAMP_TZ(' 2020-01-01 00:00:00.000000000 -00:30')`, "2020-01-01T00:30:00Z[-00:30]"},
		{"TIMESTAMP WITH TIME ZONE", `TO_TIMESTAMP_TZ(' 2020-01-01 00:00:00.000000000')`, "gap"},
		{"TIMESTAMP WITH TIME ZONE", `TO_TIMESTAMP_TZ(' 2020-01-01 00:00:00.0 EUROPE/PARIS')`, "gap"},
		{"TIMESTAMP WITH LOCAL TIME ZONE", `TO_TIMESTAMP_TZ(' 2020-07-01 23:00:00.5')`, "2020-07-01T23:00:00.5Z"},
		{"BINARY_FLOAT", `'Nan'`, "NaN"},
		{"BINARY_DOUBLE", `-Inf`, "-Inf"},
		{"BINARY_DOUBLE", `'0x1p2'`, "gap"},
		{"NUMBER", `'-~'`, "-Infinity"},
		{"NUMBER", `'1E+126'`, "gap"},
		{"ROWID", `'AAAAAHAABAAAAACAAD'`, "AAAAAHAABAAAAACAAD"},
		{"UROWID", `'*BAEAAAE'`, "*BAEAAAE"},
		{"BLOB", `/* JSON */ HEXTORAW('ff')`, "LOB"},
		{"VARCHAR2(9000)", `LM_EMPTY_STRING`, "LOB"},
	} {
		layout := layoutOf(t, value.Settings{TimeZone: "Europe/Paris"}, "C "+c.dataType)
		var row redo.Row
		err := new(Parser).Row([]byte(`update "S"."T" set "C" = `+c.literal), layout, &row)
		got := show(layout, row.After)
		if err != nil {
			got = showError(t, err)
		}
		if got != c.want {
			t.Errorf("%s as %s = %s (%v), want %s", c.literal, c.dataType, got, err, c.want)
		}
	}
}

func TestColumnNamedLikeAPosition(t *testing.T) {
	layout := layoutOf(t, value.Settings{}, "COL~2 RAW(1)", "COL~1 NUMBER")
	var row redo.Row
	if err := new(Parser).Row([]byte(`update "S"."T" set "COL 1" = '5'`), layout, &row); err != nil || show(layout, row.After) != "-|5" {
		t.Errorf("by name: %s, %v", show(layout, row.After), err)
	}
	if err := new(Parser).Row([]byte(`update "S"."T" set "COL 2" = HEXTORAW('80')`), layout, &row); err == nil {
		t.Errorf("by name or by position: %s", show(layout, row.After))
	}
}

func TestNullByNameIsNotTakenForADefault(t *testing.T) {
	source := layoutOf(t, value.Settings{}, "GUARD", "A NUMBER", "B NUMBER").Source
	source.Columns[1].Guard, source.Columns[2].Guard = "GUARD", "GUARD"
	values, _ := value.NewDatabase(value.Settings{})
	layout, _ := source.Layout(values)
	for _, c := range []struct {
		text, after string
		guarded     bool
	}{
		{`insert into "S"."T"("A","B") values (NULL,NULL)`, "NULL|NULL", true},
		{`update "S"."T" set "A" = NULL where "A" = '1' and "B" IS NULL`, "NULL|-", true},
		{`update "S"."T" set "COL 2" = NULL where "COL 3" IS NULL`, "NULL|NULL", false},
	} {
		var row redo.Row
		err := new(Parser).Row([]byte(c.text), layout, &row)
		if guard := row.After.At(0); err != nil || show(layout, row.After) != c.after || (len(guard) > 0 && guard[0] == 0xff) != c.guarded {
			t.Errorf("%s\ngives %s with guard %.1x, %v", c.text, show(layout, row.After), guard, err)
		}
	}
}

const declare = "DECLARE \n loc_c CLOB; \n buf_c VARCHAR2(10); \nBEGIN\n select \"DOC\" into loc_c from \"S\".\"T\" where \"ID\" = '5' for update;\n"

var lobCases = []struct{ text, want string }{
	{declare, "0 column 2 at 0 for 0  5|-|-"},
	{declare + " buf_c := 'a😀''); END;'; \n dbms_lob.write(loc_c, 10, 3, buf_c);\nEND;\n", "1 column 2 at 3 for 10 a😀'); END; 5|-|-"},
	{declare + " dbms_lob.trim(loc_c, 2);\nEND;", "2 column 2 at 0 for 2  5|-|-"},
	{declare + " e_len := 4; dbms_lob.erase(loc_c, e_len, 7);\nEND;", "3 column 2 at 7 for 4  5|-|-"},
	{"buf_b := HEXTORAW('6162'); dbms_lob.write(loc_b, 2, 9, buf_b);", "1 column -2 at 9 for 2 ab -|-|-"},
	{`XML DOC BEGIN:  select "SKIP" from "S"."T" a where a."ID" = '5'`, "0 column -1 at 0 for 0  5|-|-"},
	{"XML_REDO := '<a b='c'/>'\n amount: 10", "4 column -2 at 0 for 10 <a b='c'/> -|-|-"},
	{"XML_REDO := '<a b=''''/>'\n amount: 9", "4 column -2 at 0 for 9 <a b=''/> -|-|-"},
	{"XML_REDO := HEXTORAW('3c612f3e'):4", "4 column -2 at 0 for 4 <a/> -|-|-"},
	{"XML_REDO := NULL", "5 column -2 at 0 for 0  -|-|-"},
	{`DECLARE x CLOB; BEGIN DBMS_LOB.CreateTemporary(x, FALSE); Stmt := 'update "S"."T" set "DOC" = :DATA where "NAME" = ''a''''b'';';`, "0 column 2 at 0 for 0  -|a'b|-"},

	{"buf_c := 'secret'; dbms_lob.write(loc_c, 5, 1, buf_c);", "gap"},
	{"buf_c := 'secret's'; dbms_lob.write(loc_c, 8, 1, buf_c);", "gap"},
	{declare + " dbms_lob.copy(loc_c, 2);", "gap"},
	{"XML_REDO := '<secret b=''/>'", "gap"},
	{"XML_REDO := '", "gap"},
	{"", "gap"},
}

func TestLOBs(t *testing.T) {
	layout := sampleLayout(t, "AL32UTF8")
	for _, c := range lobCases {
		var row redo.Row
		change, err := new(Parser).LOB([]byte(c.text), layout, &row)
		got := fmt.Sprintf("%d column %d at %d for %d %s %s", change.Action, change.Column, change.Offset, change.Amount, change.Data, show(layout, row.After))
		if err != nil {
			got = showError(t, err)
		}
		if got != c.want {
			t.Errorf("%s\n got %s (%v)\nwant %s", c.text, got, err, c.want)
		}
	}
}

func FuzzParser(f *testing.F) {
	for _, c := range append(rowCases[:len(rowCases)-1:len(rowCases)-1], lobCases...) {
		f.Add(c.text)
	}
	f.Add(typicalRows[0])
	layouts := []*dictionary.Layout{sampleLayout(f, "JA16EUC"), typicalLayout(f)}
	f.Fuzz(func(t *testing.T, text string) {
		var p Parser
		var row redo.Row
		for _, layout := range layouts {
			input := []byte(text)
			_, lobErr := p.LOB(input, layout, &row)
			for _, err := range []error{lobErr, p.Row(input, layout, &row)} {
				if _, gap := errors.AsType[redo.Gap](err); err != nil && !gap {
					t.Errorf("%v is not a gap", err)
				}
			}
			if string(input) != text {
				t.Error("the text was modified")
			}
		}
	})
}

var typicalRows = []string{
	`insert into "HR"."PAY"("ID","EMPLOYEE","AMOUNT","RATE","NOTE","NAME","PAID","STAMP","TAG","SPARE") values ('1234567','42','-1234.56','1.5E+000',` +
		`'March''s salary and bonus',UNISTR('Zo\00EB'),TO_DATE(' 2026-03-31 00:00:00', 'SYYYY-MM-DD HH24:MI:SS'),` +
		`TO_TIMESTAMP_TZ(' 2026-03-31 17:45:01.123456000 +02:00'),HEXTORAW('00ff10e0'),NULL);`,
	`update "HR"."PAY" set "AMOUNT" = '99.5' where "ID" = '1234567' and "AMOUNT" = '-1234.56' and ROWID = 'AAAAAHAABAAAAACAAD';`,
	`delete from "HR"."PAY" where "COL 1" = HEXTORAW('c402182e44') and "COL 2" = HEXTORAW('c12b') and "COL 3" IS NULL;`,
}

func typicalLayout(t testing.TB) *dictionary.Layout {
	return layoutOf(t, value.Settings{}, "ID NUMBER(10)", "EMPLOYEE NUMBER", "AMOUNT NUMBER(12,2)", "RATE BINARY_DOUBLE", "NOTE VARCHAR2(100)",
		"NAME NVARCHAR2(20)", "PAID DATE", "STAMP TIMESTAMP WITH TIME ZONE", "TAG RAW(16)", "SPARE NUMBER")
}

func TestRowsDoNotAllocate(t *testing.T) {
	var p Parser
	var row redo.Row
	layout := typicalLayout(t)
	for _, text := range typicalRows {
		input := []byte(text)
		parse := func() {
			if err := p.Row(input, layout, &row); err != nil {
				t.Fatal(err)
			}
		}
		if n := testing.AllocsPerRun(20, parse); n > 0 {
			t.Errorf("%v allocations for %s", n, text)
		}
	}
}

func BenchmarkRow(b *testing.B) {
	for i, name := range []string{"insert", "update", "by-position"} {
		b.Run(name, func(b *testing.B) {
			var p Parser
			var row redo.Row
			layout, text := typicalLayout(b), []byte(typicalRows[i])
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if err := p.Row(text, layout, &row); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
