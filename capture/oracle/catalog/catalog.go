// Package catalog follows a task's tables through Oracle's log. It finds them by
// their object ids, encodes their rows, and advances their definitions by the
// DDL that commits. Both readers use it.
//
// It keeps only the definitions of the present. Its state is stored with each
// checkpoint, and rows that are read again from before a schema change belong
// to transactions that are published already.
package catalog

import (
	"cmp"
	"fmt"

	"redoline/capture/oracle/deferred"
	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/value"
	"redoline/capture/sorter"
	"redoline/pkg/mapping"
	"redoline/pkg/stop"
	"redoline/pkg/table"
)

// Options say what a catalog selects, and where its dictionary comes from.
type Options struct {
	Rules mapping.Rules
	// File is the path of a dictionary that the user can mend, or empty for one
	// read from the database. A row that does not fit is a stop in the first
	// case, and a gap in the second.
	File string
	// Unselected names tables that the source has and the dictionary leaves out,
	// for telling a rule that misses them by the case of its letters.
	Unselected []table.Name
	// Locate, if set, asks the database which of the objects may have owned a
	// segment. It must also name the segment's present owner, if there is one.
	Locate func(w redo.SegmentWrite, objects []uint32) ([]uint32, error)
	// Fetch, if set, asks the database for values that the log lacks.
	Fetch deferred.Fetch
}

// Catalog is for the reader's goroutine alone.
type Catalog struct {
	options Options
	state   state
	values  *value.Database
	tables  []*Table
	// later holds the tables that the DDL in hand must not see.
	later []*Table

	byID                                     map[int]*Table
	byObject, bySegment, byIndex, byOverflow map[uint32]*Table
	// partitionedIndex is an index-organized table whose indexes are not all known, or nil.
	partitionedIndex *Table
	// located holds the selected tables, often none, to which a segment may belong.
	located  map[uint32][]*Table
	muted    []*Table
	snapshot func() sorter.Dictionary

	// renamed holds the last commit that changed what a name stands for, of those from watchedFrom on.
	renamed     map[table.Name]redo.SCN
	watchedFrom redo.SCN
	// accounted is for [Catalog.departed].
	accounted map[uint32]bool
	edge      deferred.Edge
}

var _ redo.Catalog = (*Catalog)(nil)

// New returns the catalog of a new task.
func New(d *dictionary.Dictionary, options Options) (*Catalog, error) {
	selected, err := choose(d, options)
	if err != nil {
		return nil, err
	}
	s := state{Database: header(d), Rules: options.Rules.String(), Given: map[uint32]string{0: fingerprint(header(d))}}
	for _, t := range selected {
		s.Tables, s.Given[t.Object] = append(s.Tables, record{ID: s.NextID, Source: t}), fingerprint(t)
		s.NextID++
	}
	return build(s, options)
}

func choose(d *dictionary.Dictionary, options Options) (selected []*dictionary.Table, err error) {
	for _, t := range d.Tables {
		if options.Rules.Selects(t.FullName()) {
			selected = append(selected, omit(t, options.Rules))
		}
	}
	// A running database may yet be given tables that a wildcard matches.
	return selected, options.Rules.Check(options.Names(d), options.File == "")
}

// Names returns all tables that the source is known to have, for [mapping.Rules.Check].
func (o Options) Names(d *dictionary.Dictionary) (names []table.Name) {
	for _, t := range d.Tables {
		names = append(names, t.FullName())
	}
	return append(names, o.Unselected...)
}

func build(s state, options Options) (_ *Catalog, err error) {
	c := &Catalog{options: options, state: s}
	if c.values, err = s.Database.Values(); err != nil {
		return nil, c.refuse("the database", err)
	}
	for _, r := range s.Tables {
		t := &Table{record: r, catalog: c}
		if err := t.lay(); err != nil {
			return nil, c.refuse("table "+r.Source.FullName().String(), err)
		}
		c.tables = append(c.tables, t)
	}
	c.changed()
	return c, nil
}

func (c *Catalog) refuse(subject string, err error) error {
	remedy := "leave the table out of --tables"
	if c.options.File != "" {
		subject = fmt.Sprintf("dictionary %s, %s", c.options.File, subject)
		remedy = `correct the file, give a column "ignore": true to do without it, or ` + remedy
	}
	return &stop.Error{Subject: subject, Problem: err.Error(), Remedy: remedy, Misconfigured: true}
}

