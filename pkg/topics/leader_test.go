package topics_test

import (
	"log/slog"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"redoline/pkg/stop"
	"redoline/pkg/topics"
)

const writtenRecords = 5

// afterAnElection returns a task on three brokers, whose changes topic has had a second leader.
func afterAnElection(t *testing.T) (topics.Task, *kfake.Cluster) {
	t.Parallel()
	cluster := kfake.MustCluster(kfake.NumBrokers(3))
	t.Cleanup(cluster.Close)
	task := topics.Task{Name: "hr", Brokers: cluster.ListenAddrs(), Log: slog.New(slog.DiscardHandler)}
	client, err := task.Client(kgo.DefaultProduceTopic(task.Changes()))
	if err == nil {
		defer client.Close()
		err = task.Create(t.Context())
	}
	if err == nil {
		err = cluster.MoveTopicPartition(task.Changes(), 0, (cluster.LeaderFor(task.Changes(), 0)+1)%3)
	}
	for i := 0; err == nil && i < writtenRecords; i++ {
		err = client.ProduceSync(t.Context(), kgo.StringRecord("x")).FirstErr()
	}
	if err != nil {
		t.Fatal(err)
	}
	return task, cluster
}

func wantAllRecords(t *testing.T, task topics.Task) {
	t.Helper()
	if extent, err := task.Describe(t.Context(), task.Changes()); err != nil || extent.End != writtenRecords {
		t.Fatalf("got %+v (%v), want %d records", extent, err, writtenRecords)
	}
}

func TestADeposedLeadersEndIsNotBelieved(t *testing.T) {
	task, cluster := afterAnElection(t)
	cluster.ControlKey(kmsg.ListOffsets.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		const latest = -1
		if request.(*kmsg.ListOffsetsRequest).Topics[0].Partitions[0].Timestamp != latest {
			return nil, nil, false
		}
		stale := request.ResponseKind().(*kmsg.ListOffsetsResponse)
		stale.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: task.Changes(), Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Offset: 2, LeaderEpoch: 0}}}}
		return stale, nil, true
	})
	wantAllRecords(t, task)
}

func TestOneBrokerCannotDenyATopic(t *testing.T) {
	task, cluster := afterAnElection(t)
	fault := cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: task.Changes(), Err: kerr.UnknownTopicOrPartition})
	if wantAllRecords(t, task); fault.Hits() != 1 {
		t.Fatalf("the fault struck %d times", fault.Hits())
	}
}

func TestAnOffsetThatOnlyADeposedLeaderLacksIsNoLoss(t *testing.T) {
	task, cluster := afterAnElection(t)
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.OffsetOutOfRange})
	cursor, err := task.Read(task.Changes(), 3)
	if err != nil {
		t.Fatal(err)
	}
	defer cursor.Close()
	if _, err := cursor.Poll(t.Context()); err == nil || stop.Is(err) {
		t.Fatalf("got %v, want a fault that may pass", err)
	}
}
