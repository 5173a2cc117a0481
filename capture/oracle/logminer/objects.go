package logminer

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"redoline/capture/oracle/catalog"
	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/database"
	"redoline/capture/oracle/live"
)

const (
	// objectOBJ is SYS.OBJ$, whose rows announce tables and partitions.
	objectOBJ = 18
	// maxRemembered bounds the answers kept about objects that the catalog lacks.
	maxRemembered = 100_000
)

// filter is the conditions under which the server sends a row. It is never modified.
type filter struct {
	// scope holds for every row sent, and wanted for all but a window's marks.
	scope, wanted string
	// The rows of listed objects are wanted, of indexes even the internal ones, and
	// those of any object above newest that is not foreign. The lists are sorted.
	listed, indexes, foreign []uint32
	newest                   uint32
	// contained is set in a container database.
	contained bool
}

func has(sorted []uint32, object uint32) bool {
	_, found := slices.BinarySearch(sorted, object)
	return found
}

// shows reports whether f lets through the rows of all that a later filter lists.
func (f *filter) shows(later *filter) bool {
	return !slices.ContainsFunc(later.indexes, func(o uint32) bool { return !has(f.indexes, o) }) &&
		!slices.ContainsFunc(later.listed, func(o uint32) bool { return !has(f.listed, o) && (o <= f.newest || has(f.foreign, o)) })
}

// objects knows which object ids matter. Ids that are newer than the catalog's are
// mined too, so a new partition loses no rows to a query that is under way.
type objects struct {
	// catalog is nil if no rows are wanted.
	catalog   *catalog.Catalog
	container database.Container
	newest    uint32
	// indexes holds the index-organized tables by the indexes that store them.
	indexes map[uint32]*catalog.Table
	// parents holds the answers of askParent.
	parents   map[uint32]uint32
	askParent func(object uint32) (uint32, error)
	current   *filter
}

func newObjects(c *catalog.Catalog, container database.Container, askParent func(uint32) (uint32, error)) *objects {
	o := &objects{catalog: c, container: container, parents: map[uint32]uint32{}, askParent: askParent}
	if c == nil {
		return o
	}
	// Any object that is newer than a table's last partition could be its next.
	lastPartition := uint32(math.MaxUint32)
	for _, t := range c.Tables() {
		last := slices.Max(objectsOf(t))
		if o.newest = max(o.newest, last); len(t.Source.Partitions) > 0 {
			lastPartition = min(lastPartition, last)
		}
	}
	o.newest = min(o.newest, lastPartition)
	o.refresh()
	return o
}

func objectsOf(t *catalog.Table) []uint32 {
	ids := []uint32{t.Source.Object}
	for _, p := range t.Source.Partitions {
		if p.Object != 0 {
			ids = append(ids, p.Object)
		}
	}
	return ids
}

// refresh must follow a change to the catalog.
func (o *objects) refresh() {
	if o.catalog == nil {
		return
	}
	o.current, o.indexes = nil, map[uint32]*catalog.Table{}
	for _, t := range o.catalog.Tables() {
		if s := t.Source; s.IndexObject != 0 {
			o.indexes[s.IndexObject] = t
		} else if s.IndexOrganized { // The index is numbered next, or after an overflow segment.
			o.indexes[s.Object+1], o.indexes[s.Object+2] = t, t
		}
		if overflow := t.Source.OverflowObject; overflow != 0 {
			o.indexes[overflow] = t
		}
	}
}

// unannounced returns the table of which the database says that an object, unknown
// to the catalog, is a partition. It is nil for nearly all.
func (o *objects) unannounced(object uint32) (_ *catalog.Table, err error) {
	if object <= o.newest {
		return nil, nil
	}
	parent, asked := o.parents[object]
	if !asked {
		if parent, err = o.askParent(object); err != nil {
			return nil, err
		}
		if len(o.parents) == maxRemembered {
			clear(o.parents)
		}
		o.parents[object], o.current = parent, nil
	}
	return o.catalog.ByObject(parent), nil
}

// parentOf returns the table that an object is a partition of, or 0.
func parentOf(ctx context.Context, link *live.Link, object uint32) (parent uint32, err error) {
	err = link.Do(ctx, func(s *connect.Session, _ *database.Identity) error {
		return s.Each(ctx, `SELECT t.OBJECT_ID FROM DBA_OBJECTS p JOIN DBA_OBJECTS t ON t.OWNER = p.OWNER AND t.OBJECT_NAME = p.OBJECT_NAME
			WHERE p.OBJECT_ID = :1 AND p.OBJECT_TYPE IN ('TABLE PARTITION', 'TABLE SUBPARTITION') AND t.OBJECT_TYPE = 'TABLE'`,
			func(r *connect.Row) { parent = r.Uint32() }, connect.Uint(uint64(object)))
	})
	return parent, err
}

func (o *objects) filter() *filter {
	if o.current != nil {
		return o.current
	}
	f := &filter{
		scope: fmt.Sprintf("(OPERATION_CODE <> %d OR INFO IS NULL OR INFO NOT LIKE 'INTERNAL DDL%%')", codeDDL),
		wanted: fmt.Sprintf("OPERATION_CODE IN (%d, %d, %d, %d) OR (OPERATION_CODE IN (%d, %d) AND DATA_OBJ# = %d)",
			codeDDL, codeStart, codeCommit, codeRollback, codeInsert, codeUpdate, objectOBJ),
		newest: o.newest,
	}
	// Some manuals promise SRC_CON_ID only with a dictionary. Changes that name no
	// container are let through, to be refused aloud.
	if f.contained = o.container.ID != 0; f.contained {
		f.scope += fmt.Sprintf(" AND (SRC_CON_UID = %d OR SRC_CON_ID = %d OR (OPERATION_CODE IN (%d, %d, %d) AND %s))",
			o.container.UID, o.container.ID, codeInsert, codeDelete, codeUpdate, noContainer)
	}
	if o.current = f; o.catalog == nil {
		return f
	}
	for _, t := range o.catalog.Tables() {
		f.listed = append(f.listed, objectsOf(t)...)
	}
	for object, parent := range o.parents {
		if o.catalog.ByObject(parent) == nil && len(f.foreign) < connect.MaxInList {
			f.foreign = append(f.foreign, object)
		}
	}
	slices.Sort(f.listed)
	slices.Sort(f.foreign)
	f.indexes = slices.Sorted(maps.Keys(o.indexes))
	oneOf := func(objects []uint32) string { return connect.OneOf("DATA_OBJ#", objects) }
	f.wanted += fmt.Sprintf(" OR (OPERATION_CODE = %d AND NVL(DATA_OBJ#, 0) = 0) OR %s"+
		" OR (OPERATION_CODE NOT IN (%d, %d) AND (%s OR (DATA_OBJ# > %d AND NOT %s)))",
		codeUnsupported, oneOf(f.indexes), codeInternal, codeLock, oneOf(f.listed), f.newest, oneOf(f.foreign))
	return f
}
