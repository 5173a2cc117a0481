package topics

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"redoline/schemas"
)

// Checkpoint returns the last watermark below extent.End on the changes topic,
// or nil if there is none.
//
// A watermark ends every Kafka transaction, but a broker fault can commit one
// in part. The watermark returned counts the records that follow it too, so
// that capture neither repeats nor renumbers them.
func (t Task) Checkpoint(ctx context.Context, extent Extent) (*schemas.Watermark, error) {
	for window := int64(16); ; window *= 16 {
		start := max(extent.End-window, extent.Start)
		var end ending
		if err := t.scan(ctx, t.Changes(), start, extent.End, end.add); err != nil {
			return nil, err
		}
		if end.watermark != nil || start == extent.Start {
			return end.watermark, nil
		}
	}
}

// ending follows the last records of the changes topic.
type ending struct {
	watermark *schemas.Watermark
	// envelope is that of the newest change, which may come in parts.
	envelope schemas.Envelope
}

func (e *ending) add(r *kgo.Record) error {
	kind := schemas.Kind(KindOf(r))
	if kind == schemas.KindWatermark {
		w, err := schemas.ParseWatermark(r.Value)
		e.watermark = &w
		return err
	}
	w := e.watermark
	if w == nil {
		return nil
	}
	sequence, err := schemas.Sequence(r.Value)
	if err != nil {
		return err
	}
	if w.Sequence++; sequence != w.Sequence {
		return fmt.Errorf("record %d stands where record %d should", sequence, w.Sequence)
	}
	_, closes, err := parseEntry(r, &e.envelope)
	if closes {
		w.Published, w.Ahead, w.LastEntry = w.Published+1, w.Ahead+1, e.envelope.Name()
	}
	return err
}
