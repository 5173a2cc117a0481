package applier

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"redoline/pkg/plans"
	"redoline/schemas"
)

// DefaultCopiers is the default of [Applier.Copiers].
const DefaultCopiers = 4

// copier hands chunks to this applier's workers, whether it leads or not. The
// target sees to it that each is copied once.
type copier struct {
	crew

	control CopySession
	spare   []CopySession
	// worklists are by load, and lineup has them oldest first. Both stand until nextTick.
	worklists map[int64]*worklist
	lineup    []*worklist
	nextTick  time.Time
	active    map[plans.ChunkID]context.CancelFunc
	results   chan copyResult
	running   sync.WaitGroup
	// taken holds until when chunks are left alone, as some applier has or is copying them.
	taken    map[plans.ChunkID]time.Time
	setbacks map[int64]*setback
}

// worklist holds the chunks of a load that are read, and that the target is not
// known to have. The backlog bounds those, whatever the size of the table.
type worklist struct {
	load    *TableLoad
	numbers []int
	// It has taken in that many of the board's chunks.
	board *plans.Board
	taken int
	// copied is the target's count of chunks when it was last asked about these.
	copied int
}

type copyResult struct {
	load    TableLoad
	chunk   *plans.Chunk
	session CopySession
	copied  bool
	err     error
}

func (c *copier) workers() int { return cmp.Or(c.Copiers, DefaultCopiers) }

func (c *copier) run(ctx context.Context) {
	c.active, c.results = map[plans.ChunkID]context.CancelFunc{}, make(chan copyResult, c.workers())
	c.taken, c.setbacks = map[plans.ChunkID]time.Time{}, map[int64]*setback{}
	for pause := backoff(0); ctx.Err() == nil; {
		changed, next := c.boards.changed(), tickEvery
		if rest := c.crowd.rest(); rest > 0 {
			c.hangUp()
			changed, next = nil, rest
		} else if rest := time.Until(c.nextTick); rest > 0 {
			c.dispatch(ctx)
			changed, next = nil, rest
		} else if board := c.boards.current(); len(c.active) == 0 && (board == nil || !slices.ContainsFunc(board.Loads(), hasChunks)) {
			if c.hangUp(); changed != nil {
				next = lookEvery
			}
		} else if err := c.tick(ctx, board); err == nil {
			changed, pause = nil, 0
		} else if ctx.Err() == nil {
			c.log.Warn("copying was interrupted; it goes on from what the target has", "cause", err)
			c.hangUp()
			changed, next = nil, pause.next(5*time.Second)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-c.due:
		case <-time.After(next):
		case r := <-c.results:
			c.account(ctx, r)
		}
		for len(c.results) > 0 {
			c.account(ctx, <-c.results)
		}
	}
	for c.running.Wait(); len(c.results) > 0; {
		c.account(ctx, <-c.results)
	}
	c.hangUp()
}

func hasChunks(l *plans.Load) bool { return l.Phase == plans.Reading || l.Phase == plans.Read }

func (c *copier) hangUp() {
	for _, s := range append(c.spare, c.control) {
		if s != nil {
			s.Close()
		}
	}
	// The next session may be with a server that has lost commits.
	c.control, c.spare, c.worklists, c.lineup = nil, nil, nil, nil
}

