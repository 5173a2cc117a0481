package logminer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/database"
	"redoline/capture/oracle/live"
	"redoline/capture/oracle/threads"
	"redoline/pkg/stop"
)

// sessionAge is how long a session serves. Its memory on the server grows even
// though mining is ended after each window.
const sessionAge = 5 * time.Minute

// ORA errors.
const (
	oraCannotOpenArchive = 308
	oraCannotOpen        = 1284
	oraNoMemory          = 4030
	oraPGALimit          = 4036
)

// miner is a session that mines, for one goroutine at a time.
type miner struct {
	link    *live.Link
	session *connect.Session
	opened  time.Time
	// byRange is set inside a pluggable database that refuses files, where Oracle
	// finds the logs of an SCN range. seesOnline is set once that has been seen to
	// include online logs.
	byRange, seesOnline bool
}

// connect makes sure of a session. Files are added in the root, if the user may go there.
func (m *miner) connect(ctx context.Context) (err error) {
	if m.session != nil && !m.session.Broken() && time.Since(m.opened) < sessionAge {
		return nil
	}
	m.close()
	if m.session, err = m.link.Take(ctx); err != nil {
		return err
	}
	m.opened, m.byRange = time.Now(), false
	if _, err := database.EnterRoot(ctx, m.session, m.link.Identity().Container); err != nil {
		return err
	}
	return m.session.SetFormats(ctx)
}

func (m *miner) close() {
	if m.session != nil {
		m.session.Close()
		m.session = nil
	}
}

// add adds a file to those mined, or begins a new list with it.
func (m *miner) add(ctx context.Context, path string, first bool) error {
	if m.byRange {
		return nil
	}
	option := "ADDFILE"
	if first {
		option = "NEW"
	}
	err := m.session.Exec(ctx, "BEGIN DBMS_LOGMNR.ADD_LOGFILE(LOGFILENAME => :1, OPTIONS => DBMS_LOGMNR."+option+"); END;", connect.Text(path))
	switch {
	case connect.HasCode(err, connect.NotInPDB):
		m.byRange = true
		return nil
	case connect.HasCode(err, oraCannotOpen, oraCannotOpenArchive):
		return fmt.Errorf("%w (%w)", fs.ErrNotExist, err)
	}
	return err
}

// opens reports whether LogMiner can open a file.
func (m *miner) opens(ctx context.Context, path string) bool {
	return nil == connect.Retry(ctx, m.link.Log, func(ctx context.Context) error {
		if err := m.connect(ctx); err != nil {
			return err
		}
		return m.add(ctx, path, true)
	})
}

// start starts to mine the files added, or by range from the head of one log to
// the end of another. There is no bound inside a log: a row beyond it could lie
// before one within.
func (m *miner) start(ctx context.Context, first, last threads.Log) error {
	const options = "OPTIONS => DBMS_LOGMNR.NO_ROWID_IN_STMT); END;"
	switch {
	case !m.byRange:
		return m.session.Exec(ctx, "BEGIN DBMS_LOGMNR.START_LOGMNR("+options)
	case last.NextSCN == threads.Never:
		return m.session.Exec(ctx, "BEGIN DBMS_LOGMNR.START_LOGMNR(STARTSCN => :1, "+options, connect.Uint(first.LowSCN))
	}
	return m.session.Exec(ctx, "BEGIN DBMS_LOGMNR.START_LOGMNR(STARTSCN => :1, ENDSCN => :2, "+options, connect.Uint(first.LowSCN), connect.Uint(last.NextSCN-1))
}

func (m *miner) end(ctx context.Context) error {
	return m.session.Exec(ctx, "BEGIN DBMS_LOGMNR.END_LOGMNR; END;")
}

// state returns what a primary says of a thread, and else nothing.
func (m *miner) state(ctx context.Context, w *window) (database.Thread, error) {
	if id := m.link.Identity(); id.Role != database.Primary || id.Incarnation().ResetlogsID != w.resetlogs {
		return database.Thread{}, nil
	}
	all, err := database.Threads(ctx, m.session)
	if i := slices.IndexFunc(all, func(t database.Thread) bool { return t.Number == w.from.Thread }); i >= 0 {
		return all[i], nil
	}
	return database.Thread{}, err
}

func (m *miner) list(ctx context.Context, w *window) ([]database.Log, error) {
	return database.Logs(ctx, m.session, m.link.Identity(), database.LogFilter{ResetlogsID: w.resetlogs, Thread: w.from.Thread, FromSequence: w.from.Sequence})
}

var errReused = errors.New("it was overwritten before it was mined")

// checkFiles makes sure, once mining has started, that no online log had been
// reused by then. LogMiner would give no rows of the sequence, and no error.
func (m *miner) checkFiles(ctx context.Context, w *window) error {
	if m.byRange {
		return nil
	}
	// A thread has at least two groups.
	if now, err := m.state(ctx, w); err != nil || now.Sequence != 0 && now.Sequence <= w.from.Sequence+1 {
		return err
	}
	listed, err := m.list(ctx, w)
	for _, f := range w.files {
		if err == nil && !slices.ContainsFunc(listed, func(l database.Log) bool { return l.Sequence == f.Sequence && slices.Contains(l.Paths(), f.path) }) {
			err = errReused
		}
	}
	return err
}

// probeOnline finds out whether mining by range sees an online log. Some releases
// pass over it in silence, so the proof is that LogMiner lists it, which needs a
// grant of its own, or gives a row from there.
func (m *miner) probeOnline(ctx context.Context, w *window, log threads.Log) error {
	found, err := false, m.start(ctx, log, log)
	if err != nil && !m.session.Broken() && !stop.Is(err) {
		return nil // The range is refused.
	} else if err != nil {
		return err
	}
	for _, probe := range [...]string{
		"SELECT THREAD_ID FROM V$LOGMNR_LOGS WHERE THREAD_ID = :1 AND THREAD_SQN = :2 AND STATUS = 0",
		"SELECT SCN FROM V$LOGMNR_CONTENTS WHERE THREAD# = :1 AND RBASQN = :2 AND ROWNUM = 1",
	} {
		if !found && !m.session.Broken() {
			err = m.session.Each(ctx, probe, func(*connect.Row) { found = true }, connect.Uint(uint64(w.from.Thread)), connect.Uint(uint64(log.Sequence)))
		}
	}
	if m.session.Broken() {
		return err
	} else if !found {
		return nil
	}
	// It may have been archived meanwhile.
	listed, err := m.list(ctx, w)
	m.seesOnline = slices.ContainsFunc(listed, func(l database.Log) bool { return l.Sequence == log.Sequence && len(l.Archives) == 0 })
	return err
}
