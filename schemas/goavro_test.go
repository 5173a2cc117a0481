package schemas_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"testing"

	"github.com/linkedin/goavro/v2"
	"pgregory.net/rapid"

	"redoline/pkg/table"
	"redoline/schemas"
)

// agree checks that goavro reads ours as want, and returns what goavro writes for want.
func agree(t *rapid.T, schema schemas.Named, id schemas.ID, ours []byte, want object) []byte {
	t.Helper()
	want["version"] = int32(schemas.Version)
	codec, err := goavro.NewCodec(schema.Text)
	if err != nil {
		t.Fatalf("%v in %s", err, schema.Text)
	}
	frame := binary.BigEndian.AppendUint32([]byte{0}, uint32(id))
	body, framed := bytes.CutPrefix(ours, frame)
	got, rest, err := codec.NativeFromBinary(body)
	// Printed, because equal big.Rat values can differ inside.
	if !framed || err != nil || len(rest) > 0 || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("goavro reads %x with error %v and %d bytes left, as\n%v, want\n%v", ours, err, len(rest), got, want)
	}
	theirs, err := codec.BinaryFromNative(frame, want)
	if err != nil {
		t.Fatal(err)
	}
	return theirs
}

func same[T any](t rapid.TB, got T, err error, want T) {
	t.Helper()
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, error %v; want %+v", got, err, want)
	}
}

// verbatim takes values that are Avro already.
type verbatim struct{}

func (verbatim) Append(dst, stored []byte) ([]byte, error) { return append(dst, stored...), nil }

func encoders(t *table.Table) []schemas.Encoder {
	return slices.Repeat([]schemas.Encoder{verbatim{}}, len(t.Columns))
}

func drawEnvelope(t *rapid.T, op schemas.Op, rowID string) (schemas.Envelope, object) {
	e := schemas.Envelope{
		Schema: drawID(t), Sequence: drawLong(t), Op: op, PublishedMillis: drawLong(t),
		SchemaName: []byte(drawText(t)), TableName: []byte(drawText(t)), CommitPosition: drawPosition(t), CommitMillis: drawLong(t),
		TransactionID: []byte(drawText(t)), Index: drawLong(t), Last: drawFlag(t),
	}
	return e, object{"sequence": e.Sequence, "op": string(rune(op)), "ts_ms": e.PublishedMillis, "source": object{
		"schema": string(e.SchemaName), "table": string(e.TableName), "commit_position": int64(e.CommitPosition), "ts_ms": e.CommitMillis,
		"transaction_id": string(e.TransactionID), "index": e.Index, "last": e.Last, "row_id": rowID,
	}}
}

func bodyOf(t *rapid.T, value []byte, want schemas.Envelope) []byte {
	var got schemas.Envelope
	body, err := got.Parse(value)
	same(t, got, err, want)
	sequence, err := schemas.Sequence(value)
	same(t, sequence, err, want.Sequence)
	return body
}

// drawImage adds an image to record, and returns a sample for each column. One
// that is not logged or is NULL has only ours.
func drawImage(t *rapid.T, definition *table.Table, present bool, name string, record object) (image [][]byte, samples []sample) {
	record[name], record[name+"_not_logged"] = nil, []native{}
	if !present {
		return nil, nil
	}
	row, notLogged := object{}, []native{}
	for _, c := range definition.Columns {
		var s sample
		switch rapid.IntRange(0, 4).Draw(t, "state") {
		case 3:
			notLogged = append(notLogged, c.Name)
		case 4:
			s.ours = schemas.Null
		default:
			s = drawSample(t, c.Type)
		}
		row[c.Name], image, samples = s.theirs, append(image, s.ours), append(samples, s)
	}
	record[name], record[name+"_not_logged"] = goavro.Union("redoline.hr.jobs.Row", row), notLogged
	return image, samples
}

