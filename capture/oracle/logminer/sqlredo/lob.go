package sqlredo

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/redo"
	"redoline/schemas"
)

// Action is what a row does to a LOB, an XML document or an extended string.
type Action uint8

// The actions.
const (
	Select    Action = iota // only picks the column for the rows that follow
	Write                   // puts Data, of Amount units, at Offset
	Trim                    // keeps the first Amount units
	Erase                   // blanks Amount units from Offset
	AppendXML               // adds Data to the document
	NullXML                 // makes the document NULL
)

// Unselected is the Column of a change to what an earlier row selected.
const Unselected = -2

// LOBChange is a step in changing a value that is stored apart from its row.
// Its units are bytes, or for text code points, and offsets count from 1.
type LOBChange struct {
	Action Action
	// Column is an index into the layout's columns, [dictionary.Ignored] or [Unselected].
	Column         int
	Offset, Amount int64
	// Data is UTF-8, unless LogMiner gave it in hexadecimal and Binary is set.
	Data   []byte
	Binary bool
}

var errAmount error = redo.Gap("a LOB's data in LogMiner's text is not as long as the text says")

// LOB reads a row of LogMiner that selects, writes, trims or erases a LOB, that
// begins or writes an XML document, or that begins or writes an extended string.
// If it selects a column, row becomes an update that changes nothing, with the
// columns that identify the row. If not, row is left alone.
func (p *Parser) LOB(text []byte, layout *dictionary.Layout, row *redo.Row) (LOBChange, error) {
	p.reset(text)
	c := LOBChange{Column: Unselected}
	var column []byte
	var err error
	switch {
	case p.keyword("XML DOC BEGIN"):
		p.expect(p.symbol(':'))
		column = p.selection()
	case p.keyword("XML_REDO"):
		err = p.xml(&c)
	case p.keyword("DECLARE"):
		p.skipPast("BEGIN")
		if p.at("select") {
			column = p.selection()
		} else {
			column = p.extendedString()
		}
		err = p.action(&c)
	default:
		err = p.action(&c)
		p.expect(c.Action != Select)
	}
	switch {
	case !p.finished():
		return LOBChange{}, errSyntax
	case err != nil || column == nil:
		return c, err
	}
	var known bool
	if c.Column, known = layout.Index(column); !known {
		position, _ := numbered(column, "COL ")
		c.Column = slices.IndexFunc(layout.Columns, func(c dictionary.Column) bool { return c.Position == position })
		known = c.Column >= 0
	}
	if !known {
		return LOBChange{}, columnGap(column, "the table is not known to have it")
	}
	p.statement.Op = schemas.OpUpdate
	return c, p.bind(layout, row)
}

func (p *Parser) selection() (column []byte) {
	p.expect(p.keyword("select"))
	column = p.column()
	p.expect(column != nil && (!p.keyword("into") || p.word() != nil) && p.keyword("from"))
	p.tableWhere()
	p.expect(!p.keyword("for") || p.keyword("update"))
	p.symbol(';')
	return column
}

func (p *Parser) assignment() { p.expect(p.symbol(':') && p.symbol('=')) }

// extendedString reads the update, held in a string, that is run once the
// writes that follow have built its one value.
func (p *Parser) extendedString() (column []byte) {
	p.expect(p.keyword("DBMS_LOB.CreateTemporary"))
	p.skipPast(";")
	p.expect(p.keyword("Stmt"))
	p.assignment()
	update := p.quoted()
	rest := p.text
	p.text = update
	p.dml()
	s := &p.statement
	if !p.finished() || s.Op != schemas.OpUpdate || len(s.Set) != 1 || s.Set[0].Value.Form != variable {
		p.fail()
		return nil
	}
	p.text = rest
	p.symbol(';')
	column, s.Set = s.Set[0].Column, s.Set[:0]
	return column
}

// action reads a call of DBMS_LOB, with the assignment before it, if one is there.
func (p *Parser) action(c *LOBChange) (err error) {
	switch {
	case p.keyword("e_len"):
		p.assignment()
		c.Action, c.Amount = Erase, p.integer()
		p.expect(p.symbol(';'))
		p.call("dbms_lob.erase")
		p.expect(p.keyword("e_len") && p.symbol(','))
		c.Offset = p.integer()
	case p.at("dbms_lob.trim"):
		p.call("dbms_lob.trim")
		c.Action, c.Amount = Trim, p.integer()
	case p.keyword("buf_c") || p.keyword("buf_nc") || p.keyword("buf_b"):
		p.assignment()
		err = p.data(c)
		p.expect(p.symbol(';'))
		p.call("dbms_lob.write")
		c.Action, c.Amount = Write, p.integer()
		p.expect(p.symbol(','))
		c.Offset = p.integer()
		p.expect(c.Offset > 0 && p.symbol(',') && p.word() != nil)
		if err == nil && c.Amount != c.units() {
			err = errAmount
		}
	}
	p.expect(c.Action == Select || p.symbol(')') && p.symbol(';'))
	p.expect(!p.keyword("END") || p.symbol(';'))
	return err
}

// call reads up to a procedure's second argument. The first is the locator.
func (p *Parser) call(procedure string) {
	p.expect(p.keyword(procedure) && p.symbol('(') && p.word() != nil && p.symbol(','))
}

func (c *LOBChange) units() int64 {
	if c.Binary {
		return int64(len(c.Data))
	}
	return int64(utf8.RuneCount(c.Data))
}

func isText(l *Literal) bool { return (l.Form == String || l.Form == Unicode) && utf8.Valid(l.Text) }

func (p *Parser) data(c *LOBChange) (err error) {
	l := p.literal()
	if c.Data, c.Binary = l.Text, l.Form == Hex; c.Binary {
		c.Data, err = p.unhex(&l)
	}
	if err != nil || !c.Binary && !isText(&l) {
		return errSyntax
	}
	return nil
}

// xml reads a part of a document. Its apostrophes may or may not be doubled, so
// only the amount that follows can tell what a part that has any holds.
func (p *Parser) xml(c *LOBChange) (err error) {
	p.assignment()
	c.Action = AppendXML
	var verbatim []byte
	switch {
	case p.keyword("NULL"):
		c.Action = NullXML
	case p.peek() == '\'':
		end := max(1, bytes.LastIndexByte(p.text, '\''))
		verbatim = p.text[1:end]
		inner := scanner{text: p.text[:min(end+1, len(p.text))], arena: p.arena}
		if c.Data = inner.quoted(); !inner.finished() {
			c.Data = nil
		}
		p.arena, p.text = inner.arena, p.text[min(end+1, len(p.text)):]
		p.expect(len(verbatim) > 0 && utf8.Valid(verbatim))
	default:
		err = p.data(c)
	}
	if p.keyword("amount"); p.symbol(':') {
		c.Amount = p.integer()
	}
	if bytes.IndexByte(verbatim, '\'') < 0 {
		return err
	}
	if c.Amount == int64(len(verbatim)) {
		c.Data = verbatim
	}
	// Beyond ASCII the amount may count bytes or characters.
	if c.Data == nil || c.Amount != c.units() || c.Amount != int64(len(c.Data)) {
		return errAmount
	}
	return nil
}
