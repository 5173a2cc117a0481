package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"redoline/e2e/services"
)

// target is PostgreSQL with a replica. Its methods, but for primary.Load, are
// for one goroutine at a time.
type target struct {
	primary atomic.Pointer[services.Postgres]
	replica *services.Postgres
	// shipping is the replica's link to the primary, and clients are the appliers'.
	shipping *link
	clients  []*link
}

func (t *target) start(ctx context.Context) error {
	primary, err := services.StartPostgres(ctx)
	if err == nil {
		t.primary.Store(primary)
	}
	return err
}

func (t *target) addReplica(ctx context.Context) (err error) {
	primary := t.primary.Load()
	t.shipping.Redirect(primary.Addr())
	t.replica, err = primary.StartReplica(ctx, t.shipping.Addr())
	return err
}

// failOver promotes the replica, which lacks what commits while lag runs. The
// appliers' address leads to it for readOnly before it takes writes, as a
// cluster's endpoint can. The new primary then gets a replica of its own.
func (t *target) failOver(ctx context.Context, lag func(), readOnly time.Duration) error {
	resume := disturb(stall, t.shipping)
	lag()
	next := t.replica
	for _, client := range t.clients {
		client.Redirect(next.Addr())
	}
	t.replica = nil
	err := t.primary.Swap(next).Stop()
	disturb(cut, t.shipping)() // What the stall held back must never arrive.
	if resume(); err != nil {
		return err
	}
	sleep(ctx, readOnly)
	if err := next.Promote(ctx); err != nil {
		return err
	}
	return t.addReplica(ctx)
}

func (t *target) stop() (err error) {
	for _, server := range []*services.Postgres{t.replica, t.primary.Load()} {
		if server != nil {
			err = errors.Join(err, server.Stop())
		}
	}
	return err
}
