package catalog

import (
	"fmt"
	"maps"
	"slices"

	"redoline/capture/oracle/ddl"
	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/redo"
	"redoline/pkg/stop"
	"redoline/schemas"
)

// This file finds the tables that segments belong to.

// Unlogged implements [redo.Catalog].
func (c *Catalog) Unlogged(w redo.SegmentWrite) ([]redo.Table, error) {
	return c.gapsFor(w, c.owners)
}

// UnloggedIndex implements [redo.Catalog].
func (c *Catalog) UnloggedIndex(w redo.SegmentWrite) ([]redo.Table, error) {
	return c.gapsFor(w, c.indexOwners)
}

// gapsFor looks for a segment's owners only once, since that can take a query.
func (c *Catalog) gapsFor(w redo.SegmentWrite, find func(redo.SegmentWrite) ([]*Table, error)) (_ []redo.Table, err error) {
	if ours, err := c.inContainer(w.Container); !ours {
		return nil, err
	}
	owners, found := c.located[w.DataObject]
	if !found {
		if owners, err = find(w); err != nil {
			return nil, err
		}
		c.located[w.DataObject] = owners
	}
	return c.mute(owners, w.Time), nil
}

// owners returns the tables that a segment belongs to, or may belong to.
func (c *Catalog) owners(w redo.SegmentWrite) (owners []*Table, err error) {
	dataObject := w.DataObject
	if t := c.bySegment[dataObject]; t != nil {
		return []*Table{t}, nil
	}
	// A segment's id is that of its object at first, and only rises.
	var candidates []uint32
	for _, t := range c.tables {
		for _, object := range t.unsegmented() {
			if object == dataObject {
				return []*Table{t}, nil
			} else if object < dataObject {
				candidates = append(candidates, object)
			}
		}
	}
	if len(candidates) > 0 && c.options.Locate != nil {
		if candidates, err = c.options.Locate(w, candidates); err != nil {
			return nil, err
		}
	}
	for _, object := range candidates {
		switch t := c.byObject[object]; {
		case t == nil || slices.Contains(owners, t):
		case c.options.File != "" && !t.Resegmented:
			return nil, &stop.Error{
				Subject: fmt.Sprintf("dictionary %s, table %s", c.options.File, t.Source.FullName()),
				Problem: fmt.Sprintf("the logs hold a direct load into data object %d, and the dictionary does not say whether that is this table", dataObject),
				Remedy:  `give every table and partition its "data_object", the DATA_OBJECT_ID in DBA_OBJECTS, and run the same command again`,
			}
		default:
			owners = append(owners, t)
		}
	}
	if len(owners) == 0 {
		return c.indexOwners(w)
	}
	return owners, nil
}

// indexOwners is owners for the index-organized tables.
func (c *Catalog) indexOwners(w redo.SegmentWrite) (owners []*Table, err error) {
	var indexes []uint32
	for _, t := range c.tables {
		if s := t.Source; s.IndexObject != 0 && s.IndexObject <= w.DataObject {
			indexes = append(indexes, s.IndexObject)
		} else if s.IndexOrganized && s.IndexObject == 0 && s.Object < w.DataObject {
			indexes = append(indexes, s.Object+1)
		}
	}
	if len(indexes) > 0 && c.options.Locate != nil {
		if indexes, err = c.options.Locate(w, indexes); err != nil {
			return nil, err
		}
	}
	for _, index := range indexes {
		t := c.byIndexGuess(index)
		if t != nil && t.Source.InIndex() && !slices.Contains(owners, t) && (c.options.Locate != nil || index == w.DataObject || t.Resegmented) {
			owners = append(owners, t)
		}
	}
	return owners, nil
}

// unsegmented returns the table's objects that have a segment of unknown id.
func (t *Table) unsegmented() (objects []uint32) {
	source := t.Source
	if len(source.Partitions) == 0 && source.DataObject == 0 && source.IndexObject == 0 {
		return []uint32{source.Object}
	}
	parents := map[string]bool{}
	for _, p := range source.Partitions {
		parents[p.Parent] = p.Parent != ""
	}
	for _, p := range source.Partitions {
		if p.DataObject == 0 && p.Object != 0 && !parents[p.Name] {
			objects = append(objects, p.Object)
		}
	}
	return objects
}

// noteSegment learns the segment of the table or a partition from one of its rows.
func (t *Table) noteSegment(object, dataObject uint32) {
	if t.segment = dataObject; dataObject == 0 || t.catalog.bySegment[dataObject] == t {
		return
	}
	if object == t.Source.Object {
		t.Source = t.Source.Clone()
		t.Source.DataObject = dataObject
	} else if object != t.Source.IndexObject {
		t.Source = t.Source.WithPartition(dictionary.Partition{Object: object, DataObject: dataObject})
	}
	t.catalog.bySegment[dataObject] = t
	// A catalog that is restored would no longer take another segment for the table's.
	maps.DeleteFunc(t.catalog.located, func(id uint32, owners []*Table) bool { return id == dataObject || slices.Contains(owners, t) })
	t.catalog.takeSnapshot()
}

// noteBound learns the bound of an interval partition from its first row, so
// that its rows can be told when it is dropped.
func (t *Table) noteBound(row *redo.Row) {
	if row.Op != schemas.OpInsert || !t.unbounded[row.Object] {
		return
	}
	delete(t.unbounded, row.Object)
	stored := func(position int) []byte { return row.After.At(position - 1) }
	if located := ddl.Locate(t.Source, row.Object, stored, t.catalog.values); located != t.Source {
		t.Source = located
		t.catalog.takeSnapshot()
	}
}
