package capture_test

import (
	"fmt"
	"testing"

	"redoline/schemas"
)

// With a Kafka commit each, a full queue would keep capture behind by as many
// commits as it has batches, for as long as Kafka is slower than the source.
func TestWhatQueuesWhileKafkaIsSlowSharesACommit(t *testing.T) {
	const queued = 50
	r, _ := onFake(t)
	source := &script{log: transaction("first", 1, 1), more: make(chan []event)}
	s := r.service(source)
	atRecord(s, schemas.KindChange, 1, func() {
		for i := range queued {
			source.more <- transaction(fmt.Sprint(i), 1, 1)
		}
		close(source.more)
	})
	r.must(r.finish(r.ctx, s))
	r.wantOnce(source.log)
	if w := r.checkpoint(); w.Sequence-w.Published >= queued {
		t.Fatalf("%d changes took %d Kafka transactions", w.Published, w.Sequence-w.Published)
	}
}
