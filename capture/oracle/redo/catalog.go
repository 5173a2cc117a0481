package redo

import (
	"bytes"
	"time"

	"redoline/capture/sorter"
	"redoline/pkg/table"
)

// Gap is why a change to a table cannot be told from the log.
type Gap string

func (g Gap) Error() string { return string(g) }

// Table is a selected table. It stays the same value through schema changes.
type Table interface {
	// ID is the number under which the table's entries go into the sorter.
	ID() int
	// Name is the one that its gaps bear.
	Name() table.Name
	// Deferred reports whether the log may tell the table's changes only in part,
	// as with LOBs. They are then kept as [Step]s, and AppendRow is not called.
	Deferred() bool
	// InIndex reports whether the table is known to be index-organized.
	InIndex() bool
	// AppendRow encodes a row change. A [Gap] is published in the row's place.
	// Any other error stops the reader, if the change goes on to commit.
	AppendRow(dst []byte, row *Row) ([]byte, error)
}

// SegmentWrite is a change that names its segment, and no transaction that can be followed.
type SegmentWrite struct {
	Container  uint16
	DataObject uint32
	SCN        SCN
	// Time is zero if the write needs its gap however many others have had one.
	Time time.Time
}

// Catalog tells a decoder what is selected, and what to make of it. Object ids
// repeat across containers. Methods that return a Table return nil for what is
// not selected. An error stops the reader.
type Catalog interface {
	// Table finds the table that has the object id, itself or in a partition.
	Table(container uint16, object uint32) (Table, error)
	ByID(id int) Table
	// IndexOrganized finds the table whose rows are, or may be, stored in an index.
	IndexOrganized(container uint16, index uint32) (Table, error)
	// Unlogged returns the tables that need a gap for a write. It may leave out
	// those that have just had one.
	Unlogged(w SegmentWrite) ([]Table, error)
	// UnloggedIndex is Unlogged for a segment that is known to be an index.
	UnloggedIndex(w SegmentWrite) ([]Table, error)
	// Commit carries out a transaction's DDL, adding its effects to rows. Other
	// transactions are still open in s.
	Commit(ddl *DDL, commit sorter.Commit, rows *sorter.Transaction, s *sorter.Sorter) error
	// Complete adds the entries of a committed transaction to another, with changes
	// or gaps in the place of its steps.
	Complete(commit sorter.Commit, steps, to *sorter.Transaction) error
}

// NoTables is a catalog that selects nothing.
type NoTables struct{}

// Table implements [Catalog].
func (NoTables) Table(uint16, uint32) (Table, error) { return nil, nil }

// ByID implements [Catalog].
func (NoTables) ByID(int) Table { return nil }

// IndexOrganized implements [Catalog].
func (NoTables) IndexOrganized(uint16, uint32) (Table, error) { return nil, nil }

// Unlogged implements [Catalog].
func (NoTables) Unlogged(SegmentWrite) ([]Table, error) { return nil, nil }

// UnloggedIndex implements [Catalog].
func (NoTables) UnloggedIndex(SegmentWrite) ([]Table, error) { return nil, nil }

// Complete implements [Catalog].
func (NoTables) Complete(sorter.Commit, *sorter.Transaction, *sorter.Transaction) error { return nil }

// Commit implements [Catalog].
func (NoTables) Commit(*DDL, sorter.Commit, *sorter.Transaction, *sorter.Sorter) error { return nil }

// DDL is what one transaction does to the dictionary.
type DDL struct {
	Container  uint16
	Statements []Statement
	// Created holds the rows inserted into SYS.OBJ$. An interval partition comes
	// into being this way, with no statement.
	Created []Image
	// Renumbered holds the rows of SYS.OBJ$ that were given another object id.
	Renumbered []Renumbering `json:",omitempty"`
	// Fault is the error that a row of table FaultTable met in the transaction.
	// It stands unless the statements account for that table's rows.
	Fault      error `json:"-"`
	FaultTable int   `json:"-"`
}

// Renumbering is the stored object id of a name, before and after.
type Renumbering struct{ From, To []byte }

// RenumberingOf reports whether an update of OBJ$.OBJ# changes it. Most only repeat it.
func RenumberingOf(before, after []byte) (Renumbering, bool) {
	if len(before) == 0 || len(after) == 0 || bytes.Equal(before, after) {
		return Renumbering{}, false
	}
	return Renumbering{bytes.Clone(before), bytes.Clone(after)}, true
}

// Statement is the text of DDL as it was typed, in the database's character set.
type Statement struct {
	Object     uint32
	User, Text []byte
	// Whole is false until the last fragment of the text has been read.
	Whole bool
}
