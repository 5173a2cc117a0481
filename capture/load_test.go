package capture_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"redoline/capture"
	"redoline/pkg/consumer"
	"redoline/pkg/plans"
	"redoline/pkg/stop"
	"redoline/pkg/table"
	"redoline/pkg/topics"
	"redoline/schemas"
)

// shelf is a script whose table has rows 0 to 63, in ranges of 16. Its log moves on when it is asked for its position.
type shelf struct {
	*script
	// padding makes each row larger.
	padding int
	// refuse, if set, can fail the reading of a range, after its first row.
	refuse func(low, high int) error

	mu sync.Mutex
}

func newShelf(log ...event) *shelf {
	return &shelf{script: &script{log: append(transaction("first", 0, 0), log...), more: make(chan []event, 1)}}
}

func (s *shelf) Loader(int) capture.Loader { return s }
func (s *shelf) Close()                    {}

func (s *shelf) Position(context.Context) (uint64, error) {
	select {
	case s.more <- transaction("tick", 0, 0):
	default:
	}
	return 1, nil
}

func span(low, high int) plans.Range {
	return plans.Range{Low: fmt.Sprintf("%02d", low), High: fmt.Sprintf("%02d", high)}
}

func bounds(r plans.Range) (low, high int) {
	low, _ = strconv.Atoi(r.Low) // span wrote both.
	high, _ = strconv.Atoi(r.High)
	return low, high
}

func (s *shelf) Cut(context.Context, *table.Table, capture.Hints) (plans.Cut, error) {
	return plans.Cut{Digits: "0123456789", Ranges: []plans.Range{span(0, 16), span(16, 32), span(32, 48), span(48, 64)}}, nil
}

func (s *shelf) Design(context.Context, *table.Table) (*table.Design, error) {
	return &table.Design{}, nil
}
func (s *shelf) Unmoved(context.Context, *table.Table, string) error { return nil }

func (s *shelf) Split(r plans.Range) (_, _ plans.Range, ok bool) {
	low, high := bounds(r)
	return span(low, (low+high)/2), span((low+high)/2, high), high-low > 1
}

func (s *shelf) Read(_ context.Context, _ *table.Table, r plans.Range, _ uint64, emit func([]byte) error) error {
	low, high := bounds(r)
	for row := low; row < high; row++ {
		body, err := schemas.AppendChange(nil, nil, []schemas.Encoder{textEncoder{}}, nil, [][]byte{fmt.Appendf(nil, "%02d%s", row, strings.Repeat("x", s.padding))})
		if err == nil {
			err = emit(body)
		}
		s.mu.Lock()
		if err == nil && s.refuse != nil && row == low {
			err = s.refuse(low, high)
		}
		if s.mu.Unlock(); err != nil {
			return err
		}
	}
	return nil
}

// awaitLoad returns the table's newest load once it is as wanted.
func (r *rig) awaitLoad(wanted func(*plans.Board, *plans.Load) bool) (*plans.Board, *plans.Load) {
	r.Helper()
	board, err := plans.Open(r.ctx, r.task)
	for ; errors.Is(err, topics.ErrNoTask); time.Sleep(20 * time.Millisecond) {
		board, err = plans.Open(r.ctx, r.task)
	}
	r.must(err)
	r.Cleanup(board.Close)
	for ; ; time.Sleep(10 * time.Millisecond) {
		if l := board.Latest("")[textTable("notes", "").Name]; l != nil && wanted(board, l) {
			return board, l
		}
		r.must(r.ctx.Err())
	}
}

func inPhase(phase plans.Phase) func(*plans.Board, *plans.Load) bool {
	return func(_ *plans.Board, l *plans.Load) bool { return l.Phase == phase }
}

// rowsOf returns the numbers of a chunk's rows.
func (r *rig) rowsOf(c *plans.Chunk) (rows []int) {
	r.Helper()
	r.must(plans.Blocks(r.ctx, r.task, c.Read, func(b schemas.Block) error {
		for b.Count > 0 {
			row, err := b.Next(nil, textTable("notes", "body"))
			if err != nil {
				return err
			}
			number, _ := strconv.Atoi(string(row[0].Bytes()[:2])) // shelf wrote it.
			rows = append(rows, number)
		}
		return nil
	}))
	return rows
}

