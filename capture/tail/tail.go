// Package tail prints the transactions that capture has published for a task.
package tail

import (
	"context"
	"errors"
	"io"
	"time"

	"redoline/capture"
	"redoline/pkg/consumer"
	"redoline/pkg/display"
	"redoline/pkg/moment"
	"redoline/pkg/topics"
	"redoline/pkg/wait"
	"redoline/schemas"
)

// Tail says which transactions to print, and how.
type Tail struct {
	Task topics.Task
	moment.Window
	// Offset, if set, is the one at or after which the first transaction begins.
	Offset *int64
	Style  display.Style
}

// Run prints to the end of the window, or returns [topics.ErrNoTask].
func (t Tail) Run(ctx context.Context, w io.Writer) error {
	config := consumer.Config{Task: t.Task, Start: consumer.Oldest()}
	if t.UntilCaughtUp {
		config.Until = wait.Over()
	}
	if t.Offset != nil {
		config.Start = consumer.AtOffset(*t.Offset)
	} else if !t.Start.IsZero() {
		offset, err := capture.Seek(ctx, t.Task, t.Start)
		if err != nil {
			return err
		}
		config.Start = consumer.AtOffset(offset)
	}
	p := &printing{Window: t.Window, Printer: display.NewPrinter(w, t.Style)}
	return errors.Join(p.read(ctx, config), p.Flush())
}

// printing is a run of a [Tail].
type printing struct {
	moment.Window
	*display.Printer
	images schemas.Images
	fields []byte
}

func (p *printing) read(ctx context.Context, config consumer.Config) error {
	config.OnWatermark = func(w consumer.Watermark) error {
		if last := p.Stop.Position; last != 0 && w.Position >= last {
			return io.EOF
		}
		return p.Flush()
	}
	reader, err := consumer.Open(ctx, config)
	if err != nil {
		return err
	}
	defer reader.Close()
	for err == nil {
		var transaction *consumer.Transaction
		transaction, err = reader.Next(ctx)
		if gap, ok := errors.AsType[*consumer.Gap](err); ok {
			err = p.printGap(gap)
		} else if err == nil {
			err = p.print(ctx, transaction)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// begin reports whether a transaction is wanted, and io.EOF if no later one is.
func (p *printing) begin(id string, position uint64, at time.Time, offset int64) (bool, error) {
	if p.Stop.Before(position, at) {
		return false, io.EOF
	}
	if !p.Start.Admits(position, at) {
		return false, nil
	}
	p.Start = moment.Moment{} // Clocks can step back.
	p.fields = p.Number(p.Text(p.fields[:0], "transaction", id), "position", int64(position))
	p.fields = p.Number(display.Word(p.Style, p.fields, "time", at.Format(time.RFC3339Nano)), "offset", offset)
	p.Begin(p.fields)
	return true, nil
}

func (p *printing) printGap(gap *consumer.Gap) error {
	if wanted, err := p.begin("", gap.Position, gap.Time, gap.Offset); !wanted {
		return err
	}
	return p.Line(p.Gap(nil, gap.Table, gap.Reason))
}

func (p *printing) print(ctx context.Context, transaction *consumer.Transaction) error {
	if wanted, err := p.begin(transaction.ID, transaction.Position, transaction.Time, transaction.Offset); !wanted {
		return err
	}
	for change, err := range transaction.Changes(ctx) {
		if a := change.Alteration; a != nil {
			p.fields = p.Alteration(p.fields[:0], a.Before, a.After, a.Columns, a.Purges)
		} else if gap, ok := errors.AsType[*consumer.Gap](err); ok {
			p.fields = p.Gap(p.fields[:0], gap.Table, gap.Reason)
		} else if err != nil {
			return err
		} else if err := change.Decode(&p.images); err != nil {
			return err
		} else {
			p.fields = p.Change(p.fields[:0], change.Op, change.Table, &p.images)
		}
		if p.JSON {
			p.fields = p.Flag(p.fields, "last", change.Last)
		}
		if err := p.Line(p.fields); err != nil {
			return err
		}
	}
	return nil
}