// changed must follow every change to the tables.
func (c *Catalog) changed() {
	c.byObject, c.bySegment, c.byIndex = map[uint32]*Table{}, map[uint32]*Table{}, map[uint32]*Table{}
	c.byID, c.located, c.muted = map[int]*Table{}, map[uint32][]*Table{}, nil
	for _, t := range c.tables {
		c.byObject[t.Source.Object], c.bySegment[t.Source.DataObject], c.byIndex[t.Source.IndexObject] = t, t, t
		c.byID[t.ID()], t.segment, t.unbounded = t, 0, map[uint32]bool{}
		if t.GapMinute != 0 {
			c.muted = append(c.muted, t)
		}
		for _, p := range t.Source.Partitions {
			c.byObject[p.Object], c.bySegment[p.DataObject] = t, t
			if scheme := t.Source.Partitioning; scheme != nil && scheme.Interval != "" && p.Bound == "" {
				t.unbounded[p.Object] = true
			}
		}
	}
	delete(c.byObject, 0)
	delete(c.bySegment, 0)
	delete(c.byIndex, 0)
	c.indexOverflows()
	c.takeSnapshot()
}

// Definitions returns the tables by their ids.
func (c *Catalog) Definitions() map[int]*table.Table {
	definitions := map[int]*table.Table{}
	for _, t := range c.tables {
		if t.layout != nil {
			definitions[t.ID()] = t.layout.Definition
		}
	}
	return definitions
}

// Tables returns the tables followed.
func (c *Catalog) Tables() []*Table { return c.tables }

// Database returns what is known of the database, without its tables.
func (c *Catalog) Database() *dictionary.Dictionary { return &c.state.Database }

// Values returns the decoders of the database's values.
func (c *Catalog) Values() *value.Database { return c.values }

// ByObject returns the table that has an object id, itself or in a partition, or nil.
func (c *Catalog) ByObject(object uint32) *Table { return c.byObject[object] }

// ByID implements [redo.Catalog].
func (c *Catalog) ByID(id int) redo.Table {
	if t := c.byID[id]; t != nil {
		return t
	}
	return nil
}

// Table implements [redo.Catalog].
func (c *Catalog) Table(container uint16, object uint32) (redo.Table, error) {
	if ours, err := c.inContainer(container); !ours {
		return nil, err
	}
	if t := c.byObject[object]; t != nil {
		return t, nil
	}
	if t := c.byOverflow[object]; t != nil {
		return t, nil
	}
	return nil, nil
}

// IndexOrganized implements [redo.Catalog].
func (c *Catalog) IndexOrganized(container uint16, index uint32) (redo.Table, error) {
	if ours, err := c.inContainer(container); !ours {
		return nil, err
	}
	if t := c.byIndexGuess(index); t != nil {
		return t, nil
	}
	return nil, nil
}

func (c *Catalog) byIndexGuess(index uint32) *Table {
	if t := c.byIndex[index]; t != nil {
		return t
	}
	// A typed dictionary may not say. Oracle numbers such an index right after
	// its table, or after the table's overflow segment.
	for _, object := range []uint32{index - 1, index - 2} {
		if t := c.byObject[object]; t != nil && t.Source.DataObject == 0 && t.Source.IndexObject == 0 {
			return t
		}
	}
	return c.partitionedIndex
}

// The root and the seed of a container database hold no tables of users.
const rootContainer, seedContainer = 1, 2

// inContainer reports whether a container is the task's. If the dictionary does
// not name that, it must be the only one of users that the logs show.
func (c *Catalog) inContainer(container uint16) (bool, error) {
	switch known := c.state.Database.Container; {
	case known != nil:
		return container == *known, nil
	case container == rootContainer || container == seedContainer:
		return false, nil
	case c.state.Seen == nil:
		c.state.Seen = new(container)
		c.takeSnapshot()
	case *c.state.Seen != container:
		return false, &stop.Error{
			Subject: "dictionary " + c.options.File, Misconfigured: true,
			Problem: fmt.Sprintf("it names no container, and the logs hold the pluggable databases %d and %d, whose object ids overlap", *c.state.Seen, container),
			Remedy:  `add "container": N at its top level, with the CON_ID of the one that has the tables`,
		}
	}
	return true, nil
}

// Identity is [dictionary.Dictionary.Identity], for the database whose logs are read.
func (c *Catalog) Identity(databaseID uint32) string {
	return (&dictionary.Dictionary{DatabaseID: databaseID, Container: cmp.Or(c.state.Database.Container, c.state.Seen)}).Identity()
}
