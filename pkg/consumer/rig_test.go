package consumer_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"redoline/e2e/services"
	"redoline/pkg/consumer"
	"redoline/pkg/stop"
	"redoline/pkg/topics"
	"redoline/schemas"
)

func TestMain(m *testing.M) { os.Exit(services.Main(m)) }

// rig is one test's task on real Kafka.
type rig struct {
	*testing.T
	*writer
}

func newRig(t *testing.T) rig {
	t.Parallel()
	broker := services.Broker(t)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute) // It only ends a test that hangs.
	t.Cleanup(cancel)
	w := newWriter(ctx, services.TaskName(t), broker)
	t.Cleanup(w.client.Close)
	return rig{t, w}
}

func now() <-chan struct{} {
	closed := make(chan struct{})
	close(closed)
	return closed
}

func (r rig) open(config consumer.Config) *consumer.Reader {
	r.Helper()
	config.Task = r.task
	reader, err := consumer.Open(r.ctx, config)
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(reader.Close)
	return reader
}

// from opens a reader that ends at what is published.
func (r rig) from(start consumer.Start) *consumer.Reader {
	return r.open(consumer.Config{Start: start, Until: now()})
}

// next spells the next transaction or gap.
func (r rig) next(reader *consumer.Reader) (string, error) {
	t, err := reader.Next(r.ctx)
	if gap, ok := errors.AsType[*consumer.Gap](err); ok {
		return fmt.Sprintf("gap(%s %d %s)", gap.Table, gap.Position, gap.Reason), nil
	} else if err != nil {
		return "", err
	}
	var texts []string
	for change, err := range t.Changes(r.ctx) {
		var images schemas.Images
		if err == nil {
			err = change.Decode(&images)
		}
		if err != nil {
			return "", err
		}
		texts = append(texts, string(images.After[0].Bytes()))
	}
	return fmt.Sprint(t.ID, texts), nil
}

// rest checks what a reader gives up to its first error, and returns that.
func (r rig) rest(reader *consumer.Reader, want string) error {
	r.Helper()
	var got []string
	for {
		text, err := r.next(reader)
		if err == nil {
			got = append(got, text)
			continue
		}
		if strings.Join(got, " ") != want {
			r.Fatalf("read %q and then %v, want %q", got, err, want)
		}
		return err
	}
}

func (r rig) wantAll(reader *consumer.Reader, want string) {
	r.Helper()
	if err := r.rest(reader, want); !errors.Is(err, io.EOF) {
		r.Fatalf("after %q: %v", want, err)
	}
}

func (r rig) wantNext(reader *consumer.Reader, want string) {
	r.Helper()
	if got, err := r.next(reader); got != want || err != nil {
		r.Fatalf("read %q with error %v, want %q", got, err, want)
	}
}

func (r rig) wantStop(err error, words string) {
	r.Helper()
	if !stop.Is(err) || !strings.Contains(err.Error(), words) {
		r.Fatalf("got %v, want a stop that says %q", err, words)
	}
}

func (r rig) expire(below int64) {
	var offsets kadm.Offsets
	offsets.AddOffset(r.task.Changes(), 0, below, -1)
	deleted, err := kadm.NewClient(r.client).DeleteRecords(r.ctx, offsets)
	must(errors.Join(err, deleted.Error()))
}

// remake deletes the changes topic, and makes it again.
func (r rig) remake() {
	_, err := kadm.NewClient(r.client).DeleteTopic(r.ctx, r.task.Changes())
	for must(err); !errors.Is(err, topics.ErrNoTask); must(r.ctx.Err()) {
		_, err = r.task.Describe(r.ctx, r.task.Changes())
	}
	*r.writer = *newWriter(r.ctx, r.task.Name, r.task.Brokers...)
	r.Cleanup(r.client.Close)
}
