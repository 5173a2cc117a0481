package kafka

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"redoline/applier"
	"redoline/pkg/plans"
	"redoline/pkg/stop"
	"redoline/pkg/table"
	"redoline/pkg/topics"
)

// output is a table's topic, which is made for its first event.
type output struct {
	Table table.Name `json:"table"`
	Topic string     `json:"name"`
	// ID is Kafka's. It is empty once the topic is gone, and the table is to fill a new one.
	ID string `json:"id,omitempty"`
	// Partitions stays as it was, since a key must stay in its partition.
	Partitions int `json:"partitions,omitempty"`
	// KeyHead starts every key. It is empty for a table that has none.
	KeyHead []byte `json:"key_head,omitempty"`
}

// longestTopic is Kafka's limit.
const longestTopic = 249

var notInTopic = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// topicOf returns the name that a table's topic has, or is to have. Kafka cannot
// tell a dot from an underscore, and some file systems not one case from the other.
func (l *ledger) topicOf(prefix string, name table.Name) string {
	if o := l.outputs[name]; o != nil {
		return o.Topic
	}
	schema, rest := notInTopic.ReplaceAllString(name.Schema, "_"), notInTopic.ReplaceAllString(name.Table, "_")
	topic := prefix + "." + schema + "." + rest
	flat := func(topic string) string { return strings.ToLower(strings.ReplaceAll(topic, ".", "_")) }
	taken := len(topic) > longestTopic
	for _, o := range l.outputs {
		taken = taken || len(o.Topic) == len(topic) && flat(o.Topic) == flat(topic)
	}
	if !taken {
		return topic
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q.%q", name.Schema, name.Table))
	return fmt.Sprintf("%s.%.60s.%.70s_%x", prefix, schema, rest, sum[:6])
}

func (l *lead) topicOf(name table.Name) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ledger.topicOf(l.prefix, name)
}

// output returns nil for a table that has no topic.
func (l *lead) output(name table.Name) *output {
	l.mu.Lock()
	defer l.mu.Unlock()
	if o := l.ledger.outputs[name]; o != nil && o.ID != "" {
		return o
	}
	return nil
}

// describe leaves out the topics that do not exist.
func (t *Target) describe(ctx context.Context, admin *kadm.Client, names ...string) (kadm.TopicDetails, error) {
	if len(names) == 0 {
		return nil, nil
	}
	details, err := admin.ListTopics(ctx, names...)
	maps.DeleteFunc(details, func(_ string, d kadm.TopicDetail) bool { return errors.Is(d.Err, kerr.UnknownTopicOrPartition) })
	return details, t.explain(errors.Join(err, details.Error()))
}

// explain is for an error on the tables' topics.
func (t *Target) explain(err error) error {
	if !errors.Is(err, kerr.TopicAuthorizationFailed) {
		return t.cluster.Explain(err)
	}
	return &stop.Error{
		Subject: t.String(), Problem: err.Error(),
		Remedy: fmt.Sprintf("give this client Create, Describe, DescribeConfigs, Read and Write on the topics %s.* and %s", t.prefix, t.ledgerTopic()),
	}
}

// verify refuses a table whose topic is not the one that has its rows.
func (l *lead) verify(ctx context.Context, wanted func(*ledger, table.Name) bool) error {
	l.mu.Lock()
	outputs := slices.DeleteFunc(slices.Collect(maps.Values(l.ledger.outputs)), func(o *output) bool { return o.ID == "" || !wanted(l.ledger, o.Table) })
	l.mu.Unlock()
	names := make([]string, len(outputs))
	for i, o := range outputs {
		names[i] = o.Topic
	}
	details, err := l.describe(ctx, l.admin, names...)
	if err != nil {
		return err
	}
	var lost []table.Name
	for _, o := range outputs {
		if details[o.Topic].ID.String() != o.ID {
			lost = append(lost, o.Table)
		}
	}
	if lost == nil {
		return nil
	}
	slices.SortFunc(lost, table.Name.Compare)
	return &applier.Refusal{
		Table: lost[0], Rule: applier.GapRule, Final: true, Problem: "its topic " + l.topicOf(lost[0]) + " was deleted, and its rows with it",
		Remedy: "load it again: " + plans.ReloadCommand(l.cluster.Name, lost...),
	}
}

// inherit is for a table that starts afresh. It returns a pen if there is a topic
// of its name, which may have rows. It takes over another writer's only with consent.
func (t *tx) inherit(ctx context.Context, definition *table.Table, consent bool) (*pen, error) {
	name := definition.Name
	topic := t.topicOf(name)
	details, err := t.describe(ctx, t.admin, topic)
	if err != nil {
		return nil, err
	}
	if o := t.output(name); o != nil && o.ID != details[topic].ID.String() {
		t.note(entry{Output: &output{Table: name, Topic: topic}})
		clear(t.pens)
	}
	if !details.Has(topic) {
		return nil, nil
	}
	return t.newPen(ctx, definition, consent)
}

// bind makes the table's topic, or checks the one that exists.
func (l *lead) bind(ctx context.Context, name table.Name, topic string, keyHead []byte, consent bool) (*output, error) {
	o := l.output(name)
	if o != nil && !slices.Equal(o.KeyHead, keyHead) {
		return nil, l.refuseKeys(name, topic)
	}
	wish := topics.Output{Name: topic, Compact: keyHead != nil, Partitions: 1, BatchBytes: l.batchBytes}
	if wish.Compact {
		wish.Partitions = l.partitions
	}
	if !l.checked[topic] || o == nil {
		if err := l.cluster.CreateOutput(ctx, wish); err != nil {
			return nil, err
		}
		l.checked[topic] = true
	}
	if o != nil {
		return o, nil
	}
	details, err := l.describe(ctx, l.admin, topic)
	if err != nil {
		return nil, err
	} else if !details.Has(topic) {
		return nil, fmt.Errorf("topic %s was made, and a broker does not know it yet", topic)
	}
	o = &output{Table: name, Topic: topic, ID: details[topic].ID.String(), Partitions: len(details[topic].Partitions), KeyHead: keyHead}
	if err := l.checkAdoption(ctx, o, consent); err != nil {
		return nil, err
	}
	l.note(entry{Output: o})
	return o, nil
}

var errEnough = errors.New("one record is enough")

// checkAdoption refuses a topic that has records of another writer.
func (l *lead) checkAdoption(ctx context.Context, o *output, consent bool) error {
	var key []byte
	err := l.scan(ctx, o, false, func(r *kgo.Record) error {
		key = r.Key
		return errEnough
	})
	switch {
	case !errors.Is(err, errEnough):
		return err
	case len(key) < len(o.KeyHead) || !slices.Equal(key[:len(o.KeyHead)], o.KeyHead):
		return l.refuseKeys(o.Table, o.Topic)
	case consent:
		return nil
	}
	return &applier.Refusal{
		Table: o.Table, Final: true, Problem: "its topic " + o.Topic + " has records that this task did not write",
		Remedy: "give --target another prefix; or to replace the topic's rows, " + l.reload(o.Table),
	}
}

// refuseKeys is final: the same row under a key of other bytes would lie in another
// partition, and a sink could see its old events after its new ones.
func (l *lead) refuseKeys(name table.Name, topic string) error {
	return &applier.Refusal{
		Table: name, Final: true,
		Problem: "the records of " + topic + " have another kind of key: the table's key has changed, or the schema registry is not the same",
		Remedy:  "once its consumers have read it, delete that topic, empty what they made of it, and " + l.reload(name),
	}
}
