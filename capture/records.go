package capture

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"redoline/capture/sorter"
	"redoline/pkg/stop"
	"redoline/pkg/topics"
	"redoline/schemas"
)

const (
	// partBytes leaves room in a batch for a record's key, header and framing.
	partBytes = topics.MaxBatchBytes - 50_000
	// envelopeBytes is room for the numbers of an envelope, without its strings.
	envelopeBytes = 80
)

var (
	changeHeader = topics.Header(schemas.KindChange)
	alterHeader  = topics.Header(schemas.KindAlter)
	gapHeader    = topics.Header(schemas.KindGap)
	partHeader   = topics.Header(schemas.KindPart)
)

// publish sends one entry of the transaction in p.envelope.
func (p *publisher) publish(ctx context.Context, entry sorter.Entry) error {
	switch entry.Op {
	case schemas.OpGap:
		gap, err := entry.Gap()
		if err != nil {
			return err
		}
		if p.repeats == 0 {
			p.metrics.gaps.Inc()
			p.log.Warn("publishing a gap: appliers will stop here", "table", gap.Table.String(), "position", p.envelope.CommitPosition, "reason", gap.Reason)
		}
		return p.send(ctx, newLabel(gap.Table, p.ledger.control[schemas.KindGap]), gapHeader, schemas.AppendGap(nil, []byte(gap.Reason)))
	case schemas.OpAlter:
		name, body, err := p.tables.alter(ctx, entry)
		if err != nil {
			return err
		}
		return p.send(ctx, newLabel(name, p.ledger.control[schemas.KindAlter]), alterHeader, body)
	}
	label := p.tables.label(entry.Table)
	if label == nil {
		return sourceError{fmt.Errorf("the source gave a change to its table %d, which it never defined", entry.Table)}
	}
	return p.send(ctx, label, changeHeader, entry.Data)
}

func (p *publisher) send(ctx context.Context, l *label, header []kgo.RecordHeader, body []byte) error {
	if p.repeats > 0 {
		return p.passRepeat()
	}
	e, m := &p.envelope, &p.mark
	m.Published++
	m.Ahead++
	e.Schema, e.SchemaName, e.TableName = l.schema, l.schemaName, l.tableName
	e.Sequence, e.PublishedMillis = m.Sequence+1, p.now.UnixMilli()
	size := envelopeBytes + len(l.key) + len(e.TransactionID) + len(body)
	if size > partBytes {
		return p.sendParts(ctx, l, append(e.Append(make([]byte, 0, size)), body...))
	}
	m.Sequence++
	return p.out.send(ctx, p.now, l.key, header, append(e.Append(p.out.buffer(size)), body...))
}

func (p *publisher) sendParts(ctx context.Context, l *label, value []byte) error {
	part, left := schemas.Part{}, len(value)
	for part.Bytes = range slices.Chunk(value, partBytes) {
		p.mark.Sequence++
		left -= len(part.Bytes)
		part.Sequence, part.Last = p.mark.Sequence, left == 0
		buffer := p.out.buffer(envelopeBytes + len(part.Bytes))
		if err := p.out.send(ctx, p.now, l.key, partHeader, part.Append(buffer, p.ledger.control[schemas.KindPart])); err != nil {
			return err
		}
		part.Index++
	}
	return nil
}

// passRepeat passes over an entry that is published already. The last of them
// must be the one that the checkpoint names.
func (p *publisher) passRepeat() error {
	if p.repeats--; p.repeats > 0 || p.envelope.Name() == p.mark.LastEntry {
		return nil
	}
	return &stop.Error{
		Subject: "task " + p.ledger.task.Name, Position: fmt.Sprint(p.envelope.CommitPosition),
		Problem: fmt.Sprintf("capture stopped after entry %s, and the source now gives %s in its place", p.mark.LastEntry, p.envelope.Name()),
		Remedy:  "run capture with the logs, dictionary and --tables that it had before, until it has passed this position",
	}
}
