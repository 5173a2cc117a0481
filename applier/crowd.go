package applier

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// ErrCrowded says that the target has refused a session for want of room.
var ErrCrowded = errors.New("the target has no connection to spare; raise its limit, or close others")

// crowd has an applier's loads give up their idle sessions for a while, once they
// are refused one. Otherwise many tasks could each hold some, and all wait for more.
type crowd struct {
	target Target
	until  atomic.Pointer[time.Time]
}

func (c *crowd) openLoads(ctx context.Context) (LoadSession, error) {
	s, err := c.target.OpenLoads(ctx)
	return s, c.note(err)
}

func (c *crowd) openCopies(ctx context.Context) (CopySession, error) {
	s, err := c.target.OpenCopies(ctx)
	return s, c.note(err)
}

func (c *crowd) note(err error) error {
	if errors.Is(err, ErrCrowded) && c.rest() <= 0 {
		// At random, or the tasks would all come back together.
		c.until.Store(new(time.Now().Add(time.Second + rand.N(4*time.Second))))
	}
	return err
}

// rest returns how much longer they must do without.
func (c *crowd) rest() time.Duration {
	if until := c.until.Load(); until != nil {
		return time.Until(*until)
	}
	return 0
}
