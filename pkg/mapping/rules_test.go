package mapping_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"redoline/e2e/corpus"
	"redoline/pkg/dms/document"
	"redoline/pkg/mapping"
	"redoline/pkg/stop"
	"redoline/pkg/table"
	"redoline/schemas"
)

func TestSelectionAndNeedsSurviveStorage(t *testing.T) {
	rules, err := read(t, mapping.Options{Escape: '#'}, selection("exclude", "HR", "%[_]OLD", ""), selection("include", "HR", "%", ""),
		selection("include", "S_", "[A-C]#_%", ""), selection("explicit", "X", "A_[", ""), where("DEPT", is("eq", "1")),
		transform(1, "remove-column", "HR.%.%E%", ""), add("X", "$NAME", "~string~"), transform(3, "include-column", "X.%.ID", ""))
	if err != nil {
		t.Fatal(err)
	}
	union := mapping.Union(rules, parse(t, "other.%"))
	restored, err := mapping.Restore(union.String())
	if err != nil || restored.String() != union.String() || !restored.Needs(name("OTHER", "T"), "E") {
		t.Fatal(restored, err)
	}
	for _, r := range []mapping.Rules{rules, union, restored} {
		for text, want := range map[string]bool{
			"HR.A.ID": true, "hr.A.ID": false, "HR.A_OLD.ID": false, "HR.AXOLD.ID": true, "S1.B_1.ID": true, "S1.BX1.ID": false, "S1.D_1.ID": false, "S.B_.ID": false,
			"X.A_[.ID": true, "X.AB[.ID": false, "X.A_[.V": false, "HR.EMP.DEPT": true, "HR.EMP.NAME": true, "HR.EMP.SECRET": false, "HR.A.NAME": false,
		} {
			parts := strings.Split(text, ".")
			if n := name(parts[0], parts[1]); r.Needs(n, parts[2]) != want || parts[2] == "ID" && r.Selects(n) != want {
				t.Errorf("%s: want %t", text, want)
			}
		}
	}
	if got := mapping.Union(parse(t, " hr.% "), parse(t, "A.B.C")).String(); got != "hr.%,A.B.C" {
		t.Errorf("lists are stored as %s", got)
	}
}

func TestRulesThatMissTheirTables(t *testing.T) {
	names := []table.Name{name("HR", "EMP"), name("HR", "A_B"), name("HR", "AXB")}
	for rule, want := range map[string]string{
		selection("include", "hr", "%", ""):           "HR.EMP differs only in case",
		selection("exclude", "HR", "emp", ""):         "HR.EMP differs only in case",
		transform(1, "remove-column", "hr.emp.X", ""): "line 2, column 1 (rules[1]): \"hr.emp\" matches none",
		selection("explicit", "HR", "JOBS", ""):       "matches none",
		selection("exclude", "%", "%", ""):            "select none",
	} {
		refused(t, mustRead(t, all, rule).Check(names, true), want)
	}
	refused(t, mustRead(t).Check(names, true), "no selection rule")
	rules := mustRead(t, selection("include", "HR", "A_B", ""), transform(1, "convert-lowercase", "NEW.%", ""))
	if remarks := rules.Remarks(names); rules.Check(names, false) != nil || len(remarks) != 2 || !strings.Contains(remarks[0], "AXB") {
		t.Errorf("%q", remarks)
	}
}