func (r *rig) wantAllRows(rows []int) {
	r.Helper()
	if slices.Sort(rows); len(rows) != 64 || len(slices.Compact(rows)) != 64 {
		r.Fatalf("the load has the rows %v", rows)
	}
}

func TestALoadGoesOnInRoundsAndSplitsWhatFailsTwice(t *testing.T) {
	r, source := onKafka(t), newShelf()
	outages := 1
	source.refuse = func(low, high int) error {
		if low == 0 && outages > 0 {
			outages--
			return errors.New("the source is away")
		} else if low == 32 && high-low > 8 {
			return capture.ErrTooOld
		}
		return nil
	}
	r.start(r.service(source))
	board, l := r.awaitLoad(inPhase(plans.Read))
	var rows []int
	inRound := make([]int, len(l.Rounds))
	for _, c := range board.Chunks(l.ID) {
		rows = append(rows, r.rowsOf(c)...)
		inRound[c.Read.Round]++
	}
	r.wantAllRows(rows)
	if l.ID != 1 || l.Chunks != 5 || len(l.Rounds) != 3 {
		t.Fatalf("the load is %+v", l)
	}
	for i, round := range l.Rounds {
		if !round.Closed || round.Chunks != inRound[i] || i > 0 && round.Position <= l.Rounds[i-1].Position {
			t.Fatalf("the rounds are %+v, with %v chunks", l.Rounds, inRound)
		}
	}
}

func TestALoadWaitsForItsTargetAndIsTrimmed(t *testing.T) {
	r, source := onKafka(t), newShelf()
	source.padding = 1 << 20 // Each row goes in parts.
	s := r.service(source)
	s.Loads = capture.Loads{Sessions: 1, Backlog: 1 << 20}
	r.start(s)
	var rows []int
	for number := range 4 {
		id := plans.ChunkID{Load: 1, Number: number}
		board, _ := r.awaitLoad(func(b *plans.Board, _ *plans.Load) bool { return b.Chunk(id) != nil && b.Chunk(id).Read != nil })
		chunk := board.Chunk(id)
		rows = append(rows, r.rowsOf(chunk)...)
		time.Sleep(300 * time.Millisecond)
		if next := board.Chunk(plans.ChunkID{Load: 1, Number: number + 1}); next != nil && next.Read != nil {
			t.Fatalf("chunk %d was read before the target had copied the one before", next.Number)
		}
		r.must(board.Post(r.ctx, plans.Entry{Copied: &plans.Copied{ChunkID: id}}))
		for extent := (topics.Extent{}); extent.Start < chunk.Read.End; time.Sleep(20 * time.Millisecond) {
			var err error
			extent, err = r.task.LoadExtent(r.ctx, chunk.Read.Partition)
			r.must(err)
		}
		if err := plans.Blocks(r.ctx, r.task, chunk.Read, nil); !errors.Is(err, plans.ErrGone) {
			t.Fatalf("reading a trimmed chunk gives %v", err)
		}
	}
	r.wantAllRows(rows)
	board, _ := r.awaitLoad(inPhase(plans.Read))
	r.must(board.Post(r.ctx, plans.Entry{Done: &plans.Done{Load: 1}}))
	r.awaitLoad(inPhase(plans.Released))
}

func TestAFailedLoadIsAStopAndIsTriedAgainAtTheNextStart(t *testing.T) {
	r, source := onKafka(t), newShelf()
	source.refuse = func(int, int) error { return &stop.Error{Problem: "no grant", Remedy: "GRANT it"} }
	service := func() *capture.Service {
		s := r.service(source)
		s.Tasks[0].Mode = plans.FullLoad
		return s
	}
	r.wantStop(r.finish(r.ctx, service()), "GRANT it")
	source.refuse = nil
	r.must(r.finish(r.ctx, service()))
	board, l := r.awaitLoad(inPhase(plans.Read))
	if ended := board.Task().Ended; l.ID != 2 || ended <= l.Rounds[0].Position || ended != r.checkpoint().Position {
		t.Fatalf("the task ended at %d, and its load is %+v", ended, l)
	}
	before := r.checkpoint().Sequence
	if r.must(r.finish(r.ctx, service())); r.checkpoint().Sequence != before {
		t.Fatal("a full load that had ended went on")
	}
}

