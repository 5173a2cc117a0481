package query

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"redoline/e2e/orasim/raise"
	"redoline/e2e/orasim/scalar"
	"redoline/e2e/orasim/sqltext"
	"redoline/e2e/orasim/tns"
)

// aggregates holds SQLite's name for each function of many rows.
var aggregates = map[string]string{
	"COUNT": "count", "SUM": "exact_sum", "MIN": "min", "MAX": "max",
	"ROW_NUMBER": "row_number", "RANK": "rank", "DENSE_RANK": "dense_rank", "NTILE": "ntile",
}

// translate returns a query in SQLite's dialect, without its limits.
func (s *scope) translate(q *sqltext.Query) (sql string, columns []Column) {
	var inner *scope
	for _, sel := range q.Selects {
		inner = s.open(sel)
		text, these := inner.translateSelect(sel)
		if sql += strings.Replace(" "+sel.Operator+" ", "MINUS", "EXCEPT", 1) + text; columns == nil {
			columns = these
		} else {
			unite(columns, these)
		}
	}
	return sql + orderBy(q.Order, func(e *sqltext.Expr) string {
		i := slices.IndexFunc(columns, func(c Column) bool { return e.Op == sqltext.OpName && len(e.Name) == 1 && e.Name[0] == c.Name })
		switch {
		case i >= 0:
			return strconv.Itoa(i + 1)
		case e.Op == sqltext.OpLiteral && e.Type == scalar.Number:
			return fmt.Sprint(scalar.Whole(e.Value))
		}
		return inner.key(e)
	}), columns
}

// unite widens the columns of a set operation to take another operand's.
func unite(columns, others []Column) {
	if len(columns) != len(others) {
		raise.ORA(1789, "query block has incorrect number of result columns")
	}
	for i, other := range others {
		switch t := &columns[i].Type; {
		case t.Kind == tns.Long || other.Type.Kind == tns.Long:
			refuseLong()
		case other.Type.Kind == 0 || *t == other.Type:
		case t.Kind == 0:
			*t = other.Type
		case t.Kind == other.Type.Kind || t.IsText() && other.Type.IsText():
			*t = common(*t, other.Type)
		default:
			raise.ORA(1790, "expression must have same datatype as corresponding expression")
		}
	}
}

func refuseLong() { raise.ORA(997, "illegal use of LONG datatype") }

func orderBy(order []sqltext.Order, translate func(*sqltext.Expr) string) string {
	var terms []string
	for _, o := range order {
		term := translate(o.Expr)
		if o.Descending {
			term += " DESC"
		}
		if o.NullsFirst {
			terms = append(terms, term+" NULLS FIRST")
		} else {
			terms = append(terms, term+" NULLS LAST")
		}
	}
	return clause(" ORDER BY ", terms, ", ")
}

func clause(keyword string, terms []string, separator string) string {
	if len(terms) == 0 {
		return ""
	}
	return keyword + strings.Join(terms, separator)
}

func each(list []*sqltext.Expr, translate func(*sqltext.Expr) string) []string {
	terms := make([]string, len(list))
	for i, e := range list {
		terms[i] = translate(e)
	}
	return terms
}

func (s *scope) translateSelect(sel *sqltext.Select) (sql string, columns []Column) {
	from := ""
	for _, src := range s.sources {
		src.number, s.plan.sources = len(s.plan.sources), append(s.plan.sources, src)
	}
	for i, src := range s.sources {
		if src.outer {
			from += " LEFT JOIN "
		} else if i > 0 {
			from += " JOIN "
		}
		from += fmt.Sprintf("t%d", src.number) + clause(" ON ", each(conjuncts(sel.From[i].On), s.predicate), " AND ")
	}
	var items []string
	for _, item := range s.items(sel) {
		text, t := s.fragment(item.Expr)
		if sel.Distinct && t.Kind == tns.Long {
			refuseLong()
		}
		items, columns = append(items, text), append(columns, Column{Name: item.Name, Type: t})
	}
	if sql = "SELECT "; sel.Distinct {
		sql += "DISTINCT "
	}
	return sql + strings.Join(items, ", ") + " FROM " + from + clause(" WHERE ", each(s.conditions, s.predicate), " AND ") +
		clause(" GROUP BY ", each(sel.GroupBy, s.key), ", ") + clause(" HAVING ", each(conjuncts(sel.Having), s.predicate), " AND "), columns
}

