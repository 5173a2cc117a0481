package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"redoline/pkg/mapping/expression"
	"redoline/pkg/pgsql"
	"redoline/pkg/stop"
	"redoline/pkg/table"
)

// The variables that give a source's names.
const (
	schemaVariable = "AR_M_SOURCE_SCHEMA"
	tableVariable  = "AR_M_SOURCE_TABLE_NAME"
	columnVariable = "AR_M_SOURCE_COLUMN_NAME"
	typeVariable   = "AR_M_SOURCE_COLUMN_DATATYPE"
)

// object is a schema, table or column of the source.
type object struct {
	// level is the rule-target that names it.
	level  string
	table  table.Name
	column table.Column
}

func (o object) name() string {
	switch o.level {
	case "schema":
		return o.table.Schema
	case "table":
		return o.table.Table
	}
	return o.column.Name
}

// variable returns "" for a name that is not one of the above.
func (o object) variable(name string) string {
	switch name {
	case schemaVariable:
		return o.table.Schema
	case tableVariable:
		return o.table.Table
	case columnVariable:
		return o.column.Name
	case typeVariable:
		return strings.ToUpper(dmsTypeOf(o.column))
	}
	return ""
}

// fold lowers a name that needs no quotes in Oracle, so that it needs none in
// PostgreSQL. A name in mixed case was quoted, and stays. So does one that
// PostgreSQL has for a column of its own in lower case.
func fold(name string) string {
	if name == strings.ToUpper(name) && !pgsql.IsSystemColumn(strings.ToLower(name)) {
		return strings.ToLower(name)
	}
	return name
}

// Name returns the name that a table of the source has in the target. Where a
// rule fails to give one, [Rules.Map] says why.
func (r Rules) Name(source table.Name) table.Name {
	name, _ := r.name(source, r.forTable(source), func(string, ...any) {})
	return name
}

type noticer func(format string, arguments ...any)

func (r Rules) name(source table.Name, rules []*transformation, notice noticer) (table.Name, error) {
	schema, schemaErr := r.rename(object{level: "schema", table: source}, rules, notice)
	name, err := r.rename(object{level: "table", table: source}, rules, notice)
	return table.Name{Schema: schema, Table: name}, errors.Join(schemaErr, err)
}

// rename applies the first of a table's rules that names the object.
func (r Rules) rename(o object, rules []*transformation, notice noticer) (string, error) {
	rule := first(rules, naming, o, notice)
	switch {
	case o.level == "schema" && r.options.TargetSchema != "" && (rule == nil || rule.Action != "rename"):
		return r.options.TargetSchema, nil
	case rule == nil && r.file == "" && !r.options.KeepCase:
		return fold(o.name()), nil
	case rule == nil:
		return o.name(), nil
	}
	name, err := rule.rename(o)
	if err == nil && (name == "" || strings.Contains(name, "\x00")) {
		err = errors.New("no name is left, or it holds U+0000")
	}
	if err != nil {
		return o.name(), rule.fault(o.table, fmt.Errorf("the %s %s: %w", o.level, o.name(), err))
	}
	return name, nil
}

// first returns the rule of a class that has precedence for an object, or nil.
func first(rules []*transformation, c class, o object, notice noticer) (found *transformation) {
	for _, rule := range rules {
		if rule.class != c || rule.Target != o.level || o.level == "column" && !rule.picks(o.column) {
			continue
		}
		if found != nil {
			notice("the rule %s (%s) does nothing to the %s %s, as the rule %s (%s) comes first; DMS does not chain rules", rule.id, rule.Action, o.level, o.name(), found.id, found.Action)
		}
		found = cmp.Or(found, rule)
	}
	return found
}

// namer evaluates the expressions of all names.
var namer = struct {
	sync.Mutex
	*expression.Evaluator
}{Evaluator: &expression.Evaluator{}}

func (t *transformation) rename(o object) (string, error) {
	name := o.name()
	switch t.Action {
	case "convert-lowercase":
		return strings.ToLower(name), nil
	case "convert-uppercase":
		return strings.ToUpper(name), nil
	case "add-prefix", "remove-prefix", "replace-prefix":
		if rest, found := strings.CutPrefix(name, t.Old); found {
			name = t.Value + rest
		}
		return name, nil
	case "add-suffix", "remove-suffix", "replace-suffix":
		if rest, found := strings.CutSuffix(name, t.Old); found {
			name = rest + t.Value
		}
		return name, nil
	}
	if t.Expression == nil {
		return t.Value, nil
	}
	var variables []expression.Value
	for _, name := range t.Expression.Variables {
		variables = append(variables, o.variable(name))
	}
	namer.Lock()
	defer namer.Unlock()
	result, err := namer.Evaluate(t.Expression, variables)
	name, _ = result.(string)
	return name, err
}

// CheckAll refuses tables that the target could not hold side by side.
func (r Rules) CheckAll(tables []*Table) error {
	var problems []error
	sources, subject := map[table.Name]table.Name{}, cmp.Or(r.file, listFlag)
	for _, t := range tables {
		if other, taken := sources[t.Target.Name]; taken {
			problems = append(problems, stop.Misuse(subject, fmt.Sprintf("%s and %s would both become %s", other, t.Source.Name, t.Target.Name), "rename one of them, or leave it out"))
		}
		sources[t.Target.Name] = t.Source.Name
		names := []string{t.Target.Name.Schema, t.Target.Name.Table}
		for _, c := range t.Target.Columns {
			names = append(names, c.Name)
		}
		for _, name := range names {
			if r.file != "" && len(name) > pgsql.LongestName {
				problems = append(problems, stop.Misuse(subject, fmt.Sprintf("%s: the name %s is longer than PostgreSQL's %d bytes", t.Source.Name, name, pgsql.LongestName), "add a rule that renames it"))
			}
		}
	}
	return errors.Join(problems...)
}
