package consumer

import (
	"context"
	"fmt"
	"maps"

	"redoline/pkg/table"
	"redoline/pkg/topics"
	"redoline/schemas"
)

func (r *Reader) definition(ctx context.Context, id schemas.ID) (*table.Table, error) {
	if definition := r.state.Tables[id]; definition != nil {
		return definition, nil
	}
	if err := r.refresh(ctx); err != nil {
		return nil, err
	}
	if r.state.Tables[id] == nil {
		return nil, r.config.Task.Lost(r.config.Task.State(), fmt.Sprintf("it lacks the definition of schema %d", id))
	}
	return r.state.Tables[id], nil
}

// alteration reads the schema change in hand.
func (r *Reader) alteration(ctx context.Context) (*Alteration, error) {
	body, err := schemas.ParseAlteration(r.entry.body)
	if err != nil {
		return nil, topics.Unreadable(r.entry.record, err)
	}
	a := &Alteration{Columns: body.Columns, Purges: body.Purges}
	if body.Before != 0 {
		a.Before, err = r.definition(ctx, body.Before)
	}
	if body.After != 0 && err == nil {
		a.After, err = r.definition(ctx, body.After)
	}
	if err != nil {
		return nil, err
	}
	if err := body.Check(a.Before, a.After); err != nil {
		return nil, topics.Unreadable(r.entry.record, err)
	}
	return a, nil
}

// Tables returns the tables of the selection that a watermark names.
func (r *Reader) Tables(ctx context.Context, selection string) ([]*table.Table, error) {
	tables, ok := r.state.Selected(selection)
	if ok {
		return tables, nil
	}
	if err := r.refresh(ctx); err != nil {
		return nil, err
	}
	if tables, ok = r.state.Selected(selection); !ok {
		return nil, r.config.Task.Lost(r.config.Task.State(), "it lacks the list of the task's tables")
	}
	return tables, nil
}

// refresh reads the state topic again. A definition that is known keeps its
// pointer, so that programs can use that as a key.
func (r *Reader) refresh(ctx context.Context) error {
	state, err := r.config.Task.ReadState(ctx)
	if err != nil {
		return err
	}
	maps.Copy(state.Tables, r.state.Tables)
	r.state = state
	return nil
}
