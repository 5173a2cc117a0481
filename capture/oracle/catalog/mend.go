package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/redo"
	"redoline/capture/sorter"
	"redoline/pkg/stop"
)

// This file sets a stored catalog against the settings and transactions of a restart.

// Matches reports whether d, under the present rules, is what the catalog was given.
func (c *Catalog) Matches(d *dictionary.Dictionary) bool {
	fresh, err := New(d, c.options)
	return err == nil && maps.Equal(fresh.state.Given, c.state.Given) && fresh.state.Rules == c.state.Rules
}

func (c *Catalog) sameDatabase(other *Catalog) bool {
	a, b := c.state.Database.Container, cmp.Or(other.state.Database.Container, other.state.Seen)
	return a == nil || b == nil || *a == *b
}

// Mend returns the catalog with the user's corrections to the dictionary file
// and to the rules, which hold from position on.
func (c *Catalog) Mend(d *dictionary.Dictionary, position redo.SCN) (*Catalog, error) {
	fresh, err := New(d, c.options)
	if err != nil {
		return nil, err
	}
	if !fresh.sameDatabase(c) {
		return nil, TooLate("the dictionary names another container than before")
	}
	s := c.narrowed()
	s.Tables = slices.DeleteFunc(s.Tables, func(r record) bool {
		return r.Source.Object != 0 && s.Given[r.Source.Object] != "" && fresh.state.Given[r.Source.Object] == ""
	})
	for _, t := range fresh.tables {
		object := t.Source.Object
		if s.Given[object] == fresh.state.Given[object] {
			continue
		}
		i := slices.IndexFunc(s.Tables, func(r record) bool { return r.Source.Object == object })
		if i < 0 {
			return nil, TooLate(fmt.Sprintf("%s (object %d) is new to the task", t.Source.FullName(), object))
		}
		s.Tables[i] = record{ID: s.Tables[i].ID, Source: t.Source, Altered: s.Tables[i].Altered, Mended: position}
	}
	s.Database, s.Given = fresh.state.Database, fresh.state.Given
	for _, owner := range c.state.Database.Owners {
		s.Database = withOwner(s.Database, owner)
	}
	return build(s, c.options)
}

// narrowed returns the state without the tables that the rules have ceased to select.
func (c *Catalog) narrowed() state {
	s := c.state
	s.Rules, s.Tables = c.options.Rules.String(), nil
	for _, t := range c.tables {
		if s.Rules == c.state.Rules || c.options.Rules.Selects(t.Source.FullName()) {
			s.Tables = append(s.Tables, t.record)
		}
	}
	return s
}

// TooLate is the stop for a setting that would have mattered to what the task
// has already read.
func TooLate(problem string) error {
	return &stop.Error{
		Subject: "the task's settings", Problem: problem + ", and the task has already passed over the earlier changes", Misconfigured: true,
		Remedy: "go back to the earlier settings, or give the new ones a new --task, with --mode cdc and --start-at where their changes should begin",
	}
}

// Vet checks transactions that were parked at a position against what has
// happened to their tables since.
func (c *Catalog) Vet(s *sorter.Sorter, parkedAt redo.SCN) error {
	for open := range s.Open() {
		ids, err := open.Tables()
		if err != nil {
			return err
		}
		for _, id := range slices.Sorted(maps.Keys(ids)) {
			if t, ok := c.ByID(id).(*Table); !ok {
				open.Void(id)
			} else if t.Altered > parkedAt || t.Mended >= max(parkedAt, 1) {
				open.Gap(id, t.Name(), string(errAltered))
			}
		}
	}
	return nil
}
