// Package query evaluates expressions and queries over relations that its caller provides.
//
// Scalar work is compiled to Go functions over stored values, so that numbers
// stay exact and NULL is as in Oracle. A query of one relation streams through
// those alone. Joins, groups, sorts and subqueries go to embedded SQLite, which
// sees values as bytes that sort as they do, and calls the functions back.
// Failures are raised, also while rows are read.
package query

import (
	"iter"
	"math"
	"slices"

	"redoline/e2e/orasim/raise"
	"redoline/e2e/orasim/scalar"
	"redoline/e2e/orasim/sqltext"
)

// Row gives its columns on demand. It is valid until the next row is asked for.
type Row interface{ Column(i int) string }

// Values is a Row whose columns are all at hand.
type Values []string

// Column implements Row.
func (v Values) Column(i int) string { return v[i] }

// Column describes a column of a relation.
type Column struct {
	Name string
	Type scalar.Type
	// Hidden leaves it out of a star.
	Hidden bool
}

// Relation is a table, a view or a query's result.
type Relation struct {
	Columns []Column
	Rows    iter.Seq[Row]
	// Range, if set, yields at least the rows whose ROWID is within the bounds.
	// An empty bound is open.
	Range func(low, high string) iter.Seq[Row]
}

// All reads every row.
func (r Relation) All() (rows []Values) {
	for row := range r.Rows {
		values := make(Values, len(r.Columns))
		for i := range values {
			values[i] = row.Column(i)
		}
		rows = append(rows, values)
	}
	return rows
}

// Value is a compiled expression.
type Value struct {
	Type scalar.Type
	Eval func(Row) string
	// constant says that Eval needs no row, and always gives the same.
	constant bool
}

// Constant returns an expression that is always v.
func Constant(v string, t scalar.Type) Value { return Value{t, func(Row) string { return v }, true} }

// Environment is the session that a statement runs in.
type Environment interface {
	NLS() *scalar.NLS
	// Interrupt raises an error if the client has given up. Long loops call it.
	Interrupt()
	// Open returns a table or view.
	Open(sqltext.Table) Relation
	// Resolve returns a bind, or a name or function that this package does not know.
	Resolve(e *sqltext.Expr, args []Value) Value
}

// Compile compiles an expression over rows with the given columns. It can have no subquery.
func Compile(env Environment, e *sqltext.Expr, columns []Column) Value {
	s := &scope{plan: &plan{env: env}}
	s.sources = []*source{{Relation: Relation{Columns: columns}}}
	return s.direct().compile(e)
}

// Evaluate returns the value of an expression that refers to no row, as a constant.
func Evaluate(env Environment, e *sqltext.Expr) Value {
	if isScalar(e) {
		v := Compile(env, e, nil)
		return Constant(v.Eval(nil), v.Type)
	}
	from := []sqltext.Table{{ObjectName: sqltext.ObjectName{Schema: "SYS", Name: "DUAL"}}}
	r := Run(env, &sqltext.Query{Selects: []*sqltext.Select{{Items: []sqltext.Item{{Expr: e}}, From: from}}})
	return Constant(r.All()[0][0], r.Columns[0].Type)
}

// EvaluateAs is Evaluate with a conversion.
func EvaluateAs(env Environment, e *sqltext.Expr, t scalar.Type) string {
	v := Evaluate(env, e)
	return env.NLS().Convert(v.Eval(nil), v.Type, t)
}

// Run opens a query's relations, and returns its result, which is worked out as it is read.
func Run(env Environment, q *sqltext.Query) Relation { return run(env, q, nil) }

func run(env Environment, q *sqltext.Query, with []sqltext.Table) Relation {
	outer := &scope{plan: &plan{env: env}, with: append(slices.Clip(with), q.With...)}
	var r Relation
	if sel := q.Selects[0]; len(q.Selects) == 1 && len(q.Order) == 0 && streams(sel) {
		r = outer.open(sel).stream(sel)
	} else {
		sql, columns := outer.translate(q)
		r = Relation{Columns: columns, Rows: outer.plan.execute(sql, len(columns))}
	}
	if q.Offset == nil && q.Limit == nil {
		return r
	}
	offset, limit := outer.plan.bounds(q)
	return Relation{Columns: r.Columns, Rows: func(yield func(Row) bool) {
		n := -offset
		for row := range r.Rows {
			if n++; n > limit || n > 0 && !yield(row) {
				return
			}
		}
	}}
}

func (p *plan) bounds(q *sqltext.Query) (offset, limit int64) {
	limit = math.MaxInt64
	if q.Offset != nil {
		offset = scalar.Whole(EvaluateAs(p.env, q.Offset, scalar.Number))
	}
	if q.Limit != nil {
		limit = scalar.Whole(EvaluateAs(p.env, q.Limit, scalar.Number))
	}
	return max(offset, 0), max(limit, 0)
}

// isScalar reports whether an expression needs nothing but one row.
func isScalar(e *sqltext.Expr) bool {
	return !e.Contains(func(e *sqltext.Expr) bool {
		return e.Query != nil || e.Over != nil || aggregates[e.Op] != "" || e.Op == "AVG"
	})
}

func streams(sel *sqltext.Select) bool {
	return len(sel.From) == 1 && !sel.Distinct && sel.GroupBy == nil && sel.Having == nil && isScalar(sel.Where) &&
		!slices.ContainsFunc(sel.Items, func(item sqltext.Item) bool { return !isScalar(item.Expr) })
}

// projection is a row of a streamed result.
type projection struct {
	items []Value
	row   Row
}

func (p *projection) Column(i int) string { return p.items[i].Eval(p.row) }

func (s *scope) stream(sel *sqltext.Select) Relation {
	var r Relation
	var items []Value
	for _, item := range s.items(sel) {
		v := s.direct().compile(item.Expr)
		items, r.Columns = append(items, v), append(r.Columns, Column{Name: item.Name, Type: v.Type})
	}
	r.Rows = func(yield func(Row) bool) {
		out := &projection{items: items}
		for out.row = range s.sources[0].scan {
			if !yield(out) {
				return
			}
		}
	}
	return r
}

// items returns a select list with its stars spelled out.
func (s *scope) items(sel *sqltext.Select) (items []sqltext.Item) {
	for _, item := range sel.Items {
		if item.Expr != nil {
			items = append(items, item)
			continue
		}
		before := len(items)
		for _, src := range s.sources {
			for _, c := range src.Columns {
				if !c.Hidden && (item.Name == "" || item.Name == src.alias) {
					items = append(items, sqltext.Item{Expr: sqltext.Named(src.alias, c.Name), Name: c.Name})
				}
			}
		}
		if len(items) == before {
			raise.ORA(904, "%q: invalid identifier", item.Name)
		}
	}
	return items
}
