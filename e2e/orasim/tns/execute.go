package tns

import (
	"slices"
	"strings"
)

// Options of an execute call.
const (
	optParse  = 0x01
	optDefine = 0x10
	optCommit = 0x100
)

// Directions of a bind.
const (
	directionOut   = 16
	directionIn    = 32
	directionInOut = 48
)

const (
	flagRepeated = 0x80
	formNational = 2
	// maxCursors is the default of Oracle's OPEN_CURSORS.
	maxCursors = 300
	// inlineLobLimit is the longest LONG of a client that takes LOBs inline.
	inlineLobLimit = 0x3fffffff
)

// cursor is a parsed statement and, while a query is being fetched, its result.
type cursor struct {
	id    int
	sql   string
	binds []Bind // without values
	// outputs marks the binds that a client leaves out when it executes again.
	outputs []bool
	// lobLocators tells that the client wants locators, which are not served.
	lobLocators bool

	columns []Column
	rows    Rows
	fetched int
	repeats repeats
}

func (cur *cursor) closeRows() {
	if cur.rows != nil {
		cur.rows.Close()
		cur.rows = nil
	}
}

// execution is what a call asks of a cursor.
type execution struct {
	// bindSets holds the binds of each iteration.
	bindSets [][]Bind
	prefetch int
	describe bool
	commit   bool
}

func (c *client) cursor(id int) *cursor {
	if c.cursors[id] == nil {
		c.in.abort("cursor %d", id)
	}
	return c.cursors[id]
}

func (c *client) closeCursors() {
	c.in.skip("b")
	for n := c.in.count(); n > 0 && c.in.err == nil; n-- {
		if cur := c.cursors[c.in.uint()]; cur != nil {
			cur.closeRows()
			delete(c.cursors, cur.id)
		}
	}
}

func (c *client) execute() {
	options, id := c.in.uint(), c.in.uint()
	c.in.skip("bibibbi")
	prefetch, longestLong := c.in.uint(), c.in.uint()
	c.in.skip("b")
	bindCount := c.in.count()
	c.in.skip("bbbbbb")
	defineCount := c.in.count()
	c.in.skip("ibb" + "bibii" + "bib" + "bibib" + "bi") // added by field versions 4, 5, 7, 8 and 9
	parse := options&optParse != 0
	if parse {
		if old := c.cursors[id]; old != nil {
			old.closeRows()
		} else {
			id = c.freeCursor()
		}
		c.cursors[id] = &cursor{id: id, sql: string(c.in.value()), lobLocators: longestLong > inlineLobLimit}
	}
	c.in.skip("i")
	count := c.in.count()
	c.in.skip("iiiii")
	query := c.in.uint() == 1
	c.in.skip("iiiii")
	binds := c.descriptors(bindCount + defineCount)
	cur := c.cursor(id)
	if c.in.err != nil {
		return
	}
	if options&optDefine != 0 { // The client has asked for its LOBs as LONGs.
		c.fetch(cur, count)
		return
	}
	cur.binds, cur.outputs = binds, make([]bool, len(binds))
	e := execution{describe: parse, commit: options&optCommit != 0}
	if query {
		e.prefetch, count = max(prefetch, count), 1
	}
	e.bindSets = c.bindSets(cur, count)
	c.run(cur, e)
}

// freeCursor returns an unused id. Clients keep ids in two bytes.
func (c *client) freeCursor() int {
	for {
		c.lastCursor = c.lastCursor%0x7fff + 1
		if c.cursors[c.lastCursor] == nil || len(c.cursors) >= 0x7fff {
			return c.lastCursor
		}
	}
}

func (c *client) reexecute(query bool) {
	cur, count := c.cursor(c.in.uint()), c.in.count()
	c.in.skip("i")
	e := execution{commit: c.in.uint()&1 != 0 && !query}
	if c.in.err != nil {
		return
	}
	if query {
		e.prefetch, count = count, 1
	}
	e.bindSets = c.bindSets(cur, count)
	c.run(cur, e)
}

func (c *client) descriptors(n int) (binds []Bind) {
	for ; n > 0 && c.in.err == nil; n-- {
		b := Bind{Type: Type(c.in.byte()), Repeated: c.in.byte() == flagRepeated}
		c.in.skip("bb")
		b.Size = c.in.uint()
		if c.in.uint() > 0 {
			c.in.abort("PL/SQL table as a bind")
		}
		c.in.skip("idii")
		b.National = c.in.byte() == formNational
		c.in.skip("ii")
		binds = append(binds, b)
	}
	return binds
}

// bindSets reads the values of each iteration. LONGs come last in each.
func (c *client) bindSets(cur *cursor, iterations int) (sets [][]Bind) {
	var short, long []int
	for i, b := range cur.binds {
		switch {
		case b.Type.isLong():
			long = append(long, i)
		case !b.Repeated && !cur.outputs[i]:
			short = append(short, i)
		}
	}
	order := slices.Concat(short, long)
	for n := max(iterations, 1); n > 0 && c.in.err == nil; n-- {
		if len(order) > 0 && c.in.byte() != msgRow {
			c.in.abort("message in place of bind values")
		}
		binds := slices.Clone(cur.binds)
		for _, i := range order {
			binds[i].Value = c.in.value()
		}
		sets = append(sets, binds)
	}
	return sets
}

func (c *client) run(cur *cursor, e execution) {
	if c.in.err != nil {
		return
	}
	cur.closeRows()
	result, err := c.evaluate(cur, e)
	switch {
	case err != nil:
		c.fail(cur.id, err)
	case result.Rows != nil:
		c.startResult(cur, result, e)
	default:
		c.sendOutputs(cur, e.bindSets[0], result.Out)
		c.end(cur.id, result.Affected, nil)
	}
}

func (c *client) evaluate(cur *cursor, e execution) (result Result, err error) {
	if len(c.cursors) > maxCursors {
		return result, &Error{1000, "maximum open cursors exceeded"}
	}
	// go-ora sends this block after each logon, and does without its outputs.
	if strings.Contains(cur.sql, ":p_nls_calendar") {
		return result, nil
	}
	affected := 0
	for _, binds := range e.bindSets {
		if result, err = c.session.Execute(c.link.call, cur.sql, binds); err != nil || result.Rows != nil {
			return result, err
		}
		affected += result.Affected
	}
	result.Affected = affected
	for i, v := range result.Out {
		if i >= len(cur.binds) {
			return result, &Error{1008, "not all variables bound"}
		}
		if len(v) > cur.binds[i].Size {
			return result, &Error{6502, "PL/SQL: numeric or value error: buffer too small"}
		}
	}
	if e.commit {
		err = c.session.Commit(c.link.call)
	}
	return result, err
}

func (c *client) sendOutputs(cur *cursor, binds []Bind, out map[int][]byte) {
	if len(out) == 0 {
		return
	}
	c.header(msgDirections, len(binds))
	for i, b := range binds {
		_, isOutput := out[i]
		switch {
		case !isOutput:
			c.out.bytes(directionIn)
		case b.Value != nil:
			c.out.bytes(directionInOut)
		default:
			c.out.bytes(directionOut)
			cur.outputs[i] = true
		}
	}
	c.out.bytes(msgRow)
	for i, b := range binds {
		// go-ora reads no value for an output that it gave no room.
		if v, ok := out[i]; ok {
			if b.Size > 0 {
				c.out.value(v)
			}
			c.out.int(0) // not truncated
		}
	}
}
