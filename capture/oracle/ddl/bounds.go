package ddl

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/value"
	"redoline/schemas"
)

// tuple holds the partitioning columns' stored values, which sort as the values
// do. An empty value is NULL. A tuple that is short goes on with MAXVALUE.
type tuple [][]byte

func (a tuple) compare(b tuple) int {
	for i := range min(len(a), len(b)) {
		order := bytes.Compare(a[i], b[i])
		if len(a[i]) == 0 || len(b[i]) == 0 {
			order = -order // NULL is above every value.
		}
		if order != 0 {
			return order
		}
	}
	return len(b) - len(a)
}

func (a tuple) equal(b tuple) bool { return a.compare(b) == 0 }

// bound is a partition's HIGH_VALUE: one tuple for a range, the tuples of a
// list, and none for the DEFAULT list.
type bound []tuple

// scheme is a table's partitioning by range or list, with all its bounds.
type scheme struct {
	*dictionary.Partitioning
	t        *dictionary.Table
	indexes  []int // of the partitioning columns in the table's definition
	decoders []*value.Column
	bounds   map[string]bound // by their text
}

// readScheme returns nil unless the bounds tell exactly which rows are where.
func readScheme(t *dictionary.Table, values *value.Database) *scheme {
	p := t.Partitioning
	layout, err := t.Layout(values)
	if err != nil || p == nil || p.BoundsLost || p.Method != dictionary.Range && p.Method != dictionary.List ||
		len(p.Columns) == 0 || !layout.Definition.Has(p.Columns) {
		return nil
	}
	s := &scheme{Partitioning: p, t: t, indexes: layout.Definition.Indexes(p.Columns), bounds: map[string]bound{}}
	for _, i := range s.indexes {
		s.decoders = append(s.decoders, layout.Decoders[i])
	}
	for _, partition := range t.Partitions {
		if !isBounded(partition) {
			continue
		}
		if _, ok := s.bound(partition.Bound); !ok {
			return nil
		}
	}
	return s
}

// complete reports whether no partition can lie between the known bounds.
func (s *scheme) complete() bool {
	// One that a statement left Oracle to name is here twice: by name, and by bound.
	unmatched := 0
	for _, p := range s.t.Partitions {
		if isUnbounded(p) {
			unmatched++
		} else if isBounded(p) && p.Name == "" {
			unmatched--
		}
	}
	// Those that Oracle makes unasked lie beyond the bounds, or are subpartitions.
	return !s.BoundsLost && (unmatched <= 0 || s.Interval != "" || s.Automatic || s.t.Subpartitioning != nil)
}

func isBounded(p dictionary.Partition) bool { return p.Parent == "" && p.Bound != "" }

func isUnbounded(p dictionary.Partition) bool { return p.Parent == "" && p.Bound == "" && p.Name != "" }

func (s *scheme) bound(sql string) (bound, bool) {
	b, ok := s.bounds[sql]
	if !ok {
		c, whole := tokenize(sql)
		if b, ok = s.readBound(c); ok && whole {
			s.bounds[sql] = b
		}
		ok = ok && whole
	}
	return b, ok
}

func (s *scheme) readBound(c cursor) (b bound, ok bool) {
	if s.Method == dictionary.Range {
		high, ok := s.readTuple(c)
		return bound{high}, ok
	}
	if c.accept("DEFAULT") {
		return nil, c.done()
	}
	for _, item := range listItems(c, len(s.Columns)) {
		values, ok := s.readTuple(item)
		if !ok || len(values) != len(s.Columns) {
			return nil, false
		}
		b = append(b, values)
	}
	return b, len(b) > 0
}

// listItems returns each tuple of a list, without parentheses.
func listItems(c cursor, columns int) []cursor {
	if columns > 1 && !c.at("(") {
		return []cursor{c}
	}
	items := c.items()
	for i, item := range items {
		if inner, ok := item.group(); ok && item.done() {
			items[i] = inner
		}
	}
	return items
}

