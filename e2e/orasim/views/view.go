// Package views builds dictionary views, and holds those that describe tables.
package views

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"redoline/e2e/orasim/query"
	"redoline/e2e/orasim/scalar"
	"redoline/e2e/orasim/tns"
)

// Add adds a row to a view: a stored value for each column that is not constant.
type Add func(values ...string)

// View is a view whose rows are made from a source of type T.
type View[T any] struct {
	// Columns has a word for each column: NAME for text, or NAME:n, :d, :r, :l or :b
	// for a number, date, RAW, LONG or BLOB. A word that ends in =VALUE is a
	// constant, in which ~ stands for a blank.
	Columns string
	Fill    func(T, Add)
}

var types = map[string]scalar.Type{
	"": {Kind: tns.Varchar2, Size: 128}, "n": scalar.Number, "d": scalar.Date, "r": scalar.Raw, "l": {Kind: tns.Long}, "b": {Kind: tns.Blob},
	"s": {Kind: tns.Varchar2, Size: 4000},
}

// row has the values that vary, and shares the constants.
type row struct {
	// slots gives each column's index in values, or -1.
	slots             []int
	constants, values []string
}

func (r *row) Column(i int) string {
	if r.slots[i] < 0 {
		return r.constants[i]
	}
	return r.values[r.slots[i]]
}

// Relation returns the view's rows as they are now, from each source in turn.
func (v View[T]) Relation(sources ...T) (r query.Relation) {
	shared, width := &row{}, 0
	for word := range strings.FieldsSeq(v.Columns) {
		declaration, constant, isConstant := strings.Cut(word, "=")
		name, kind, _ := strings.Cut(declaration, ":")
		if kind == "n" && constant != "" {
			constant = scalar.ParseNumber(constant)
		}
		slot := -1
		if !isConstant {
			slot, width = width, width+1
		}
		r.Columns = append(r.Columns, query.Column{Name: name, Type: types[kind]})
		shared.slots, shared.constants = append(shared.slots, slot), append(shared.constants, strings.ReplaceAll(constant, "~", " "))
	}
	var rows [][]string
	for _, source := range sources {
		v.Fill(source, func(values ...string) {
			if len(values) != width {
				panic(fmt.Sprintf("%d values for %s", len(values), v.Columns))
			}
			rows = append(rows, slices.Clip(values))
		})
	}
	r.Rows = func(yield func(query.Row) bool) {
		for _, shared.values = range rows {
			if !yield(shared) {
				return
			}
		}
	}
	return r
}

// Empty returns a view that never has a row.
func Empty[T any](columns string) View[T] { return View[T]{columns, func(T, Add) {}} }

// If chooses between two values.
func If(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// YesNo returns YES or NO.
func YesNo(condition bool) string { return If(condition, "YES", "NO") }

// Date returns a DATE, which is NULL for the zero time.
func Date(t time.Time) string { return If(t.IsZero(), "", scalar.FromTime(t.UTC(), scalar.Date)) }

// Positive returns a NUMBER, which is NULL for 0.
func Positive[N ~int | ~uint32 | ~uint64](n N) string { return If(n == 0, "", scalar.Int(n)) }
