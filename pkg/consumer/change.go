package consumer

import (
	"fmt"

	"redoline/pkg/table"
	"redoline/schemas"
)

// Change is one row change, or with Op [schemas.OpAlter] one schema change.
type Change struct {
	Table *table.Table
	Op    schemas.Op
	// Index counts the transaction's records from 0, and Last marks its end.
	Index int64
	Last  bool
	// Alteration is nil for a row change.
	Alteration *Alteration

	body []byte
}

// Alteration is a table's step from one definition to the next.
// [schemas.Alteration] explains its fields.
type Alteration struct {
	// Before is nil for a new table, and After for a dropped one.
	Before, After *table.Table
	Columns       []schemas.Descent
	Purges        []schemas.Purge
}

// RowChange returns the change that has a body from [schemas.AppendChange] or
// [Change.Body]. It serves programs that set changes aside, and their tests.
func RowChange(t *table.Table, op schemas.Op, index int64, body []byte) Change {
	return Change{Table: t, Op: op, Index: index, body: body}
}

// Body returns the change's Avro bytes, which must not be modified.
func (c *Change) Body() []byte { return c.body }

// Decode reads the row id and the old and new values of a row change into
// images, reusing its rows.
func (c *Change) Decode(images *schemas.Images) error {
	if err := images.Parse(c.body, c.Op, c.Table); err != nil {
		return fmt.Errorf("decode a change to %s: %w", c.Table.Name, err)
	}
	return nil
}
