package topics

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A broker that is cut off from the others goes on answering clients as if it
// still led its partitions, with the offsets of that moment. Taken at its word,
// it would give capture an old checkpoint, and tell a reader that records are lost.

// noEpoch is the leader epoch of a topic that a broker does not know.
const noEpoch = -1

// opinion is what one broker knows of a topic.
type opinion struct {
	broker kadm.BrokerDetail
	epoch  int32
	err    error
}

// betterInformed returns the address of a broker that knows of a leader epoch
// above the given one, or "" if a majority of the topic's replicas know of none.
// A later leader can have taken no write without one of that majority.
func betterInformed(ctx context.Context, client *kgo.Client, cluster kadm.Metadata, topic string, epoch int32) (string, error) {
	if len(cluster.Brokers) == 1 {
		return "", nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	witnesses := cluster.Brokers
	if replicas := cluster.Topics[topic].Partitions[0].Replicas; len(replicas) > 0 {
		witnesses = slices.DeleteFunc(slices.Clone(witnesses), func(b kadm.BrokerDetail) bool { return !slices.Contains(replicas, b.NodeID) })
	}
	opinions := make(chan opinion, len(witnesses))
	for _, broker := range witnesses {
		go func() { opinions <- ask(ctx, client, broker, topic) }()
	}
	var failures []error
	for agreed := 0; agreed <= len(witnesses)/2; {
		if agreed+len(failures) == len(witnesses) {
			return "", errors.Join(append(failures, errors.New("too few brokers answer to confirm the topic's leader"))...)
		}
		switch o := <-opinions; {
		case o.err != nil:
			failures = append(failures, o.err)
		case o.epoch > epoch:
			return net.JoinHostPort(o.broker.Host, strconv.Itoa(int(o.broker.Port))), nil
		default:
			agreed++
		}
	}
	return "", nil
}

func ask(ctx context.Context, client *kgo.Client, broker kadm.BrokerDetail, topic string) opinion {
	o := opinion{broker: broker, epoch: noEpoch}
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	answer, err := request.RequestWith(ctx, client.Broker(int(broker.NodeID)))
	for i := 0; err == nil && i < len(answer.Topics); i++ {
		if err = kerr.ErrorForCode(answer.Topics[i].ErrorCode); errors.Is(err, kerr.UnknownTopicOrPartition) {
			return o
		}
		for _, partition := range answer.Topics[i].Partitions {
			if partition.Partition == 0 {
				o.epoch = partition.LeaderEpoch
			}
		}
	}
	if err != nil {
		o.err = fmt.Errorf("broker %d: %w", broker.NodeID, err)
	}
	return o
}
