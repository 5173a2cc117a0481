package main

import (
	"log/slog"

	"redoline/capture/postgres"
	"redoline/pkg/mapping"
	"redoline/pkg/moment"
	"redoline/pkg/plans"
	"redoline/pkg/stop"
)

func (f *databaseFlags) isPostgres() bool { return postgres.IsURL(f.url) }

func (f *sourceFlags) postgres(rules mapping.Rules, w moment.Window) (source, error) {
	switch {
	case f.reader+f.primary+f.asm+f.localLogs+f.dictionary != "":
		return nil, stop.Misuse("--source", "--reader, --primary, --asm, --local-logs and --dictionary serve only Oracle", "leave them out")
	case !w.Start.IsZero():
		return nil, stop.Misuse("--start-at", "PostgreSQL gives changes only from when a task's replication slot is made", "leave the flag out")
	}
	d, err := postgres.New(f.url, slog.Default())
	if err != nil {
		return nil, err
	}
	d.Rules, d.Stop, d.UntilCaughtUp, d.Loads = rules, w.Stop, w.UntilCaughtUp, f.mode != string(plans.CDC)
	return d, nil
}