func TestBadRulesAreRefused(t *testing.T) {
	for rule, want := range map[string]string{
		selection("include", "HR", "%", ",~filter~:[]"):                                 "did you mean filters?",
		selection("include", "HR", "[^A]", ""):                                          "negated",
		selection("include", "HR", "[Z-A]", ""):                                         "backwards",
		selection("include", "HR", "", ""):                                              "table-name is missing",
		selection("explicit", "HR", "%", ""):                                            "takes no %",
		selection("exclude", "HR", "A", ",~filters~:[{}]"):                              "exclude takes no filters",
		selection("explicit", "HR", "A", "") + "," + selection("exclude", "%", "A", ""): "both explicit and excluded",
		where("A", is("lt", "1")):                                                       "unknown value",
		where("A", is("between", "1")):                                                  "start-value is missing",
		where("A", ""):                                                                  "filter-conditions is missing",
		transform(1, "remove-column", "HR.EMP", ""):                                     "does not apply to a table",
		transform(1, "rename", "HR.EMP", ""):                                            "value is missing",
		transform(1, "rename", "HR.EMP", ",~expression~:~$ID~"):                         "$ID is not known",
		transform(1, "data-masking-digits-randomize", "HR.EMP.A", ""):                   "replay",
		transform(1, "data-masking-digits-mask", "%.%.A", ",~value~:~xx~"):              "one character",
		add("X", "$AR_H_OPERATON", "~string~"):                                          "did you mean AR_H_OPERATION?",
		add("X", "$AR_H_USER", "~string~"):                                              "do not carry their user",
		add("X", "1 +", "~string~"):                                                     "syntax error",
	} {
		_, err := read(t, mapping.Options{}, rule)
		refused(t, err, want)
	}
}

func key(columns string) string {
	return transform(5, "define-primary-key", "HR.EMP", ",~primary-key-def~:{~columns~:["+columns+"]}")
}

func TestRulesThatDoNotFitTheTable(t *testing.T) {
	for rule, want := range map[string]string{
		where("a", is("eq", "1")):                                   "A differs only in case",
		where("ID", is("eq", "x")):                                  "not a number",
		where("T", is("eq", "1/2/03")):                              "YYYY-MM-DD",
		where("DOC", is("null", "")):                                "LOB",
		where("A", is("eq", "1")) + "," + where("A", is("eq", "2")): "different filters",
		transform(1, "remove-column", "%.%.a", ""):                  "A differs only in case",
		transform(1, "data-masking-hash-mask", "HR.EMP.SSN", ""):    "no column matches SSN",
		transform(1, "remove-column", "HR.EMP.DOCS", ""):            "no column matches DOCS",
		transform(1, "data-masking-hash-mask", "HR.EMP.T", ""):      "not text",
		transform(1, "remove-column", "HR.EMP.ID", ""):              "ID is dropped",
		transform(1, "rename", "HR.EMP.A", ",~value~:~T~"):          "both become T",
		transform(1, "remove-prefix", "HR.EMP", ",~value~:~EMP~"):   "no name is left",
		retype("HR.EMP.T", "~time~"):                                "without loss",
		add("A", "1", "~int4~"):                                     "both become A",
		add("X", "$B", "~int4~"):                                    "no column B",
		add("X", "operation_indicator(1, 1, 0)", "~int4~"):          "must differ",
		add("X", "$AR_H_CHANGE_SEQ", "~string~") + "," + key("~X~"): "does not follow from the row",
	} {
		_, err := mustRead(t, all, rule).Map(emp("A:text", "T:time", "DOC:clob"), alone)
		refused(t, err, want)
	}
}

func TestNamesAndKeys(t *testing.T) {
	source := emp("OLD_A:text", "B:money")
	m := mustMap(t, source, transform(10, "convert-lowercase", "%.%.%", ""), transform(9, "replace-prefix", "%.%.OLD%", ",~old-value~:~OLD_~,~value~:~N~"),
		transform(1, "rename", "HR.%", ",~expression~:~$AR_M_SOURCE_SCHEMA || '_' || $AR_M_SOURCE_TABLE_NAME~"), transform(3, "add-suffix", "HR", ",~value~:~2~"),
		strings.Replace(retype("%.%.%", "~real8~"), "~column-name~", "~data-type~:~numeric~,~column-name~", 1), add("DB", "'x'", "~string~"), key("~DB~,~OLD_A~"))
	if got, want := fmt.Sprint(m.Target.Name, m.Target.Columns[2].Type.Kind, m.Target.Key, m.Target.UniqueKeys, m.Logged), "HR2.HR_EMP float64 [DB NA] [[id]] [OLD_A]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if len(m.Notices) != 1 || !strings.Contains(m.Notices[0], "rule 9 (replace-prefix) comes first") {
		t.Errorf("%q", m.Notices)
	}
	expect(t, m, "1,a,?>", "1,a,?,x>")
	long := mustMap(t, source, transform(1, "add-prefix", "HR.%", ",~value~:~"+strings.Repeat("é", 31)+"~"))
	refused(t, mustRead(t, all).CheckAll([]*mapping.Table{long}), "63 bytes")
	refused(t, mustRead(t, all).CheckAll([]*mapping.Table{m, m}), "would both become")
}

