// Package sqltext reads Oracle SQL: tokens, types, expressions and queries.
// Other statements are read by their executors, with a Parser's primitives.
// Failures are raised.
package sqltext

import (
	"slices"
	"strings"

	"redoline/e2e/orasim/raise"
)

// TokenKind is a class of token.
type TokenKind byte

// The kinds of token.
const (
	End TokenKind = iota
	// Word is a keyword or a name, in upper case.
	Word
	QuotedName
	String
	NationalString
	Numeral
	Placeholder
	Symbol
)

// Token is a piece of a statement, without its quotes.
type Token struct {
	Kind TokenKind
	Text string
	// from and to are its place in the statement.
	from, to int
	ordinal  int
}

// Parser is a cursor over the tokens of one statement.
type Parser struct {
	// Hints holds the text of the optimizer hints, in upper case.
	Hints string
	// Placeholders holds the names of the binds, one for each occurrence.
	Placeholders []string
	// At is the index of the next token. It can be set back to an earlier value.
	At int

	text   string
	tokens []Token
	depth  int
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= 0x80 }

func inWord(c byte) bool { return isLetter(c) || isDigit(c) || c == '_' || c == '$' || c == '#' }

func span(text string, from int, in func(byte) bool) int {
	for from < len(text) && in(text[from]) {
		from++
	}
	return from
}

// NewParser cuts text into tokens.
func NewParser(text string) *Parser {
	p := &Parser{text: text}
	for at := 0; at < len(text); {
		switch rest := text[at:]; {
		case rest[0] <= ' ':
			at++
		case strings.HasPrefix(rest, "--"):
			at = span(text, at, func(c byte) bool { return c != '\n' })
		case strings.HasPrefix(rest, "/*"):
			comment := until(rest[2:], "*/", 1742)
			if at += len(comment) + 4; strings.HasPrefix(comment, "+") {
				p.Hints += strings.ToUpper(comment)
			}
		default:
			t, size := scan(rest)
			t.from, t.to, t.ordinal = at, at+size, len(p.Placeholders)
			if t.Kind == Placeholder {
				p.Placeholders = append(p.Placeholders, t.Text)
			}
			p.tokens, at = append(p.tokens, t), t.to
		}
	}
	p.tokens = append(p.tokens, Token{from: len(text), to: len(text)})
	return p
}

func until(text, end string, code int) string {
	before, _, found := strings.Cut(text, end)
	if !found {
		raise.ORA(code, "a closing %s is missing", end)
	}
	return before
}

var (
	pairs   = []string{"||", "<=", ">=", "<>", "!=", "^=", "=>", ":=", ".."}
	closers = strings.NewReplacer("[", "]", "(", ")", "{", "}", "<", ">")
)

func scan(text string) (Token, int) {
	c, next := text[0], byte(0)
	if len(text) > 1 {
		next = text[1]
	}
	switch {
	case c == '\'':
		end := 1 + len(until(text[1:], "'", 1756))
		for strings.HasPrefix(text[end:], "''") {
			end += 2 + len(until(text[end+2:], "'", 1756))
		}
		return Token{Kind: String, Text: strings.ReplaceAll(text[1:end], "''", "'")}, end + 1
	case c|0x20 == 'n' && next == '\'':
		t, size := scan(text[1:])
		return Token{Kind: NationalString, Text: t.Text}, size + 1
	case c|0x20 == 'q' && next == '\'' && len(text) > 2:
		body := until(text[3:], closers.Replace(text[2:3])+"'", 1756)
		return Token{Kind: String, Text: body}, len(body) + 5
	case c == '"':
		name := until(text[1:], `"`, 1740)
		if name == "" {
			raise.ORA(1741, "illegal zero-length identifier")
		}
		return Token{Kind: QuotedName, Text: name}, len(name) + 2
	case isLetter(c):
		end := span(text, 0, inWord)
		return Token{Kind: Word, Text: strings.ToUpper(text[:end])}, end
	case c == ':' && inWord(next):
		end := span(text, 1, inWord)
		return Token{Kind: Placeholder, Text: strings.ToUpper(text[1:end])}, end
	case isDigit(c), c == '.' && isDigit(next):
		end := numeralSize(text)
		return Token{Kind: Numeral, Text: strings.ToUpper(text[:end])}, end
	case next != 0 && slices.Contains(pairs, text[:2]):
		return Token{Kind: Symbol, Text: text[:2]}, 2
	}
	return Token{Kind: Symbol, Text: text[:1]}, 1
}

