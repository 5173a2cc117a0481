package schemas_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"redoline/pkg/table"
	"redoline/schemas"
)

func TestRecordsCutShortOrTooLongAreRefused(t *testing.T) {
	for _, s := range specimens() {
		long := append(slices.Clip(s.value), 0)
		for size := range len(long) + 1 {
			if _, err := s.rewrite(long[:size]); size != len(s.value) && !errors.Is(err, schemas.ErrMalformed) {
				t.Errorf("%d bytes of a %s of %d: %v", size, s.kind, len(s.value), err)
			}
		}
	}
}

func TestANewerVersionIsNamed(t *testing.T) {
	for _, s := range specimens() {
		s.value[5] = 4
		if _, err := s.rewrite(s.value); err == nil || !strings.Contains(err.Error(), "format version 2") {
			t.Errorf("%s: %v", s.kind, err)
		}
	}
}

func TestArrayBlocksMayCarryTheirSize(t *testing.T) {
	// Two blocks: a count of -2 with a size of 2, and a count of 1.
	got, err := schemas.ParseSelection([]byte{0, 0, 0, 0, 1, 2, 0, 3, 4, 2, 4, 2, 6, 0})
	same(t, got.Tables, err, []schemas.ID{1, 2, 3})
}

func TestImagesMustSuitTheOperation(t *testing.T) {
	definition := &table.Table{Columns: everyType().Columns[:1]}
	insert, err := schemas.AppendChange(nil, nil, encoders(definition), nil, [][]byte{schemas.Null})
	same(t, new(schemas.Images).Parse(insert, schemas.OpInsert, definition), err, nil)
	for _, op := range []schemas.Op{schemas.OpUpdate, schemas.OpDelete} {
		same(t, new(schemas.Images).Parse(insert, op, definition), nil, schemas.ErrMalformed)
	}
}

type failing struct{}

func (failing) Append(dst, _ []byte) ([]byte, error) { return dst, errors.ErrUnsupported }

func TestAnEncodersErrorNamesItsColumn(t *testing.T) {
	_, err := schemas.AppendChange(nil, nil, []schemas.Encoder{verbatim{}, failing{}}, nil, [][]byte{{1}, {1}})
	same[error](t, err, nil, &schemas.ColumnError{Column: 1, Err: errors.ErrUnsupported})
}

func TestAlterationsMustFitTheirDefinitions(t *testing.T) {
	one := &table.Table{Columns: []table.Column{{Name: "a", Type: table.Type{Kind: table.Float64}}}}
	kept := []schemas.Descent{{From: 0}}
	for name, a := range map[string]schemas.Alteration{
		"too few columns":        {},
		"an unknown origin":      {Columns: []schemas.Descent{{From: 1}}},
		"a fill of another type": {Columns: []schemas.Descent{{From: schemas.Added, Fill: schemas.Value{1}}}},
		"an unknown column":      {Columns: kept, Purges: []schemas.Purge{{Columns: []int{1}}}},
		"a bound too long":       {Columns: kept, Purges: []schemas.Purge{{Low: schemas.Row{schemas.Null}}}},
		"a list of another type": {Columns: kept, Purges: []schemas.Purge{{Columns: []int{0}, List: []schemas.Row{{{1}}}}}},
	} {
		if a.Check(one, one) == nil {
			t.Errorf("%s passes", name)
		}
	}
}

// fuzz checks that what a parser accepts keeps its meaning when it is written again.
func fuzz(f *testing.F, kind schemas.Kind) {
	all := specimens()
	s := all[slices.IndexFunc(all, func(s specimen) bool { return s.kind == kind })]
	f.Add(s.value)
	f.Fuzz(func(t *testing.T, value []byte) {
		if once, err := s.rewrite(value); err == nil {
			twice, err := s.rewrite(once)
			same(t, twice, err, once)
		}
	})
}

func FuzzChange(f *testing.F)     { fuzz(f, schemas.KindChange) }
func FuzzAlteration(f *testing.F) { fuzz(f, schemas.KindAlter) }
func FuzzGap(f *testing.F)        { fuzz(f, schemas.KindGap) }
func FuzzWatermark(f *testing.F)  { fuzz(f, schemas.KindWatermark) }
func FuzzPart(f *testing.F)       { fuzz(f, schemas.KindPart) }
func FuzzSchema(f *testing.F)     { fuzz(f, schemas.KindSchema) }
func FuzzSelection(f *testing.F)  { fuzz(f, schemas.KindSelection) }
func FuzzPrivate(f *testing.F)    { fuzz(f, schemas.KindPrivate) }
func FuzzClaim(f *testing.F)      { fuzz(f, schemas.KindClaim) }

func FuzzTableOf(f *testing.F) {
	f.Add(schemas.ForTable(everyType()).Text)
	f.Fuzz(func(t *testing.T, text string) {
		if definition, err := schemas.TableOf(text); err == nil && definition != nil {
			once := schemas.ForTable(definition)
			again, err := schemas.TableOf(once.Text)
			if err != nil {
				t.Fatal(err)
			}
			same(t, schemas.ForTable(again), nil, once)
		}
	})
}
