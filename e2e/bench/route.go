package main

import (
	"context"
	"fmt"

	"redoline/e2e/harness"
	"redoline/pkg/topics"
)

// route times each service alone and both together, from start to exit.
func (b *bench) route(ctx context.Context) error {
	l, err := b.orderEntry(ctx)
	if err == nil {
		err = b.startServers(ctx)
	}
	if err != nil {
		return err
	}
	// The broker's JVM is slow until it has compiled its hot paths.
	if _, err := b.catchUp(ctx, "capture", b.name(), l.source()...); err != nil {
		return err
	}
	var (
		capture, apply, whole timings
		task                  string
	)
	for range b.rounds {
		task = b.name()
		result, err := b.catchUp(ctx, "capture", task, l.source()...)
		if capture = append(capture, result); err == nil {
			result, err = b.intoNewTarget(ctx, l, "apply", task)
		}
		if apply = append(apply, result); err == nil {
			result, err = b.intoNewTarget(ctx, l, "run", b.name(), l.source()...)
		}
		if whole = append(whole, result); err != nil {
			return err
		}
	}
	changes, err := b.published(ctx, task)
	if err != nil {
		return err
	}
	row := func(name string, t timings) string {
		return fmt.Sprintf("%s\t%.0f\t%.2f\t%.2f\t%.0f", name, changes/t.wall(), t.wall(), 1e6*t.cpu()/changes, t.peakMB())
	}
	return printTable(fmt.Sprintf("Order entry, %.0f changes, foreign keys on", changes), "\tchanges/s\twall s\tour CPU µs/change\tpeak MB",
		row("capture alone", capture), row("apply alone", apply), row("the whole route", whole))
}

func (b *bench) task(name string) topics.Task {
	return topics.Task{Name: name, Brokers: []string{b.servers.Kafka.Addr()}}
}

func (b *bench) published(ctx context.Context, task string) (float64, error) {
	status, err := b.task(task).Status(ctx)
	if err != nil {
		return 0, err
	}
	return float64(status.Changes), nil
}

// intoNewTarget runs a service that fills an empty database, and checks the result.
func (b *bench) intoNewTarget(ctx context.Context, l *logs, command, task string, flags ...string) (result harness.Result, err error) {
	target, err := b.newTarget(ctx)
	if err == nil {
		result, err = b.catchUp(ctx, command, task, append(flags, "--target", target)...)
	}
	if err == nil {
		_, err = harness.Equal(ctx, target, l.path("state"), "APP")
	}
	return result, err
}
