package query

import (
	"slices"
	"strings"

	"redoline/e2e/orasim/datum"
	"redoline/e2e/orasim/raise"
	"redoline/e2e/orasim/scalar"
	"redoline/e2e/orasim/sqltext"
	"redoline/e2e/orasim/tns"
)

// compiler turns expressions into functions of a row.
type compiler struct {
	*scope
	// inputs, if set, collects what SQLite must pass in as that row. Otherwise
	// the row is a source's own.
	inputs *[]string
}

func (s *scope) direct() *compiler { return &compiler{scope: s} }

func (c *compiler) nls() *scalar.NLS { return c.plan.env.NLS() }

func (c *compiler) condition(e *sqltext.Expr) Value {
	v := c.compile(e)
	if v.Type != scalar.Boolean {
		raise.ORA(920, "invalid relational operator")
	}
	return v
}

func (c *compiler) compile(e *sqltext.Expr) Value {
	if c.inputs != nil {
		if text, t, isInput := c.input(e); isInput {
			i := len(*c.inputs)
			*c.inputs = append(*c.inputs, text)
			return Value{Type: t, Eval: func(r Row) string { return r.Column(i) }}
		}
	} else if src, i := c.find(e); src != nil {
		return src.column(i)
	}
	switch {
	case e.Query != nil, aggregates[e.Op] != "", e.Over != nil && e.Op != "AVG":
		raise.ORA(934, "a subquery or group function is not allowed here")
	case e.Op == sqltext.OpLiteral:
		return Constant(e.Value, e.Type)
	case e.Op == sqltext.OpName && len(e.Name) == 1 && constants[e.Name[0]] != nil:
		return constants[e.Name[0]](c.nls())
	}
	if same := rewrite(e); same != nil {
		return c.compile(same)
	}
	args := make([]Value, len(e.Args))
	for i, arg := range e.Args {
		if args[i] = c.compile(arg); args[i].Type.Kind == tns.Long && e.Op != "IS NULL" {
			refuseLong()
		}
	}
	return c.apply(e, args)
}

// rewrite returns an expression in terms of simpler ones, or nil.
func rewrite(e *sqltext.Expr) *sqltext.Expr {
	call, a, null := sqltext.Call, e.Args, sqltext.Literal("", scalar.Type{})
	switch n := len(a); {
	case e.Op == "AVG" && n == 1:
		sum, count := *e, *e
		sum.Op, count.Op = "SUM", "COUNT"
		return call("/", &sum, &count)
	case e.Op == "NVL2" && n == 3:
		return call("CASE", call("IS NULL", a[0]), a[2], a[1])
	case e.Op == "NULLIF" && n == 2:
		return call("CASE", call("=", a[0], a[1]), null, a[0])
	case e.Op == "DECODE" && n >= 3:
		cases := call("CASE")
		for rest := a[1:]; len(rest) >= 2; rest = rest[2:] {
			bothNull := call("AND", call("IS NULL", a[0]), call("IS NULL", rest[0]))
			cases.Args = append(cases.Args, call("OR", call("=", a[0], rest[0]), bothNull), rest[1])
		}
		if cases.Args = append(cases.Args, null); n%2 == 0 {
			cases.Args[len(cases.Args)-1] = a[n-1]
		}
		return cases
	case e.Op == "=" && a[0].Op == sqltext.OpRow && a[1].Op == sqltext.OpRow && len(a[0].Args) == len(a[1].Args):
		all := call("AND")
		for i := range a[0].Args {
			all.Args = append(all.Args, call("=", a[0].Args[i], a[1].Args[i]))
		}
		return all
	}
	return nil
}

func (c *compiler) apply(e *sqltext.Expr, args []Value) Value {
	if v, known := c.applyToLOB(e.Op, args); known {
		return v
	}
	switch n := len(args); {
	case e.Op == "AND":
		return connective(args, scalar.False, scalar.True)
	case e.Op == "OR":
		return connective(args, scalar.True, scalar.False)
	case e.Op == "IS NULL" && n == 1:
		return Value{Type: scalar.Boolean, Eval: func(r Row) string { return truth(args[0].Eval(r) == "") }}
	case comparisons[e.Op] != nil && n == 2:
		return c.compare(comparisons[e.Op], args[0], args[1])
	case e.Op == "CASE" && n%2 == 1:
		return c.cases(args)
	case e.Op == "NVL" && n == 2, e.Op == "COALESCE" && n > 1:
		return Value{Type: c.align(args), Eval: func(r Row) (v string) {
			for i := 0; v == "" && i < n; i++ {
				v = args[i].Eval(r)
			}
			return v
		}}
	case e.Op == "GREATEST" && n > 0:
		return strict(c.align(args), args, slices.Max[[]string])
	case e.Op == "LEAST" && n > 0:
		return strict(c.align(args), args, slices.Min[[]string])
	case e.Op == "||" && n == 2, e.Op == "CONCAT" && n == 2:
		t, a, b := scalar.Text, c.convert(args[0], scalar.Text), c.convert(args[1], scalar.Text)
		t.National = args[0].Type.National || args[1].Type.National
		return Value{t, func(r Row) string { return a.Eval(r) + b.Eval(r) }, a.constant && b.constant}
	case e.Op == "CAST" && n == 1 && e.Type.Kind != 0:
		return strict(e.Type, []Value{c.convert(args[0], e.Type)}, func(a []string) string { return e.Type.Fit(a[0], "CAST") })
	case e.Op == "EXTRACT" && n == 1:
		return extract(e.Value, args[0])
	case e.Op == sqltext.OpNegate:
		return c.arithmetic("*", args[0], Constant(scalar.Int(-1), scalar.Number))
	case slices.Contains([]string{"+", "-", "*", "/"}, e.Op) && n == 2:
		return c.arithmetic(e.Op, args[0], args[1])
	}
	if v, known := c.function(e.Op, args); known {
		return v
	}
	return c.plan.env.Resolve(e, args)
}

