// Package mapping chooses a task's tables, and gives them the names that they
// have on the topics and in the target.
package mapping

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"redoline/pkg/stop"
	"redoline/pkg/table"
)

// Rules select tables by name.
type Rules struct{ patterns []pattern }

type pattern struct {
	text          string
	schema, table *regexp.Regexp
}

func misconfigured(problem, remedy string) error {
	return &stop.Error{Subject: "--tables", Problem: problem, Remedy: remedy, Misconfigured: true}
}

// Parse reads a list such as "HR.%, SALES.ORDERS". A % stands for any run of
// characters, and letters match in either case.
func Parse(list string) (Rules, error) {
	var rules Rules
	for text := range strings.SplitSeq(strings.TrimRight(strings.ToValidUTF8(list, "?"), ", "), ",") {
		text = strings.TrimSpace(text)
		schema, name, _ := strings.Cut(text, ".")
		if schema == "" || name == "" {
			return rules, misconfigured(fmt.Sprintf("%q is not SCHEMA.TABLE", text), "write a list such as 'HR.%,SALES.ORDERS'")
		}
		rules.patterns = append(rules.patterns, pattern{text, compile(schema), compile(name)})
	}
	return rules, nil
}

func compile(like string) *regexp.Regexp {
	return regexp.MustCompile("(?is)^" + strings.ReplaceAll(regexp.QuoteMeta(like), "%", ".*") + "$")
}

func (p pattern) matches(n table.Name) bool {
	return p.schema.MatchString(n.Schema) && p.table.MatchString(n.Table)
}

// Selects reports whether a table of the source belongs to the task.
func (r Rules) Selects(n table.Name) bool {
	return slices.ContainsFunc(r.patterns, func(p pattern) bool { return p.matches(n) })
}

// Check refuses a pattern that matches none of the source's tables: it is more
// likely a slip than a wish.
func (r Rules) Check(names []table.Name) error {
	for _, p := range r.patterns {
		if !slices.ContainsFunc(names, p.matches) {
			return misconfigured(fmt.Sprintf("%q matches none of the source's %d tables", p.text, len(names)),
				"correct the pattern, or add the table to the dictionary")
		}
	}
	return nil
}

// Map returns the selected tables as the target will have them, in the same
// order. It drops a foreign key that the target could not hold, as its parent
// is not in the task or has no such key.
func Map(selected []*table.Table) ([]*table.Table, error) {
	parents := map[table.Name]*table.Table{}
	for _, t := range selected {
		parents[t.Name] = t
	}
	mapped := make([]*table.Table, len(selected))
	taken := map[table.Name]table.Name{}
	for i, t := range selected {
		m := &table.Table{Name: foldName(t.Name), Key: foldAll(t.Key)}
		if other, ok := taken[m.Name]; ok {
			return nil, misconfigured(fmt.Sprintf("%s and %s would both become %s", other, t.Name, m.Name), "leave one of them out")
		}
		taken[m.Name] = t.Name
		for _, c := range t.Columns {
			if c.Name = fold(c.Name); m.Index(c.Name) >= 0 {
				return nil, misconfigured(fmt.Sprintf("two columns of %s would both become %s", t.Name, c.Name), "rename one in the dictionary")
			}
			m.Columns = append(m.Columns, c)
		}
		for _, key := range t.UniqueKeys {
			m.UniqueKeys = append(m.UniqueKeys, foldAll(key))
		}
		for _, fk := range t.ForeignKeys {
			if parent := parents[fk.Parent]; parent != nil && parent.IsUnique(fk.ParentColumns) {
				m.ForeignKeys = append(m.ForeignKeys, table.ForeignKey{
					Columns: foldAll(fk.Columns), Parent: foldName(fk.Parent), ParentColumns: foldAll(fk.ParentColumns),
				})
			}
		}
		mapped[i] = m
	}
	return mapped, nil
}

// fold lowers a name that needs no quotes in Oracle, so that it needs none in
// PostgreSQL. A name in mixed case was quoted, and stays.
func fold(name string) string {
	if name == strings.ToUpper(name) {
		return strings.ToLower(name)
	}
	return name
}

func foldName(n table.Name) table.Name {
	return table.Name{Schema: fold(n.Schema), Table: fold(n.Table)}
}

func foldAll(names []string) (folded []string) {
	for _, name := range names {
		folded = append(folded, fold(name))
	}
	return folded
}
