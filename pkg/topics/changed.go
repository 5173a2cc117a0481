package topics

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"redoline/pkg/table"
	"redoline/schemas"
)

// Changed returns the tables of the commits at the end of the changes topic
// whose positions are at or above position.
func (t Task) Changed(ctx context.Context, position uint64) ([]table.Name, error) {
	extent, err := t.Describe(ctx, t.Changes())
	if err != nil {
		return nil, err
	}
	for window := int64(1024); ; window *= 8 {
		start, names, bounded := max(extent.End-window, extent.Start), map[table.Name]bool{}, false
		err := t.scan(ctx, t.Changes(), start, extent.End, func(r *kgo.Record) error {
			var e schemas.Envelope
			if opens, _, err := parseEntry(r, &e); !opens || err != nil {
				return err
			}
			if e.CommitPosition < position {
				bounded = true
				clear(names)
			} else {
				names[table.Name{Schema: string(e.SchemaName), Table: string(e.TableName)}] = true
			}
			return nil
		})
		if err != nil || bounded || start == extent.Start {
			return slices.Collect(maps.Keys(names)), err
		}
	}
}

// parseEntry tells whether r opens an entry, whose envelope it then reads into
// e, and whether it closes one. Only a change in parts does one and not the other.
func parseEntry(r *kgo.Record, e *schemas.Envelope) (opens, closes bool, err error) {
	part := schemas.Part{Last: true, Bytes: r.Value}
	switch schemas.Kind(KindOf(r)) {
	case schemas.KindWatermark:
		return false, false, nil
	case schemas.KindPart:
		part, err = schemas.ParsePart(r.Value)
	}
	if err == nil && part.Index == 0 {
		_, err = e.Parse(part.Bytes)
	}
	return part.Index == 0, part.Last, err
}
