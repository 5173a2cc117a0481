package postgres_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"redoline/pkg/table"
	"redoline/schemas"
)

// A model table has the columns id, u, ref and v. Its id may be the key, u may
// be unique, and ref may refer to any table's id, its own included.
const (
	idColumn = iota
	uColumn
	refColumn
	vColumn
	null = -1
)

type modelRow [4]int

type modelTable struct {
	*table.Table
	parent  *modelTable
	rows    map[int]modelRow
	logsAll bool
}

// model is a source that checks its constraints only at commit, and uses row
// ids again.
type model struct {
	t       *rapid.T
	tables  []*modelTable
	changes []entry
	// A source whose row ids are absent or unsteady checks after each change,
	// or its log would have more than one meaning.
	rowIDs string
}

func (m *model) rowID(id int) string {
	switch m.rowIDs {
	case "absent":
		return ""
	case "unsteady":
		return fmt.Sprint(id, rapid.SampledFrom([]string{"", "", "", " moved"}).Draw(m.t, "place"))
	}
	return fmt.Sprint(id)
}

func drawModel(t *rapid.T) (m *model, ddl string) {
	m = &model{t: t, rowIDs: rapid.SampledFrom([]string{"steady", "steady", "absent", "unsteady"}).Draw(t, "row ids")}
	count := rapid.IntRange(1, 3).Draw(t, "tables")
	keyed := []bool{true}
	for i := range count {
		m.tables, keyed = append(m.tables, &modelTable{rows: map[int]modelRow{}}), append(keyed[:max(i, 1)], rapid.IntRange(0, 3).Draw(t, "keyed") > 0)
	}
	userMade := rapid.Bool().Draw(t, "made by a user")
	var keys string
	for i, mt := range m.tables {
		words, columns := []string{"id", "u", "ref", "v"}, []string{"id int", "u bigint", "ref int", "v numeric", "extra int"}
		if keyed[i] {
			words[idColumn], columns[idColumn] = "id*", "id int PRIMARY KEY"
		}
		if rapid.Bool().Draw(t, "unique") {
			words[uColumn], columns[uColumn] = "u!", "u bigint UNIQUE"
		}
		if p := rapid.IntRange(0, count).Draw(t, "parent"); p < count && keyed[p] {
			mt.parent, words[refColumn] = m.tables[p], fmt.Sprint("ref>t", p)
			keys += fmt.Sprintf("ALTER TABLE t%d ADD FOREIGN KEY (ref) REFERENCES t%d %s;", i, p, rapid.SampledFrom([]string{
				"", "ON DELETE CASCADE", "ON DELETE SET NULL", "ON DELETE RESTRICT", "ON UPDATE CASCADE", "DEFERRABLE INITIALLY DEFERRED",
			}).Draw(t, "action"))
		}
		mt.Table, mt.logsAll = define(fmt.Sprint("t", i), strings.Join(words, " ")), !keyed[i] || rapid.Bool().Draw(t, "logs all")
		ddl += fmt.Sprintf("CREATE TABLE t%d (%s);", i, strings.Join(columns, ", "))
	}
	if !userMade {
		return m, ""
	}
	return m, ddl + keys
}

func modelValue(v int) string {
	if v == null {
		return "-"
	}
	return strconv.Itoa(v)
}

func (row modelRow) text(logged func(column int) bool) string {
	var values []string
	for i, v := range row {
		if logged(i) {
			values = append(values, modelValue(v))
		} else {
			values = append(values, "?")
		}
	}
	return strings.Join(values, ",")
}

func all(int) bool { return true }

func (mt *modelTable) rowIDs() []int { return slices.Sorted(maps.Keys(mt.rows)) }

func (m *model) insert(mt *modelTable, row modelRow) {
	id := 0
	for slices.Contains(mt.rowIDs(), id) {
		id++
	}
	mt.rows[id], m.changes = row, append(m.changes, ins(mt.Table, m.rowID(id), row.text(all)))
}

func (m *model) delete(mt *modelTable, id int) {
	m.changes = append(m.changes, del(mt.Table, m.rowID(id), mt.rows[id].text(func(i int) bool { return mt.logsAll || i == idColumn })))
	delete(mt.rows, id)
}

func (m *model) set(mt *modelTable, id, column, v int) {
	before, after := mt.rows[id], mt.rows[id]
	after[column] = v
	logged := func(i int) bool { return mt.logsAll || i == idColumn || i == column }
	mt.rows[id], m.changes = after, append(m.changes, upd(mt.Table, m.rowID(id), before.text(logged), after.text(logged)))
}

func (m *model) value(column int) int {
	if column == idColumn {
		return rapid.IntRange(0, 6).Draw(m.t, "id")
	}
	return rapid.IntRange(null, 6).Draw(m.t, "value")
}

func (m *model) statement() {
	mt := m.tables[rapid.IntRange(0, len(m.tables)-1).Draw(m.t, "table")]
	ids, column := mt.rowIDs(), rapid.IntRange(idColumn, vColumn).Draw(m.t, "column")
	kinds := []string{"insert", "insert", "update", "update", "delete"}
	if m.rowIDs == "steady" {
		kinds = append(kinds, "shift", "swap")
	}
	kind := rapid.SampledFrom(kinds).Draw(m.t, "statement")
	if len(ids) == 0 || kind == "insert" {
		m.insert(mt, modelRow{m.value(idColumn), m.value(uColumn), m.value(refColumn), m.value(vColumn)})
		return
	}
	switch a := rapid.SampledFrom(ids).Draw(m.t, "row"); kind {
	case "update":
		m.set(mt, a, column, m.value(column))
	case "delete":
		m.delete(mt, a)
	case "shift":
		for _, id := range ids {
			m.set(mt, id, column, mt.rows[id][column]+1)
		}
	case "swap":
		b, first := rapid.SampledFrom(ids).Draw(m.t, "other row"), mt.rows[a][column]
		m.set(mt, a, column, mt.rows[b][column])
		m.set(mt, b, column, first)
	}
}

