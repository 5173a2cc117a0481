// Package sqlredo reads the SQL_REDO text of LogMiner, and turns it into the
// stored rows that the binary reader yields, so that both share one path from
// there on.
//
// The text must come from a session with the formats that package connect sets: a
// year with no sign is taken as AD, and a local time with no zone as UTC.
//
// Text that could mean two things is a [redo.Gap], never a guess (P4). Errors
// name columns, and never hold values.
package sqlredo

import (
	"bytes"
	"strconv"

	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/redo"
	"redoline/schemas"
)

var (
	errSyntax      error = redo.Gap("LogMiner's text is not well formed, as when it leaves an apostrophe unescaped")
	errUnsupported error = redo.Gap("LogMiner does not support a type that the table has")
)

// maxKeptBytes bounds the memory that a parser holds on to after a large row.
const maxKeptBytes = 1 << 20

// Parser keeps its buffers, so it allocates nothing for a row once they have
// grown. All that it returns is valid until its next call, and while the text
// given to it is unchanged. The zero Parser is ready for use by one goroutine.
type Parser struct {
	// LOBs are the whole LOB values that the last row's statement assigned.
	LOBs []LOBValue

	scanner
	statement Statement
}

// Statement is an insert, update or delete as LogMiner spells it.
type Statement struct {
	Op            schemas.Op
	Schema, Table []byte
	// Set holds the values of an insert, or the assignments of an update.
	Set, Where []Term
	// RowID is that of the ROWID term, if there is one.
	RowID []byte
}

// Term is a column with its value.
type Term struct {
	Column []byte
	Value  Literal
}

// numbered reads a name that is a prefix and a number.
func numbered(name []byte, prefix string) (n int, ok bool) {
	digits, ok := bytes.CutPrefix(name, []byte(prefix))
	if !ok {
		return 0, false
	}
	number, err := strconv.ParseUint(string(digits), 10, 32)
	return int(number), err == nil
}

// Parse reads a statement whose continuation rows have been joined. It needs no
// definition of the table, and so serves undo rows and unknown objects too.
func (p *Parser) Parse(text []byte) (*Statement, error) {
	if p.reset(text); p.keyword("Unsupported") {
		return nil, errUnsupported
	}
	p.dml()
	if !p.finished() {
		return nil, errSyntax
	}
	return &p.statement, nil
}

func (p *Parser) reset(text []byte) {
	if cap(p.arena) > maxKeptBytes {
		*p = Parser{}
	}
	p.scanner = scanner{text: text, arena: p.arena[:0]}
	p.statement = Statement{Set: p.statement.Set[:0], Where: p.statement.Where[:0]}
	p.LOBs = p.LOBs[:0]
}

func (p *Parser) dml() {
	s := &p.statement
	switch {
	case p.keyword("insert"):
		s.Op = schemas.OpInsert
		p.expect(p.keyword("into"))
		p.table()
		p.insertion()
	case p.keyword("update"):
		s.Op = schemas.OpUpdate
		p.table()
		if !p.keyword("set") {
			p.expect(p.word() != nil && p.keyword("set"))
		}
		for more := true; more; more = p.symbol(',') {
			s.Set = p.term(s.Set, p.column())
		}
		p.where()
	case p.keyword("delete"):
		s.Op = schemas.OpDelete
		p.expect(p.keyword("from"))
		p.tableWhere()
	default:
		p.fail()
	}
	p.symbol(';')
}

func (p *Parser) table() {
	p.statement.Schema = p.name()
	p.expect(p.symbol('.'))
	p.statement.Table = p.name()
}

// tableWhere reads a table, its alias and its conditions.
func (p *Parser) tableWhere() {
	if p.table(); !p.where() && !p.at("for") && p.word() != nil {
		p.where()
	}
}

func (p *Parser) insertion() {
	s := &p.statement
	p.expect(p.symbol('('))
	// By position, a row of nothing but NULLs has no columns.
	for more := p.peek() != ')'; more; more = p.symbol(',') {
		s.Set = p.appendTerm(s.Set, Term{Column: p.name()})
	}
	p.expect(p.symbol(')') && p.keyword("values") && p.symbol('('))
	for i := range s.Set {
		p.expect(i == 0 || p.symbol(','))
		s.Set[i].Value = p.literal()
	}
	p.expect(p.symbol(')'))
}

func (p *Parser) appendTerm(terms []Term, t Term) []Term {
	p.expect(len(terms) < dictionary.MaxPosition && t.Column != nil)
	return append(terms, t)
}

// column reads a column's name, with or without an alias. ROWID is nil.
func (p *Parser) column() []byte {
	if p.peek() != '"' {
		if p.keyword("ROWID") {
			return nil
		}
		if p.expect(p.word() != nil && p.symbol('.')); p.keyword("ROWID") {
			return nil
		}
	}
	return p.name()
}

func (p *Parser) term(terms []Term, column []byte) []Term {
	p.expect(p.symbol('='))
	return p.appendTerm(terms, Term{column, p.literal()})
}

func (p *Parser) where() bool {
	s := &p.statement
	if !p.keyword("where") {
		return false
	}
	for more := true; more; more = p.keyword("and") {
		switch column := p.column(); {
		case column == nil:
			p.expect(s.RowID == nil && p.symbol('='))
			s.RowID = p.quoted()
		case p.keyword("IS"):
			p.expect(p.keyword("NULL"))
			s.Where = p.appendTerm(s.Where, Term{Column: column})
		default:
			s.Where = p.term(s.Where, column)
		}
	}
	return true
}
