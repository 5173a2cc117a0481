package topics

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"redoline/pkg/stop"
	"redoline/pkg/wait"
)

// MaxBatchBytes is the largest batch that capture sends. It is just under what
// a broker takes by default.
const MaxBatchBytes = 1_000_000

// MaxValueBytes leaves room in a batch for a record's key, header and framing.
const MaxValueBytes = MaxBatchBytes - 50_000

const (
	retention = 7 * 24 * time.Hour
	forever   = -time.Millisecond
	// tidyAfter is the life of a file of the topics that Redoline keeps for itself.
	// Kafka compacts and frees only closed files, and by default closes one at 1 GiB or a week.
	tidyAfter = 5 * time.Minute
	// settling keeps a record for a reader that stops short of the one which replaces it.
	settling = 2 * time.Minute
)

// Create makes the task's topics if they are missing, and refuses settings
// under which Kafka could lose or reorder their records.
func (t Task) Create(ctx context.Context) error {
	return t.create(ctx, t.plans()...)
}

func (t Task) plans() []plan {
	return []plan{
		{name: t.State(), cleanup: "compact", retention: retention, partitions: 1, roll: tidyAfter, uncompacted: settling},
		{name: t.Plans(), cleanup: "compact", retention: retention, partitions: 1, roll: tidyAfter, uncompacted: settling},
		{name: t.Changes(), cleanup: "delete", retention: retention, partitions: 1},
	}
}

// CreateParked is [Task.Create] for the topic of parked transactions.
func (t Task) CreateParked(ctx context.Context) error {
	return t.create(ctx, plan{name: t.Parked(), cleanup: "delete", retention: forever, partitions: 1, roll: tidyAfter})
}

// LoadPartitions is the number of partitions of the load topic.
const LoadPartitions = 8

// CreateLoad is [Task.Create] for the topic of the rows of loads, which capture trims.
func (t Task) CreateLoad(ctx context.Context) error {
	return t.create(ctx, plan{name: t.Load(), cleanup: "delete", retention: retention, partitions: LoadPartitions, roll: tidyAfter})
}

type plan struct {
	name, cleanup string
	retention     time.Duration
	partitions    int32
	// anyPartitions accepts a topic that exists with another number.
	anyPartitions bool
	// batch raises the size of a batch that it must take.
	batch int
	// uncompacted is how long it keeps every record, though a later one has its key.
	uncompacted time.Duration
	// roll is the age at which a file is closed.
	roll time.Duration
}

// CreateLedger is [Task.Create] for a compacted topic whose few keys are written
// often, and which is read whole. So its files are closed, and compacted, sooner.
func (t Task) CreateLedger(ctx context.Context, name string) error {
	return t.create(ctx, plan{name: name, cleanup: "compact", retention: retention, partitions: 1, roll: time.Minute})
}

// Output is a topic for other programs, to which a target writes one table.
type Output struct {
	Name    string
	Compact bool
	// Partitions is for a topic that is missing. BatchBytes is the most that it must take at once.
	Partitions int32
	BatchBytes int
}

// CreateOutput is [Task.Create] for an [Output].
func (t Task) CreateOutput(ctx context.Context, o Output) error {
	p := plan{name: o.Name, cleanup: "delete", retention: retention, partitions: o.Partitions, anyPartitions: true, batch: o.BatchBytes}
	if o.Compact {
		// By Kafka's defaults, a sink that is a segment behind misses a delete's
		// event, and a day later its tombstone too, and is told of neither.
		p.cleanup, p.uncompacted = "compact", retention
	}
	return t.create(ctx, p)
}

// messageBytes is Kafka's default, unless the topic must take more.
func (p plan) messageBytes() string { return strconv.Itoa(max(p.batch, 1048588)) }

func (t Task) create(ctx context.Context, topics ...plan) error {
	client, err := t.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	replicas, err := replicasFor(ctx, admin)
	if err != nil {
		return err
	}
	var unsafe []error
	for _, topic := range topics {
		if err := t.ensure(ctx, admin, admin.CreateTopics, topic, replicas); stop.Is(err) {
			unsafe = append(unsafe, err)
		} else if err != nil {
			return t.Explain(fmt.Errorf("prepare topic %s: %w", topic.name, err))
		}
	}
	if unsafe != nil {
		return errors.Join(unsafe...)
	}
	// A broker learns of a new topic a moment after the controller has made it.
	for _, topic := range topics {
		for tries := 0; tries < 100 && ctx.Err() == nil; tries++ {
			if _, err := t.Describe(ctx, topic.name); !errors.Is(err, ErrNoTask) {
				break
			}
			_ = wait.For(ctx, 50*time.Millisecond)
		}
	}
	return nil
}