// fragment returns an expression as SQLite evaluates it.
func (s *scope) fragment(e *sqltext.Expr) (string, scalar.Type) {
	if text, t, isInput := s.input(e); isInput {
		return text, t
	}
	c := &compiler{scope: s, inputs: new([]string)}
	v, p := c.compile(e), s.plan
	if p.id == 0 {
		p.id = lastID.Add(1)
	}
	p.callbacks = append(p.callbacks, v)
	return fmt.Sprintf("callback(%d, %d%s)", p.id, len(p.callbacks)-1, clause(", ", *c.inputs, ", ")), v.Type
}

// key returns an expression that is sorted or grouped by.
func (s *scope) key(e *sqltext.Expr) string {
	text, t := s.fragment(e)
	if t.Kind == tns.Long {
		refuseLong()
	}
	return text
}

// predicate leaves to SQLite an equality that needs no conversion, so that it can index a join.
func (s *scope) predicate(e *sqltext.Expr) string {
	if e.Op == "=" && isScalar(e) && e.Args[0].Op != sqltext.OpRow {
		left, a := s.fragment(e.Args[0])
		right, b := s.fragment(e.Args[1])
		if a.Kind == b.Kind && !slices.Contains([]tns.Type{tns.Char, tns.Long, tns.TimestampTZ}, a.Kind) {
			return left + " = " + right
		}
	}
	return s.key(e) + " = x'01'"
}

// input translates what a callback cannot work out: a column, a subquery or an aggregate.
func (s *scope) input(e *sqltext.Expr) (text string, t scalar.Type, isInput bool) {
	if src, i := s.find(e); src != nil {
		if !slices.Contains(src.used, i) {
			src.used = append(src.used, i)
		}
		return fmt.Sprintf("t%d.c%d", src.number, slices.Index(src.used, i)), src.column(i).Type, true
	}
	switch {
	case e.Query != nil:
		text, t = s.subquery(e)
	case aggregates[e.Op] != "":
		text, t = s.aggregate(e)
	}
	return text, t, text != ""
}

func (s *scope) subquery(e *sqltext.Expr) (string, scalar.Type) {
	within := &scope{plan: s.plan, parent: s, with: append(slices.Clip(s.with), e.Query.With...)}
	sql, columns := within.translate(e.Query)
	if e.Query.Offset != nil || e.Query.Limit != nil {
		offset, limit := s.plan.bounds(e.Query)
		sql += fmt.Sprintf(" LIMIT %d OFFSET %d", limit, offset)
	}
	test := "EXISTS"
	switch e.Op {
	case sqltext.OpQuery:
		return "(" + sql + ")", columns[0].Type
	case "IN":
		left := e.Args
		if left[0].Op == sqltext.OpRow {
			left = left[0].Args
		}
		test = "(" + strings.Join(each(left, s.key), ", ") + ") IN"
	}
	return "CASE " + test + " (" + sql + ") WHEN 1 THEN x'01' WHEN 0 THEN x'00' END", scalar.Boolean
}

func (s *scope) aggregate(e *sqltext.Expr) (string, scalar.Type) {
	argument, t := "", scalar.Number
	switch {
	case len(e.Args) == 0:
	case e.Op == "NTILE":
		argument = fmt.Sprint(scalar.Whole(EvaluateAs(s.plan.env, e.Args[0], t)))
	case e.Op == "SUM":
		argument = s.key(sqltext.Call("TO_NUMBER", e.Args[0]))
	default:
		if argument, t = s.fragment(e.Args[0]); t.Kind == tns.Long {
			refuseLong()
		}
	}
	if e.Distinct {
		argument = "DISTINCT " + argument
	}
	if e.Op == "COUNT" {
		argument = cmp.Or(argument, "*")
	}
	text := aggregates[e.Op] + "(" + argument + ")"
	if e.Over != nil {
		text += " OVER (" + clause("PARTITION BY ", each(e.Over.Partition, s.key), ", ") + orderBy(e.Over.Order, s.key) + ")"
	}
	if e.Op == "MIN" || e.Op == "MAX" || e.Op == "SUM" {
		return text, t
	}
	return "to_number(" + text + ")", scalar.Number
}
