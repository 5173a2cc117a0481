package main

import (
	"context"
	"fmt"

	"redoline/e2e/harness"
)

// lap does a program's work once, and checks the result.
type lap func(context.Context) (harness.Result, error)

// entrant is one program in a comparison.
type entrant struct {
	name string
	run  lap
	// changes is the work of one lap.
	changes float64
	// warmUps are laps that are not counted.
	warmUps int

	took timings
}

func (e *entrant) rate() float64 { return e.changes / e.took.wall() }

// lead is how many times as fast as another the entrant is.
func (e *entrant) lead(other *entrant) float64 { return e.rate() / other.rate() }

// compare runs the entrants in turn, round after round, and prints what they took.
func (b *bench) compare(ctx context.Context, title string, entrants ...*entrant) error {
	for _, e := range entrants {
		for range e.warmUps {
			if _, err := e.run(ctx); err != nil {
				return fmt.Errorf("warm up %s: %w", e.name, err)
			}
		}
	}
	for range b.rounds {
		for _, e := range entrants {
			result, err := e.run(ctx)
			if err != nil {
				return fmt.Errorf("%s: %w", e.name, err)
			}
			e.took = append(e.took, result)
		}
	}
	lines := []string{"\tchanges\tchanges/s\twall s\tCPU s\tCPU µs/change\tpeak MB\twall s of each round"}
	for _, e := range entrants {
		line := fmt.Sprintf("%s\t%.0f\t%.0f\t%.2f\t%.2f\t%.2f\t%.0f\t", e.name, e.changes, e.rate(), e.took.wall(), e.took.cpu(), 1e6*e.took.cpu()/e.changes, e.took.peakMB())
		for _, result := range e.took {
			line += fmt.Sprintf("%.2f ", result.Wall.Seconds())
		}
		lines = append(lines, line)
	}
	return printTable(fmt.Sprintf("%s: medians of %d", title, b.rounds), lines...)
}
