package capture

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"redoline/capture/sorter"
	"redoline/pkg/stop"
	"redoline/pkg/table"
	"redoline/pkg/topics"
	"redoline/schemas"
)

var errFenced = errors.New("this capture is fenced")

const (
	// transactionTimeout is how long a dead capture can keep readers waiting.
	transactionTimeout = 30 * time.Second
	// farewell is the time allowed for the last commit after a request to stop.
	farewell = 10 * time.Second
)

// session publishes under one producer epoch.
func (s *Service) session(ctx context.Context, term *term) error {
	ledger, err := s.openLedger(ctx)
	if err != nil {
		return err
	}
	defer ledger.close()
	if err := s.claim(ctx, ledger, term); err != nil {
		return err
	}
	// Opening the source and registering its tables can take long.
	endPulse := ledger.pulse(ctx)
	defer endPulse()
	producer, err := s.Task.Client(append(producerOptions(),
		kgo.TransactionalID(s.Task.ID()), kgo.TransactionTimeout(transactionTimeout), kgo.DefaultProduceTopic(s.Task.Changes()))...)
	if err != nil {
		return err
	}
	defer producer.Close()
	// Only once its predecessor is fenced does the checkpoint stand still.
	if _, _, err := producer.ProducerID(ctx); err != nil {
		return fmt.Errorf("take the transactional id: %w", err)
	}
	last, err := s.lastWatermark(ctx)
	if err != nil {
		return err
	}
	reader, err := s.open(ctx, ledger, last)
	if err != nil {
		return err
	}
	defer reader.Close()
	parking := &parking{task: s.Task, ledger: ledger}
	sorted, err := sorter.New(s.Memory, s.SpillDir, parking)
	if err != nil {
		return err
	}
	defer sorted.Close()
	s.began = true
	p := &publisher{log: s.Log, metrics: s.metrics, ledger: ledger, parking: parking, out: newOutbox(producer), mark: last}
	return p.publishAll(ctx, reader, sorted, endPulse)
}

// claim writes down who has the task, before anyone is fenced. Kafka's errors
// alone cannot tell a successor from a transaction that timed out.
func (s *Service) claim(ctx context.Context, l *ledger, term *term) error {
	changes, err := s.Task.Describe(ctx, s.Task.Changes())
	if err != nil {
		return err
	}
	// Another capture may have begun the task since the ledger was read.
	if l.state.Claim.Capture == "" && changes.End > 0 {
		if err := l.refresh(ctx); err != nil {
			return err
		}
	}
	switch holder := l.state.Claim; {
	case holder.ChangesTopic != "" && holder.ChangesTopic != changes.ID:
		return s.Task.Lost(s.Task.Changes(), "it was deleted and made again, and the task's checkpoint went with it")
	case holder.Capture == "" && changes.End > 0:
		return s.Task.Lost(s.Task.State(), "it is empty, although the task has published records")
	case holder.Capture == term.id:
		term.claimed = true
		return nil
	case term.claimed:
		return fmt.Errorf("%w: %w", errFenced, &stop.Error{
			Subject: "task " + s.Task.Name, Problem: fmt.Sprintf("another capture, on host %s, has taken it over", holder.Host),
			Remedy: "none, if that was meant; run spare captures with --standby",
		})
	}
	host, _ := os.Hostname() // It only serves the message above.
	claim := schemas.Claim{Capture: term.id, Host: host, ChangesTopic: changes.ID}
	err = l.write(ctx, l.record(schemas.KindClaim, "claim", claim.Append))
	term.claimed = err == nil
	return err
}

// lastWatermark returns the task's checkpoint, which is zero for a new task.
func (s *Service) lastWatermark(ctx context.Context) (schemas.Watermark, error) {
	changes, err := s.Task.Describe(ctx, s.Task.Changes())
	if err != nil {
		return schemas.Watermark{}, err
	}
	switch last, err := s.Task.Checkpoint(ctx, changes); {
	case last != nil && err == nil:
		return *last, nil
	case err == nil && changes.Start > 0:
		return schemas.Watermark{}, s.Task.Lost(s.Task.Changes(), "the task's checkpoint has expired: capture was down for longer than the topic keeps records")
	default:
		return schemas.Watermark{}, err
	}
}

// open opens the source at the checkpoint.
func (s *Service) open(ctx context.Context, l *ledger, last schemas.Watermark) (Reader, error) {
	from := Resume{Published: last.Published > 0, Changed: s.changed}
	if last.Sequence > 0 {
		// A predecessor may have stored a dictionary just before it was fenced.
		if err := l.refresh(ctx); err != nil {
			return nil, err
		}
		dictionary, err := l.dictionary(last.Dictionary)
		if err != nil {
			return nil, err
		}
		from.Checkpoint = &sorter.Checkpoint{
			Position: last.Position, Read: last.Read, Resume: last.Resume, Dictionary: func() sorter.Dictionary { return dictionary },
		}
		if last.CommitMillis != 0 {
			from.Checkpoint.Time = time.UnixMilli(last.CommitMillis).UTC()
		}
	}
	reader, err := s.Source.Open(ctx, from)
	return reader, blame(err)
}

func (s *Service) changed(ctx context.Context, position uint64) ([]table.Name, error) {
	names, err := s.Task.Changed(ctx, position)
	if err != nil {
		return nil, kafkaError{err}
	}
	return names, nil
}

// kafkaError is a fault of Kafka's that reaches capture through the reader.
type kafkaError struct{ error }

func (e kafkaError) Unwrap() error { return e.error }

// blame marks an error from the source's side as final, unless Kafka caused it.
func blame(err error) error {
	if _, ofKafka := errors.AsType[kafkaError](err); err == nil || ofKafka {
		return err
	}
	return sourceError{err}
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