func (c *copier) tick(ctx context.Context, board *plans.Board) (err error) {
	if c.control == nil {
		if c.control, err = c.crowd.openCopies(ctx); c.control == nil {
			return err
		}
	}
	loads, err := c.control.Loads(ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(loads, func(a, b *TableLoad) int { return cmp.Compare(a.ID, b.ID) })
	worklists := map[int64]*worklist{}
	c.lineup, c.nextTick = nil, time.Now().Add(plans.Rest(len(loads)))
	var reports []plans.Entry
	for _, load := range loads {
		if load.Stage != Copying {
			continue
		}
		list := c.worklists[load.ID]
		if list == nil || list.board != board || load.Chunks < list.copied {
			list = &worklist{board: board}
		}
		copied, err := list.update(ctx, c.control, load)
		if err != nil {
			return err
		}
		for _, number := range copied {
			if id := (plans.ChunkID{Load: load.ID, Number: number}); !board.IsCopied(id) {
				reports = append(reports, plans.Entry{Copied: &plans.Copied{ChunkID: id}})
			}
		}
		list.load, worklists[load.ID], c.lineup = load, list, append(c.lineup, list)
	}
	c.worklists = worklists
	maps.DeleteFunc(c.taken, func(_ plans.ChunkID, until time.Time) bool { return time.Now().After(until) })
	c.dispatch(ctx)
	for id, cancel := range c.active {
		// A load that has all its chunks may have a worker that is about to say so.
		if worklists[id.Load] == nil && !slices.ContainsFunc(loads, func(l *TableLoad) bool { return l.ID == id.Load && l.Stage != Waiting && l.Stage != Ended }) {
			cancel()
		}
	}
	return board.Post(ctx, reports...)
}

// dispatch gives each free worker a chunk, by what the last tick found.
func (c *copier) dispatch(ctx context.Context) {
	for _, list := range c.lineup {
		for _, number := range list.numbers {
			if len(c.active) == c.workers() {
				return
			}
			c.offer(ctx, list.load, list.board.Chunk(plans.ChunkID{Load: list.load.ID, Number: number}))
		}
	}
}

// update adds the chunks that were read since the last call. It removes and
// returns those that the target has.
func (w *worklist) update(ctx context.Context, target CopySession, load *TableLoad) ([]int, error) {
	fresh := w.board.ReadChunks(load.ID, w.taken)
	w.numbers, w.taken = append(w.numbers, fresh...), w.taken+len(fresh)
	if load.Chunks == 0 || load.Chunks == w.copied && len(fresh) == 0 {
		return nil, nil
	}
	copied, err := target.Copied(ctx, load, w.numbers)
	if err != nil {
		return nil, err
	}
	w.copied = load.Chunks
	w.numbers = slices.DeleteFunc(w.numbers, func(number int) bool {
		_, found := slices.BinarySearch(copied, number)
		return found
	})
	return copied, nil
}

// offer starts a worker on a chunk, if that is due. chunk may be nil.
func (c *copier) offer(ctx context.Context, load *TableLoad, chunk *plans.Chunk) {
	if chunk == nil || chunk.Read == nil || chunk.Read.Round != load.Round || c.active[chunk.ChunkID] != nil {
		return
	}
	if back := c.setbacks[load.ID]; time.Now().Before(c.taken[chunk.ChunkID]) || back != nil && time.Now().Before(back.until) {
		return
	}
	r := copyResult{load: *load, chunk: chunk}
	if n := len(c.spare); n > 0 {
		r.session, c.spare = c.spare[n-1], c.spare[:n-1]
	}
	ctx, cancel := context.WithCancel(ctx)
	c.active[chunk.ChunkID] = cancel
	c.running.Go(func() {
		defer cancel()
		if r.err = c.copy(ctx, &r); r.err != nil && r.session != nil {
			r.session.Close()
			r.session = nil
		}
		if ctx.Err() != nil {
			r.err = nil
		}
		c.results <- r
	})
}

func (c *copier) copy(ctx context.Context, r *copyResult) (err error) {
	if r.session == nil {
		if r.session, err = c.crowd.openCopies(ctx); r.session == nil {
			return err
		}
	}
	r.copied, err = r.session.Copy(ctx, &r.load, r.chunk, func(visit func(schemas.Block) error) error {
		return plans.Blocks(ctx, c.Task, r.chunk.Read, visit)
	})
	return err
}

func (c *copier) account(ctx context.Context, r copyResult) {
	id := r.chunk.ChunkID
	if delete(c.active, id); r.session != nil {
		c.spare = append(c.spare, r.session)
	}
	switch {
	case r.copied:
		c.meter.loadedRows.Add(r.chunk.Read.Rows)
		c.meter.loadedBytes.Add(r.chunk.Read.Bytes)
		c.wake.Ring()
		fallthrough
	case r.err == nil:
		c.taken[id] = time.Now().Add(5 * tickEvery)
	default:
		if c.setbacks[id.Load] == nil {
			c.setbacks[id.Load] = &setback{}
		}
		c.setbacks[id.Load].extend()
		if err := c.fail(ctx, &r.load, r); err != nil && ctx.Err() == nil {
			c.log.Warn("a chunk was not copied, and will be tried again", "table", r.load.Table.String(), "chunk", id.Number, "cause", err)
		}
	}
}

// fail returns an error that trying again may get past.
func (c *copier) fail(ctx context.Context, load *TableLoad, r copyResult) error {
	switch {
	case c.control == nil:
	case errors.Is(r.err, plans.ErrGone):
		load.ask(c.control.ID(), "Kafka no longer has a chunk that this target lacks")
		return c.control.Save(ctx, load)
	case isTableStop(r.err) && load.Stop == nil:
		s := c.tableStop(load.Table, r.err)
		s.Offset = int64(r.chunk.Number)
		logTableStop(c.log, s)
		return c.control.Report(ctx, load, s)
	case isTableStop(r.err):
		return nil
	}
	return r.err
}
