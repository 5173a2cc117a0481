package main

import (
	"os"
	"runtime/debug"
)

// garbage is how much of it may pile up, as a percentage of the live heap.
type garbage int

const (
	// muchGarbage is cheap. littleGarbage is for a process that mostly waits, and so has the time to stay small.
	muchGarbage   garbage = 400
	littleGarbage garbage = 50
	// headroom is what a service needs beyond its budget: Kafka's buffers, and garbage.
	headroom = 96 << 20
)

// boundHeap sets the process up for services with these budgets of memory. The
// runtime's own variables take precedence.
func boundHeap(allowed garbage, budgets ...int64) {
	if os.Getenv("GOMEMLIMIT") != "" || os.Getenv("GOGC") != "" {
		return
	}
	var limit int64
	for _, budget := range budgets {
		limit += budget*5/4 + headroom
	}
	debug.SetGCPercent(int(allowed))
	debug.SetMemoryLimit(limit)
}
