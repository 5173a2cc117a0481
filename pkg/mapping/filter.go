package mapping

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"redoline/pkg/decimal"
	"redoline/pkg/table"
	"redoline/schemas"
)

// filter passes a row whose column meets any of the conditions.
type filter struct {
	Column     string
	Conditions []condition
}

type condition struct {
	Operator string
	Operands []string
}

// comparer returns -1, 0 or 1 as a value is below, at or above an operand.
type comparer func(schemas.Value) int

// newComparer reads an operand as the type of its column.
func newComparer(t table.Type, operand string) (comparer, error) {
	switch family(t) {
	case table.Number:
		want, err := parseNumber([]byte(operand))
		if n, err := strconv.ParseInt(operand, 10, 64); err == nil && t.Kind == table.Integer {
			return func(v schemas.Value) int { return cmp.Compare(v.Integer(), n) }, nil
		}
		return func(v schemas.Value) int {
			got, notNumber := decimal.Parse(appendText(make([]byte, 0, 64), v, t))
			if notNumber != nil {
				return 1 // NaN is above all.
			}
			return got.Compare(want)
		}, err
	case table.Float64:
		d, err := parseNumber([]byte(operand))
		want, _ := asFloat(d, 64)
		if t.Kind == table.Float32 {
			want, _ = asFloat(d, 32)
		}
		return func(v schemas.Value) int {
			if f := floatOf(v, t); !math.IsNaN(f) {
				return cmp.Compare(f, want)
			}
			return 1 // Oracle and PostgreSQL both put NaN above all.
		}, err
	case table.Timestamp:
		want, hasOffset, err := parseTime(operand)
		if hasOffset && (t.Kind == table.Timestamp || t.Kind == table.Date) {
			err = errors.New("the value has an offset, and the column has no time zone")
		}
		return func(v schemas.Value) int { return timeOf(v, t).Compare(want) }, err
	case table.Text:
		if t.Kind == table.Char {
			want := []byte(strings.TrimRight(operand, " "))
			return func(v schemas.Value) int { return bytes.Compare(bytes.TrimRight(v.Bytes(), " "), want) }, nil
		}
		want := []byte(operand)
		return func(v schemas.Value) int { return bytes.Compare(v.Bytes(), want) }, nil
	}
	return nil, fmt.Errorf("a column of the kind %s can only be tested with null and notnull", t.Kind)
}

// test is a filter that is bound to its column.
type test struct {
	column     int
	conditions []func(schemas.Value) bool
}

func (f filter) bind(source *table.Table) (t test, err error) {
	if t.column, err = find(source, f.Column); err != nil {
		return t, err
	}
	column := source.Columns[t.column]
	if IsLOB(column) {
		return t, fmt.Errorf("%s is a LOB, which the log does not repeat", f.Column)
	}
	for _, c := range f.Conditions {
		operands := make([]comparer, len(c.Operands))
		for i, text := range c.Operands {
			if operands[i], err = newComparer(column.Type, text); err != nil {
				return t, fmt.Errorf("%s cannot be compared with %q: %w", f.Column, text, err)
			}
		}
		t.conditions = append(t.conditions, func(v schemas.Value) bool { return meets(v, c.Operator, operands) })
	}
	return t, nil
}

func meets(v schemas.Value, operator string, operands []comparer) bool {
	if v.IsNull() {
		return operator == "null"
	}
	switch operator {
	case "eq":
		return operands[0](v) == 0
	case "noteq":
		return operands[0](v) != 0
	case "lte":
		return operands[0](v) <= 0
	case "gte":
		return operands[0](v) >= 0
	case "between":
		return operands[0](v) >= 0 && operands[1](v) <= 0
	case "notbetween":
		return operands[0](v) < 0 || operands[1](v) > 0
	}
	return operator == "notnull"
}

// passes reports whether a row passes all filters. It fails if that depends on
// a column that is not logged.
func (t *Table) passes(row schemas.Row) (bool, error) {
	unknown := -1
	for _, test := range t.tests {
		v := row[test.column]
		if !v.Logged() {
			unknown = test.column
		} else if !slices.ContainsFunc(test.conditions, func(meets func(schemas.Value) bool) bool { return meets(v) }) {
			return false, nil
		}
	}
	if unknown >= 0 {
		return false, fmt.Errorf("a filter needs the column %s, which the change does not log; add it to supplemental logging", t.Source.Columns[unknown].Name)
	}
	return true, nil
}

// filterPrint is for [Table.Filter]. The order of filters and of conditions leaves it alone.
func filterPrint(filters []filter) string {
	if len(filters) == 0 {
		return ""
	}
	var texts []string
	for _, f := range filters {
		var conditions []string
		for _, c := range f.Conditions {
			conditions = append(conditions, fmt.Sprintf("%q", c))
		}
		slices.Sort(conditions)
		texts = append(texts, fmt.Sprintf("%q %s", f.Column, conditions))
	}
	slices.Sort(texts)
	sum := sha256.Sum256(fmt.Append(nil, texts))
	return hex.EncodeToString(sum[:8])
}
