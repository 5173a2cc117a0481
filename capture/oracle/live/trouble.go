package live

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/database"
	"redoline/capture/oracle/threads"
	"redoline/pkg/stop"
)

// How long each kind of trouble may last before it is a stop. An outage has no limit.
const (
	goneGrace    = 3 * time.Second
	damagedGrace = 20 * time.Second
	// Archivers finish out of order, and a standby fetches what it missed later.
	unlistedGrace        = time.Minute
	standbyUnlistedGrace = 30 * time.Minute
	warnEvery            = 30 * time.Second
)

// trouble is a run of reports about one place, with no outage among them.
type trouble struct {
	sequence      uint32
	scn           uint64
	since, warned time.Time
}

// Trouble implements [threads.Shelf].
func (s *Shelf) Trouble(_ context.Context, t threads.Trouble) error {
	if !t.Overtaken {
		return nil
	}
	logs := s.listings[t.Thread].logs
	delete(s.listings, t.Thread)
	run := s.troubles[t.Thread]
	if run.sequence != t.Sequence || run.scn != t.SCN {
		run = trouble{t.Sequence, t.SCN, time.Now(), time.Now().Add(goneGrace - warnEvery)}
	}
	defer func() { s.troubles[t.Thread] = run }()

	grace, problem := goneGrace, "the database has deleted it"
	if !slices.ContainsFunc(logs, func(l database.Log) bool { return l.Sequence == t.Sequence }) {
		if grace, problem = unlistedGrace, "the database does not list it"; s.Link.Identity().Role == database.PhysicalStandby {
			grace = standbyUnlistedGrace
		}
	}
	var causes []string
	for _, f := range t.Failures {
		switch {
		case connect.Retryable(f.Err):
			run.since = time.Now()
		case errors.Is(f.Err, fs.ErrNotExist):
		case stop.Is(f.Err):
			return f.Err
		default:
			grace = damagedGrace
		}
		causes = append(causes, fmt.Sprintf("%s: %v", f.Path, f.Err))
	}
	if causes != nil {
		problem = "no copy can be read; " + strings.Join(causes, "; ")
	}
	if time.Since(run.since) > grace {
		return &stop.Error{
			Subject: fmt.Sprintf("the log of thread %d, sequence %d", t.Thread, t.Sequence), Position: fmt.Sprintf("SCN %d", t.SCN), Problem: problem,
			Remedy: fmt.Sprintf("restore it, with RMAN's RESTORE ARCHIVELOG SEQUENCE %d THREAD %d, and start capture again; "+
				"if it is lost, copy the tables afresh as of an SCN, and start a new --task with --mode cdc and --start-at that SCN", t.Sequence, t.Thread),
		}
	}
	if time.Since(run.warned) > warnEvery {
		run.warned = time.Now()
		s.Link.Log.Warn("waiting for a log", "thread", t.Thread, "sequence", t.Sequence, "cause", problem)
	}
	return nil
}