func TestChangesAgreeWithGoavro(t *testing.T) {
	var images schemas.Images // Reused, so that nothing may be left of the last change.
	rapid.Check(t, func(t *rapid.T) {
		definition, rowID := drawTable(t), drawText(t)
		op := rapid.SampledFrom([]schemas.Op{schemas.OpInsert, schemas.OpUpdate, schemas.OpDelete}).Draw(t, "op")
		envelope, record := drawEnvelope(t, op, rowID)
		before, beforeSamples := drawImage(t, definition, op != schemas.OpInsert, "before", record)
		after, afterSamples := drawImage(t, definition, op != schemas.OpDelete, "after", record)
		ours, err := schemas.AppendChange(envelope.Append(nil), []byte(rowID), encoders(definition), before, after)
		if err != nil {
			t.Fatal(err)
		}
		for _, value := range [][]byte{ours, agree(t, schemas.ForTable(definition), envelope.Schema, ours, record)} {
			err := images.Parse(bodyOf(t, value, envelope), op, definition)
			same(t, string(images.RowID), err, rowID)
			got, want := slices.Concat(images.Before, images.After), slices.Concat(beforeSamples, afterSamples)
			same(t, len(got), nil, len(want))
			for i, s := range want {
				if v := got[i]; v.Logged() != s.ours.Logged() || v.IsNull() != s.ours.IsNull() || s.reads != nil && !s.reads(v) {
					t.Fatalf("value %d is %#v, want %#v", i, v, s.ours)
				}
			}
		}
	})
}

func TestGapsAgreeWithGoavro(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		envelope, record := drawEnvelope(t, schemas.OpGap, "")
		reason := drawText(t)
		record["reason"] = reason
		theirs := agree(t, schemas.ForKind(schemas.KindGap), envelope.Schema, schemas.AppendGap(envelope.Append(nil), []byte(reason)), record)
		got, err := schemas.ParseGap(bodyOf(t, theirs, envelope))
		same(t, got, err, reason)
	})
}

func TestAlterationsAgreeWithGoavro(t *testing.T) {
	index := func(t *rapid.T) int { return rapid.IntRange(-1, 999).Draw(t, "column") }
	value := func(t *rapid.T) schemas.Value { return drawBytes(t) }
	tuple := func(t *rapid.T) schemas.Row { return drawList(t, value) }
	nativeTuple := func(row schemas.Row) native { return natives(row, func(v schemas.Value) native { return []byte(v) }) }
	rapid.Check(t, func(t *rapid.T) {
		envelope, record := drawEnvelope(t, schemas.OpAlter, "")
		a := schemas.Alteration{
			Before: drawID(t), After: drawID(t),
			Columns: drawList(t, func(t *rapid.T) schemas.Descent { return schemas.Descent{From: index(t), Fill: value(t)} }),
			Purges: drawList(t, func(t *rapid.T) schemas.Purge {
				return schemas.Purge{Columns: drawList(t, index), Low: tuple(t), High: tuple(t), List: drawList(t, tuple), Others: drawFlag(t)}
			}),
		}
		record["before_schema_id"], record["after_schema_id"] = int32(a.Before), int32(a.After)
		record["columns"] = natives(a.Columns, func(d schemas.Descent) native { return object{"from": d.From, "fill": []byte(d.Fill)} })
		record["purges"] = natives(a.Purges, func(p schemas.Purge) native {
			return object{
				"columns": natives(p.Columns, func(i int) native { return i }),
				"low":     nativeTuple(p.Low), "high": nativeTuple(p.High), "list": natives(p.List, nativeTuple), "others": p.Others,
			}
		})
		theirs := agree(t, schemas.ForKind(schemas.KindAlter), envelope.Schema, a.Append(envelope.Append(nil)), record)
		got, err := schemas.ParseAlteration(bodyOf(t, theirs, envelope))
		same(t, got, err, a)
	})
}

// control checks a record that has no envelope.
func control[T any](t *rapid.T, kind schemas.Kind, v T, write func(*T, []byte, schemas.ID) []byte, parse func([]byte) (T, error), want object) {
	id := drawID(t)
	got, err := parse(agree(t, schemas.ForKind(kind), id, write(&v, nil, id), want))
	same(t, got, err, v)
}

