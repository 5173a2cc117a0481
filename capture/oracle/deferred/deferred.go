// Package deferred makes changes of the steps that a committed transaction took
// on tables with LOBs and on index-organized tables.
//
// A value is taken from the log only if that holds all of it. Otherwise it is
// read from the database as of the commit, which gives the row's final state: so
// it goes into the last change that sets the column, and earlier ones leave the
// column not logged. No value is published that the row never had (P1, P4).
//
// The number and order of the entries follow from the log alone. A read that
// fails puts a gap in the place of its change, so a second reading of the log
// lines up with the first, whatever the database answers by then.
package deferred

import (
	"errors"

	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/redo"
	"redoline/capture/sorter"
	"redoline/schemas"
)

// Table is a deferred table.
type Table interface {
	redo.Table
	Layout() *dictionary.Layout
	// AppendPatched is AppendRow with images that patch has altered. They have a
	// value for each column of the layout: as Avro if the column is apart, and
	// else as stored. A row with no data object gets no row id.
	AppendPatched(dst []byte, row *redo.Row, patch func(before, after [][]byte)) ([]byte, error)
}

// Address finds a row: by RowID, or if that is empty by the stored values of
// its layout's Identity.
type Address struct {
	RowID string
	Key   [][]byte
}

// Request asks for some columns of some rows, as a commit left them. The
// addresses are all of one kind.
type Request struct {
	SCN     redo.SCN
	Layout  *dictionary.Layout
	Columns []int
	Rows    []Address
}

// Fetched is one row's answer.
type Fetched interface {
	// Value returns a column of the layout in the form of [Table.AppendPatched],
	// and is empty for NULL. It may ask the database for a large one.
	Value(column int) ([]byte, error)
}

// ErrNoRow is the answer for a row that the table did not have.
const ErrNoRow = redo.Gap("a value that the log lacks could not be read: the table had no such row as of the commit")

// Fetch answers for each row of a request. A [redo.Gap], from it or from an
// answer, says that the values can no longer be had. Any other error stops capture.
type Fetch func(Request) ([]Fetched, error)

// Completion is the work on one committed transaction.
type Completion struct {
	// Tables finds a table by its id. It returns nil for one that is gone.
	Tables func(id int) Table
	// Fetch is nil if there is no database to ask.
	Fetch Fetch
	SCN   redo.SCN
	// From has the steps, and To is given the entries.
	From, To *sorter.Transaction

	tables map[int]*tableState
	// changes is at least their number.
	changes int
	// census is nil until the first stretch has proved too short.
	census *census
}

// tableState is what the whole transaction does to a table.
type tableState struct {
	Table
	layout *dictionary.Layout
	// doubted is the index of the last entry that casts doubt on earlier updates.
	doubted                          int
	noted, changed, rekeyed, noRowID bool
}

// Run adds the entries. It reads the transaction once, and then twice for each
// stretch of it that has as many rows to follow as memory is allowed for. If there
// is a second stretch, one more reading finds the rows that need no following.
func (c *Completion) Run() error {
	if err := c.survey(); err != nil {
		return err
	}
	for start := 0; start >= 0; {
		if start > 0 && c.census == nil {
			c.census = newCensus(c.changes)
			if err := c.assemble(c.census.take); err != nil {
				return err
			}
		}
		f := newFollower(c, start)
		if err := c.assemble(f.take); err != nil {
			return err
		}
		w := &writer{Completion: c}
		err := c.assemble(func(ch *change) error {
			if ch.index < start {
				return nil
			} else if ch.index == f.end {
				return errFarEnough
			}
			return w.take(ch, f.rowOf(ch))
		})
		if err == nil || errors.Is(err, errFarEnough) {
			err = w.flush()
		}
		if start = f.end; err != nil {
			return err
		}
	}
	return nil
}

var errFarEnough = errors.New("the stretch has ended")

// eachStep visits the entries with their indexes. The table is nil unless the entry is a step.
func (c *Completion) eachStep(visit func(index int, e sorter.Entry, t *tableState) error) error {
	index := -1
	return c.From.Each(func(e sorter.Entry, _ bool) error {
		if index++; !redo.IsStep(e) {
			return visit(index, e, nil)
		}
		t, known := c.tables[e.Table]
		if !known {
			if table := c.Tables(e.Table); table != nil {
				t = &tableState{Table: table, layout: table.Layout()}
			}
			c.tables[e.Table] = t
		}
		if t == nil {
			return nil
		}
		return visit(index, e, t)
	})
}

func (c *Completion) survey() error {
	c.tables = map[int]*tableState{}
	var order []*tableState
	err := c.eachStep(func(index int, e sorter.Entry, t *tableState) error {
		switch kind := redo.StepKind(e.Op); {
		case t == nil:
		case kind == redo.Doubted:
			t.doubted = index
		case kind == redo.Noted && !t.noted:
			t.noted, order = true, append(order, t)
		case kind == redo.Changed || kind == redo.Selected:
			s, err := redo.ParseStep(e)
			c.changes++
			t.changed, t.rekeyed = true, t.rekeyed || rekeys(&s.Row, t.layout)
			t.noRowID = t.noRowID || s.Row.Op != 0 && s.Row.DataObject == 0
			return err
		}
		return nil
	})
	for _, t := range order {
		if !t.changed {
			c.gap(t, reasonNoRow)
		}
	}
	return err
}

// showsRowIDs reports whether a change is published with its row id. An applier
// takes a change with an id and one without for two rows. LogMiner gives both, so
// its ids are shown only where they tell apart rows whose keys change.
func (t *tableState) showsRowIDs(row *redo.Row) bool {
	return !row.Mined || t.rekeyed && !t.noRowID
}

// gap gives up on a table, for a reason that the log alone shows.
func (c *Completion) gap(t *tableState, reason string) { c.To.Gap(t.ID(), t.Name(), reason) }

const reasonNoRow = "a LOB was written, and the log does not show in which row"

func rekeys(row *redo.Row, l *dictionary.Layout) bool {
	for _, i := range l.Identity {
		if row.Op == schemas.OpUpdate && assigns(row, l.Columns[i].Position-1) {
			return true
		}
	}
	return false
}
