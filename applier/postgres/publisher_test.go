package postgres_test

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"redoline/pkg/table"
	"redoline/pkg/topics"
	"redoline/schemas"
)

var (
	integer = table.Type{Kind: table.Integer, Precision: 9}
	text    = table.Type{Kind: table.Text, Length: 20}
)

// define reads a table in the schema app from words such as "id* name$ boss>emp":
// a column is an integer unless marked $ for text; * puts it in the key, ! makes
// it unique, + NOT NULL, and > a foreign key to another table's id.
func define(name, columns string) *table.Table {
	t := &table.Table{Name: table.Name{Schema: "app", Table: name}}
	for word := range strings.FieldsSeq(columns) {
		word, parent, refers := strings.Cut(word, ">")
		c := table.Column{Name: strings.TrimRight(word, "*$!+"), Type: integer, NotNull: strings.ContainsAny(word, "*+")}
		if strings.Contains(word, "$") {
			c.Type = text
		}
		if strings.Contains(word, "*") {
			t.Key = append(t.Key, c.Name)
		}
		if strings.Contains(word, "!") {
			t.UniqueKeys = append(t.UniqueKeys, []string{c.Name})
		}
		if refers {
			t.ForeignKeys = append(t.ForeignKeys, table.ForeignKey{
				Columns: []string{c.Name}, Parent: table.Name{Schema: "app", Table: parent}, ParentColumns: []string{"id"},
			})
		}
		t.Columns = append(t.Columns, c)
	}
	return t
}

// value encodes a value given as text, with "-" for NULL and "?" for not logged.
func value(t table.Type, text string) schemas.Value {
	switch text {
	case "-":
		return schemas.Null
	case "?":
		return nil
	}
	var fields [3]int64
	switch t.Kind {
	case table.Boolean:
		return schemas.AppendBoolean(nil, text == "true")
	case table.Integer, table.Date, table.TimeOfDay:
		n, _ := strconv.ParseInt(text, 10, 64)
		return schemas.AppendLong(nil, n)
	case table.Decimal:
		n, _ := new(big.Int).SetString(strings.Replace(text, ".", "", 1), 10)
		return schemas.AppendBigDecimal(nil, n)
	case table.Float32:
		f, _ := strconv.ParseFloat(text, 32)
		return schemas.AppendFloat32(nil, float32(f))
	case table.Float64:
		f, _ := strconv.ParseFloat(text, 64)
		return schemas.AppendFloat64(nil, f)
	case table.Timestamp, table.Instant, table.ZonedInstant:
		at, _ := time.Parse("2006-01-02T15:04:05", text)
		return schemas.AppendTime(nil, t, schemas.Time{Micros: at.UnixMicro(), Nanos: at.Nanosecond() % 1000, Zone: "+02:00"})
	case table.Interval:
		_, _ = fmt.Sscanf(text, "%d/%d/%d", &fields[0], &fields[1], &fields[2])
		return schemas.AppendInterval(nil, schemas.Interval{Months: fields[0], Days: fields[1], Nanos: fields[2]})
	}
	return schemas.AppendBytes(nil, text)
}

// entry is a record of a transaction.
type entry struct {
	table *table.Table
	op    schemas.Op
	body  []byte
}

type verbatim struct{}

func (verbatim) Append(dst, stored []byte) ([]byte, error) { return append(dst, stored...), nil }

// change takes images as values between commas, or empty for none.
func change(t *table.Table, op schemas.Op, rowID, before, after string) entry {
	encoders := make([]schemas.Encoder, len(t.Columns))
	image := func(values string) (row [][]byte) {
		for i, text := range strings.Split(values, ",") {
			if encoders[i] = (verbatim{}); values != "" {
				row = append(row, value(t.Columns[i].Type, text))
			}
		}
		return row
	}
	body, _ := schemas.AppendChange(nil, []byte(rowID), encoders, image(before), image(after))
	return entry{t, op, body}
}

func ins(t *table.Table, rowID, row string) entry { return change(t, schemas.OpInsert, rowID, "", row) }
func del(t *table.Table, rowID, row string) entry { return change(t, schemas.OpDelete, rowID, row, "") }

func upd(t *table.Table, rowID, before, after string) entry {
	return change(t, schemas.OpUpdate, rowID, before, after)
}

func gap(t *table.Table, reason string) entry {
	return entry{t, schemas.OpGap, schemas.AppendGap(nil, []byte(reason))}
}