func TestControlRecordsAgreeWithGoavro(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		open := schemas.Open{Count: drawLong(t), OldestID: drawText(t), OldestMillis: drawLong(t), OldestChanges: drawLong(t), OldestBytes: drawLong(t)}
		w := schemas.Watermark{
			Sequence: drawLong(t), Position: drawPosition(t), CommitMillis: drawLong(t), PublishedMillis: drawLong(t),
			Selection: drawText(t), Published: drawLong(t), Read: drawText(t), Resume: drawText(t), Dictionary: drawText(t),
			Ahead: drawLong(t), LastEntry: drawText(t), Open: open, Final: drawFlag(t),
		}
		control(t, schemas.KindWatermark, w, (*schemas.Watermark).Append, schemas.ParseWatermark, object{
			"sequence": w.Sequence, "position": int64(w.Position), "commit_ms": w.CommitMillis, "ts_ms": w.PublishedMillis,
			"selection": w.Selection, "published": w.Published, "read": w.Read, "resume": w.Resume, "dictionary": w.Dictionary,
			"ahead": w.Ahead, "last_entry": w.LastEntry, "open": open.Count, "oldest_id": open.OldestID, "oldest_ms": open.OldestMillis,
			"oldest_changes": open.OldestChanges, "oldest_bytes": open.OldestBytes, "final": w.Final,
		})

		part := schemas.Part{Sequence: drawLong(t), Index: drawLong(t), Last: drawFlag(t), Bytes: drawBytes(t)}
		control(t, schemas.KindPart, part, (*schemas.Part).Append, schemas.ParsePart,
			object{"sequence": part.Sequence, "index": part.Index, "last": part.Last, "bytes": part.Bytes})

		schema := schemas.Schema{ID: drawID(t), Subject: drawText(t), Text: drawText(t)}
		control(t, schemas.KindSchema, schema, (*schemas.Schema).Append, schemas.ParseSchema,
			object{"id": int32(schema.ID), "subject": schema.Subject, "text": schema.Text})

		selection := schemas.Selection{ID: drawText(t), Tables: drawList(t, drawID)}
		control(t, schemas.KindSelection, selection, (*schemas.Selection).Append, schemas.ParseSelection,
			object{"id": selection.ID, "schema_ids": natives(selection.Tables, func(id schemas.ID) native { return int32(id) })})

		private := schemas.Private{Name: drawText(t), Index: drawLong(t), Last: drawFlag(t), Bytes: drawBytes(t)}
		control(t, schemas.KindPrivate, private, (*schemas.Private).Append, schemas.ParsePrivate,
			object{"name": private.Name, "index": private.Index, "last": private.Last, "bytes": private.Bytes})

		claim := schemas.Claim{Capture: drawText(t), Host: drawText(t), ChangesTopic: drawText(t)}
		control(t, schemas.KindClaim, claim, (*schemas.Claim).Append, schemas.ParseClaim,
			object{"capture": claim.Capture, "host": claim.Host, "changes_topic": claim.ChangesTopic})
	})
}

// Values are compared by their bytes, so the two ways to write a decimal must not differ.
func TestSmallAndBigDecimalsHaveTheSameBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := drawLong(t)
		same(t, schemas.AppendDecimal(nil, v), nil, schemas.AppendBigDecimal(nil, big.NewInt(v)))
	})
}

func TestAnyNameGivesAValidSchemaThatHoldsItsTable(t *testing.T) {
	awkward := []string{"A$", "A_u0024", "A_u0024_", "1st", "null", "long", "Row", "Source", "a.b", "a b", `"`, "größe", "表", "😀", "<&>"}
	name := rapid.OneOf(rapid.SampledFrom(awkward), rapid.StringN(1, 10, -1))
	rapid.Check(t, func(t *rapid.T) {
		definition := &table.Table{Name: table.Name{Schema: name.Draw(t, "schema"), Table: name.Draw(t, "table")}}
		for _, column := range rapid.SliceOfNDistinct(name, 1, 20, rapid.ID).Draw(t, "columns") {
			definition.Columns = append(definition.Columns, table.Column{Name: column, Type: drawType(t), NotNull: drawFlag(t)})
		}
		definition.Key = []string{definition.Columns[0].Name}
		text := schemas.ForTable(definition).Text
		if _, err := goavro.NewCodec(text); err != nil {
			t.Fatalf("%v in %s", err, text)
		}
		got, err := schemas.TableOf(text)
		same(t, got, err, definition)
	})
}