func numeralSize(text string) int {
	end := span(text, 0, isDigit)
	if strings.HasPrefix(text[end:], ".") && !strings.HasPrefix(text[end:], "..") {
		end = span(text, end+1, isDigit)
	}
	if end+1 < len(text) && text[end]|0x20 == 'e' {
		digits := end + 1
		if text[digits] == '+' || text[digits] == '-' {
			digits++
		}
		if last := span(text, digits, isDigit); last > digits {
			end = last
		}
	}
	if end < len(text) && strings.IndexByte("fFdD", text[end]) >= 0 && span(text, end, inWord) == end+1 {
		end++
	}
	return end
}

// Peek returns the token n after the next one.
func (p *Parser) Peek(n int) Token { return p.tokens[min(p.At+n, len(p.tokens)-1)] }

// Next consumes a token.
func (p *Parser) Next() Token {
	t := p.Peek(0)
	if t.Kind == End {
		p.Fail("more")
	}
	p.At++
	return t
}

// Sees returns the first of the phrases that comes next, or "". A phrase is
// keywords and symbols with blanks between them.
func (p *Parser) Sees(phrases ...string) string {
next:
	for _, phrase := range phrases {
		for i, rest := 0, phrase; rest != ""; i++ {
			var word string
			word, rest, _ = strings.Cut(rest, " ")
			if t := p.Peek(i); t.Text != word || t.Kind != Word && t.Kind != Symbol {
				continue next
			}
		}
		return phrase
	}
	return ""
}

// Choose consumes and returns what Sees does.
func (p *Parser) Choose(phrases ...string) string {
	phrase := p.Sees(phrases...)
	if phrase != "" {
		p.At += 1 + strings.Count(phrase, " ")
	}
	return phrase
}

// Accept consumes one of the phrases if it comes next.
func (p *Parser) Accept(phrases ...string) bool { return p.Choose(phrases...) != "" }

// Expect consumes and returns one of the phrases.
func (p *Parser) Expect(phrases ...string) string {
	phrase := p.Choose(phrases...)
	if phrase == "" {
		p.Fail(strings.Join(phrases, " or "))
	}
	return phrase
}

// Finish refuses whatever is left.
func (p *Parser) Finish() {
	if p.Peek(0).Kind != End {
		raise.ORA(933, "SQL command not properly ended, or not simulated, at %.40q", p.text[p.Peek(0).from:])
	}
}

// Fail refuses the statement at the next token.
func (p *Parser) Fail(expected string) {
	raise.ORA(900, "invalid SQL statement, or not simulated: expected %s at %.40q", expected, p.text[p.Peek(0).from:])
}

// Since returns the statement's text from the token with the given index to the last one consumed.
func (p *Parser) Since(start int) string { return p.text[p.tokens[start].from:p.tokens[p.At-1].to] }

var reserved = strings.Fields(`ALL AND ANY AS ASC BETWEEN BY CHECK COLUMN COMMENT CONNECT CREATE DATE DEFAULT DELETE DESC DISTINCT
	DROP ELSE EXISTS FILE FOR FROM GRANT GROUP HAVING IN INDEX INSERT INTERSECT INTO IS LIKE MINUS MODE NOT NULL NUMBER OF ON OR ORDER
	ROW ROWS SELECT SESSION SET SIZE START TABLE THEN TO UNION UNIQUE UPDATE VALUES VIEW WHERE WITH`)

func (t Token) isName() bool {
	if t.Kind != Word {
		return t.Kind == QuotedName
	}
	_, isReserved := slices.BinarySearch(reserved, t.Text)
	return !isReserved
}

// Name consumes an identifier.
func (p *Parser) Name() string {
	if !p.Peek(0).isName() {
		p.Fail("a name")
	}
	return p.Next().Text
}

// Names consumes identifiers in parentheses.
func (p *Parser) Names() (names []string) {
	p.Group(func() { names = append(names, p.Name()) })
	return names
}

// ObjectName is a name that may have a schema.
type ObjectName struct{ Schema, Name string }

// ObjectName consumes a name that may have a schema.
func (p *Parser) ObjectName() ObjectName {
	name := p.Name()
	if p.Accept(".") {
		return ObjectName{name, p.Name()}
	}
	return ObjectName{Name: name}
}

// List calls item for each element of a list with commas.
func (p *Parser) List(item func()) {
	for item(); p.Accept(","); {
		item()
	}
}

// Group is List within parentheses.
func (p *Parser) Group(item func()) {
	p.Expect("(")
	p.List(item)
	p.Expect(")")
}

// Skip consumes a token, or a pair of parentheses with all between them.
func (p *Parser) Skip() {
	for open := 0; ; {
		switch p.Sees("(", ")") {
		case "(":
			open++
		case ")":
			open--
		}
		if p.Next(); open <= 0 {
			return
		}
	}
}

// Nest guards a recursive rule against input that would exhaust the stack: defer p.Nest()().
func (p *Parser) Nest() func() {
	const maxDepth = 200
	if p.depth++; p.depth > maxDepth {
		p.Fail("less nesting")
	}
	return func() { p.depth-- }
}