func truth(b bool) string { return datum.Bool(b).Stored }

// strict applies a function whose result is NULL if any argument is.
func strict(t scalar.Type, args []Value, f func([]string) string) Value {
	values := make([]string, len(args))
	v := Value{t, func(r Row) string {
		for i := range args {
			if values[i] = args[i].Eval(r); values[i] == "" {
				return ""
			}
		}
		return f(values)
	}, !slices.ContainsFunc(args, func(arg Value) bool { return !arg.constant })}
	if !v.constant {
		return v
	}
	// It is worked out on first use, because a branch that is not taken must not fail.
	eval, known, result := v.Eval, false, ""
	v.Eval = func(Row) string {
		if !known {
			result, known = eval(nil), true
		}
		return result
	}
	return v
}

func (c *compiler) convert(v Value, to scalar.Type) Value {
	if v.Type.Kind == to.Kind || v.Type.IsText() && to.IsText() {
		return v
	}
	nls := c.nls()
	return strict(to, []Value{v}, func(a []string) string { return nls.Convert(a[0], v.Type, to) })
}

// connective is AND or OR, in three-valued logic.
func connective(args []Value, decisive, otherwise string) Value {
	return Value{Type: scalar.Boolean, Eval: func(r Row) string {
		result := otherwise
		for _, arg := range args {
			switch arg.Eval(r) {
			case decisive:
				return decisive
			case "":
				result = ""
			}
		}
		return result
	}}
}

var comparisons = map[string]func(a, b string) bool{
	"=": func(a, b string) bool { return a == b }, "<>": func(a, b string) bool { return a != b },
	"<": func(a, b string) bool { return a < b }, "<=": func(a, b string) bool { return a <= b },
	">": func(a, b string) bool { return a > b }, ">=": func(a, b string) bool { return a >= b },
}

func (c *compiler) compare(holds func(a, b string) bool, left, right Value) Value {
	t := common(left.Type, right.Type)
	if t.Kind == tns.TimestampTZ {
		t = scalar.Instant
	}
	padded := left.Type.Kind == tns.Char && right.Type.Kind == tns.Char
	return strict(scalar.Boolean, []Value{c.convert(left, t), c.convert(right, t)}, func(a []string) string {
		if padded {
			return truth(holds(strings.TrimRight(a[0], " "), strings.TrimRight(a[1], " ")))
		}
		return truth(holds(a[0], a[1]))
	})
}

// precedence lists kinds so that each converts to the later ones of its family.
var precedence = []tns.Type{
	0, tns.Char, tns.Varchar2, tns.Number, tns.BinaryFloat, tns.BinaryDouble, tns.Date, tns.Timestamp, tns.TimestampLTZ, tns.TimestampTZ,
}

// common returns the type in which values of two types meet.
func common(a, b scalar.Type) scalar.Type {
	rank := func(t scalar.Type) uint { return uint(slices.Index(precedence, t.Kind)) }
	if rank(b) > rank(a) {
		a, b = b, a
	}
	switch {
	case a == b:
	case a.Kind == tns.Number:
		return scalar.Number
	case a.IsText():
		return scalar.Type{Kind: tns.Varchar2, National: a.National || b.National}
	case a.IsBytes():
		return scalar.Raw
	default:
		a.Precision, a.Scale = max(a.Precision, b.Precision), max(a.Scale, b.Scale)
	}
	return a
}

// align converts values, in place, to their common type, and returns that.
func (c *compiler) align(values []Value) (t scalar.Type) {
	for _, v := range values {
		t = common(t, v.Type)
	}
	for i := range values {
		values[i] = c.convert(values[i], t)
	}
	return t
}

func (c *compiler) cases(args []Value) Value {
	var conditions, results []Value
	for ; len(args) > 1; args = args[2:] {
		conditions, results = append(conditions, args[0]), append(results, args[1])
	}
	results = append(results, args[0])
	return Value{Type: c.align(results), Eval: func(r Row) string {
		i := 0
		for i < len(conditions) && conditions[i].Eval(r) != scalar.True {
			i++
		}
		return results[i].Eval(r)
	}}
}
