// Package load reads Oracle's tables as of an SCN, in ranges.
//
// The ranges of a cut leave no holes: extents and samples only say where to cut.
// A row has the values that its insert has in the log, byte for byte.
//
// Even as of an SCN, Oracle gives names their meaning of today, and a range of a
// segment that is gone is merely empty. So a range records what it was cut from,
// and a read counts only if that still holds after it.
package load

import (
	"context"
	"sync"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/database"
	"redoline/capture/oracle/design"
	"redoline/capture/oracle/live"
	"redoline/capture/oracle/value"
	"redoline/pkg/stop"
	"redoline/pkg/table"
)

// Loader is a [capture.Loader].
type Loader struct {
	pool    *pool
	extents extentCache

	mu     sync.Mutex
	values *value.Database
}

// New returns a loader with at most that many sessions, which lead where link does.
func New(link *live.Link, sessions int) *Loader { return &Loader{pool: newPool(link, sessions)} }

// Follow makes all later sessions lead to the database and the container that link has reached.
func (l *Loader) Follow(link *live.Link) { l.pool.follow(link) }

// Close ends the sessions. One that is in use ends with its call.
func (l *Loader) Close() { l.pool.close() }

// Position returns the current SCN.
func (l *Loader) Position(ctx context.Context) (scn uint64, err error) {
	err = l.pool.try(ctx, func(s *connect.Session, _ *database.Identity) error {
		scn, err = database.CurrentSCN(ctx, s)
		return err
	})
	return scn, err
}

// Design implements [capture.Loader].
func (l *Loader) Design(ctx context.Context, definition *table.Table) (found *table.Design, err error) {
	err = l.pool.try(ctx, func(s *connect.Session, _ *database.Identity) error {
		found, err = design.ReadOne(ctx, s, definition)
		return err
	})
	return found, err
}

// Designs is [Loader.Design] for many tables.
func (l *Loader) Designs(ctx context.Context, definitions []*table.Table) (found design.Designs, err error) {
	err = l.pool.try(ctx, func(s *connect.Session, _ *database.Identity) error {
		found, err = design.Read(ctx, s, definitions)
		return err
	})
	return found, err
}

func (l *Loader) decoders(ctx context.Context, s *connect.Session, id *database.Identity) (*value.Database, error) {
	l.mu.Lock()
	values := l.values
	l.mu.Unlock()
	if values != nil {
		return values, nil
	}
	header, err := database.ReadHeader(ctx, s, id)
	if err != nil {
		return nil, err
	}
	if values, err = header.Values(); err != nil {
		return nil, &stop.Error{Subject: "source " + s.Source().String(), Problem: "its values cannot be decoded: " + err.Error(), Remedy: "run `redoline check`"}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.values = values
	return values, nil
}
