package logminer

import (
	"context"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/threads"
)

// mineUpTo passes the records of one window over an online log, as LogMiner gives
// them, and calls visit after each and at the window's end.
func mineUpTo(t *rapid.T, th *thread, written []address, visit func(passed []address, replayed bool)) {
	w := &window{from: th.place, files: []file{{Log: threads.Log{Sequence: 1, NextSCN: threads.Never}}}, batches: make(chan *batch, 1), cancel: func() {}}
	f := &fetch{window: w, ctx: context.Background(), batch: new(batch), skipping: w.from.Last != 0}
	for _, at := range written {
		for range 1 + at.offset()%2 { // An array statement has many rows at one address.
			if err := f.take(viewRow{address: at.String(), code: codeInsert}.columns()); err != nil {
				t.Fatal(err)
			}
		}
	}
	w.err = f.finish()
	close(w.batches)
	for th.window, th.state = w, reading; ; {
		if err := th.fill(context.Background()); err != nil || w.err != nil {
			t.Fatal(err, w.err)
		} else if th.batch == nil {
			visit(nil, false)
			return
		}
		at := th.head().address
		replayed := th.replay.covers(at)
		th.advance()
		visit([]address{at}, replayed)
	}
}

// LogMiner sorts the records of each write, so their addresses come in no order.
func TestAnyTwoPlacesSplitShuffledRecordsExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var written []address
		var ends []int
		for write := range uint32(rapid.IntRange(1, 5).Draw(t, "writes")) {
			var records []address
			for i := range rapid.IntRange(0, 6).Draw(t, "records") {
				records = append(records, address{1, spotOf(redo.FirstBlock+3*write+uint32(i/2), 16+i%2*101)})
			}
			written = append(written, rapid.Permutation(records).Draw(t, "order")...)
			ends = append(ends, len(written))
		}
		read := func(th *thread, visit func([]address, bool), from int) {
			for i, end := range ends {
				if end >= from && (i == len(ends)-1 || rapid.Bool().Draw(t, "a window ends here")) {
					mineUpTo(t, th, written[:end], visit)
				}
			}
		}
		type checkpoint struct {
			place  threads.Place
			passed int
		}
		first := &thread{place: threads.Place{Thread: 1, Sequence: 1, Block: redo.FirstBlock}}
		checkpoints, got := []checkpoint{{first.place, 0}}, []address{}
		read(first, func(passed []address, _ bool) {
			got = append(got, passed...)
			checkpoints = append(checkpoints, checkpoint{first.place, len(got)})
		}, 0)
		if !slices.Equal(got, written) {
			t.Fatalf("read %v, want %v", got, written)
		}

		i := rapid.IntRange(0, len(checkpoints)-1).Draw(t, "resume")
		from, until := checkpoints[i], rapid.SampledFrom(checkpoints[i:]).Draw(t, "read")
		second := &thread{place: from.place, replay: newReplay(from.place, threads.Cursor{Places: []threads.Place{until.place}})}
		again := map[bool][]address{}
		read(second, func(passed []address, replayed bool) { again[replayed] = append(again[replayed], passed...) }, until.passed)
		if !slices.Equal(again[true], written[from.passed:until.passed]) || !slices.Equal(again[false], written[until.passed:]) || second.replay.lasts {
			t.Fatalf("from %v until %v in %v: replayed %v, and read %v", from, until, written, again[true], again[false])
		}
	})
}
