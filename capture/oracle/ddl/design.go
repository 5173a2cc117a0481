package ddl

import (
	"strings"
	"unicode/utf8"

	"redoline/pkg/table"
)

// roomiest gives for each kind of column the types that its constants are read
// as. A partition's bound need not fit its column.
var roomiest = map[table.Kind][]string{
	table.Boolean: {"BOOLEAN"}, table.Integer: {"NUMBER(18)"}, table.Decimal: {"NUMBER"}, table.Number: {"NUMBER"},
	table.Float32: {"BINARY_FLOAT"}, table.Float64: {"BINARY_DOUBLE"}, table.Char: {"VARCHAR2(4000)"}, table.Text: {"VARCHAR2(4000)"},
	table.Bytes: {"RAW(2000)"}, table.Timestamp: {"TIMESTAMP(6)"},
	table.Instant: {"TIMESTAMP(6) WITH TIME ZONE"}, table.ZonedInstant: {"TIMESTAMP(6) WITH TIME ZONE"},
	table.Interval: {"INTERVAL YEAR TO MONTH", "INTERVAL DAY TO SECOND"},
}

// literal spells a constant that is not NULL as a value of a kind.
func (k constant) literal(kind table.Kind) (table.Literal, bool) {
	if k.kind == emptyLOB {
		return "", kind == table.Text || kind == table.Bytes
	}
	for _, dataType := range roomiest[kind] {
		column := plainColumn(dataType)
		if v, ok := k.avro(column, dataType); ok && !v.IsNull() {
			return string(v.AppendText(nil, column.Type)), true
		}
	}
	return "", false
}

// ReadDefault reads DATA_DEFAULT, of a column of a table in a schema. It returns
// nil for NULL, and false for all but a constant, the present time, and the next
// value of one of that schema's sequences.
func ReadDefault(sql, schema string, column table.Column) (*table.Default, bool) {
	c, whole := tokenize(sql)
	for len(c.rest) == 1 && c.peek().kind == group {
		c, _ = c.group()
	}
	d, k := &table.Default{Column: column.Name}, evaluate(c)
	switch {
	case !whole:
		return nil, false
	case c.done() || k.kind == null:
		return nil, true
	case k.kind != unknown:
		text, ok := k.literal(column.Type.Kind)
		d.Constant = &text
		return d, ok
	case c.accept("SYSDATE", "SYSTIMESTAMP", "CURRENT_DATE", "CURRENT_TIMESTAMP", "LOCALTIMESTAMP"):
		c.accept("(")
		d.Now = true
		return d, c.done()
	}
	path := []string{c.name()}
	for c.accept(".") {
		path = append(path, c.name())
	}
	if len(path) == 3 && path[0] == schema {
		path = path[1:]
	}
	d.Sequence = path[0]
	return d, c.done() && len(path) == 2 && path[0] != "" && path[1] == "NEXTVAL"
}

// ReadBound reads a partition's HIGH_VALUE, for partitioning columns of these
// kinds. It returns nil for the partition that takes all other rows.
func ReadBound(sql string, method table.Method, kinds []table.Kind) (*table.Partition, bool) {
	p := &table.Partition{}
	c, whole := tokenize(sql)
	items := c.items()
	switch {
	case method == table.ByHash:
		return p, true
	case !whole || len(items) == 0:
		return nil, false
	case c.at("DEFAULT", "MAXVALUE"):
		return nil, true
	case method == table.ByRange && len(items) == len(kinds):
		for i := 0; i < len(items) && !items[i].at("MAXVALUE"); i++ {
			text, ok := evaluate(items[i]).literal(kinds[i])
			// Only against ASCII does text sort alike in every character set.
			if !ok || strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
				return nil, false
			}
			p.Below = append(p.Below, text)
		}
		return p, true
	case method == table.ByList && len(kinds) == 1:
		for _, item := range items {
			k := evaluate(item)
			if text, ok := k.literal(kinds[0]); ok {
				p.Values = append(p.Values, text)
			} else if p.Null = true; k.kind != null {
				return nil, false
			}
		}
		return p, true
	}
	return nil, false
}