func TestForeignKeysStayOnlyWhereTheyHold(t *testing.T) {
	source := emp("BOSS:int")
	source.ForeignKeys = []table.ForeignKey{{Columns: []string{"BOSS"}, Parent: source.Name, ParentColumns: source.Key}}
	for rule, kept := range map[string]bool{
		retype("%.%.%", "~string~"): true, retype("%.%.ID", "~string~"): false, where("ID", is("gte", "1")): false, key("~BOSS~"): true,
		transform(1, "remove-column", "%.%.BOSS", ""): false, add("OP", "operation_indicator(1, 0, 0)", "~boolean~"): false,
	} {
		m, err := mustRead(t, all, rule).Map(source, func(table.Name) *table.Table { return source })
		if err != nil || (len(m.Target.ForeignKeys) == 1) != kept || strings.Contains(fmt.Sprint(m.Notices), "foreign key (BOSS)") == kept {
			t.Errorf("%s: %+v, %v", rule, m, err)
		}
	}
}

func TestFingerprintFollowsOnlyTheTablesOwnRules(t *testing.T) {
	remove := func(id int, place string) string { return transform(id, "remove-column", place, "") }
	base := mustMap(t, emp("A:int", "B:int"), remove(1, "HR.EMP.A"), remove(2, "HR.EMP.B"), where("ID", is("eq", "1"))).Rules
	if got := mustMap(t, emp("B:int", "C:int"), remove(8, "%.%.A"), remove(7, "HR.EMP.B"), remove(3, "HR.JOBS.C"), where("ID", is("eq", "1"))).Rules; got != base {
		t.Errorf("it changed from %s to %s", base, got)
	}
	seen := map[string]bool{base: true}
	for _, rule := range []string{all, where("ID", is("eq", "2")), remove(1, "HR.EMP.A"), retype("%.%.A", "~string~"), retype("%.%.A", "~string~,~length~:9"), add("X", "1", "~int4~"), add("X", "2", "~int4~"), key("~A~")} {
		got := mustMap(t, emp("A:int"), rule).Rules
		if seen[got] {
			t.Errorf("%s does not change it", rule)
		}
		seen[got] = true
	}
}

func TestAlterations(t *testing.T) {
	rules := []string{transform(1, "remove-column", "%.%.GONE", ""), transform(3, "data-masking-hash-mask", "%.%.S%", ""), retype("%.%.N", "~int4~"), add("X", "$N + 1", "~int4~")}
	before := mustMap(t, emp("GONE:int", "N:number", "S1:text"), rules...)
	alter := func(after *table.Table, fill schemas.Value, purges ...schemas.Purge) ([]schemas.Descent, []schemas.Purge, error) {
		columns := []schemas.Descent{{From: 0}, {From: 1}, {From: 2}, {From: 3}, {From: schemas.Added, Fill: fill}}
		return mustMap(t, after, rules...).Alteration(before, columns[:len(after.Columns)], purges)
	}
	abc, hash := value(types["text"], "abc"), value(types["text"], hashOfABC)
	columns, purges, err := alter(emp("GONE:int", "N:number", "S1:text", "S2:text"), abc,
		schemas.Purge{Columns: []int{2}, High: schemas.Row{value(types["number"], "7")}}, schemas.Purge{Columns: []int{3}, List: []schemas.Row{{abc}}})
	if got, want := fmt.Sprint(columns, purges, err), fmt.Sprint([]schemas.Descent{{From: 0}, {From: 1}, {From: 2}, {From: schemas.Added, Fill: hash}, {From: 3}},
		[]schemas.Purge{{Columns: []int{1}, High: schemas.Row{value(types["int"], "7")}}, {Columns: []int{2}, List: []schemas.Row{{hash}}}}, nil); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for want, after := range map[string]*table.Table{
		"treats the column BACK": emp("BACK:int", "N:number", "S1:text"), "treats the column CLEAR": emp("GONE:int", "N:number", "CLEAR:text"), "expression of X": emp("GONE:int", "N:money", "S1:text"),
	} {
		_, _, err := alter(after, nil)
		refused(t, err, want)
	}
	for column, want := range map[int]string{1: "GONE is dropped", 3: "converted or masked"} {
		_, _, err := alter(before.Source, nil, schemas.Purge{Columns: []int{column}, High: schemas.Row{abc}})
		refused(t, err, want)
	}
}

