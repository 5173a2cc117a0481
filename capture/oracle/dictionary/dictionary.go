// Package dictionary says what the object ids and column positions in Oracle's
// redo mean. A dictionary is read from a file or from a database, and is
// advanced by the DDL in the log.
//
// A [Table] is never modified once it is in a dictionary: a change makes a new
// one. So a copy of a dictionary's table list is a snapshot.
package dictionary

import (
	"redoline/capture/oracle/value"
	"redoline/pkg/table"
)

// Version is the format of the files that this release writes, and the newest
// that it reads. A file with no version has the first.
const Version = 1

// Dictionary describes the tables of one container at one point of the log.
// All but Tables may be left out of a file.
type Dictionary struct {
	Version    int    `json:"version"`
	DatabaseID uint32 `json:"database_id,omitempty"`
	// Container is 0 in a database that has no containers, and nil if not known.
	Container *uint16 `json:"container,omitempty"`
	// Threads lists the redo threads whose logs must be there.
	Threads              []uint16 `json:"threads,omitempty"`
	CharacterSet         string   `json:"character_set,omitempty"`
	NationalCharacterSet string   `json:"national_character_set,omitempty"`
	TimeZone             string   `json:"time_zone,omitempty"`
	// Owners gives the user ids by which SYS.OBJ$ names schemas.
	Owners []Owner  `json:"owners,omitempty"`
	Tables []*Table `json:"tables"`
}

// Owner is a schema with its user id.
type Owner struct {
	Name string `json:"name"`
	ID   uint32 `json:"id"`
}

// Table is a table as Oracle stores it.
type Table struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
	Object uint32 `json:"object"`
	// DataObject names the table's segment. It is 0 if not known.
	DataObject uint32 `json:"data_object,omitempty"`
	// IndexObject is the index that holds the rows of an index-organized table.
	IndexObject uint32 `json:"index_object,omitempty"`

	Key         []string     `json:"key,omitempty"`
	UniqueKeys  []UniqueKey  `json:"unique_keys,omitempty"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	Columns     []Column     `json:"columns"`
	Partitions  []Partition  `json:"partitions,omitempty"`
}

// FullName returns the table's name in the source.
func (t *Table) FullName() table.Name { return table.Name{Schema: t.Schema, Table: t.Name} }

// Column is a column that rows store. A virtual column is not one.
type Column struct {
	Name string `json:"name"`
	// Type is spelt as in SQL, such as "NUMBER(10,2)".
	Type string `json:"type,omitempty"`
	// Position is the column's place in the stored row, from 1. A file may leave
	// it out for a column that follows the one before.
	Position int  `json:"position,omitempty"`
	NotNull  bool `json:"not_null,omitempty"`
	// Ignore leaves the column out of the task: it is hidden, unused or unwanted.
	Ignore bool `json:"ignore,omitempty"`
	// Backfilled marks a column that was added with a default. Older rows do not
	// store it, and yet read as that default.
	Backfilled bool `json:"backfilled,omitempty"`
}

// UniqueKey is a unique constraint.
type UniqueKey struct {
	Name    string   `json:"name,omitempty"`
	Columns []string `json:"columns"`
}

// ForeignKey is a referential constraint.
type ForeignKey struct {
	Name       string    `json:"name,omitempty"`
	Columns    []string  `json:"columns"`
	References Reference `json:"references"`
}

// Reference is the parent's side of a foreign key.
type Reference struct {
	Schema  string   `json:"schema"`
	Table   string   `json:"table"`
	Columns []string `json:"columns"`
}

// Partition is a partition or a subpartition. Redo names it, not its table.
type Partition struct {
	Name       string `json:"name,omitempty"`
	Object     uint32 `json:"object"`
	DataObject uint32 `json:"data_object,omitempty"`
}

// Values returns the decoders of the database's values.
func (d *Dictionary) Values() (*value.Database, error) {
	return value.NewDatabase(value.Settings{CharacterSet: d.CharacterSet, NationalCharacterSet: d.NationalCharacterSet, TimeZone: d.TimeZone})
}