// publisher writes a task's topics as capture would.
type publisher struct {
	t        failer
	task     topics.Task
	client   *kgo.Client
	ids      map[*table.Table]schemas.ID
	records  []*kgo.Record
	sequence int64
	position uint64
	// published counts the entries so far, and delay is added to their times.
	published int64
	delay     time.Duration
}

// firstCommit is the time at position 0. Each position is a second later.
var firstCommit = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func newPublisher(t failer, task topics.Task) *publisher {
	must(t, task.Create(t.Context()))
	client, err := task.Client(kgo.ProducerLinger(0))
	must(t, err)
	return &publisher{t: t, task: task, client: client, ids: map[*table.Table]schemas.ID{nil: 0}, position: 100}
}

func (p *publisher) add(topic string, kind schemas.Kind, value []byte) {
	p.records = append(p.records, &kgo.Record{Topic: topic, Key: fmt.Append(nil, len(p.ids), p.sequence), Headers: topics.Header(kind), Value: value})
}

func (p *publisher) flush() {
	// Definitions go first, as a running applier may read at once.
	for _, topic := range []string{p.task.State(), p.task.Changes()} {
		var records []*kgo.Record
		for _, r := range p.records {
			if r.Topic == topic {
				records = append(records, r)
			}
		}
		must(p.t, p.client.ProduceSync(p.t.Context(), records...).FirstErr())
	}
	p.records = nil
}

func (p *publisher) id(t *table.Table) schemas.ID {
	if _, ok := p.ids[t]; !ok {
		p.ids[t] = schemas.ID(len(p.ids))
		schema := schemas.Schema{ID: p.ids[t], Text: schemas.ForTable(t).Text}
		p.add(p.task.State(), schemas.KindSchema, schema.Append(nil, 1))
	}
	return p.ids[t]
}

// millis is the time of the last commit.
func (p *publisher) millis() int64 {
	return firstCommit.Add(p.delay).UnixMilli() + 1000*int64(p.position)
}

func (p *publisher) watermark(selection string) {
	p.sequence++
	w := schemas.Watermark{Sequence: p.sequence, Position: p.position, Selection: selection, Published: p.published}
	if p.published > 0 {
		w.Dictionary = fmt.Sprintf(`none {"highest": %d, "latest": %d}`, p.position, p.millis())
	}
	p.add(p.task.Changes(), schemas.KindWatermark, w.Append(nil, 1))
}

func (p *publisher) selects(tables ...*table.Table) {
	var s schemas.Selection
	for _, t := range tables {
		s.Tables = append(s.Tables, p.id(t))
	}
	s.ID = fmt.Sprint(s.Tables)
	p.add(p.task.State(), schemas.KindSelection, s.Append(nil, 1))
	p.watermark(s.ID)
}

func (p *publisher) commit(entries ...entry) {
	p.publish(entries, true)
	p.watermark("")
}

// publish leaves the transaction unfinished unless whole is set.
func (p *publisher) publish(entries []entry, whole bool) {
	p.position++
	for i, e := range entries {
		kind := schemas.KindChange
		switch e.op {
		case schemas.OpGap:
			kind = schemas.KindGap
		case schemas.OpAlter:
			kind = schemas.KindAlter
		}
		id := p.id(e.table)
		p.published++
		p.sequence++
		envelope := schemas.Envelope{
			Schema: id, Sequence: p.sequence, Op: e.op, SchemaName: []byte(e.table.Name.Schema), TableName: []byte(e.table.Name.Table),
			CommitPosition: p.position, CommitMillis: p.millis(),
			TransactionID: fmt.Append(nil, p.position), Index: int64(i), Last: whole && i == len(entries)-1,
		}
		p.add(p.task.Changes(), kind, append(envelope.Append(nil), e.body...))
	}
}

// alter descends each column from the one of its name, unless columns has its index.
func (p *publisher) alter(before, after *table.Table, columns map[int]schemas.Descent, purges ...schemas.Purge) entry {
	a, subject := schemas.Alteration{Before: p.id(before), After: p.id(after), Purges: purges}, before
	if after != nil {
		subject = after
		for i, c := range after.Columns {
			d, given := columns[i]
			if !given {
				if d.From = schemas.Added; before != nil {
					d.From = before.Index(c.Name)
				}
			}
			a.Columns = append(a.Columns, d)
		}
	}
	return entry{subject, schemas.OpAlter, a.Append(nil)}
}