func TestLoadSettings(t *testing.T) {
	settings := func(load string) string {
		return "{~rule-type~:~table-settings~,~object-locator~:{~schema-name~:~HR~,~table-name~:~EMP~},~parallel-load~:{~type~:" + load + "}}"
	}
	m := mustMap(t, emp(), selection("include", "HR", "EMP", ",~load-order~:~3~"), settings("~ranges~,~columns~:[~ID~],~boundaries~:[[1],[~2~]]"), settings("~partitions-list~,~partitions~:[~B~,~A~,~B~]"))
	if got := fmt.Sprint(m.LoadOrder, m.Chunks, m.Partitions); got != "3 3 [A B]" {
		t.Error(got)
	}
}

func TestPublishedFiles(t *testing.T) {
	reasons := []string{
		"placeholder was not filled in", "a comma is missing", "rules are for DMS's stream", "meant for stream targets", "a view cannot be replicated",
		"whose sizes have keys of their own", `unknown value "transformation"`, "rule-target is missing",
	}
	counts := map[string]int{}
	for _, folder := range []string{"table-mappings", "doc-examples"} {
		entries, err := os.ReadDir(corpus.Path(t, "dms", folder))
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range entries {
			_, err := mapping.Read(filepath.Join(corpus.Path(t, "dms", folder), entry.Name()), mapping.Options{})
			if err == nil {
				counts["accepted"]++
			} else if i := slices.IndexFunc(reasons, func(reason string) bool { return strings.Contains(err.Error(), reason) }); i >= 0 {
				counts[reasons[i]]++
			} else {
				t.Error(err)
			}
		}
	}
	if t.Log(counts); counts["accepted"] < 98 {
		t.Error("files that were accepted are now refused")
	}
}

func TestAFileMayBeNamedAsForTheAWSCLI(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("m.json", []byte(quoted("["+all+"]")), 0o600); err != nil {
		t.Fatal(err)
	}
	if rules, err := mapping.Read("file://m.json", mapping.Options{}); err != nil || !rules.Selects(emp("A:text").Name) {
		t.Errorf("got %v, %v", rules, err)
	}
}

func FuzzRead(f *testing.F) {
	for _, rule := range []string{where("A", is("between", "1..2")), add("X", "$A || 1", "~string~"), retype("%.[A-Z]%.A", "~date~"), key("~A~"), transform(1, "data-masking-digits-mask", "%.%.A", ",~value~:~#~")} {
		f.Add(quoted("[" + all + "," + rule + "]"))
	}
	f.Fuzz(func(t *testing.T, text string) {
		root, err := document.ParseText("f", []byte(text))
		if err != nil {
			return
		}
		rules, err := mapping.FromDocument("f", root, mapping.Options{})
		if err != nil {
			if !stop.Is(err) {
				t.Fatal(err)
			}
			return
		}
		source := emp("A:text")
		if restored, err := mapping.Restore(rules.String()); err != nil || restored.Needs(source.Name, "A") != rules.Needs(source.Name, "A") {
			t.Fatalf("%s is not restored: %v", rules, err)
		}
		if m, err := rules.Map(source, alone); err == nil && change(m, "1,a>2,?", header) == "malformed" {
			t.Fatal("the change is malformed")
		}
	})
}
