// Package services runs real Apache Kafka and PostgreSQL servers for tests,
// benchmarks and the demo, installing them first where it must.
//
// A server listens on loopback only and keeps its data and its log in a
// temporary folder of its own. On Linux it ends with the process that started
// it, however that process ends. Nothing here signals a process that it did
// not start.
package services

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// Pair is a Kafka and a PostgreSQL server that start and stop together.
type Pair struct {
	Kafka    *Kafka
	Postgres *Postgres
}

// StartPair starts both servers side by side, or leaves neither running.
func StartPair(ctx context.Context) (*Pair, error) {
	var pair Pair
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		pair.Kafka, err = StartKafka(ctx)
		return err
	})
	group.Go(func() (err error) {
		pair.Postgres, err = StartPostgres(ctx)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, errors.Join(fmt.Errorf("start servers: %w", err), pair.Stop())
	}
	return &pair, nil
}

// Stop ends whichever of the servers were started and removes their data.
func (p *Pair) Stop() error {
	var err error
	if p.Kafka != nil {
		err = p.Kafka.Stop()
	}
	if p.Postgres != nil {
		err = errors.Join(err, p.Postgres.Stop())
	}
	return err
}
