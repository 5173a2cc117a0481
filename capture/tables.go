package capture

import (
	"context"
	"maps"
	"slices"

	"redoline/capture/sorter"
	"redoline/pkg/table"
	"redoline/schemas"
)

// label is what a table's records have in common.
type label struct {
	name                       table.Name
	schema                     schemas.ID
	key, schemaName, tableName []byte
}

func newLabel(name table.Name, schema schemas.ID) *label {
	return &label{name, schema, []byte(name.String()), []byte(name.Schema), []byte(name.Table)}
}

// tables follows the task's tables as the records that are sent change them.
type tables struct {
	ledger *ledger
	// labels is indexed by the source's numbers. It is nil where a table is gone.
	labels []*label
	// selected is the id of the set of labels, or empty until it is stored.
	selected string
}

func (t *tables) open(ctx context.Context, l *ledger, definitions map[int]*table.Table) error {
	t.ledger = l
	numbers := slices.Sorted(maps.Keys(definitions))
	named := make([]schemas.Named, len(numbers))
	for i, number := range numbers {
		named[i] = schemas.ForTable(definitions[number])
	}
	ids, err := l.register(ctx, l.task.Changes(), named...)
	for i, id := range ids {
		t.set(numbers[i], newLabel(definitions[numbers[i]].Name, id))
	}
	return err
}

func (t *tables) label(number int) *label {
	if number >= len(t.labels) {
		return nil
	}
	return t.labels[number]
}

func (t *tables) set(number int, l *label) {
	for len(t.labels) <= number {
		t.labels = append(t.labels, nil)
	}
	t.labels[number], t.selected = l, ""
}

// alter carries out a schema change, and returns its table and its record's body.
func (t *tables) alter(ctx context.Context, entry sorter.Entry) (name table.Name, body []byte, err error) {
	change, err := entry.Alteration()
	if err != nil {
		return name, nil, err
	}
	a := schemas.Alteration{Columns: change.Columns, Purges: change.Purges}
	if before := t.label(entry.Table); before != nil {
		name, a.Before = before.name, before.schema
	}
	t.set(entry.Table, nil)
	if change.After != nil {
		ids, err := t.ledger.register(ctx, t.ledger.task.Changes(), schemas.ForTable(change.After))
		if err != nil {
			return name, nil, err
		}
		name, a.After = change.After.Name, ids[0]
		t.set(entry.Table, newLabel(name, a.After))
	}
	return name, a.Append(nil), nil
}

// selection returns the id of the present set of tables.
func (t *tables) selection(ctx context.Context) (_ string, err error) {
	if t.selected == "" {
		var ids []schemas.ID
		for _, l := range t.labels {
			if l != nil {
				ids = append(ids, l.schema)
			}
		}
		t.selected, err = t.ledger.selection(ctx, ids)
	}
	return t.selected, err
}
