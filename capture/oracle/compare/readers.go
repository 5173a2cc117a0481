package compare

import (
	"context"

	"redoline/capture/oracle"
	"redoline/pkg/moment"
	"redoline/pkg/stop"
)

// Readers returns a database once for each reader, over one stretch that has
// ended. By default that runs from the log before the current one to now.
func Readers(ctx context.Context, d oracle.Database) (binary, logMiner *oracle.Database, err error) {
	recent, now, err := d.Recent(ctx)
	if err != nil {
		return nil, nil, err
	}
	w := &d.Window
	if w.Start.IsZero() {
		w.Start = moment.Moment{Position: recent}
	}
	if w.Stop.IsZero() {
		// An idle database may never write redo as high as its current SCN.
		w.Stop, w.UntilCaughtUp = moment.Moment{Position: now}, true
	} else {
		w.UntilCaughtUp = w.Stop.Position != 0 && w.Stop.Position <= now
	}
	if w.Stop.Before(w.Start.Position, w.Start.Time) {
		return nil, nil, &stop.Error{
			Subject: "--start-at", Problem: "the stretch would begin at " + w.Start.String() + ", after its end at " + w.Stop.String(),
			Remedy: "give an earlier --start-at", Misconfigured: true,
		}
	}
	binary, logMiner = new(d), new(d)
	binary.Method, logMiner.Method = oracle.Binary, oracle.LogMiner
	return binary, logMiner, nil
}
