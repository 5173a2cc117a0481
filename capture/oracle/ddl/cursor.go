package ddl

import (
	"slices"
	"strings"

	"redoline/pkg/table"
)

// cursor reads tokens. A method that does not find what it looks for consumes nothing.
type cursor struct{ rest []token }

func (c *cursor) done() bool { return len(c.rest) == 0 }

func (c *cursor) peek() token {
	if c.done() {
		return token{}
	}
	return c.rest[0]
}

func (c *cursor) next() token {
	t := c.peek()
	c.rest = c.rest[min(1, len(c.rest)):]
	return t
}

// accept consumes the first of the phrases that comes next. A phrase is
// keywords or symbols with a blank between them; "(" stands for a whole group.
func (c *cursor) accept(phrases ...string) bool {
	for _, phrase := range phrases {
		ahead, matches := *c, true
		for want := range strings.SplitSeq(phrase, " ") {
			t := ahead.next()
			if matches = (t.kind == word || t.kind == symbol) && t.text == want || t.kind == group && want == "("; !matches {
				break
			}
		}
		if matches {
			*c = ahead
			return true
		}
	}
	return false
}

// at reports whether one of the phrases comes next.
func (c cursor) at(phrases ...string) bool { return c.accept(phrases...) }

// seek consumes all up to the end of the first phrase found outside parentheses.
func (c *cursor) seek(phrases ...string) bool {
	for ahead := *c; !ahead.done(); ahead.next() {
		if ahead.accept(phrases...) {
			*c = ahead
			return true
		}
	}
	return false
}

// has reports whether one of the phrases is ahead, outside parentheses.
func (c cursor) has(phrases ...string) bool { return c.seek(phrases...) }

// until consumes and returns all before the first of the phrases.
func (c *cursor) until(phrases ...string) cursor {
	start := *c
	for !c.done() && !c.at(phrases...) {
		c.next()
	}
	return c.since(start)
}

// since returns what c has consumed since it was at start.
func (c *cursor) since(start cursor) cursor { return cursor{start.rest[:len(start.rest)-len(c.rest)]} }

// name returns "" if no name is next.
func (c *cursor) name() string {
	if k := c.peek().kind; k != word && k != quoted {
		return ""
	}
	return c.next().text
}

// qualified reads a name with or without its schema.
func (c *cursor) qualified() table.Name {
	first := c.name()
	if c.accept(".") {
		return table.Name{Schema: first, Table: c.name()}
	}
	return table.Name{Table: first}
}

func (c *cursor) group() (inner cursor, ok bool) {
	if c.peek().kind != group {
		return cursor{}, false
	}
	return cursor{c.next().inner}, true
}

// items cuts all that is left at its commas.
func (c cursor) items() (items []cursor) {
	for more := !c.done(); more; more = c.accept(",") {
		items = append(items, c.until(","))
	}
	return items
}

// names reads "(a, b)", and returns nil for anything else.
func (c *cursor) names() (names []string) {
	ahead := *c
	list, _ := ahead.group()
	for _, item := range list.items() {
		name := item.name()
		if name == "" || !item.done() || slices.Contains(names, name) {
			return nil
		}
		names = append(names, name)
	}
	*c = ahead
	return names
}

// source returns what is left as SQL.
func (c cursor) source() string {
	var sql strings.Builder
	for i, t := range c.rest {
		if i > 0 && t.spaced {
			sql.WriteByte(' ')
		}
		sql.WriteString(t.source)
	}
	return sql.String()
}
