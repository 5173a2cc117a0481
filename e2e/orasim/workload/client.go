package workload

import (
	"errors"
	"iter"
	"slices"

	"redoline/e2e/orasim/engine"
)

// maxWaits is how many turns a client waits for a lock before it gives up its
// transaction, which is also what ends a deadlock.
const maxWaits = 40

// client is a session that takes turns with others, a statement at a time.
// After a failure its statements do nothing until finish rolls back.
type client struct {
	*run
	session *engine.Session
	yield   func(struct{}) bool
	failed  bool
}

// interleave runs n clients in random turns. Each repeats transaction until the
// run has reached its goal.
func (r *run) interleave(n int, transaction func(*client)) {
	r.ready()
	var turns []func() (struct{}, bool)
	for range n {
		c := &client{run: r, session: r.db.Connect()}
		turn, stop := iter.Pull(func(yield func(struct{}) bool) {
			c.yield = yield
			for !r.done() {
				transaction(c)
			}
		})
		defer stop()
		turns = append(turns, turn)
	}
	for len(turns) > 0 {
		r.pace()
		i := r.random.IntN(len(turns))
		if _, running := turns[i](); !running {
			turns = slices.Delete(turns, i, i+1)
		}
	}
}

// pause lets other clients run.
func (c *client) pause() { c.yield(struct{}{}) }

// do runs a statement in the client's next turn, and again while it meets a
// lock. A row that another client has deleted meanwhile is no failure: the
// statement then just matches nothing.
func (c *client) do(statement func() error) {
	for waits := 0; !c.failed; waits++ {
		c.pause()
		switch err := statement(); {
		case err == nil, errors.Is(err, engine.ErrNoRow):
			return
		case errors.Is(err, engine.ErrLocked):
			c.failed = waits == maxWaits
		case errors.Is(err, engine.ErrKilled):
			c.failed = true
		default:
			c.fail(err)
			c.failed = true
		}
	}
}

// insert returns the new rows, or none after a failure.
func (c *client) insert(t *engine.Table, list ...engine.Values) (rows []*engine.Row) {
	c.do(func() (err error) {
		rows, err = c.session.InsertArray(t, list)
		return err
	})
	return rows
}

func (c *client) update(r *engine.Row, assignments ...engine.Assignment) {
	c.do(func() error { return c.session.Update(r, assignments...) })
}

func (c *client) delete(rows ...*engine.Row) {
	c.do(func() error { return c.session.Delete(rows...) })
}

func (c *client) lock(r *engine.Row) {
	c.do(func() error { return c.session.Lock(r) })
}

// regret runs statements and rolls back to before them.
func (c *client) regret(statements func()) {
	start := c.session.Savepoint()
	statements()
	c.pause()
	c.session.RollbackTo(start)
}

// finish ends the transaction and reports whether it committed. It rolls back
// after a failure, and by choice once in rollbackOdds.
func (c *client) finish(rollbackOdds int) bool {
	c.pause()
	if c.failed || c.oneIn(rollbackOdds) {
		c.session.Rollback()
		c.failed = false
		return false
	}
	err := c.session.Commit()
	if errors.Is(err, engine.ErrKilled) {
		return false
	}
	c.fail(err)
	return true
}