func (mt *modelTable) holders(column, v int) (n int) {
	for _, row := range mt.rows {
		if row[column] == v {
			n++
		}
	}
	return n
}

// mend makes the constraints hold again.
func (m *model) mend() {
	for _, mt := range m.tables {
		for _, id := range mt.rowIDs() {
			if len(mt.Key) > 0 && mt.holders(idColumn, mt.rows[id][idColumn]) > 1 {
				m.delete(mt, id)
			} else if u := mt.rows[id][uColumn]; len(mt.UniqueKeys) > 0 && u != null && mt.holders(uColumn, u) > 1 {
				m.set(mt, id, uColumn, null)
			}
		}
	}
	for _, mt := range m.tables {
		for _, id := range mt.rowIDs() {
			if ref := mt.rows[id][refColumn]; mt.parent != nil && ref != null && mt.parent.holders(idColumn, ref) == 0 {
				targets := []int{null}
				for _, p := range mt.parent.rowIDs() {
					targets = slices.Insert(targets, 0, mt.parent.rows[p][idColumn])
				}
				m.set(mt, id, refColumn, rapid.SampledFrom(targets).Draw(m.t, "new parent"))
			}
		}
	}
}

func (m *model) transaction() []entry {
	m.changes = nil
	for range rapid.IntRange(1, 6).Draw(m.t, "statements") {
		if m.rowIDs == "steady" {
			m.statement()
		} else {
			m.checkedStatement()
			m.checkedStatement()
		}
	}
	m.mend()
	return m.changes
}

// checkedStatement undoes a statement that breaks a constraint.
func (m *model) checkedStatement() {
	var before []map[int]modelRow
	for _, mt := range m.tables {
		before = append(before, maps.Clone(mt.rows))
	}
	logged := len(m.changes)
	m.statement()
	if m.mend(); len(m.changes) == logged+1 {
		return
	}
	m.changes = m.changes[:logged]
	for i, mt := range m.tables {
		mt.rows = before[i]
	}
}

// alteration changes a table's definition or purges its rows, and mends what that breaks.
func (m *model) alteration(p *publisher) []entry {
	mt := m.tables[rapid.IntRange(0, len(m.tables)-1).Draw(m.t, "table")]
	before, after := mt.Table, new(*mt.Table)
	after.Columns, after.ForeignKeys = slices.Clone(after.Columns), slices.Clone(after.ForeignKeys)
	column, v := rapid.IntRange(idColumn, vColumn).Draw(m.t, "column"), m.value(vColumn)
	stored := value(integer, modelValue(v))
	descents := map[int]schemas.Descent{}
	var purges []schemas.Purge
	purge := func(purge schemas.Purge, takes func(held int) bool) {
		after, purges = before, []schemas.Purge{purge}
		maps.DeleteFunc(mt.rows, func(_ int, row modelRow) bool { return takes(row[column]) })
	}
	switch rapid.SampledFrom([]string{"rename", "widen", "replace", "drop unique", "truncate", "range", "list"}).Draw(m.t, "alteration") {
	case "rename":
		if after.Name.Table += "r"; mt.parent == mt {
			after.ForeignKeys[0].Parent = after.Name
		}
	case "widen":
		after.Columns[column].Type = long
	case "replace":
		descents[vColumn] = schemas.Descent{From: schemas.Added, Fill: stored}
		for id, row := range mt.rows {
			row[vColumn] = v
			mt.rows[id] = row
		}
	case "drop unique":
		after.UniqueKeys = nil
	case "truncate":
		purge(schemas.Purge{}, func(int) bool { return true })
	case "range":
		purge(schemas.Purge{Columns: []int{column}, Low: schemas.Row{stored}}, func(held int) bool { return held == null || v != null && held >= v })
	case "list":
		purge(schemas.Purge{Columns: []int{column}, List: []schemas.Row{{stored}}}, func(held int) bool { return held == v })
	}
	mt.Table, m.changes = after, []entry{p.alter(before, after, descents, purges...)}
	m.mend()
	return m.changes
}

func (mt *modelTable) content() string {
	var rows []string
	for _, row := range mt.rows {
		rows = append(rows, row.text(all))
	}
	slices.Sort(rows)
	return strings.Join(rows, " ")
}

// The memory decides the path: large groups, a group for each transaction, or
// slices that fall back on the disk. A failure prints its -rapid.seed.
func TestEveryPathEqualsTheSource(t *testing.T) {
	t.Parallel()
	base := newRoute(t)
	rapid.Check(t, func(t *rapid.T) {
		r := base.reuse(t)
		defer r.close()
		m, ddl := drawModel(t)
		r.exec(ddl)
		var tables []*table.Table
		for _, mt := range m.tables {
			tables = append(tables, mt.Table)
		}
		r.selects(tables...)
		for range 3 {
			r.memory = rapid.SampledFrom([]int64{0, 0, 30_000, 9000, tiny}).Draw(t, "memory")
			for range rapid.IntRange(1, 4).Draw(t, "transactions") {
				r.commit(m.transaction()...)
				if rapid.IntRange(0, 3).Draw(t, "alters") == 3 {
					r.commit(m.alteration(r.publisher)...)
				}
			}
			r.apply()
			for _, mt := range m.tables {
				r.expect("SELECT id, u, ref, v FROM "+mt.Name.Table, mt.content())
			}
		}
	})
}
