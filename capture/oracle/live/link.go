// Package live finds the logs of a running database, through its outages,
// switchovers and failovers.
package live

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/database"
	"redoline/pkg/stop"
	"redoline/pkg/wait"
)

// identityAge is how long an identity is trusted. A standby can follow its
// primary into a new incarnation without ending any session.
const identityAge = 2 * time.Second

// Link is a session that is opened again whenever it is lost, and always to the
// same database. It is for one goroutine at a time.
type Link struct {
	Source *connect.Source
	Log    *slog.Logger
	// DatabaseID is the one to insist on. If 0, it becomes that of the first session.
	DatabaseID uint32
	// TablesOnly accepts a database whose redo cannot be used.
	TablesOnly bool

	session    *connect.Session
	identity   *database.Identity
	identified time.Time
}

// Do calls work until it succeeds or fails in a way that a new session cannot mend.
func (l *Link) Do(ctx context.Context, work func(*connect.Session, *database.Identity) error) error {
	return connect.Retry(ctx, l.Log, func(ctx context.Context) error { return l.Try(ctx, work) })
}

// Try calls work once.
func (l *Link) Try(ctx context.Context, work func(*connect.Session, *database.Identity) error) (err error) {
	if l.session == nil {
		l.session, err = l.Source.Open(ctx)
		l.identified = time.Time{}
	}
	if err == nil && time.Since(l.identified) > identityAge {
		err = l.identify(ctx)
	}
	if err == nil {
		err = work(l.session, l.identity)
	}
	if err != nil {
		l.Close()
	}
	return err
}

func (l *Link) identify(ctx context.Context) error {
	id, err := database.ReadIdentity(ctx, l.session)
	if err != nil {
		return err
	}
	refusal := &stop.Error{Subject: "source " + l.Source.String(), Remedy: "point --source at the task's database or a physical standby of it, or give a new --task"}
	switch {
	case l.DatabaseID != 0 && id.DatabaseID != l.DatabaseID:
		refusal.Problem = fmt.Sprintf("it leads to database %s with id %d, and the task's has id %d", id.Name, id.DatabaseID, l.DatabaseID)
	case l.identity != nil && id.Container.GUID == l.identity.Container.GUID && id.Container.Began() > l.identity.Container.Began():
		return id.Container.CheckUnbroken(l.identity.Container.Began())
	case l.identity != nil && (id.Container.ID != l.identity.Container.ID || id.Container.GUID != l.identity.Container.GUID):
		refusal.Problem = fmt.Sprintf("it now leads to container %s, and led to %s", id.Container, l.identity.Container)
	case id.Role != database.Primary && id.Role != database.PhysicalStandby:
		refusal.Problem = fmt.Sprintf("it is a %s, whose redo is not the primary's", id.Role)
	case !l.TablesOnly && (id.LogMode == "NOARCHIVELOG" || !id.Logging.Minimal):
		refusal.Problem, refusal.Remedy = "it lacks ARCHIVELOG mode or minimal supplemental logging", "run `redoline check`, and the statements that it prints"
	default:
		l.DatabaseID, l.identity, l.identified = id.DatabaseID, id, time.Now()
		return nil
	}
	return refusal
}

const applyPause, applyReport = 50 * time.Millisecond, time.Minute

// Await waits until a session's tables and dictionary show an SCN. A standby has
// redo before it has applied it.
func (l *Link) Await(ctx context.Context, s *connect.Session, scn database.SCN, purpose string) error {
	for reported := time.Now(); ; {
		if current, err := database.CurrentSCN(ctx, s); err != nil || current >= scn {
			return err
		}
		if time.Since(reported) > applyReport {
			reported = time.Now()
			l.Log.Warn("waiting for the source to apply its redo, "+purpose, "scn", scn)
		}
		if err := wait.For(ctx, applyPause); err != nil {
			return err
		}
	}
}

// Fork returns another link to the same database and container, with no session yet.
func (l *Link) Fork() *Link {
	fork := *l
	fork.session = nil
	return &fork
}

// Take returns a session that is known to lead to the right database, and leaves
// it to the caller.
func (l *Link) Take(ctx context.Context) (*connect.Session, error) {
	err := l.Try(ctx, func(*connect.Session, *database.Identity) error { return nil })
	session := l.session
	l.session = nil
	return session, err
}

// Identity returns what the last session said of the database, or nil.
func (l *Link) Identity() *database.Identity { return l.identity }

// Close ends the session. The link can be used again.
func (l *Link) Close() {
	if l.session != nil {
		l.session.Close()
		l.session = nil
	}
}
