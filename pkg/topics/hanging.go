package topics

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// commitEmptyWithin bounds a commit that a request to stop must not cut short.
const commitEmptyWithin = 10 * time.Second

// CommitHanging commits what earlier captures have left hanging, and returns the
// topics that had any. It is for one that has just taken the transactional id, as
// this producer and epoch. After a commit or an error, that needs a new epoch.
//
// Taking the id ends every transaction that the coordinator knows of, and writes no
// marker for one that it thinks has ended. But a partition ends a producer's open
// transaction at its next marker, of any epoch, so an empty transaction will do.
//
// Whether the lost marker was a commit is not known, and a commit is safe either
// way. Each transaction writes one topic, whose readers allow for one that was
// cut short, and notice one that lacks a refused record. No capture has gone on from
// the checkpoint before it, as each first reads both topics to their ends. An abort could
// undo an acknowledged commit, after which the source may have been told to forget the changes.
func (t Task) CommitHanging(ctx context.Context, producer int64, epoch int16) (topics []string, err error) {
	// Kafka 4 offers version 5 even with a transaction.version of 0, under which that fails.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.EndTxn.Int16(), 4)
	client, err := t.Client(kgo.MaxVersions(versions))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	open, err := openTransactions(ctx, kadm.NewClient(client), t.Changes(), t.Plans())
	if err != nil {
		return nil, fmt.Errorf("look for hanging Kafka transactions: %w", err)
	}
	for _, p := range open {
		if p.ProducerID == producer {
			topics = append(topics, p.Topic)
		}
	}
	if len(topics) > 0 {
		if err := t.commitEmpty(ctx, client, producer, epoch, topics); err != nil {
			return nil, fmt.Errorf("commit a hanging Kafka transaction on %v: %w", topics, err)
		}
	}
	return topics, nil
}

// commitEmpty makes its own requests, as the client would skip a transaction with no record.
func (t Task) commitEmpty(ctx context.Context, client *kgo.Client, producer int64, epoch int16, topics []string) error {
	// Left open, this transaction would be aborted, and the hanging one with it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitEmptyWithin)
	defer cancel()
	add := &kmsg.AddPartitionsToTxnRequest{TransactionalID: t.ID(), ProducerID: producer, ProducerEpoch: epoch}
	for _, topic := range topics {
		add.Topics = append(add.Topics, kmsg.AddPartitionsToTxnRequestTopic{Topic: topic, Partitions: []int32{0}})
	}
	added, err := add.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	for _, topic := range added.Topics {
		for _, partition := range topic.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return err
			}
		}
	}
	end := &kmsg.EndTxnRequest{TransactionalID: t.ID(), ProducerID: producer, ProducerEpoch: epoch, Commit: true}
	ended, err := end.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(ended.ErrorCode)
}
