// Package dictionary says what the object ids and column positions in Oracle's
// redo mean. A dictionary is read from a file or from a database, and is
// advanced by the DDL in the log.
//
// A [Table] is never modified once it is in a dictionary: a change makes a new
// one. So a copy of a dictionary's table list is a snapshot.
package dictionary

import (
	"fmt"
	"slices"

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
	// IndexOrganized marks such a table, for when that index is not known.
	IndexOrganized bool `json:"index_organized,omitempty"`
	// OverflowObject is the segment for what does not fit in that index.
	OverflowObject uint32 `json:"overflow_object,omitempty"`
	// TransformedLOBs is set if a LOB may be compressed, deduplicated or encrypted.
	TransformedLOBs bool `json:"transformed_lobs,omitempty"`

	// Key is the primary key, and KeyName its constraint.
	Key     []string `json:"key,omitempty"`
	KeyName string   `json:"key_name,omitempty"`
	// KeyDisabled marks a key that the rows need not obey: its constraint is
	// disabled, or was enabled without validation.
	KeyDisabled bool         `json:"key_disabled,omitempty"`
	UniqueKeys  []UniqueKey  `json:"unique_keys,omitempty"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	// Checks lists the check constraints, NOT NULL included.
	Checks  []Check  `json:"checks,omitempty"`
	Columns []Column `json:"columns"`
	// Virtual names the virtual columns. Keys and partitioning may use them.
	Virtual []string `json:"virtual,omitempty"`
	// Compressed is set if the table or a partition has any table compression.
	// Oracle may then keep a dropped column in the rows.
	Compressed bool `json:"compressed,omitempty"`

	Partitioning    *Partitioning `json:"partitioning,omitempty"`
	Subpartitioning *Partitioning `json:"subpartitioning,omitempty"`
	// Partitions holds partitions and subpartitions alike, in any order.
	Partitions []Partition `json:"partitions,omitempty"`
}

// FullName returns the table's name in the source.
func (t *Table) FullName() table.Name { return table.Name{Schema: t.Schema, Table: t.Name} }

// InIndex reports whether the table is index-organized.
func (t *Table) InIndex() bool { return t.IndexOrganized || t.IndexObject != 0 }

// OverflowName returns the name of the overflow segment of the table with an object id.
func OverflowName(object uint32) string { return fmt.Sprint("SYS_IOT_OVER_", object) }

// Width returns the highest stored position.
func (t *Table) Width() (width int) {
	for _, c := range t.Columns {
		width = max(width, c.Position)
	}
	return width
}

// Guards reports whether the named column is the guard of another.
func (t *Table) Guards(name string) bool {
	return slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Guard == name })
}

// Clone returns a copy of t that shares nothing with it.
func (t *Table) Clone() *Table {
	c := *t
	c.Key, c.Virtual, c.Checks = slices.Clone(t.Key), slices.Clone(t.Virtual), slices.Clone(t.Checks)
	c.Columns, c.Partitions = slices.Clone(t.Columns), slices.Clone(t.Partitions)
	c.UniqueKeys, c.ForeignKeys = slices.Clone(t.UniqueKeys), slices.Clone(t.ForeignKeys)
	for i, key := range t.UniqueKeys {
		c.UniqueKeys[i].Columns = slices.Clone(key.Columns)
	}
	for i, fk := range t.ForeignKeys {
		c.ForeignKeys[i].Columns, c.ForeignKeys[i].References.Columns = slices.Clone(fk.Columns), slices.Clone(fk.References.Columns)
	}
	for _, p := range []**Partitioning{&c.Partitioning, &c.Subpartitioning} {
		if *p != nil {
			*p = new(**p)
			(*p).Columns = slices.Clone((*p).Columns)
		}
	}
	return &c
}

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
	// Backfill is that default as SQL text, if known. DATA_DEFAULT is the default
	// of today, which may be another.
	Backfill string `json:"backfill,omitempty"`
	// Guard names the hidden column, such as SYS_NC00005$, whose bits say whether
	// a row stores a backfilled column that allows NULL.
	Guard string `json:"guard,omitempty"`
	// BitsSpent marks a guard that may have given bits to columns that no longer
	// name it. The next column's bit then cannot be told by counting.
	BitsSpent bool `json:"bits_spent,omitempty"`
	// Unused marks a column that was set unused. It is also ignored.
	Unused bool `json:"unused,omitempty"`
	// Invisible marks a column that SELECT * leaves out. It is replicated.
	Invisible bool `json:"invisible,omitempty"`
}

// GuardType is that of the hidden column whose bits tell a default from NULL.
const GuardType = "RAW(126)"

// SystemName stands for the name of a constraint that Oracle named, which is
// this and a number. An empty name may be any.
const SystemName = "SYS_C"

// UniqueKey is a unique constraint.
type UniqueKey struct {
	Name    string   `json:"name,omitempty"`
	Columns []string `json:"columns"`
	// Disabled is as [Table.KeyDisabled].
	Disabled bool `json:"disabled,omitempty"`
}

// ForeignKey is a referential constraint.
type ForeignKey struct {
	Name       string    `json:"name,omitempty"`
	Columns    []string  `json:"columns"`
	References Reference `json:"references"`
	// Disabled is as [Table.KeyDisabled].
	Disabled bool `json:"disabled,omitempty"`
}

// Check is a check constraint.
type Check struct {
	Name string `json:"name"`
	// NotNull names the column, if the constraint is a NOT NULL.
	NotNull string `json:"not_null,omitempty"`
}

// Reference is the parent's side of a foreign key.
type Reference struct {
	Schema string `json:"schema"`
	Table  string `json:"table"`
	// Columns is empty if they are the primary key of a table that is not known.
	Columns []string `json:"columns,omitempty"`
}

// Values returns the decoders of the database's values.
func (d *Dictionary) Values() (*value.Database, error) {
	return value.NewDatabase(value.Settings{CharacterSet: d.CharacterSet, NationalCharacterSet: d.NationalCharacterSet, TimeZone: d.TimeZone})
}

// Identity tells the database and container from others. It is empty if either is not known.
func (d *Dictionary) Identity() string {
	if d.DatabaseID == 0 || d.Container == nil {
		return ""
	}
	return fmt.Sprintf("oracle %d container %d", d.DatabaseID, *d.Container)
}
