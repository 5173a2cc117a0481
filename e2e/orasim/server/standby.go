package server

import (
	"errors"
	"slices"
	"time"

	"redoline/e2e/orasim/redolog"
)

// recovery is how far the standby has applied the redo that it has received.
type recovery struct {
	lag     time.Duration
	applied redolog.SCN
	// waiting tells when each later SCN was received.
	waiting []Commit
	// cutAt is the first SCN that paused transport keeps from the standby.
	cutAt   redolog.SCN
	cutTime time.Time
}

// applied returns the SCN that the standby's tables and dictionary stand at.
func (srv *Server) applied() redolog.SCN {
	a := &srv.apply
	var received redolog.SCN
	for _, g := range srv.transport.Standby.Groups {
		if g.Current {
			received = max(received, g.Last)
		}
	}
	if now, _ := srv.redo.Now(); now <= received {
		srv.redo.Fence() // No later commit may share an SCN that has been read at.
	}
	if n := len(a.waiting); received > a.applied && (n == 0 || received > a.waiting[n-1].SCN) {
		a.waiting = append(a.waiting, Commit{received, time.Now()})
	}
	for len(a.waiting) > 0 && time.Since(a.waiting[0].Time) >= a.lag {
		a.applied, a.waiting = a.waiting[0].SCN, a.waiting[1:]
	}
	return a.applied
}

var errNoStandby = errors.New("the server has no standby")

func (srv *Server) withStandby(f func() error) error {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	if srv.transport.Standby == nil {
		return errNoStandby
	}
	return f()
}

// SetApplyLag makes the standby apply redo so long after it arrives.
func (srv *Server) SetApplyLag(lag time.Duration) error {
	return srv.withStandby(func() error {
		srv.applied()
		srv.apply.lag = lag
		return nil
	})
}

// PauseTransport keeps further redo from the standby.
func (srv *Server) PauseTransport() error { return srv.withStandby(srv.pauseTransport) }

func (srv *Server) pauseTransport() error {
	err := srv.redo.Flush()
	if !srv.transport.Paused() {
		srv.apply.cutAt, srv.apply.cutTime = srv.redo.Fence(), time.Now().UTC()
		srv.transport.Pause()
	}
	return err
}

// ResumeTransport sends the standby all that it has missed.
func (srv *Server) ResumeTransport() error { return srv.withStandby(srv.transport.Resume) }

func (srv *Server) primary() *Site {
	if srv.transport.Primary == srv.Primary.logs {
		return srv.Primary
	}
	return srv.Standby
}

// restart ends every session, and every transaction. Sessions that have called
// ORASIM are moved to the primary instead, so that a script can go on.
func (srv *Server) restart() {
	for _, s := range slices.Clone(srv.db.Active()) {
		s.Kill()
	}
	for _, s := range srv.sessions {
		if s.directs {
			s.rollback()
			s.site = srv.primary()
		} else {
			s.kill()
		}
	}
}

// Switchover exchanges the roles, with no loss. The sequences go on.
func (srv *Server) Switchover() error {
	return srv.withStandby(func() error {
		t := &srv.transport
		err := t.Resume()
		t.Swap()
		srv.restart()
		t.Primary.EndOfRedo, t.Standby.EndOfRedo = "SWITCHOVER", "SWITCHOVER"
		err = errors.Join(err, srv.redo.SwitchAll())
		t.Primary.EndOfRedo, t.Standby.EndOfRedo = "", ""
		return err
	})
}

// Failover stops the primary for good, and opens the standby with RESETLOGS.
// Whatever was committed since PauseTransport is lost.
func (srv *Server) Failover() error {
	return srv.withStandby(func() error {
		err := srv.pauseTransport()
		at := srv.apply.cutAt
		srv.primary().down = true
		resetErr := srv.resetLogs(at, func() { err = errors.Join(err, srv.transport.FailOver(at)) })
		srv.primary().becamePrimary, srv.apply = at-1, recovery{}
		return errors.Join(err, resetErr)
	})
}

// ResetLogs starts a new incarnation. It loses the commits at and above an SCN
// of the present one, or none if that is 0.
func (srv *Server) ResetLogs(at redolog.SCN) error {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	now, _ := srv.redo.Now()
	if at != 0 && (at > now || at <= max(srv.incarnation().SCN, srv.options.Redo.StartSCN)) {
		return errors.New("the SCN is not within the present incarnation")
	}
	srv.apply = recovery{lag: srv.apply.lag}
	return errors.Join(srv.transport.Resume(), srv.resetLogs(at, func() {}))
}

func (srv *Server) resetLogs(at redolog.SCN, between func()) error {
	err := srv.db.ResetLogs(at, between)
	lost := func(c Commit) bool { return c.SCN >= srv.incarnation().SCN }
	srv.times, srv.commits = slices.DeleteFunc(srv.times, lost), slices.DeleteFunc(srv.commits, lost)
	srv.restart()
	return err
}

func (srv *Server) incarnation() redolog.Incarnation {
	all := srv.redo.Incarnations()
	return all[len(all)-1]
}
