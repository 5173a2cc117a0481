package oracle

import (
	"context"
	"errors"

	"redoline/pkg/table"
	"redoline/pkg/topics"
)

// Loaded is a target that a separate full load may have filled.
type Loaded interface {
	// JoinPosition returns the lowest position at which such a load left a chosen
	// table, or 0. chosen is given the target's name, and the source's identity.
	JoinPosition(ctx context.Context, chosen func(name table.Name, database string) bool) (uint64, error)
}

// JoinPosition returns the position at which a full load from this database left
// the task's tables in the target. It is 0 if none did, or the task has run before.
func (d *Database) JoinPosition(ctx context.Context, task topics.Task, target Loaded) (uint64, error) {
	// Most targets have no such table, and the dictionary is costly to read.
	if some, err := target.JoinPosition(ctx, func(table.Name, string) bool { return true }); some == 0 {
		return 0, err
	}
	if status, err := task.Status(ctx); err != nil && !errors.Is(err, topics.ErrNoTask) {
		return 0, err
	} else if err == nil && !status.Heartbeat.IsZero() {
		return 0, nil
	}
	described, _, err := d.Dictionary(ctx)
	if err != nil {
		return 0, err
	}
	names := map[table.Name]bool{}
	for _, t := range described.Tables {
		names[d.Rules.Name(t.FullName())] = true
	}
	return target.JoinPosition(ctx, func(name table.Name, database string) bool { return names[name] && database == described.Identity() })
}
