package statement

import (
	"math/big"
	"strings"

	"redoline/e2e/orasim/query"
	"redoline/e2e/orasim/raise"
	"redoline/e2e/orasim/scalar"
	"redoline/e2e/orasim/sqltext"
)

// Sequence is a generator of numbers, none of which it caches.
type Sequence struct {
	// Next, Increment and Current are stored NUMBERs. Current is the last given to any session.
	Next, Increment, Current string
}

// Sequences holds a database's sequences.
type Sequences map[sqltext.ObjectName]*Sequence

// sequenceOptions consumes the options of a sequence or an identity column.
func (e *Executor) sequenceOptions(p *sqltext.Parser) *Sequence {
	s := &Sequence{Next: scalar.Int(1), Increment: scalar.Int(1)}
	number := func() string { return query.EvaluateAs(e.Host, p.Operand(), scalar.Number) }
	for {
		switch {
		case p.Accept("START WITH"):
			s.Next = number()
		case p.Accept("INCREMENT BY"):
			s.Increment = number()
		case p.Accept("MINVALUE", "MAXVALUE", "CACHE"):
			number()
		case !p.Accept("NOMINVALUE", "NOMAXVALUE", "NOCACHE", "NOCYCLE", "ORDER", "NOORDER"):
			if s.Next == "" || s.Increment == "" {
				p.Fail("a number")
			}
			return s
		}
	}
}

// SequenceValue returns the pseudo-column NEXTVAL or CURRVAL, if that is what a name ends in.
func (e *Executor) SequenceValue(name []string) (v query.Value, isSequence bool) {
	n := len(name)
	if n < 2 || n > 3 || name[n-1] != "NEXTVAL" && name[n-1] != "CURRVAL" {
		return v, false
	}
	s := e.Sequences[e.Qualify(sqltext.ObjectName{Schema: strings.Join(name[:n-2], ""), Name: name[n-2]})]
	if s == nil {
		noSequence()
	}
	return query.Value{Type: scalar.Number, Eval: func(query.Row) (value string) {
		e.Host.Locked(func() {
			if name[n-1] == "NEXTVAL" {
				s.Current, s.Next = s.Next, scalar.FromRat(new(big.Rat).Add(scalar.Rat(s.Next), scalar.Rat(s.Increment)))
			}
			value = s.Current
		})
		return value
	}}, true
}

func noSequence() { raise.ORA(2289, "sequence does not exist") }
