package sorter_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"redoline/capture/sorter"
	"redoline/pkg/stop"
	"redoline/schemas"
)

func newSorter(t *testing.T, budget int64, parking sorter.Parking) *sorter.Sorter {
	s, err := sorter.New(budget, t.TempDir(), parking)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

var kilobyte = sorter.Entry{Op: schemas.OpInsert, Data: make([]byte, 1000)}

func fill(t *testing.T, s *sorter.Sorter, kilobytes int) *sorter.Transaction {
	transaction := s.Begin("start")
	for range kilobytes {
		must(t, transaction.Add(kilobyte, nil))
	}
	return transaction
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryStaysWithinTheBudget(t *testing.T) {
	const budget, oneChunk = 1 << 20, 300 << 10
	s, before := newSorter(t, budget, nil), liveHeap()
	check := func(when string) {
		t.Helper()
		batch := nextBatch(t, s, "now")
		if held := liveHeap() - before; batch.BytesInMemory > budget+oneChunk || held > 3*budget || batch.BytesOnDisk < 30<<20 {
			t.Fatalf("%s: %d bytes are accounted for, %d are held, and %d are on disk", when, batch.BytesInMemory, held, batch.BytesOnDisk)
		}
	}
	for range 80 {
		fill(t, s, 500)
	}
	check("after adding")
	for transaction := range s.Open() {
		_, _, err := transaction.Undo()
		must(t, err)
	}
	check("after undoing a change of each")
	s.DiscardOpen()
	if batch := nextBatch(t, s, "now"); batch.BytesInMemory != 0 || batch.BytesOnDisk != 0 || batch.Open.Count != 0 {
		t.Fatalf("after discarding all: %+v", batch)
	}
}

func TestTheSpillFileHasNoName(t *testing.T) {
	dir := t.TempDir()
	s, err := sorter.New(1, dir, nil)
	must(t, err)
	defer s.Close()
	fill(t, s, 3)
	if files, err := os.ReadDir(dir); err != nil || len(files) > 0 || nextBatch(t, s, "now").BytesOnDisk == 0 {
		t.Fatalf("nothing spilled, or the folder holds %v (error %v)", files, err)
	}
}

func TestAnUnusableSpillFolderIsAStop(t *testing.T) {
	// Permissions would not hinder root.
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	for _, dir := range []string{file, filepath.Join(t.TempDir(), "missing")} {
		if _, err := sorter.New(1, dir, nil); !stop.Is(err) || !strings.Contains(err.Error(), dir) || !strings.Contains(err.Error(), "--spill-dir") {
			t.Errorf("%s: %v", dir, err)
		}
	}
}

func TestASpillFileThatFailsIsAStop(t *testing.T) {
	s, err := sorter.New(1, t.TempDir(), nil)
	must(t, err)
	transaction := fill(t, s, 2)
	must(t, s.Close())
	_, _, undoing := transaction.Undo()
	reading := transaction.Each(func(sorter.Entry, bool) error { return nil })
	if adding := transaction.Add(kilobyte, nil); !stop.Is(undoing) || !stop.Is(reading) || !stop.Is(adding) {
		t.Fatalf("undoing: %v; reading: %v; adding: %v", undoing, reading, adding)
	}
}

func TestAFullQueueMakesTheSourceWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSorter(t, 64<<20, nil)
		s.Commit(fill(t, s, 5000), sorter.Commit{ID: "large"})
		if !s.Due() {
			t.Fatal("five megabytes are not due")
		}
		large := nextBatch(t, s, "1")
		s.Commit(fill(t, s, 1), sorter.Commit{ID: "small"})
		waiting, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if err := s.Progress(waiting, sorter.Checkpoint{}, false); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("a batch was queued behind a large one: %v", err)
		}
		s.Release(large)
		if small := nextBatch(t, s, "2").Transactions; len(small) != 1 || small[0].ID != "small" {
			t.Fatalf("the batch that waited has become %v", small)
		}
	})
}

func TestParkingIsDueOnceTheResumePointHasStoodStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSorter(t, 1<<20, &shelf{})
		after := func(wait time.Duration, want bool) {
			t.Helper()
			if time.Sleep(wait); s.ParkingDue() != want {
				t.Fatalf("parking is due: %v", !want)
			}
		}
		after(time.Hour, false)
		open := fill(t, s, 1)
		after(0, false)
		after(9*time.Second, false)
		after(time.Second, true)
		must(t, s.Park(t.Context(), "later", nil))
		after(0, false)
		s.Discard(open)
		if at := nextBatch(t, s, "end").Checkpoint; at.Resume != "end" || at.Unparked != 1 {
			t.Fatalf("with nothing open, the checkpoint is %+v", at)
		}
	})
}

func TestADamagedSnapshotIsAnError(t *testing.T) {
	parked := &shelf{}
	s := newSorter(t, 1<<20, parked)
	fill(t, s, 600)
	must(t, s.Park(t.Context(), "here", nil))
	resume, whole := nextBatch(t, s, "here").Checkpoint.Resume, parked.snapshots[0]
	for _, size := range []int{0, 20, len(whole) / 2, len(whole) - 1} {
		parked.snapshots[0] = whole[:size]
		if _, err := newSorter(t, 1<<20, parked).Unpark(t.Context(), resume, func(*sorter.Transaction, []byte) error { return nil }); err == nil {
			t.Errorf("%d of its %d bytes pass", size, len(whole))
		}
	}
}
