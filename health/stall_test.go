package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"

	"redoline/pkg/topics"
)

// leaveOpen writes a record in a Kafka transaction that outlasts the test.
func leaveOpen(t *testing.T, task topics.Task, id, topic string) (*kgo.Client, *kgo.Record) {
	client, err := task.Client(kgo.TransactionalID(id), kgo.TransactionTimeout(10*time.Minute))
	must(t, err)
	t.Cleanup(client.Close)
	record := &kgo.Record{Topic: topic, Key: []byte("stray")}
	must(t, client.BeginTransaction())
	must(t, client.ProduceSync(t.Context(), record).FirstErr())
	return client, record
}

func exportedStalls(t *testing.T, r *Report) float64 {
	registry := prometheus.NewRegistry()
	registry.MustRegister(Collector{{view: View{Report: r, made: time.Now()}}})
	families, err := registry.Gather()
	must(t, err)
	for _, family := range families {
		if family.GetName() == "redoline_task_kafka_stalls" {
			return family.GetMetric()[0].GetGauge().GetValue()
		}
	}
	return -1
}

func TestAnotherProgramsOpenTransactionIsAStop(t *testing.T) {
	t.Parallel()
	for name, topicOf := range map[string]func(topics.Task) string{"changes": topics.Task.Changes, "state": topics.Task.State, "plans": topics.Task.Plans} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPublisher(t, 0)
			p.beat()
			id := p.task.ID() + "_other"
			other, record := leaveOpen(t, p.task, id, topicOf(p.task))
			producer, _, err := other.ProducerID(t.Context())
			must(t, err)

			o := &Observer{Task: p.task}
			r := await(t, o, p.beat, func(r *Report) bool { return r.Verdict == Stopped && r.Faults.Kafka == nil })
			got := r.Problems[0]
			if len(r.Problems) != 1 || got.Subject != fmt.Sprintf("topic %s, at offset %d of partition 0", record.Topic, record.Offset) ||
				!strings.Contains(got.Problem, fmt.Sprintf("producer %d (transactional id %q)", producer, id)) || !strings.Contains(got.Remedy, "kill that program") {
				t.Errorf("the problems are %+v", r.Problems)
			}
			if n := exportedStalls(t, r); n != 1 {
				t.Errorf("the metric counts %v stalls", n)
			}

			must(t, other.EndTransaction(t.Context(), kgo.TryAbort))
			if n := exportedStalls(t, await(t, o, p.beat, func(r *Report) bool { return r.Verdict == Healthy })); n != 0 {
				t.Errorf("the metric still counts %v stalls", n)
			}
		})
	}
}

func TestCapturesOwnTransactionsAreNoStall(t *testing.T) {
	t.Parallel()
	p := newPublisher(t, 0)
	own, _ := leaveOpen(t, p.task, p.task.ID(), p.task.Plans())
	await(t, &Observer{Task: p.task}, p.beat, func(r *Report) bool { return r.Verdict == Healthy })
	must(t, own.EndTransaction(t.Context(), kgo.TryCommit))

	// Nor are those that end between two questions.
	committed := make(chan error, 1)
	go func() {
		var err error
		for out, i := topics.NewOutbox(own), 0; i < 30 && err == nil; i++ {
			_, err = out.CommitRecords(t.Context(), []*kgo.Record{{Topic: p.task.Plans(), Key: []byte("stray")}})
		}
		committed <- err
	}()
	for len(committed) == 0 {
		if stalls, err := p.task.Stalls(t.Context(), p.task.Plans()); len(stalls) > 0 || err != nil {
			t.Errorf("got %+v, %v", stalls, err)
		}
	}
	must(t, <-committed)
}
