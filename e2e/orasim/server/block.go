package server

import (
	"errors"
	"slices"
	"strings"

	"redoline/e2e/orasim/query"
	"redoline/e2e/orasim/raise"
	"redoline/e2e/orasim/scalar"
	"redoline/e2e/orasim/sqltext"
	"redoline/e2e/orasim/tns"
)

// blockReader turns an anonymous PL/SQL block into steps. It knows variables,
// calls, SQL, IF, numeric FOR loops, EXECUTE IMMEDIATE and exception handlers.
type blockReader struct {
	*session
	p *sqltext.Parser
}

type step func()

func (s *session) runBlock(p *sqltext.Parser) {
	b := blockReader{s, p}
	var run step
	if p.Accept("CALL") {
		run = b.callOrAssignment()
	} else {
		run = b.statement()
	}
	p.Finish()
	run()
}

func undeclared(name string) {
	raise.ORA(6550, "line 1, column 7:\nPLS-00201: identifier '%s' must be declared", name)
}

func (b blockReader) statements() step {
	var steps []step
	for b.p.Sees("END", "EXCEPTION", "WHEN", "ELSE", "ELSIF") == "" {
		steps = append(steps, b.statement())
	}
	return func() {
		for _, run := range steps {
			run()
		}
	}
}

func (b blockReader) statement() (run step) {
	p := b.p
	defer p.Nest()()
	switch {
	case p.Sees("DECLARE", "BEGIN") != "":
		run = b.block()
	case p.Accept("NULL"):
		run = func() {}
	case p.Accept("FOR"):
		run = b.loop()
	case p.Accept("IF"):
		run = b.conditional()
		p.Expect("END IF")
	case p.Accept("EXECUTE IMMEDIATE"):
		text := p.Expr()
		run = func() { b.runText(query.EvaluateAs(b, text, scalar.Text)) }
	case p.Sees("SELECT", "INSERT", "UPDATE", "DELETE", "COMMIT", "ROLLBACK", "SAVEPOINT") != "":
		start := p.At
		for p.Sees(";") == "" {
			p.Next()
		}
		text := p.Since(start)
		run = func() { b.runText(text) }
	default:
		run = b.callOrAssignment()
	}
	p.Expect(";")
	return run
}

// runText runs SQL whose placeholders are the block's.
func (s *session) runText(text string) {
	p, outer := sqltext.NewParser(text), s.frame
	s.frame = &frame{variables: outer.variables}
	defer func() { s.frame = outer }()
	for _, name := range p.Placeholders {
		s.frame.placeholders = append(s.frame.placeholders, outer.named(":"+name))
	}
	s.run(p)
}

// scoped runs body with further variables.
func (s *session) scoped(body step) {
	before := s.frame.variables
	defer func() { s.frame.variables = before }()
	body()
}

func (s *session) declare(name string, t scalar.Type) *variable {
	v := &variable{name: name, typ: t}
	s.frame.variables = append(slices.Clip(s.frame.variables), v)
	return v
}

var exceptions = map[string]int{"DUP_VAL_ON_INDEX": 1, "NO_DATA_FOUND": 1403, "ZERO_DIVIDE": 1476}

func (b blockReader) block() step {
	p := b.p
	var declarations []step
	for p.Accept("DECLARE"); !p.Accept("BEGIN"); p.Expect(";") {
		name, t, initial := p.Name(), p.Type(), sqltext.Literal("", scalar.Type{})
		if p.Accept(":=") {
			initial = p.Expr()
		}
		declarations = append(declarations, func() { b.declare(name, t).value = query.EvaluateAs(b, initial, t) })
	}
	body, handlers := b.statements(), map[int]step{}
	for p.Accept("EXCEPTION WHEN", "WHEN") {
		name := p.Name()
		if p.Expect("THEN"); exceptions[name] == 0 && name != "OTHERS" {
			undeclared(name)
		}
		handlers[exceptions[name]] = b.statements()
	}
	p.Expect("END")
	return func() {
		b.scoped(func() {
			for _, declare := range declarations {
				declare()
			}
			err := raise.Try(body)
			var ora *tns.Error
			switch {
			case !errors.As(err, &ora):
				raise.If(err)
			case handlers[ora.Code] != nil:
				handlers[ora.Code]()
			case handlers[0] != nil:
				b.declare("SQLCODE", scalar.Number).value = scalar.Int(-ora.Code)
				handlers[0]()
			default:
				raise.If(err)
			}
		})
	}
}

func (b blockReader) loop() step {
	p := b.p
	name := p.Name()
	p.Expect("IN")
	low := p.Operand()
	p.Expect("..")
	high := p.Operand()
	p.Expect("LOOP")
	body := b.statements()
	p.Expect("END LOOP")
	return func() {
		b.scoped(func() {
			from, to := scalar.Whole(query.EvaluateAs(b, low, scalar.Number)), scalar.Whole(query.EvaluateAs(b, high, scalar.Number))
			counter := b.declare(name, scalar.Number)
			for i := from; i <= to; i++ {
				counter.value = scalar.Int(i)
				body()
				b.unlocked(func() {})
				b.checkAlive()
			}
		})
	}
}

func (b blockReader) conditional() step {
	defer b.p.Nest()()
	condition := b.p.Expr()
	b.p.Expect("THEN")
	then, otherwise := b.statements(), step(func() {})
	switch b.p.Choose("ELSIF", "ELSE") {
	case "ELSIF":
		otherwise = b.conditional()
	case "ELSE":
		otherwise = b.statements()
	}
	return func() {
		if query.EvaluateAs(b, condition, scalar.Boolean) == scalar.True {
			then()
		} else {
			otherwise()
		}
	}
}

func (b blockReader) callOrAssignment() step {
	p := b.p
	if p.Peek(1).Text == ":=" {
		target := p.Operand()
		p.Expect(":=")
		value := p.Expr()
		return func() {
			v := query.Evaluate(b, value)
			b.assign(target, v.Eval(nil), v.Type)
		}
	}
	name := strings.TrimPrefix(strings.Join(p.DottedName(), "."), "SYS.")
	proc := b.procedure(name)
	parameters := strings.Fields(proc.parameters)
	args := arguments{b.session, make([]*sqltext.Expr, len(parameters))}
	if position := 0; !p.Accept("( )") && p.Sees("(") != "" {
		p.Group(func() {
			if p.Peek(1).Text == "=>" {
				position = slices.Index(parameters, p.Name())
				p.Next()
			}
			if position < 0 || position >= len(parameters) {
				wrongArguments(name)
			}
			args.list[position] = p.Expr()
			position++
		})
	}
	if slices.Contains(args.list[:proc.required], nil) {
		wrongArguments(name)
	}
	return func() { proc.run(args) }
}

func wrongArguments(name string) {
	raise.ORA(6550, "line 1, column 7:\nPLS-00306: wrong number or types of arguments in call to '%s'", name)
}
