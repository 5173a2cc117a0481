package topics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"redoline/pkg/stop"
	"redoline/pkg/wait"
)

// Stall is an open Kafka transaction that keeps readers from a topic's end, and
// is not one that Redoline or its timeout is about to close.
type Stall struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	Producer  int64  `json:"producer_id"`
	// TransactionalID is empty if none that the client may describe has the producer.
	TransactionalID string     `json:"transactional_id,omitempty"`
	Cause           StallCause `json:"cause"`

	// coordinated is what the id's coordinator says of it.
	coordinated kadm.DescribedTransaction
}

// StallCause says why a transaction is still open.
type StallCause string

// The causes.
const (
	// Hanging transactions are unknown to any coordinator, so no timeout ends them (KIP-664).
	Hanging StallCause = "hanging"
	// Foreign ones are another program's.
	Foreign StallCause = "foreign"
	// Overdue ones are Redoline's, and known to a coordinator that fails to end them.
	Overdue StallCause = "overdue"
	// Unexplained ones are old, and their coordinator cannot be asked.
	Unexplained StallCause = "unexplained"
)

const (
	// TransactionTimeout is how long a dead capture can keep readers waiting.
	TransactionTimeout = 30 * time.Second
	// abortWithin is how long after its timeout Kafka may take to abort a transaction.
	abortWithin = 30 * time.Second
)

// Stalls returns those of the topics that exist. It reads no record.
func (t Task) Stalls(ctx context.Context, topics ...string) ([]Stall, error) {
	client, err := t.Client()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return t.stalls(ctx, kadm.NewClient(client), topics...)
}

func (t Task) stalls(ctx context.Context, admin *kadm.Client, topics ...string) (stalls []Stall, err error) {
	open, err := openTransactions(ctx, admin, topics...)
	for _, p := range open {
		if s := t.judge(ctx, admin, p); s.Cause != "" {
			stalls = append(stalls, s)
		}
	}
	if len(stalls) == 0 {
		return nil, cmp.Or(err, ctx.Err())
	}
	// These go by another host's clock, by which any transaction may seem old.
	if slices.ContainsFunc(stalls, func(s Stall) bool { return s.Cause == Overdue || s.Cause == Unexplained }) {
		if err := wait.For(ctx, time.Second); err != nil {
			return nil, err
		}
	}
	// A coordinator forgets a partition only once that has its marker. So a
	// transaction that ended as it should since the first look is gone at the second.
	open, err = openTransactions(ctx, admin, topics...)
	return slices.DeleteFunc(stalls, func(s Stall) bool {
		return !slices.ContainsFunc(open, func(p kadm.DescribedProducer) bool {
			return p.Topic == s.Topic && p.CurrentTxnStartOffset == s.Offset
		})
	}), err
}

// openTransactions returns the producers that have one open on a topic's only partition.
func openTransactions(ctx context.Context, admin *kadm.Client, topics ...string) ([]kadm.DescribedProducer, error) {
	listed, err := admin.ListTopics(ctx, topics...)
	var partitions kadm.TopicsSet
	for name, topic := range listed {
		if topic.Err == nil {
			partitions.Add(name, 0)
		}
	}
	if err != nil || len(partitions) == 0 {
		return nil, err
	}
	described, err := admin.DescribeProducers(ctx, partitions)
	described.EachPartition(func(p kadm.DescribedProducersPartition) { err = errors.Join(err, p.Err) })
	return slices.DeleteFunc(described.SortedProducers(), func(p kadm.DescribedProducer) bool { return p.CurrentTxnStartOffset < 0 }), err
}

// judge gives no cause for a transaction that is in order.
func (t Task) judge(ctx context.Context, admin *kadm.Client, p kadm.DescribedProducer) Stall {
	c, err := t.transactionOf(ctx, admin, p.ProducerID)
	s := Stall{Topic: p.Topic, Partition: p.Partition, Offset: p.CurrentTxnStartOffset, Producer: p.ProducerID, TransactionalID: c.TxnID, coordinated: c}
	switch {
	case err != nil:
		if time.Since(time.UnixMilli(p.LastTimestamp)) > TransactionTimeout+abortWithin {
			s.Cause = Unexplained
		}
	case !c.Topics.Lookup(p.Topic, p.Partition):
		s.Cause = Hanging
	case !strings.HasPrefix(c.TxnID+".", t.ID()+"."):
		s.Cause = Foreign
	case time.Since(time.UnixMilli(c.StartTimestamp)) > s.timeout()+abortWithin:
		s.Cause = Overdue
	}
	return s
}

