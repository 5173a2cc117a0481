package mapping

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"redoline/pkg/dms/document"
	"redoline/pkg/pgsql"
	"redoline/pkg/stop"
	"redoline/pkg/table"
)

// Map applies the rules to a selected table. selected gives the source's
// definitions of the task's other tables, and nil for any other.
func (r Rules) Map(source *table.Table, selected func(table.Name) *table.Table) (*Table, error) {
	return r.MapAmong(source, Past{}, func(name table.Name) (*table.Table, Past) { return selected(name), Past{} })
}

// MapAmong is Map for tables that have pasts.
func (r Rules) MapAmong(source *table.Table, past Past, selected func(table.Name) (*table.Table, Past)) (*Table, error) {
	t, err := mindful{r, past}.shape(source)
	if err != nil {
		return nil, err
	}
	for _, fk := range source.ForeignKeys {
		var parent *Table
		if definition, past := selected(fk.Parent); definition != nil {
			parent, _ = mindful{r, past}.shape(definition) // Its own Map reports any fault.
		}
		t.addForeignKey(fk, parent)
	}
	return t, nil
}

func (t *Table) notice(format string, arguments ...any) {
	t.Notices = append(t.Notices, t.Source.Name.String()+": "+fmt.Sprintf(format, arguments...))
}

// shape is Map without the foreign keys.
func (r mindful) shape(source *table.Table) (*Table, error) {
	t := &Table{Source: source, Target: &table.Table{}, work: &work{}}
	rules := r.rulesOf(source.Name)
	filters, filterErr := t.applySelections(r.scope(), r.past)
	var nameErr error
	t.Target.Name, nameErr = r.name(source.Name, rules, t.notice)
	if err := errors.Join(filterErr, nameErr, t.checkColumnRules(rules, r.past), t.carryColumns(r, rules), t.addColumns(rules)); err != nil {
		return nil, err
	}
	if err := errors.Join(t.checkColumns(), t.defineKeys(rules)); err != nil {
		return nil, err
	}
	for _, settings := range r.settings {
		if settings.matches(source.Name) {
			settings.apply(t)
		}
	}
	t.Rules, t.Filter = r.fingerprint(filters, rules), filterPrint(filters)
	t.verbatim = len(t.outputs) == len(source.Columns) && !slices.ContainsFunc(t.outputs, func(o output) bool { return o.source == added || len(o.steps) > 0 })
	if err := t.keepPast(r); err != nil {
		return nil, err
	}
	return t, nil
}

// find returns the place of a column that a rule names.
func find(t *table.Table, column string) (int, error) {
	if i := t.Index(column); i >= 0 {
		return i, nil
	}
	if slices.Contains(t.Omitted, column) {
		return 0, fmt.Errorf("the column %s is not read from the source; if earlier rules removed it, ask for a reload of the table", column)
	}
	var names []string
	for _, c := range t.Columns {
		if strings.EqualFold(c.Name, column) {
			return 0, fmt.Errorf("there is no column %s; %s differs only in case", column, c.Name)
		}
		names = append(names, c.Name)
	}
	return 0, fmt.Errorf("there is no column %s%s", column, document.Hint(column, names...))
}

// needLogged asks for a column in supplemental logging. No LOB can be there.
func (t *Table) needLogged(i int) {
	if c := t.Source.Columns[i]; !IsLOB(c) && !slices.Contains(t.Source.Key, c.Name) && !slices.Contains(t.Logged, c.Name) {
		t.Logged = append(t.Logged, c.Name)
	}
}

// applySelections takes the load order and the filters, and returns the latter.
func (t *Table) applySelections(s scope, past Past) ([]filter, error) {
	var filtering selection
	unfiltered := false
	for _, i := range s.Includes {
		if !i.matches(t.Source.Name) && (len(i.filters) == 0 || !past.formerly(i.locator)) {
			continue
		}
		switch t.LoadOrder = max(t.LoadOrder, i.loadOrder); {
		case len(i.filters) == 0:
			unfiltered = true
		case len(filtering.filters) == 0:
			filtering = i
		case !reflect.DeepEqual(i.filters, filtering.filters):
			return nil, stop.Misuse(i.where, fmt.Sprintf("this rule and that at %s give %s different filters", filtering.where, t.Source.Name),
				"put them in one rule: a row must pass all its filters, and any one condition of each")
		}
	}
	for _, f := range filtering.filters {
		bound, err := f.bind(t.Source)
		if err != nil {
			return nil, stop.Misuse(filtering.where, fmt.Sprintf("the filter cannot be applied to %s: %v", t.Source.Name, err), "correct the filter, or narrow the rule's object-locator")
		}
		t.tests, t.Filtered, t.Conceals = append(t.tests, bound), true, true
		t.needLogged(bound.column)
	}
	if t.Filtered && unfiltered {
		t.notice("it is filtered, though another rule selects it with no filter")
	}
	if t.Filtered {
		t.notice("an update that brings a row into the filter is a gap, unless it logs all columns")
	}
	return filtering.filters, nil
}

