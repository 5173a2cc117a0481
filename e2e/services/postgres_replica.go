package services

import (
	"context"
	"crypto/rand"
	"strings"
)

const replicationRole = "replicator"

// StartReplica starts an asynchronous streaming replica, open for reading, that
// reaches p at addr. The caller must Stop it. Its slot makes p keep the log that
// it has not received, for as long as p lives.
func (p *Postgres) StartReplica(ctx context.Context, addr string) (*Postgres, error) {
	replica, err := newPostgres(p.bin, p.owner, p.password)
	if err != nil {
		return nil, err
	}
	err = replica.create(ctx, func(ctx context.Context) error {
		return runQuietly(replica.program(ctx, "pg_basebackup", "-D", replica.dataDir(), "--dbname", p.urlOf(replicationRole, addr),
			"--write-recovery-conf", "--create-slot", "--slot", strings.ToLower(rand.Text()), "--checkpoint=fast", "--no-sync", "--no-manifest"))
	})
	if err != nil {
		return nil, err
	}
	return replica, nil
}

// Promote makes a replica a primary, and waits until it takes writes. What it
// has not received is lost.
func (p *Postgres) Promote(ctx context.Context) error {
	return runQuietly(p.program(ctx, "pg_ctl", "promote", "-D", p.dataDir(), "--wait"))
}
