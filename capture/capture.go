// Package capture publishes a source's committed transactions to a task's topics.
//
// The last watermark on the changes topic is its only state (P6). After any
// fault in Kafka it fences itself, reads that watermark back and goes on from
// there, so a commit of unknown outcome is never guessed at (P1).
package capture

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"redoline/capture/sorter"
	"redoline/pkg/stop"
	"redoline/pkg/table"
	"redoline/pkg/topics"
	"redoline/schemas/registry"
)

// Source is a database's log of changes.
type Source interface {
	// Open prepares to read from where the task left off.
	Open(ctx context.Context, from Resume) (Reader, error)
}

// Resume is where a task left off.
type Resume struct {
	// Checkpoint is nil for a new task.
	Checkpoint *sorter.Checkpoint
	// Published is set once anything but watermarks has been published. Until
	// then, the source may start afresh.
	Published bool
	// Changed lists the tables of the commits published at or above a position.
	// It holds until the source commits more; see [ErrReopen].
	Changed func(ctx context.Context, position uint64) ([]table.Name, error)
}

// Reader is an opened source. It waits out the source's outages by itself, so
// its errors end capture.
type Reader interface {
	// Start returns the place where Stream begins, and the selected tables as
	// they stand there, mapped, by the numbers that entries give them.
	Start() (sorter.Checkpoint, map[int]*table.Table)
	// Stream feeds s. From one checkpoint, it must always commit the same entries
	// in the same order. It returns nil if it was asked to end somewhere, and has.
	Stream(ctx context.Context, s *sorter.Sorter) error
	Close()
}

// ErrReopen is what [Reader.Stream] returns to have all that it has committed
// published, and the source opened again from there.
var ErrReopen = errors.New("the source asks to be opened again")

// DefaultMemory is the default of [Service.Memory].
const DefaultMemory = 64 << 20

// Service captures one task.
type Service struct {
	Task     topics.Task
	Source   Source
	Registry registry.Registry
	// Schemas, if set, is kept up to date with the task's schemas.
	Schemas *registry.Server
	// Memory is the number of bytes of open transactions held before they spill
	// to SpillDir.
	Memory   int64
	SpillDir string
	// Standby makes the service wait while another capture has the task, where
	// it would otherwise fence that one.
	Standby bool
	Log     *slog.Logger
	Metrics prometheus.Registerer

	metrics *metrics
	began   bool
}

// Began reports, once Run has returned, whether it got as far as reading the source.
func (s *Service) Began() bool { return s.began }

// retryPause keeps a fault that returns at once from spinning.
const retryPause = 250 * time.Millisecond

// Run captures until the source ends, a stop occurs, or ctx ends. The last is a
// clean exit.
func (s *Service) Run(ctx context.Context) error {
	s.Log, s.Memory, s.metrics = cmp.Or(s.Log, slog.Default()), cmp.Or(s.Memory, DefaultMemory), newMetrics(s.Metrics)
	err := s.Task.Reach(ctx)
	for err == nil {
		if s.Standby {
			err = s.standBy(ctx)
		}
		if err == nil {
			err = s.lead(ctx)
		}
		if !s.Standby || !errors.Is(err, errFenced) {
			break
		}
		s.Log.Warn("another capture has taken the task; standing by")
		err = nil
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

// lead runs sessions until one ends for a reason that Kafka cannot outlive.
func (s *Service) lead(ctx context.Context) error {
	term := &term{id: rand.Text()}
	for {
		err := s.Task.Explain(s.session(ctx, term))
		if errors.Is(err, ErrReopen) {
			continue
		}
		// A registry that is away at the start is more likely a wrong address.
		outage := s.began && errors.Is(err, registry.ErrUnavailable)
		if _, ofSource := errors.AsType[sourceError](err); err == nil || ofSource || stop.Is(err) && !outage {
			return err
		}
		if ctx.Err() == nil {
			s.Log.Warn("publishing failed; going back to the checkpoint", "cause", err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryPause):
		}
	}
}

// term is one capture's hold on the task, over any number of sessions.
type term struct {
	id      string
	claimed bool
}

// sourceError marks an error that a new session would only meet again.
type sourceError struct{ error }

func (e sourceError) Unwrap() error { return e.error }
