package capture

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/twmb/franz-go/pkg/kgo"

	"redoline/pkg/mapping"
	"redoline/pkg/plans"
	"redoline/pkg/stop"
	"redoline/pkg/topics"
	"redoline/schemas"
)

var errFenced = errors.New("this capture is fenced")

// hold is a task that a session has taken, with what its topics held then.
type hold struct {
	*Task
	rules mapping.Rules
	// edit is set if rules are the task's edited ones.
	edit bool

	ledger   *ledger
	producer *kgo.Client
	board    *plans.Board
	endPulse func()
	// id is this capture's, in its claim.
	id string
	// topicID is that of the changes topic.
	topicID string
	// last is the task's checkpoint, which is zero for a new task.
	last schemas.Watermark
	refs refs
}

func (h *hold) take(ctx context.Context, s *Service, id string) (err error) {
	if h.ledger, err = s.openLedger(ctx, h.Task.Task); err != nil {
		return err
	}
	if err := h.claim(ctx, id); err != nil {
		return err
	}
	// Opening the source and registering its tables can take long.
	h.endPulse = h.ledger.pulse(ctx)
	h.producer, err = h.Client(append(producerOptions(),
		kgo.TransactionalID(h.ID()), kgo.TransactionTimeout(topics.TransactionTimeout), kgo.DefaultProduceTopic(h.Changes()))...)
	if err != nil {
		return err
	}
	// Only once its predecessor is fenced does the checkpoint stand still.
	if err := h.fence(ctx); err != nil {
		return err
	}
	if h.board, err = plans.Open(ctx, h.Task.Task); err != nil {
		return err
	}
	if h.last, err = h.lastWatermark(ctx); err != nil || h.last.Sequence == 0 {
		return err
	}
	if h.refs, err = parseRefs(h.last.Dictionary); err != nil {
		return h.Lost(h.Changes(), "its checkpoint cannot be read: "+err.Error())
	}
	// A predecessor may have stored a dictionary just before it was fenced.
	return h.ledger.refresh(ctx)
}

// fence takes the transactional id, and leaves none of its transactions open.
func (h *hold) fence(ctx context.Context) error {
	producer, epoch, err := h.producer.ProducerID(ctx)
	if err != nil {
		return fmt.Errorf("take the transactional id: %w", err)
	}
	hung, err := h.CommitHanging(ctx, producer, epoch)
	if len(hung) > 0 { // The epoch is used up, so the session must start again.
		return fmt.Errorf("a Kafka transaction was hanging on %v, and is now committed", hung)
	}
	return err
}

func (h *hold) release() {
	if h.board != nil {
		h.board.Close()
	}
	if h.producer != nil {
		h.producer.Close()
	}
	if h.endPulse != nil {
		h.endPulse()
	}
	if h.ledger != nil {
		h.ledger.close()
	}
}

// claim writes down who has the task, before anyone is fenced. Kafka's errors
// alone cannot tell a successor from a transaction that timed out.
func (h *hold) claim(ctx context.Context, id string) error {
	l := h.ledger
	changes, err := h.Describe(ctx, h.Changes())
	if err != nil {
		return err
	}
	h.id, h.topicID = id, changes.ID
	// Another capture may have begun the task since the ledger was read.
	if l.state.Claim.Capture == "" && changes.End > 0 {
		if err := l.refresh(ctx); err != nil {
			return err
		}
	}
	switch holder := l.state.Claim; {
	case holder.ChangesTopic != "" && holder.ChangesTopic != changes.ID:
		return h.Lost(h.Changes(), "it was deleted and made again, and the task's checkpoint went with it")
	case holder.Capture == "" && changes.End > 0:
		return h.Lost(h.State(), "it is empty, although the task has published records")
	case holder.Capture == id:
		h.claimed = true
		return nil
	case h.claimed:
		return h.takenBy(holder)
	}
	host, _ := os.Hostname() // It only serves the message above.
	claim := schemas.Claim{Capture: id, Host: host, ChangesTopic: changes.ID}
	err = l.write(ctx, l.record(schemas.KindClaim, "claim", claim.Append))
	h.claimed = err == nil
	return err
}

// confirm is [Resume.Holds].
func (h *hold) confirm(ctx context.Context) error {
	state, err := h.ReadState(ctx)
	if err != nil {
		return kafkaError{err}
	} else if state.Claim.Capture != h.id {
		return h.takenBy(state.Claim)
	}
	return nil
}

func (h *hold) takenBy(holder schemas.Claim) error {
	return fmt.Errorf("%w: %w", errFenced, &stop.Error{
		Subject: "task " + h.Name, Problem: fmt.Sprintf("another capture, on host %s, has taken it over", holder.Host),
		Remedy: "none, if that was meant; run spare captures with --standby",
	})
}

func (h *hold) lastWatermark(ctx context.Context) (schemas.Watermark, error) {
	changes, err := h.Describe(ctx, h.Changes())
	if err != nil {
		return schemas.Watermark{}, err
	}
	switch last, err := h.Checkpoint(ctx, changes); {
	case last != nil && err == nil:
		return *last, nil
	case err == nil && changes.Start > 0:
		return schemas.Watermark{}, h.Lost(h.Changes(), "the task's checkpoint has expired: capture was down for longer than the topic keeps records")
	default:
		return schemas.Watermark{}, err
	}
}

func producerOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchMaxBytes(topics.MaxBatchBytes),
		kgo.ProducerBatchCompression(kgo.SnappyCompression()),
		kgo.MaxBufferedRecords(30_000),
		kgo.MaxBufferedBytes(8 << 20),
		// Otherwise the client would renumber its batches after a broker lost some.
		kgo.StopProducerOnDataLossDetected(),
	}
}
