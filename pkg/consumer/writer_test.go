package consumer_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"redoline/pkg/table"
	"redoline/pkg/topics"
	"redoline/schemas"
)

const notesID schemas.ID = 7

var notes = &table.Table{Name: table.Name{Schema: "app", Table: "notes"}, Columns: []table.Column{{Name: "body", Type: table.Type{Kind: table.Text}}}}

// writer fills a task's topics record by record, so that it can also write
// what capture never would. It panics if Kafka fails.
type writer struct {
	ctx      context.Context
	task     topics.Task
	client   *kgo.Client
	sequence int64
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func newWriter(ctx context.Context, name string, brokers ...string) *writer {
	w := &writer{ctx: ctx, task: topics.Task{Name: name, Brokers: brokers, Log: slog.New(slog.DiscardHandler)}}
	must(w.task.Create(ctx))
	var err error
	w.client, err = w.task.Client(kgo.ProducerLinger(0), kgo.UnknownTopicRetries(-1))
	must(err)
	w.define(notesID, notes)
	return w
}

func (w *writer) send(topic, key string, kind schemas.Kind, value []byte) {
	must(w.client.ProduceSync(w.ctx, &kgo.Record{Topic: topic, Key: []byte(key), Headers: topics.Header(kind), Value: value}).FirstErr())
}

func (w *writer) define(id schemas.ID, t *table.Table) {
	s := schemas.Schema{ID: id, Text: schemas.ForTable(t).Text}
	w.send(w.task.State(), string(rune(id)), schemas.KindSchema, s.Append(nil, 1))
}

// envelope opens the next record. Transaction "a" is at position 97, and so on.
func (w *writer) envelope(op schemas.Op, xid string, index int, last bool) []byte {
	e := schemas.Envelope{
		Schema: notesID, Sequence: w.sequence + 1, Op: op, SchemaName: []byte("app"), TableName: []byte("notes"),
		CommitPosition: uint64(xid[0]), TransactionID: []byte(xid), Index: int64(index), Last: last,
	}
	return e.Append(nil)
}

func (w *writer) numbered(kind schemas.Kind, value []byte) {
	w.sequence++
	w.send(w.task.Changes(), "app.notes", kind, value)
}

type textEncoder struct{}

func (textEncoder) Append(dst, stored []byte) ([]byte, error) {
	return schemas.AppendBytes(dst, stored), nil
}

func (w *writer) change(xid string, index int, last bool, text string) []byte {
	value, err := schemas.AppendChange(w.envelope(schemas.OpInsert, xid, index, last), nil, []schemas.Encoder{textEncoder{}}, nil, [][]byte{[]byte(text)})
	must(err)
	return value
}

func (w *writer) insert(xid string, index int, last bool, text string) {
	w.numbered(schemas.KindChange, w.change(xid, index, last, text))
}

func (w *writer) transaction(xid string, texts ...string) {
	for i, text := range texts {
		w.insert(xid, i, i == len(texts)-1, text)
	}
}

// parts writes a change in two parts.
func (w *writer) parts(value []byte) {
	for i, slice := range slices.Collect(slices.Chunk(value, len(value)/2+1)) {
		w.part(schemas.Part{Index: int64(i), Last: i == 1, Bytes: slice})
	}
}

func (w *writer) part(p schemas.Part) {
	p.Sequence = w.sequence + 1
	w.numbered(schemas.KindPart, p.Append(nil, 1))
}

func (w *writer) gap(xid string, index int, last bool) {
	w.numbered(schemas.KindGap, schemas.AppendGap(w.envelope(schemas.OpGap, xid, index, last), []byte("NOLOGGING")))
}

func (w *writer) watermark(m schemas.Watermark) {
	m.Sequence = w.sequence + 1
	w.numbered(schemas.KindWatermark, m.Append(nil, 1))
}

// inKafkaTransaction sends what write writes in one Kafka transaction, and
// returns the function that ends it.
func (w *writer) inKafkaTransaction(write func()) (end func(kgo.TransactionEndTry)) {
	client, err := w.task.Client(kgo.TransactionalID(w.task.ID()))
	must(err)
	plain := w.client
	w.client = client
	must(client.BeginTransaction())
	write()
	w.client = plain
	return func(how kgo.TransactionEndTry) {
		defer client.Close()
		must(errors.Join(client.Flush(w.ctx), client.EndTransaction(w.ctx, how)))
	}
}