func (s *scheme) readTuple(c cursor) (values tuple, ok bool) {
	items := c.items()
	if len(items) != len(s.Columns) {
		return nil, false
	}
	for i, item := range items {
		if item.at("MAXVALUE") {
			break
		}
		k := evaluate(item)
		stored, ok := k.stored(s.decoders[i])
		// Only against ASCII does text sort alike in every character set.
		if !ok || s.Method == dictionary.Range && strings.ContainsFunc(k.text, func(r rune) bool { return r >= utf8.RuneSelf }) {
			return nil, false
		}
		values = append(values, stored)
	}
	return values, true
}

func (s *scheme) high(p dictionary.Partition) tuple { return s.bounds[p.Bound][0] }

// lowest returns the range partition with the lowest bound that passes the test.
func (s *scheme) lowest(test func(dictionary.Partition) bool) (found dictionary.Partition, ok bool) {
	return s.extreme(-1, test)
}

func (s *scheme) highest(test func(dictionary.Partition) bool) (found dictionary.Partition, ok bool) {
	return s.extreme(1, test)
}

func (s *scheme) extreme(direction int, test func(dictionary.Partition) bool) (found dictionary.Partition, ok bool) {
	for _, p := range s.t.Partitions {
		if isBounded(p) && test(p) && (!ok || direction*s.high(p).compare(s.high(found)) > 0) {
			found, ok = p, true
		}
	}
	return found, ok
}

// holding returns the partition that holds a key. If Oracle made that partition
// and its bound was not known, the result has a bound and nothing else.
func (s *scheme) holding(key tuple) (dictionary.Partition, bool) {
	if s.Method == dictionary.Range {
		if p, ok := s.lowest(func(p dictionary.Partition) bool { return !p.Interval && key.compare(s.high(p)) < 0 }); ok {
			return p, true
		}
		sql, ok := s.intervalBound(key, 1)
		if !ok {
			return dictionary.Partition{}, false
		}
		made := dictionary.Partition{Bound: sql, Interval: true}
		if p, ok := s.lowest(func(p dictionary.Partition) bool { return s.high(p).equal(s.high(made)) }); ok {
			return p, true
		}
		return made, true
	}
	var others dictionary.Partition
	for _, p := range s.t.Partitions {
		if isBounded(p) && slices.ContainsFunc(s.bounds[p.Bound], key.equal) {
			return p, true
		} else if isBounded(p) && s.bounds[p.Bound] == nil {
			others = p
		}
	}
	return others, others.Bound != ""
}

// purge returns the rows of a partition that has a bound.
func (s *scheme) purge(p dictionary.Partition) (schemas.Purge, bool) {
	purge, ok := schemas.Purge{Columns: s.indexes}, true
	row := func(values tuple) (row schemas.Row) {
		for i, stored := range values {
			v, err := s.decoders[i].Append(nil, stored)
			if len(stored) == 0 {
				v, err = schemas.Null, nil
			}
			row, ok = append(row, v), ok && err == nil
		}
		return row
	}
	switch b := s.bounds[p.Bound]; {
	case s.Method == dictionary.List && b != nil:
		for _, values := range b {
			purge.List = append(purge.List, row(values))
		}
	case s.Method == dictionary.List:
		for _, other := range s.t.Partitions {
			for i := 0; isBounded(other) && i < len(s.bounds[other.Bound]); i++ {
				purge.List, purge.Others = append(purge.List, row(s.bounds[other.Bound][i])), true
			}
		}
	case p.Interval:
		low, known := s.intervalBound(b[0], -1)
		if !known {
			return purge, false
		}
		purge.Low, purge.High = row(s.bounds[low][0]), row(b[0])
	default:
		if below, found := s.highest(func(q dictionary.Partition) bool { return s.high(q).compare(b[0]) < 0 }); found {
			purge.Low = row(s.high(below))
		}
		purge.High = row(b[0])
	}
	return purge, ok
}
