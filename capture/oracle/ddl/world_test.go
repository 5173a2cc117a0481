package ddl

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"redoline/capture/oracle/dictionary"
	"redoline/pkg/table"
	"redoline/schemas"
)

// world plays the reader's part: it keeps a dictionary up, and checks on the way
// what must hold of every effect.
type world struct {
	testing.TB
	Env
	lastObject uint32
}

// newWorld follows every table whose name does not start with "X_".
func newWorld(t testing.TB) *world {
	values, err := (&dictionary.Dictionary{TimeZone: "+02:00"}).Values()
	if err != nil {
		t.Fatal(err)
	}
	selects := func(name table.Name) bool { return !strings.HasPrefix(name.Table, "X_") }
	return &world{TB: t, Env: Env{Values: values, Selects: selects}, lastObject: 100}
}

// subject returns the name of the table that a statement is about.
func subject(sql string) table.Name {
	c, _ := tokenize(sql)
	c.seek("TABLE IF NOT EXISTS", "TABLE IF EXISTS", "TABLE", "RENAME", "ON")
	name := c.qualified()
	if name.Schema == "" {
		name.Schema = "HR"
	}
	return name
}

func (w *world) statement(sql string) (*dictionary.Table, Statement) {
	if t := w.lookup(subject(sql)); t != nil {
		return t, Statement{Text: sql, Object: t.Object, User: "HR"}
	}
	w.lastObject++
	return nil, Statement{Text: sql, Object: w.lastObject, User: "HR"}
}

func (w *world) run(sql string) Effect { return w.apply(w.statement(sql)) }

func (w *world) apply(t *dictionary.Table, s Statement) Effect {
	w.Helper()
	old := slices.Clone(w.Tables)
	var copies []*dictionary.Table
	for _, t := range old {
		copies = append(copies, t.Clone())
	}
	effect := Apply(t, s, w.Env)
	if len(old) > 0 && !reflect.DeepEqual(old, copies) {
		w.Fatalf("%s\nmodified a table", s.Text)
	}
	for _, c := range effect.Changes {
		if current := w.lookup(c.Name); !reflect.DeepEqual(current, c.Before) {
			w.Fatalf("%s\nchanges %s from %+v, but it is %+v", s.Text, c.Name, c.Before, current)
		}
		a := schemas.Alteration{Columns: c.Columns, Purges: c.Purges}
		if err := a.Check(w.definition(c.Before), w.definition(c.After)); c.Altered && err != nil {
			w.Fatalf("%s\ngives an alteration that does not fit: %+v", s.Text, a)
		}
		w.replace(c.Name, c.After)
	}
	return effect
}

// replace also makes sure that the table can be saved and read back.
func (w *world) replace(name table.Name, t *dictionary.Table) {
	w.Helper()
	w.Tables = slices.DeleteFunc(w.Tables, func(t *dictionary.Table) bool { return t.FullName() == name })
	if t == nil {
		return
	}
	var file bytes.Buffer
	if err := (&dictionary.Dictionary{Tables: []*dictionary.Table{t}}).Write(&file); err != nil {
		w.Fatal(err)
	}
	if _, err := dictionary.Parse(&file); err != nil {
		w.Fatalf("%+v cannot be read back: %v", t, err)
	}
	w.Tables = append(w.Tables, t)
	slices.SortFunc(w.Tables, func(a, b *dictionary.Table) int { return int(a.Object) - int(b.Object) })
}

func (w *world) definition(t *dictionary.Table) *table.Table {
	if t == nil {
		return nil
	}
	layout, err := t.Layout(w.Values)
	if err != nil {
		w.Fatal(err)
	}
	return layout.Definition
}

func suffix(when bool, text string) string {
	if when {
		return text
	}
	return ""
}

// facts describes a table in phrases that can be compared one by one.
func facts(t *dictionary.Table) (facts []string) {
	if t == nil {
		return nil
	}
	add := func(format string, args ...any) { facts = append(facts, fmt.Sprintf(format, args...)) }
	add("name %s", t.Name)
	for _, c := range t.Columns {
		add("%d %s %s%s", c.Position, c.Name, c.Type, suffix(c.NotNull, " not null")+suffix(c.Invisible, " invisible")+
			suffix(c.Ignore, " ignored")+suffix(c.Backfilled, " backfilled "+c.Backfill)+suffix(c.Guard != "", " by "+c.Guard))
	}
	for _, name := range t.Virtual {
		add("virtual %s", name)
	}
	if t.Key != nil {
		add("key %s %s%s", t.KeyName, t.Key, suffix(t.KeyDisabled, " off"))
	}
	for _, k := range t.UniqueKeys {
		add("unique %s %s%s", k.Name, k.Columns, suffix(k.Disabled, " off"))
	}
	for _, k := range t.ForeignKeys {
		add("foreign %s %s to %s %s%s", k.Name, k.Columns, k.References.Table, k.References.Columns, suffix(k.Disabled, " off"))
	}
	if p := t.Partitioning; p != nil {
		add("by %s %s%s", p.Method, p.Columns, suffix(p.Interval != "", " every "+p.Interval)+suffix(p.BoundsLost, " lost"))
	}
	for _, p := range t.Partitions {
		add("partition %s#%d (%s)%s", p.Name, p.Object, p.Bound, suffix(p.Interval, " interval")+suffix(p.Parent != "", " of "+p.Parent))
	}
	return facts
}

func difference(before, after *dictionary.Table) (lines []string) {
	old, current := facts(before), facts(after)
	for _, fact := range old {
		if !slices.Contains(current, fact) {
			lines = append(lines, "- "+fact)
		}
	}
	for _, fact := range current {
		if !slices.Contains(old, fact) {
			lines = append(lines, "+ "+fact)
		}
	}
	return lines
}

func valueText(v schemas.Value, t table.Type) string {
	if v.IsNull() {
		return "NULL"
	}
	return fmt.Sprintf("%q", v.AppendText(nil, t))
}

func (w *world) describe(c Change) (lines []string) {
	before, after := w.definition(c.Before), w.definition(c.After)
	lines = append(lines, c.Name.Table+":"+suffix(c.Altered, " altered")+suffix(c.NewSegments, " new-segments")+
		suffix(c.LayoutLost, " lost")+suffix(c.Gap != "", " gap: "+c.Gap))
	if before == nil || after == nil {
		return append(lines, suffix(after != nil, strings.Join(facts(c.After), "; "))+suffix(before != nil, "dropped"))
	}
	lines = append(lines, difference(c.Before, c.After)...)
	for i, d := range c.Columns {
		if column := after.Columns[i]; d.From == schemas.Added {
			lines = append(lines, fmt.Sprintf("fill %s with %s", column.Name, valueText(d.Fill, column.Type)))
		} else if from := before.Columns[d.From].Name; from != column.Name {
			lines = append(lines, fmt.Sprintf("take %s from %s", column.Name, from))
		}
	}
	for _, p := range c.Purges {
		tuple := func(row schemas.Row) (values []string) {
			for i, v := range row {
				values = append(values, valueText(v, before.Columns[p.Columns[i]].Type))
			}
			return values
		}
		line := "purge" + suffix(p.All(), " all") + suffix(p.Low != nil, fmt.Sprint(" from ", tuple(p.Low))) +
			suffix(p.High != nil, fmt.Sprint(" below ", tuple(p.High))) + suffix(p.Others, " all but")
		for _, row := range p.List {
			line += fmt.Sprint(" ", tuple(row))
		}
		lines = append(lines, line)
	}
	return lines
}
