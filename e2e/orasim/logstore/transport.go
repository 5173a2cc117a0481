package logstore

import (
	"errors"
	"slices"
	"time"

	"redoline/e2e/orasim/redolog"
)

// Transport is a redolog.Store that writes to a primary site, and ships to its standby.
type Transport struct {
	Primary *Site
	// Standby is nil if there is none.
	Standby *Site

	paused  bool
	backlog []func(*Site) error
}

func (t *Transport) ship(step func(*Site) error) error {
	err := step(t.Primary)
	switch {
	case err != nil, t.Standby == nil:
		return err
	case t.paused:
		t.backlog = append(t.backlog, step)
		return nil
	}
	return step(t.Standby)
}

// Begin implements redolog.Store.
func (t *Transport) Begin(log redolog.Log) error {
	return t.ship(func(s *Site) error { return s.Begin(log) })
}

// Append implements redolog.Store.
func (t *Transport) Append(log redolog.Log, blocks []byte) error {
	if t.paused {
		blocks = slices.Clone(blocks)
	}
	return t.ship(func(s *Site) error { return s.Append(log, blocks) })
}

// End implements redolog.Store.
func (t *Transport) End(log redolog.Log) error {
	return t.ship(func(s *Site) error { return s.End(log) })
}

// Pause keeps redo from the standby until Resume.
func (t *Transport) Pause() { t.paused = true }

// Paused reports whether redo is being kept from the standby.
func (t *Transport) Paused() bool { return t.paused }

// Resume ships what has been kept back.
func (t *Transport) Resume() (err error) {
	for _, step := range t.backlog {
		err = errors.Join(err, step(t.Standby))
	}
	t.paused, t.backlog = false, nil
	return err
}

// Swap exchanges the roles. The logs now open stay where they are until they end.
func (t *Transport) Swap() {
	t.Primary, t.Standby = t.Standby, t.Primary
	t.Primary.Standby, t.Standby.Standby = false, true
}

// FailOver ends the standby's logs at next, with what they have, and makes it the only site.
func (t *Transport) FailOver(next redolog.SCN) (err error) {
	s := t.Standby
	s.EndOfRedo = "TERMINAL"
	for _, g := range s.Groups {
		if log := g.Log; g.Current {
			log.Next, log.NextTime = next, time.Now().UTC()
			err = errors.Join(err, s.End(log))
		}
	}
	s.EndOfRedo, s.Standby = "", false
	*t = Transport{Primary: s}
	return err
}
