package ddl

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A statement past any of these limits is read no further.
const (
	maxBytes  = 4 << 20
	maxTokens = 100_000
	maxDepth  = 100
	// maxParts bounds the clauses of ALTER TABLE, and the partitions that one names.
	maxParts = 1000
)

type kind uint8

const (
	word   kind = iota + 1 // text is in upper case
	quoted                 // a name in double quotes
	text                   // a string, with its quotes undone
	number
	symbol
	group // the tokens between two parentheses
)

type token struct {
	kind   kind
	spaced bool // a blank or a comment comes before it
	text   string
	source string
	inner  []token
}

type lexer struct {
	rest   string
	count  int
	broken bool
}

// tokenize returns as many tokens as it could read, and whether that was all.
func tokenize(sql string) (tokens cursor, whole bool) {
	l := lexer{rest: strings.TrimRight(sql[:min(len(sql), maxBytes)], "\x00")}
	c := cursor{l.tokens(0)}
	for n := len(c.rest) - 1; n >= 0 && c.rest[n].kind == symbol && (c.rest[n].text == ";" || c.rest[n].text == "/"); n-- {
		c.rest = c.rest[:n]
	}
	return c, !l.broken && len(sql) <= maxBytes
}

func (l *lexer) tokens(depth int) (tokens []token) {
	for !l.broken {
		spaced := l.skipSpace()
		if l.rest == "" || l.rest[0] == ')' {
			l.broken = l.broken || (l.rest == "") != (depth == 0)
			l.rest = strings.TrimPrefix(l.rest, ")")
			break
		}
		if l.count++; l.count > maxTokens || depth > maxDepth {
			l.broken = true
			break
		}
		start := l.rest
		t := l.token(depth)
		t.spaced, t.source = spaced, start[:len(start)-len(l.rest)]
		tokens = append(tokens, t)
	}
	return tokens
}

func (l *lexer) skipSpace() (skipped bool) {
	for size := len(l.rest); ; {
		switch l.rest = strings.TrimLeftFunc(l.rest, unicode.IsSpace); {
		case strings.HasPrefix(l.rest, "--"):
			_, l.rest, _ = strings.Cut(l.rest, "\n")
		case strings.HasPrefix(l.rest, "/*"):
			l.until(2, "*/")
		default:
			return len(l.rest) < size
		}
	}
}

// until skips some bytes, and takes what lies between them and end.
func (l *lexer) until(skip int, end string) string {
	taken, rest, found := strings.Cut(l.rest[min(skip, len(l.rest)):], end)
	l.rest, l.broken = rest, l.broken || !found
	return taken
}

func (l *lexer) take(size int) string {
	taken := l.rest[:size]
	l.rest = l.rest[size:]
	return taken
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func endsWord(r rune) bool {
	if r >= utf8.RuneSelf {
		return unicode.IsSpace(r)
	}
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_$#", r)
}

func (l *lexer) token(depth int) token {
	first, size := utf8.DecodeRuneInString(l.rest)
	switch {
	case first == '(':
		l.take(1)
		return token{kind: group, inner: l.tokens(depth + 1)}
	case first == '"':
		return token{kind: quoted, text: l.until(1, `"`)}
	case first == '\'':
		return l.plainString()
	case isDigit(l.rest[0]) || first == '.' && len(l.rest) > 1 && isDigit(l.rest[1]):
		return l.number()
	case endsWord(first):
		return token{kind: symbol, text: l.take(size)}
	}
	if size = strings.IndexFunc(l.rest, endsWord); size < 0 {
		size = len(l.rest)
	}
	name := strings.ToUpper(l.take(size))
	if strings.HasPrefix(l.rest, "'") {
		switch name {
		case "N":
			return l.plainString()
		case "Q", "NQ":
			return l.delimitedString()
		}
	}
	return token{kind: word, text: name}
}

func (l *lexer) plainString() token {
	var parts []string
	for strings.HasPrefix(l.rest, "'") {
		parts = append(parts, l.until(1, "'"))
	}
	return token{kind: text, text: strings.Join(parts, "'")}
}

// delimitedString reads the part of q'[it's]' after the q.
func (l *lexer) delimitedString() token {
	delimiter, size := utf8.DecodeRuneInString(l.rest[1:])
	if i := strings.IndexRune("([{<", delimiter); i >= 0 {
		delimiter = rune(")]}>"[i])
	}
	return token{kind: text, text: l.until(1+size, string(delimiter)+"'")}
}

// number takes the letters after the digits too, as in 1e-3, 1.5f and 64K.
func (l *lexer) number() token {
	size := 1
	for ; size < len(l.rest); size++ {
		c := l.rest[size]
		sign := (c == '+' || c == '-') && l.rest[size-1]|0x20 == 'e'
		if !sign && !isDigit(c) && c != '.' && (c|0x20)-'a' >= 26 {
			break
		}
	}
	return token{kind: number, text: l.take(size)}
}
