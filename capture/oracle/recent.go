package oracle

import (
	"context"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/database"
	"redoline/capture/oracle/live"
)

// Recent returns the current SCN, and the lowest from which every thread has its
// redo in its last two logs.
func (d *Database) Recent(ctx context.Context) (from, now uint64, err error) {
	link := &live.Link{Source: d.Source, Log: d.Log}
	defer link.Close()
	err = link.Try(ctx, func(s *connect.Session, id *database.Identity) error {
		logs, err := database.Logs(ctx, s, id, database.LogFilter{})
		for i, log := range logs {
			if i+1 < len(logs) && logs[i+1].Thread == log.Thread {
				continue
			}
			if i > 0 && logs[i-1].Thread == log.Thread && !logs[i-1].Gone() {
				log = logs[i-1]
			}
			from = max(from, log.FirstSCN)
		}
		now = id.CurrentSCN
		return err
	})
	return min(from, now), now, d.unreachable(ctx, err)
}