func (s Stall) timeout() time.Duration {
	return time.Duration(s.coordinated.TimeoutMillis) * time.Millisecond
}

// transactionOf returns zero for a producer that no transactional id has.
func (t Task) transactionOf(ctx context.Context, admin *kadm.Client, producer int64) (kadm.DescribedTransaction, error) {
	describe := func(id string) (kadm.DescribedTransaction, error) {
		described, err := admin.DescribeTransactions(ctx, id)
		if d := described[id]; err != nil || !errors.Is(d.Err, kerr.TransactionalIDNotFound) {
			return d, cmp.Or(err, d.Err)
		}
		return kadm.DescribedTransaction{}, nil
	}
	// A list leaves out the ids that the client may not describe. Only asking for capture's shows that it is one.
	own, ownErr := describe(t.ID())
	if ownErr == nil && own.TxnID != "" && own.ProducerID == producer {
		return own, nil
	}
	listed, err := admin.ListTransactions(ctx, []int64{producer}, nil)
	if ids := listed.TransactionalIDs(); len(ids) > 0 {
		return describe(ids[0])
	}
	return kadm.DescribedTransaction{}, cmp.Or(ownErr, err)
}

// ExplainStall words a stall for an operator.
func (t Task) ExplainStall(s Stall) *stop.Error {
	e := &stop.Error{
		Subject: "topic " + s.Topic, Position: fmt.Sprintf("offset %d of partition %d", s.Offset, s.Partition),
		Problem: fmt.Sprintf("no reader gets past an open Kafka transaction of producer %d", s.Producer),
	}
	if s.TransactionalID != "" {
		e.Problem += fmt.Sprintf(" (transactional id %q)", s.TransactionalID)
	}
	switch {
	case s.Cause == Foreign:
		e.Problem += ": another program is writing to the topic"
		e.Remedy = fmt.Sprintf("kill that program before it commits, and deny it the topic; Kafka aborts the transaction %v after it began", s.timeout())
	case s.Cause == Overdue:
		e.Problem += fmt.Sprintf(": it has outlived its timeout, in the state %s", s.coordinated.State)
		e.Remedy = fmt.Sprintf("do not abort it; check that this partition and those of __transaction_state have their replicas in sync, and read the log of its coordinator, broker %d", s.coordinated.Coordinator)
	case s.Cause == Unexplained:
		e.Problem += ": it is old, and its coordinator does not answer or may not be asked"
		e.Remedy = "start `redoline capture`, which closes its own; if it stays, run `redoline status` with capture's login, which may ask"
	case s.TransactionalID == t.ID():
		e.Problem += ": it is hanging, as Kafka has lost its end marker"
		e.Remedy = "do not abort it, as it may have been committed; start or restart `redoline capture`, which commits it"
	default:
		e.Problem += ": it is hanging, and capture cannot close it"
		e.Remedy = fmt.Sprintf("read \"An open Kafka transaction\" in docs/runbook-capture.md for what an abort can cost, and run: "+
			"kafka-transactions --bootstrap-server %s abort --topic %s --partition %d --start-offset %d", t.Brokers[0], s.Topic, s.Partition, s.Offset)
	}
	return e
}

const (
	// A cursor that has had no record for stallCheckEvery looks for a stall, and
	// repeats a warning after stallWarningEvery.
	stallCheckEvery   = 3 * time.Second
	stallWarningEvery = time.Minute
)

// warnOfStalls runs until the cursor is closed. Kafka answers a reader that is
// held back just as it does one that is at the end.
func (c *Cursor) warnOfStalls() {
	var warned time.Time
	for ctx := c.client.Context(); wait.For(ctx, stallCheckEvery) == nil; {
		if c.moved.Swap(false) || time.Since(warned) < stallWarningEvery {
			continue
		}
		stalls, _ := c.task.stalls(ctx, kadm.NewClient(c.client), c.topic) // Poll meets Kafka's faults too.
		for _, s := range stalls {
			e := c.task.ExplainStall(s)
			c.task.logger().Warn("waiting for an open Kafka transaction", "subject", e.Subject, "position", e.Position, "problem", e.Problem, "remedy", e.Remedy)
			warned = time.Now()
		}
	}
}