// watched is a shelf that tells of each opening, before it is done.
type watched struct {
	*shelf
	opening func(capture.Resume)
}

func (w watched) Open(ctx context.Context, from capture.Resume) (capture.Reader, error) {
	w.opening(from)
	return w.shelf.Open(ctx, from)
}

// A source reads a definition afresh only if it hears of the reload as it opens.
func TestAReloadAskedForAsTheSourceOpensWaitsForTheNextOpening(t *testing.T) {
	var told atomic.Bool
	r, opening, asked := onKafka(t), make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() { close(opening); <-asked })
	source := watched{newShelf(), func(from capture.Resume) {
		if told.Store(len(from.Reloading) > 0); from.Checkpoint != nil {
			hold()
		}
	}}
	r.start(r.service(source))
	board, first := r.awaitLoad(inPhase(plans.Read))
	source.more <- []event{{action: reopens}}
	<-opening
	requests, err := board.Reloads("app.notes", "")
	r.must(errors.Join(err, board.Post(r.ctx, requests...)))
	time.Sleep(300 * time.Millisecond) // For capture's own board to show it.
	close(asked)
	if r.awaitLoad(func(_ *plans.Board, l *plans.Load) bool { return l.ID > first.ID }); !told.Load() {
		t.Error("the source was not told of the reload")
	}
}

func TestAReloadWaitsWhileTheSourceLeavesOutGaps(t *testing.T) {
	r, source := onKafka(t), newShelf()
	r.start(r.service(source))
	board, first := r.awaitLoad(inPhase(plans.Read))
	source.more <- []event{{action: mutes}, {action: gaps, xid: "blocks", text: "direct path"}, commit("blocks")}
	for lines := []string(nil); len(lines) == 0; time.Sleep(20 * time.Millisecond) {
		lines, _ = r.published()
	}
	requests, err := board.Reloads("app.notes", "")
	r.must(errors.Join(err, board.Post(r.ctx, requests...)))
	r.awaitLoad(func(_ *plans.Board, l *plans.Load) bool { return l.ID > first.ID && strings.Contains(l.Note, "pause") })
	source.more <- []event{{action: unmutes}}
	r.awaitLoad(inPhase(plans.Read))
}

// A direct load's gap comes before its commit, and a table read in between would lack its rows.
func TestAReloadAfterAGapWaitsForTheOpenTransactions(t *testing.T) {
	r, source := onKafka(t), newShelf()
	r.start(r.service(source))
	board, first := r.awaitLoad(inPhase(plans.Read))
	source.more <- []event{{action: inserts, xid: "direct", text: "begun"}, {action: gaps, xid: "blocks", text: "direct path"}, commit("blocks")}
	for lines := []string(nil); len(lines) == 0; time.Sleep(20 * time.Millisecond) {
		lines, _ = r.published()
	}
	requests, err := board.Reloads("app.notes", "")
	r.must(errors.Join(err, board.Post(r.ctx, requests...)))
	r.awaitLoad(func(_ *plans.Board, l *plans.Load) bool { return l.ID > first.ID })
	time.Sleep(time.Second)
	if _, l := r.awaitLoad(func(*plans.Board, *plans.Load) bool { return true }); l.Phase != plans.Pending || !l.Replace {
		t.Fatalf("with the transaction open, the load is %+v", l)
	}
	source.more <- []event{commit("direct")}
	_, l := r.awaitLoad(inPhase(plans.Read))
	reader, err := consumer.Open(r.ctx, consumer.Config{Task: r.task, Start: consumer.After(first.From)})
	r.must(err)
	defer reader.Close()
	direct, err := reader.Next(r.ctx)
	for consumer.IsGap(err) {
		direct, err = reader.Next(r.ctx)
	}
	if r.must(err); direct.ID != "direct" || l.Rounds[0].Position <= direct.Position {
		t.Fatalf("the table was read at %d, and %s commits at %d", l.Rounds[0].Position, direct.ID, direct.Position)
	}
}
