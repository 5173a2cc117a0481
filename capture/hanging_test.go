package capture_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"redoline/e2e/services"
	"redoline/pkg/topics"
	"redoline/schemas"
)

// unverifyingBroker starts one that takes records for a partition which their transaction does not list.
// Its transaction.version is 0, as after an upgrade from Kafka 3. With 2, it would list the partition itself.
func unverifyingBroker(t *testing.T) string {
	broker, err := services.StartKafka(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	r := newRig(t, []string{broker.Addr()})
	t.Cleanup(func() { r.must(broker.Stop()) })
	const key = "transaction.partition.verification.enable"
	admin := kadm.NewClient(r.client())
	updated, err := admin.UpdateFeatures(r.ctx, false, kadm.FeatureUpdate{Feature: "transaction.version", UpgradeType: 2})
	r.must(err)
	r.must(updated.Error())
	altered, err := admin.AlterBrokerConfigs(r.ctx, []kadm.AlterConfig{{Name: key, Value: new("false")}})
	r.must(err)
	r.must(altered[0].Err)
	for ; ; time.Sleep(20 * time.Millisecond) {
		described, err := admin.DescribeBrokerConfigs(r.ctx, 1)
		r.must(err)
		if slices.ContainsFunc(described[0].Configs, func(c kadm.Config) bool { return c.Key == key && c.MaybeValue() == "false" }) {
			return broker.Addr()
		}
	}
}

// losingMarkers returns options under which a commit is acknowledged, and its marker does
// not reach the topic, whenever lose says so. The coordinator is told of another topic.
func (r *rig) losingMarkers(topic string, lose func() bool) []kgo.Opt {
	decoy := topic[:len(topic)-1] + "0"
	_, err := kadm.NewClient(r.client()).CreateTopic(r.ctx, 1, 1, nil, decoy)
	for r.must(err); ; time.Sleep(20 * time.Millisecond) { // The broker learns of it later.
		if _, err := r.task.Describe(r.ctx, decoy); !errors.Is(err, topics.ErrNoTask) {
			r.must(err)
			break
		}
	}
	return []kgo.Opt{
		kgo.Dialer(func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			return misleading{conn, []byte(topic), []byte(decoy), lose}, err
		}),
	}
}

type misleading struct {
	net.Conn
	topic, decoy []byte
	lose         func() bool
}

func (m misleading) Write(request []byte) (int, error) {
	if kmsg.Key(binary.BigEndian.Uint16(request[4:])) == kmsg.AddPartitionsToTxn && bytes.Contains(request, m.topic) && m.lose() {
		request = bytes.Replace(request, m.topic, m.decoy, 1)
	}
	return m.Conn.Write(request)
}

// hangChanges captures a log, and leaves hanging all from the nth record of a kind.
func (r *rig) hangChanges(log []event, kind schemas.Kind, n int64) topics.Stall {
	var losing atomic.Bool
	s := r.service(&script{log: log})
	s.Tasks[0].Options = r.losingMarkers(r.task.Changes(), losing.Load)
	atRecord(s, kind, n, func() { losing.Store(true) })
	r.must(r.finish(r.ctx, s))
	return r.wantHanging(r.task.Changes(), r.task.ID())
}

func (r *rig) wantHanging(topic, id string) topics.Stall {
	r.Helper()
	stalls, err := r.task.Stalls(r.ctx, topic)
	r.must(err)
	stable, err := r.task.DescribeStable(r.ctx, topic)
	r.must(err)
	if len(stalls) != 1 || stalls[0].Cause != topics.Hanging || stalls[0].TransactionalID != id || stalls[0].Offset != stable.End {
		r.Fatalf("readers get to offset %d, and the stalls are %+v", stable.End, stalls)
	}
	return stalls[0]
}

// abort does what `kafka-transactions abort` does.
func (r *rig) abort(s topics.Stall) {
	admin, partitions := kadm.NewClient(r.client()), kadm.TopicsSet{s.Topic: {s.Partition: {}}}
	described, err := admin.DescribeProducers(r.ctx, partitions)
	r.must(err)
	p := described[s.Topic].Partitions[s.Partition].ActiveProducers[s.Producer]
	written, err := admin.WriteTxnMarkers(r.ctx, kadm.TxnMarkers{
		ProducerID: p.ProducerID, ProducerEpoch: p.ProducerEpoch, CoordinatorEpoch: max(p.CoordinatorEpoch, 0), Topics: partitions,
	})
	written.EachPartition(func(p kadm.TxnMarkersPartitionResponse) { err = errors.Join(err, p.Err) })
	r.must(err)
}

// lines passes on what is logged, and drops what finds no room.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

func TestHangingKafkaTransactions(t *testing.T) {
	t.Parallel()
	broker := unverifyingBroker(t)
	run := func(name string, test func(*rig)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, []string{broker}))
		})
	}
	first := transaction("first", 3, 1)
	both := slices.Concat(first, transaction("second", 3, 1))

	run("a running capture commits its plans", func(r *rig) {
		var lost atomic.Int64
		s := r.service(&script{log: both})
		s.Tasks[0].Options = r.losingMarkers(r.task.Plans(), func() bool { return lost.Add(1) == 1 })
		r.must(r.finish(r.ctx, s))
		if r.wantOnce(both); lost.Load() != 2 {
			r.Fatalf("the plans were in %d transactions, want the one that hung and an empty one", lost.Load())
		}
	})

	run("the next capture commits the changes", func(r *rig) {
		stall := r.hangChanges(first, schemas.KindChange, 1)
		r.wantStop(r.task.ExplainStall(stall), "do not abort it")

		fencer, err := r.task.Client(kgo.TransactionalID(r.task.ID()))
		r.must(err)
		defer fencer.Close()
		_, _, err = fencer.ProducerID(r.ctx)
		r.must(err)
		r.wantHanging(r.task.Changes(), r.task.ID()) // A new epoch alone does not close it.

		r.must(r.run(&script{log: both, oldest: len(first)}))
		r.wantOnce(both)
	})

	run("aborted changes are published again", func(r *rig) {
		r.abort(r.hangChanges(first, schemas.KindChange, 1))
		r.must(r.run(&script{log: both}))
		r.wantOnce(both)
	})

	run("an abort that takes the dictionary is a stop", func(r *rig) {
		r.must(r.run(&script{log: first}))
		r.abort(r.hangChanges(both, schemas.KindWatermark, 1))
		r.wantStop(r.run(&script{log: both}), "lacks the dictionary")
	})

	run("that of another producer is logged and left", func(r *rig) {
		r.must(r.run(&script{log: first}))
		id := "other." + r.task.Name
		other, err := r.task.Client(append(r.losingMarkers(r.task.Plans(), func() bool { return true }), kgo.TransactionalID(id))...)
		r.must(err)
		defer other.Close()
		_, err = topics.NewOutbox(other).CommitRecords(r.ctx, []*kgo.Record{{Topic: r.task.Plans(), Key: []byte("stray")}})
		r.must(err)
		stall := r.wantHanging(r.task.Plans(), id)

		s, logged := r.service(&script{log: both}), make(lines, 1)
		s.Tasks[0].Log = slog.New(slog.NewTextHandler(logged, nil))
		_, wait := r.start(s)
		select {
		case line := <-logged:
			if want := fmt.Sprintf("abort --topic %s --partition 0 --start-offset %d", r.task.Plans(), stall.Offset); !strings.Contains(line, want) {
				r.Fatalf("capture logged %s", line)
			}
		case <-r.ctx.Done():
			r.Fatal("capture waits without a word")
		}
		r.abort(stall)
		r.must(wait())
		r.wantOnce(both)
	})
}
