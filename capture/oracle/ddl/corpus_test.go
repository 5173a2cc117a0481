package ddl

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"redoline/capture/oracle/dictionary"
	"redoline/e2e/corpus"
	"redoline/pkg/table"
)

type sample struct{ SQL, Origin, Kind string }

var missingColumn = regexp.MustCompile(`names column (.+), which the table|a key names "([^"]+)", which`)

// tryOnStandIn runs a statement on a table that is given the columns that it asks for.
func tryOnStandIn(t *testing.T, s sample) Effect {
	w, name := newWorld(t), subject(s.SQL)
	if s.Kind == "create_table" {
		return w.run(s.SQL)
	}
	standIn := &dictionary.Table{
		Schema: name.Schema, Name: name.Table, Object: 1, Key: []string{"KEY$"},
		Columns: []dictionary.Column{{Name: "KEY$", Type: "NUMBER", Position: 1, NotNull: true}},
		// Its name is not known, so any constraint that is dropped may be this one.
		ForeignKeys: []dictionary.ForeignKey{{Columns: []string{"KEY$"}, References: dictionary.Reference{Schema: "S", Table: "P", Columns: []string{"ID"}}}},
	}
	if name.Table == "" {
		standIn.Name = "T"
	}
	for {
		w.Tables = []*dictionary.Table{standIn}
		effect := w.apply(standIn, Statement{Text: s.SQL, Object: 1, User: name.Schema})
		missing := missingColumn.FindStringSubmatch(gapOf(effect))
		if missing == nil || len(standIn.Columns) > 50 {
			return effect
		}
		standIn.Columns = append(standIn.Columns, dictionary.Column{Name: missing[1] + missing[2], Type: "VARCHAR2(1)", Position: standIn.Width() + 1})
	}
}

func gapOf(effect Effect) string {
	for _, c := range effect.Changes {
		if c.Gap != "" {
			return c.Gap
		}
	}
	return ""
}

// mayBeHarmless says, for the kinds that can change a table, which statements need not.
var mayBeHarmless = map[string]*regexp.Regexp{
	"create_table":    regexp.MustCompile(`(?is)temporary\s+table|organization\s+external`),
	"modify_column":   regexp.MustCompile(`(?is)modify[\s(]+\S+\s+(default|annotations|visible)`),
	"constraint":      regexp.MustCompile(`(?is)(enable|rename)\s+((no)?validate\s+)?(constraint|primary)|drop\s+unique`),
	"move_or_shrink":  regexp.MustCompile(`(?is)shrink`),
	"partition_other": regexp.MustCompile(`(?is)shrink|rebuild|(add|drop)\s+values|set\s+interval|rename\s+partition`),
}

func TestCorpus(t *testing.T) {
	changesNothing := []string{"index", "comment", "supplemental_logging", "purge"}
	type tally struct{ understood, harmless, gap int }
	var ran, others tally
	for line := range strings.Lines(read(t, corpus.Path(t, "ddl", "statements.jsonl"))) {
		var s sample
		if err := json.Unmarshal([]byte(line), &s); err != nil {
			t.Fatal(err)
		}
		effect, isReal, counts := tryOnStandIn(t, s), s.Origin == "redo" || s.Origin == "run-on-oracle", &others
		if isReal {
			counts = &ran
		}
		switch gap := gapOf(effect); {
		case gap != "":
			counts.gap++
			// These two add columns of kinds that cannot be replicated.
			if isReal && !regexp.MustCompile(`row archival|nested table`).MatchString(s.SQL) {
				t.Errorf("%s\nis a gap: %s", s.SQL, gap)
			}
		case effect.Harmless():
			counts.harmless++
			allowed := mayBeHarmless[s.Kind]
			if !slices.Contains(changesNothing, s.Kind) && s.Kind != "alter_other" && (allowed == nil || !allowed.MatchString(s.SQL)) {
				t.Errorf("%s\nis of kind %s, yet harmless", s.SQL, s.Kind)
			}
		default:
			counts.understood++
			if slices.Contains(changesNothing, s.Kind) {
				t.Errorf("%s\nis of kind %s, yet changes a table", s.SQL, s.Kind)
			}
		}
	}
	t.Logf("from redo or run on Oracle: %+v; others: %+v", ran, others)
}

// The object id decides, since the log may not show the session's current schema.
func TestObjectIDOutranksName(t *testing.T) {
	for _, c := range []struct {
		statement Statement
		followed  bool
		want      string
	}{
		{Statement{Text: "truncate table t", Object: 7, User: "HR"}, false, ""},
		{Statement{Text: "truncate table t", Object: 101, User: "SYS"}, true, "T: altered new-segments"},
		{Statement{Text: "truncate table t", User: "HR"}, false, "T: altered new-segments"},
		{Statement{Text: "truncate table t"}, false, "T: lost gap"},
		{Statement{Text: "truncate table hr.t", Object: 7}, false, "T: lost gap"},
		{Statement{Text: "alter table hr.t nologging", Object: 7}, false, ""},
		{Statement{Text: "truncate table u", Object: 101}, true, "T: lost gap"},
		{Statement{Text: "alter table x_p exchange partition p with table t", Object: 101}, true, "T: new-segments gap"},
		{Statement{Text: "create table n (a int)", Object: 7}, false, "N: lost gap"},
		{Statement{Text: "vacuum t", Object: 101}, true, "T: lost gap"},
		{Statement{Text: "alter table t add a int default " + strings.Repeat("(", 1<<20), Object: 101}, true, "T: lost gap"},
		{Statement{Text: "alter table t " + strings.Repeat("cache ", 1<<20), Object: 101}, true, "T: lost gap"},
		{Statement{Text: "alter table t " + strings.Repeat("cache ", maxParts+1), Object: 101}, true, "T: lost gap"},
		{Statement{Text: "create package p as " + strings.Repeat("x ", 4<<20), Object: 7}, false, ""},
	} {
		w := newWorld(t)
		w.run("create table t (id int)")
		var followed *dictionary.Table
		if c.followed {
			followed = w.lookup(table.Name{Schema: "HR", Table: "T"})
		}
		got := ""
		for _, change := range w.apply(followed, c.statement).Changes {
			got += w.describe(change)[0]
		}
		if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%.60q with object %d = %q, want %q", c.statement.Text, c.statement.Object, got, c.want)
		}
	}
}

// FuzzApply runs lines of statements. The world checks each effect.
func FuzzApply(f *testing.F) {
	for _, path := range scripts(f) {
		for section := range strings.SplitSeq(read(f, path), "## ") {
			f.Add(regexp.MustCompile(`(?m)^(  .*\n|given |reverse )`).ReplaceAllString(section, ""))
		}
	}
	f.Fuzz(func(t *testing.T, script string) {
		w := newWorld(t)
		for line := range strings.Lines(strings.ToValidUTF8(script, "")) {
			before, s := w.statement(line)
			for _, c := range w.apply(before, s).Changes {
				if c.After != nil {
					Reverse(c.After, s, w.Env)
				}
			}
		}
	})
}
