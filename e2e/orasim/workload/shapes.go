package workload

import (
	"fmt"
	"slices"
	"strings"

	"redoline/e2e/orasim/datum"
	"redoline/e2e/orasim/engine"
	"redoline/e2e/orasim/redolog"
)

const (
	shapeClients      = 5
	shapeRollbackOdds = 8
)

// shapeTable is a table that gets random statements. Its first column is a serial number.
type shapeTable struct {
	*engine.Table
	columns []typedColumn
	// rows holds rows in order of insertion, whether or not they still exist.
	rows   []*engine.Row
	lastID int64
}

func runShapes(r *run) {
	long := func(n int) []typedColumn {
		return numbered(n, typedColumn{"TEXT", "VARCHAR2(4000)", textUpTo(4000)},
			typedColumn{"COUNTER", "NUMBER(9)", fixedPoint(9, 0)}, typedColumn{"BYTES", "RAW(2000)", rawUpTo(2000)})
	}
	wide := func(n int) []typedColumn {
		return numbered(n, typedColumn{"N", "NUMBER(9)", fixedPoint(9, 0)}, typedColumn{"S", "VARCHAR2(6)", textUpTo(6)})
	}
	growing := numbered(4, typedColumn{"N", "NUMBER(4)", fixedPoint(4, 0)}, typedColumn{"TEXT", "VARCHAR2(600)", textUpTo(600)})
	key := []string{"ID"}
	tables := []*shapeTable{
		newShapeTable(r, engine.Definition{Name: "ALL_TYPES", Key: key}, everyType),
		newShapeTable(r, engine.Definition{Name: "GROWING", Key: key}, growing),
		newShapeTable(r, engine.Definition{Name: "KEYLESS"}, growing),
		newShapeTable(r, engine.Definition{Name: "WIDE", Key: key}, wide(599)),
		newShapeTable(r, engine.Definition{Name: "WIDE_LOGGED", Key: key, LogAllColumns: true}, wide(345)),
		newShapeTable(r, engine.Definition{Name: "CHAINED", Key: key, BlockSize: 2048}, long(4)),
		newShapeTable(r, engine.Definition{Name: "CHAINED_LOGGED", Key: key, LogAllColumns: true, BlockSize: 16384}, long(19)),
	}
	logDDL(r)
	r.interleave(shapeClients, func(c *client) {
		for range 1 + r.random.IntN(8) {
			if r.oneIn(8) {
				c.regret(func() {
					for range 1 + r.random.IntN(4) {
						pick(r.random, tables).statement(c)
					}
				})
			}
			pick(r.random, tables).statement(c)
		}
		c.finish(shapeRollbackOdds)
	})
}

// numbered returns n columns that take the given kinds in turn.
func numbered(n int, kinds ...typedColumn) []typedColumn {
	columns := make([]typedColumn, n)
	for i := range columns {
		columns[i] = kinds[i%len(kinds)]
		columns[i].name += fmt.Sprint(i + 2)
	}
	return columns
}

func newShapeTable(r *run, def engine.Definition, columns []typedColumn) *shapeTable {
	def.Schema, def.Columns = "APP", []engine.Column{required("ID", "NUMBER(10)")}
	for _, column := range columns {
		def.Columns = append(def.Columns, optional(column.name, column.typ))
	}
	return &shapeTable{Table: r.create(def), columns: columns}
}

// logDDL writes a statement of several fragments and a short one. They concern
// a table outside APP, so the dictionary holds for all the logs.
func logDDL(r *run) {
	var columns []string
	for i := range 400 {
		columns = append(columns, fmt.Sprintf(`"größe_%d" NUMBER(10)`, i))
	}
	session := r.db.Connect()
	ddl := redolog.DDL{Schema: "OTHER", Name: "SCRATCH", Object: 72000}
	ddl.Command, ddl.Text = redolog.CreateTable, "CREATE TABLE other.scratch ("+strings.Join(columns, ", ")+")"
	r.fail(session.DDL(ddl))
	ddl.Command, ddl.Text = redolog.DropTable, "DROP TABLE other.scratch PURGE"
	r.fail(session.DDL(ddl))
}

func (t *shapeTable) statement(c *client) {
	kind := c.random.IntN(20)
	rows := t.visibleRows(c)
	switch {
	case kind < 4 || len(rows) == 0:
		t.insert(c, 1)
	case kind < 5:
		t.insert(c, 2+c.random.IntN(6))
	case kind < 7:
		c.delete(rows[0])
	case kind < 8:
		c.delete(rows...)
	case kind < 9:
		c.lock(rows[0])
	case kind < 10:
		c.update(rows[0], set(0, t.nextID()))
	case kind < 12:
		t.emptyLastColumn(c, rows[0])
	default:
		t.update(c, rows[0])
	}
}

// visibleRows returns a few neighbouring rows. It favours recent ones, so that
// a row goes through several updates.
func (t *shapeTable) visibleRows(c *client) []*engine.Row {
	from := max(0, len(t.rows)-1-c.random.IntN(40))
	rows := slices.Clone(t.rows[from:min(from+4, len(t.rows))])
	return slices.DeleteFunc(rows, func(r *engine.Row) bool { return c.session.Read(r) == nil })
}

func (t *shapeTable) nextID() datum.Value {
	t.lastID++
	return datum.Int(t.lastID)
}

// draw returns a value, or NULL, for the column with the given index.
func (t *shapeTable) draw(c *client, column int) datum.Value {
	if c.oneIn(5) {
		return datum.Value{}
	}
	return t.columns[column-1].draw(c.random)
}

func (t *shapeTable) insert(c *client, n int) {
	list := make([]engine.Values, n)
	for i := range list {
		values := make(engine.Values, len(t.Columns))
		values[0] = t.nextID()
		width := len(values)
		if c.oneIn(3) {
			width = 1 + c.random.IntN(width)
		}
		for column := 1; column < width; column++ {
			values[column] = t.draw(c, column)
		}
		list[i] = values
		if i > 0 && len(t.Key) == 0 && c.oneIn(2) {
			list[i] = list[i-1]
		}
	}
	inserted := c.insert(t.Table, list...)
	t.rows = append(t.rows, inserted...)
}

func (t *shapeTable) update(c *client, row *engine.Row) {
	assignments := make([]engine.Assignment, 1+c.random.IntN(pick(c.random, []int{1, 3, 8})))
	for i := range assignments {
		column := 1 + c.random.IntN(len(t.columns))
		assignments[i] = set(column, t.draw(c, column))
	}
	c.update(row, assignments...)
}

func (t *shapeTable) emptyLastColumn(c *client, row *engine.Row) {
	values := c.session.Read(row)
	last := len(values) - 1
	for last > 1 && values[last].IsNull() {
		last--
	}
	c.update(row, set(last, datum.Value{}))
}
