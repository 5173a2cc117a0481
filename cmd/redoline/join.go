package main

import (
	"context"
	"errors"
	"log/slog"

	"redoline/applier/kafka"
	"redoline/capture/oracle"
	"redoline/pkg/moment"
	"redoline/pkg/plans"
	"redoline/pkg/table"
	"redoline/pkg/topics"
)

// joinFullLoad gives a new cdc task with no start the position at which a separate
// full load left its tables in the target.
func (f *runFlags) joinFullLoad(ctx context.Context) error {
	if f.mode != string(plans.CDC) || kafka.IsURL(f.apply.target) || !f.isDatabase() || !f.sourceFlags.start.IsZero() {
		return nil
	}
	target, err := f.dms.openTarget(f.apply.target, f.name)
	if err != nil {
		return err
	}
	if some, err := target.JoinPosition(ctx, func(table.Name, string) bool { return true }); some == 0 {
		return err
	}
	task, err := f.captureTask()
	if err != nil {
		return err
	}
	if status, err := task.Status(ctx); err != nil && !errors.Is(err, topics.ErrNoTask) {
		return err
	} else if err == nil && !status.Heartbeat.IsZero() {
		return nil
	}
	source, err := f.open(task.Rules, moment.Window{})
	database, ok := source.(*oracle.Database)
	if err != nil || !ok {
		return err
	}
	described, _, err := database.Dictionary(ctx)
	if err != nil {
		return err
	}
	names := map[table.Name]bool{}
	for _, t := range described.Tables {
		names[task.Rules.Name(t.FullName())] = true
	}
	position, err := target.JoinPosition(ctx, func(name table.Name, database string) bool { return names[name] && database == described.Identity() })
	if f.sourceFlags.start.Moment = (moment.Moment{Position: position}); position != 0 {
		slog.Info("starting where a full load left the tables", "task", f.name, "position", position)
	}
	return err
}
