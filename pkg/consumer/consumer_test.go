package consumer_test

import (
	"context"
	"errors"
	"io"
	"reflect"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"redoline/pkg/consumer"
	"redoline/pkg/table"
	"redoline/pkg/topics"
	"redoline/schemas"
)

// history writes offsets 0 to 9, with a watermark and parts inside a transaction.
func (r rig) history() {
	r.transaction("a", "1", "2")
	r.watermark(schemas.Watermark{Position: 97})
	r.parts(r.change("b", 0, false, "3"))
	r.watermark(schemas.Watermark{Position: 97, Ahead: 1})
	r.parts(r.change("b", 1, true, "4"))
	r.transaction("c", "5")
	r.watermark(schemas.Watermark{Position: 99, Selection: "s"})
}

func TestEveryBookmarkGoesOnWithTheNextTransaction(t *testing.T) {
	r := newRig(t)
	r.history()
	reader := r.from(consumer.Start{})
	for _, step := range []struct{ rest, next string }{{"a[1 2] b[3 4] c[5]", "a[1 2]"}, {"b[3 4] c[5]", "b[3 4]"}, {"c[5]", "c[5]"}} {
		r.wantAll(r.from(consumer.After(reader.Bookmark())), step.rest)
		r.wantNext(reader, step.next)
	}
	r.wantAll(reader, "")
	r.wantAll(r.from(consumer.After(reader.Bookmark())), "")
}

func TestAStartInsideATransactionPassesOverItsRest(t *testing.T) {
	r := newRig(t)
	r.history()
	wants := slices.Concat([]string{"a[1 2] b[3 4] c[5]"}, slices.Repeat([]string{"b[3 4] c[5]"}, 3), slices.Repeat([]string{"c[5]"}, 5), []string{"", ""})
	for offset, want := range wants {
		reader := r.from(consumer.AtOffset(int64(offset)))
		r.wantAll(r.from(consumer.After(reader.Bookmark())), want)
		r.wantAll(reader, want)
	}
	_, err := consumer.Open(r.ctx, consumer.Config{Task: r.task, Start: consumer.AtOffset(11)})
	r.wantStop(err, "offsets 0 to 10")
}

func TestTheBookmarkStaysBeforeATransactionUntilItsEnd(t *testing.T) {
	r := newRig(t)
	r.history()
	reader := r.from(consumer.AtOffset(2))
	b, err := reader.Next(r.ctx)
	must(err)
	for _, err := range b.Changes(r.ctx) {
		must(err)
		break
	}
	if got := reader.Bookmark(); got.Offset != 3 || got.Sequence != 3 {
		t.Fatalf("inside the transaction at offset 3, the bookmark is %+v", got)
	}
	r.wantAll(reader, "c[5]")
}

func TestWatermarksComeOnlyBetweenTransactions(t *testing.T) {
	r := newRig(t)
	r.history()
	r.send(r.task.State(), "s", schemas.KindSelection, (&schemas.Selection{ID: "s", Tables: []schemas.ID{notesID}}).Append(nil, 1))
	var got []consumer.Watermark
	reader := r.open(consumer.Config{Until: now(), OnWatermark: func(w consumer.Watermark) error { got = append(got, w); return nil }})
	r.wantAll(reader, "a[1 2] b[3 4] c[5]")
	if want := []consumer.Watermark{{Position: 97}, {Position: 99, Selection: "s", CaughtUp: true}}; !slices.Equal(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
	if tables, err := reader.Tables(r.ctx, "s"); err != nil || !reflect.DeepEqual(tables, []*table.Table{notes}) {
		t.Fatalf("the selection has %v, error %v", tables, err)
	}
	_, err := reader.Tables(r.ctx, "unknown")
	r.wantStop(err, "lacks the list")
}

func TestAbortedRecordsAreNeverSeen(t *testing.T) {
	r := newRig(t)
	r.inKafkaTransaction(func() { r.transaction("a", "aborted") })(kgo.TryAbort)
	r.sequence = 0
	end := r.inKafkaTransaction(func() { r.transaction("a", "1") })
	// The reader's end lies past records that are not yet committed.
	reader := r.from(consumer.Start{})
	end(kgo.TryCommit)
	r.inKafkaTransaction(func() { r.transaction("b", "aborted") })(kgo.TryAbort)
	r.wantAll(reader, "a[1]")
}

func TestAReaderWaitsUntilItIsToldToEnd(t *testing.T) {
	r := newRig(t)
	until := make(chan struct{})
	reader := r.open(consumer.Config{Until: until})
	r.transaction("a", "1")
	r.wantNext(reader, "a[1]")
	go func() {
		r.transaction("b", "2")
		close(until)
	}()
	r.wantAll(reader, "b[2]")
}

func TestAnUnfinishedTransactionIsNotWhole(t *testing.T) {
	r := newRig(t)
	r.transaction("a", "1")
	r.insert("b", 0, false, "2")
	reader := r.from(consumer.Start{})
	if err := r.rest(reader, "a[1]"); !errors.Is(err, consumer.ErrIncomplete) || errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	r.insert("b", 1, true, "3")
	r.wantAll(r.from(consumer.After(reader.Bookmark())), "b[2 3]")
}

func TestGapsComeBeforeTheRestOfTheirTransaction(t *testing.T) {
	const a, b = "gap(app.notes 97 NOLOGGING)", "gap(app.notes 98 NOLOGGING)"
	r := newRig(t)
	r.gap("a", 0, true)
	r.gap("b", 0, false)
	r.gap("b", 1, false)
	reader := r.open(consumer.Config{})
	r.wantNext(reader, a)
	// A program that stops at a gap must meet it again.
	r.wantAll(r.from(consumer.After(reader.Bookmark())), a+" "+b+" "+b)
	r.wantNext(reader, b)
	r.wantNext(reader, b)
	ended, cancel := context.WithCancel(r.ctx)
	cancel()
	if _, err := reader.Next(ended); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	r.insert("b", 2, true, "1")
	r.transaction("c", "2")
	r.wantNext(reader, "b[1]")
}

func TestASchemaChangeBringsBothDefinitions(t *testing.T) {
	r := newRig(t)
	r.transaction("a", "1")
	reader := r.open(consumer.Config{})
	r.wantNext(reader, "a[1]")
	renamed := &table.Table{Name: table.Name{Schema: "app", Table: "memos"}, Columns: notes.Columns}
	r.define(8, renamed)
	a := schemas.Alteration{Before: notesID, After: 8, Columns: []schemas.Descent{{Fill: schemas.Null}}}
	r.numbered(schemas.KindAlter, a.Append(r.envelope(schemas.OpAlter, "b", 0, true)))
	b, err := reader.Next(r.ctx)
	must(err)
	var got []*consumer.Alteration
	for change, err := range b.Changes(r.ctx) {
		must(err)
		got = append(got, change.Alteration)
	}
	if want := []*consumer.Alteration{{Before: notes, After: renamed, Columns: a.Columns}}; !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func TestATaskThatNeverRanHasNoReader(t *testing.T) {
	r := newRig(t)
	r.task.Name += "_other"
	if _, err := consumer.Open(r.ctx, consumer.Config{Task: r.task}); !errors.Is(err, topics.ErrNoTask) {
		t.Fatal(err)
	}
}