func replicasFor(ctx context.Context, admin *kadm.Client) (int, error) {
	brokers, err := admin.ListBrokers(ctx)
	if err != nil {
		return 0, fmt.Errorf("list brokers: %w", err)
	}
	return min(len(brokers), 3), nil
}

type createTopics func(context.Context, int32, int16, map[string]*string, ...string) (kadm.CreateTopicResponses, error)

func (t Task) ensure(ctx context.Context, admin *kadm.Client, create createTopics, topic plan, replicas int) error {
	details, err := admin.ListTopics(ctx, topic.name)
	if err != nil {
		return err
	}
	if err := details.Error(); err == nil {
		return t.check(ctx, admin, details[topic.name], topic, replicas)
	} else if !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return err
	}
	settings := map[string]*string{
		"cleanup.policy":                 &topic.cleanup,
		"min.insync.replicas":            new(strconv.Itoa(inSync(replicas))),
		"unclean.leader.election.enable": new("false"),
		"retention.ms":                   new(strconv.FormatInt(topic.retention.Milliseconds(), 10)),
		"retention.bytes":                new("-1"),
		"max.message.bytes":              new(topic.messageBytes()),
		"compression.type":               new("producer"),
	}
	if topic.uncompacted > 0 {
		settings["min.compaction.lag.ms"] = new(strconv.FormatInt(topic.uncompacted.Milliseconds(), 10))
	}
	tidy := maps.Clone(settings)
	if topic.roll > 0 {
		tidy["segment.ms"] = new(strconv.FormatInt(topic.roll.Milliseconds(), 10))
	}
	created, err := create(ctx, topic.partitions, int16(replicas), tidy, topic.name)
	// Hosted clusters forbid small files, which only save space.
	if refusal := created.Error(); errors.Is(refusal, kerr.PolicyViolation) || errors.Is(refusal, kerr.InvalidConfig) {
		created, err = create(ctx, topic.partitions, int16(replicas), settings, topic.name)
	}
	return errors.Join(err, created.Error())
}

// inSync lets one of three replicas fail without loss and without a halt.
func inSync(replicas int) int { return (replicas + 1) / 2 }

func (t Task) check(ctx context.Context, admin *kadm.Client, topic kadm.TopicDetail, p plan, replicas int) error {
	resources, err := admin.DescribeTopicConfigs(ctx, topic.Topic)
	if err != nil {
		return err
	}
	resource, err := resources.On(topic.Topic, func(r *kadm.ResourceConfig) error { return r.Err })
	if err != nil {
		return err
	}
	var problems, remedies []string
	if n := len(topic.Partitions); n != int(p.partitions) && !p.anyPartitions {
		problems = append(problems, fmt.Sprintf("it has %d partitions, and order needs %d", n, p.partitions))
		remedies = append(remedies, "delete the topic, or choose another --task")
	}
	has := topic.Partitions.NumReplicas()
	if has == 1 && replicas > 1 {
		problems = append(problems, "it has one replica, so the loss of a broker would lose changes")
		remedies = append(remedies, fmt.Sprintf("give it %d replicas with kafka-reassign-partitions", replicas))
	}
	for _, config := range resource.Configs {
		if want := p.required(config.Key, config.MaybeValue(), min(has, 3)); want != "" {
			problems = append(problems, fmt.Sprintf("%s is %s", config.Key, config.MaybeValue()))
			remedies = append(remedies, fmt.Sprintf("kafka-configs --bootstrap-server %s --alter --topic %s --add-config %s=%s",
				strings.Join(t.Brokers, ","), topic.Topic, config.Key, want))
		}
	}
	if problems == nil {
		return nil
	}
	return &stop.Error{Subject: "topic " + topic.Topic, Problem: "unsafe settings: " + strings.Join(problems, "; "), Remedy: strings.Join(remedies, "; ")}
}

// required returns the value that a setting must have, if the one it has is unsafe.
func (p plan) required(key, value string, replicas int) string {
	number, _ := strconv.Atoi(value)
	switch {
	case key == "cleanup.policy" && value != p.cleanup:
		return p.cleanup
	case (key == "retention.ms" || key == "retention.bytes") && p.retention == forever && number >= 0:
		return "-1"
	case key == "unclean.leader.election.enable" && value != "false":
		return "false"
	case key == "min.insync.replicas" && number < inSync(replicas):
		return strconv.Itoa(inSync(replicas))
	case key == "max.message.bytes" && number < max(p.batch, MaxBatchBytes):
		return p.messageBytes()
	}
	return ""
}