// checkColumnRules looks for rules that miss their column. One that was meant to
// hide a column must not pass for done.
func (t *Table) checkColumnRules(rules []*transformation, past Past) error {
	var problems []error
	columns := allColumns(t.Source)
	for _, c := range past.Columns {
		columns = append(columns, c.column())
	}
	for _, rule := range rules {
		if rule.Column.IsZero() || slices.ContainsFunc(columns, func(c table.Column) bool { return rule.Column.matches(c.Name) }) {
			continue
		}
		names := make([]string, len(columns))
		for i, c := range columns {
			names[i] = c.Name
		}
		twin, hint := slices.IndexFunc(names, rule.Column.resembles), document.Hint(rule.Column.text, names...)
		if twin >= 0 {
			hint = fmt.Sprintf("; %s differs only in case", names[twin])
		}
		err := fmt.Errorf("no column matches %s%s", rule.Column.text, hint)
		switch named := !rule.isOpen() && !rule.Column.isOpen(); {
		case twin >= 0 && rule.class != naming, named && rule.hides():
			problems = append(problems, rule.fault(t.Source.Name, err))
		case twin >= 0, named:
			t.notice("the rule %s (%s) does nothing: %v", rule.id, rule.Action, err)
		}
	}
	return errors.Join(problems...)
}

// carries reports whether the rules leave a column to the target, given its guises.
func carries(rules []*transformation, guises []table.Column) bool {
	listed, kept := false, false
	for _, rule := range rules {
		if rule.Action == removeColumn && slices.ContainsFunc(guises, rule.picks) {
			return false
		} else if rule.Action == includeColumn {
			listed, kept = true, kept || rule.picks(guises[len(guises)-1])
		}
	}
	return listed == kept
}

// carryColumns gives the target those of the source's columns that are not dropped.
func (t *Table) carryColumns(r mindful, rules []*transformation) error {
	var problems []error
	for i, c := range t.Source.Columns {
		if !carries(rules, r.past.guises(c)) {
			t.Conceals = true
			continue
		}
		if r.options.OmitLOBs && IsLOB(c) {
			t.Conceals = true
			t.notice("the LOB column %s is left out, as SupportLobs is false", c.Name)
			continue
		}
		o := object{"column", t.Source.Name, c}
		name, err := r.rename(o, rules, t.notice)
		t.Target.Columns = append(t.Target.Columns, table.Column{Name: name, Type: c.Type, NotNull: c.NotNull})
		t.outputs = append(t.outputs, output{source: i})
		problems = append(problems, err, t.treatLast(r, o, rules))
	}
	return errors.Join(problems...)
}

// treatLast gives the column that was carried last its steps and its type.
func (t *Table) treatLast(r mindful, o object, rules []*transformation) error {
	replacements := r.options.Replacements
	out, as := &t.outputs[len(t.outputs)-1], &t.Target.Columns[len(t.outputs)-1].Type
	if len(replacements) > 0 && family(*as) == table.Text {
		out.recipe.replaced = true
		out.steps = append(out.steps, replacing(func(c rune) rune {
			to, found := replacements[c]
			switch {
			case !found:
				return c
			case to == 0:
				return -1
			}
			return to
		}))
	}
	if rule := first(rules, typing, o, t.notice); rule != nil {
		convert := conversion(*as, *rule.DataType)
		if convert == nil {
			return rule.fault(o.table, fmt.Errorf("%s, of the kind %s, cannot become %s without loss; add-column with an expression can take a part of it", o.name(), as.Kind, rule.DataType.Name))
		}
		out.steps, out.recipe.as, *as = append(out.steps, convert), *rule.DataType, rule.DataType.Type
	}
	var rule *transformation
	for _, c := range r.past.guises(o.column) {
		if rule = first(rules, masking, object{o.level, o.table, c}, t.notice); rule != nil {
			break
		}
	}
	switch {
	case rule == nil:
		return nil
	case family(*as) != table.Text:
		return rule.fault(o.table, fmt.Errorf("%s is not text; a change-data-type rule can make it a string", o.name()))
	case rule.Action == hashMask:
		out.steps = append(out.steps, hashing(*as))
		if as.Kind = table.Text; as.Length > 0 {
			as.Length = max(as.Length, hashLength)
		}
	default:
		with := []rune(rule.Value)[0]
		out.steps = append(out.steps, replacing(func(c rune) rune {
			if unicode.IsDigit(c) {
				return with
			}
			return c
		}))
	}
	out.recipe.mask, out.recipe.with, t.Conceals = rule.Action, rule.Value, true
	return nil
}

func (t *Table) addColumns(rules []*transformation) error {
	var problems []error
	for _, rule := range rules {
		if rule.class != adding {
			continue
		}
		f, err := t.newFormula(rule)
		if err != nil {
			problems = append(problems, rule.fault(t.Source.Name, err))
		}
		t.Target.Columns = append(t.Target.Columns, table.Column{Name: rule.Value, Type: rule.DataType.Type})
		t.outputs = append(t.outputs, output{source: added, formula: f})
	}
	return errors.Join(problems...)
}

func (t *Table) refuse(problem, remedy string) error {
	return stop.Misuse(t.Source.Name.String(), problem, remedy)
}

func (t *Table) checkColumns() error {
	if len(t.Target.Columns) == 0 {
		return t.refuse("the rules leave it no column", "exclude the table, or keep one of its columns")
	}
	for i, c := range t.Target.Columns {
		if t.Target.Index(c.Name) != i {
			return t.refuse("two of its columns would both become "+c.Name, "rename or remove one of them in a table mapping")
		}
		if pgsql.IsSystemColumn(c.Name) {
			return t.refuse("PostgreSQL has a column of its own called "+c.Name, "rename the column in a table mapping, by a rule with a lower rule-id than any other that names it")
		}
	}
	return nil
}
