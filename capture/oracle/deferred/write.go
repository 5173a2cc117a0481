package deferred

import (
	"bytes"
	"errors"
	"math"
	"slices"

	"redoline/capture/oracle/redo"
	"redoline/capture/sorter"
)

// A batch of changes waits for its fetches until it has so many, or so many bytes.
const batchFetches, batchBytes = 100, 4 << 20

// writer adds changes to the new transaction, in order.
type writer struct {
	*Completion
	queue          []*queued
	fetches, bytes int
	data           []byte
}

type queued struct {
	*change
	// columns are to be fetched from the row at address.
	columns []int
	address Address
	answer  Fetched
	err     error
}

func (w *writer) take(ch *change, r *followed) error {
	q := &queued{change: ch}
	for i := range ch.cells {
		if c := &ch.cells[i]; c.awaitsEnd() {
			if last, lives := r.last[i]; !lives || last != ch.index {
				*c = cell{state: unset}
			} else if c.state == owed {
				q.columns, q.address = append(q.columns, i), r.Address
			}
		}
	}
	switch {
	case ch.table != nil && w.To.IsVoid(ch.table.ID()):
		return nil
	case len(q.columns) == 0:
	case w.Fetch == nil:
		w.gap(ch.table, "the log does not hold the whole of column "+ch.table.layout.Columns[q.columns[0]].Name+", and a folder of logs has no database to read it from")
		return nil
	case q.address.RowID == "" && q.address.Key == nil:
		w.gap(ch.table, reasonNoRow)
		return nil
	default:
		w.fetches++
	}
	if w.fetches == 0 {
		return w.add(q)
	}
	ch.entry.Data = bytes.Clone(ch.entry.Data)
	if w.queue, w.bytes = append(w.queue, q), w.bytes+ch.size(); w.fetches < batchFetches && w.bytes < batchBytes {
		return nil
	}
	return w.flush()
}

// size is about the memory that a change holds.
func (ch *change) size() int {
	const perChange, perColumn = 256, 128
	n := perChange + len(ch.entry.Data)
	for _, c := range ch.cells {
		n += perColumn + len(c.data)
	}
	for _, v := range slices.Concat(ch.row.Before, ch.row.After) {
		n += len(v)
	}
	return n
}

func (w *writer) flush() error {
	for i, q := range w.queue {
		if len(q.columns) > 0 && q.answer == nil && q.err == nil {
			w.fetch(w.queue[i:])
		}
		if err := w.add(q); err != nil {
			return err
		}
		w.queue[i] = nil
	}
	w.queue, w.fetches, w.bytes = w.queue[:0], 0, 0
	return nil
}

// fetch asks for the first change of the queue, and for all that one query serves with it.
func (w *writer) fetch(queue []*queued) {
	first := queue[0]
	request := Request{SCN: w.SCN, Layout: first.table.layout}
	var served []*queued
	for _, q := range queue {
		if q.table == first.table && len(q.columns) > 0 && (q.address.RowID == "") == (first.address.RowID == "") {
			served, request.Rows, request.Columns = append(served, q), append(request.Rows, q.address), append(request.Columns, q.columns...)
		}
	}
	slices.Sort(request.Columns)
	request.Columns = slices.Compact(request.Columns)
	answers, err := w.Fetch(request)
	for i, q := range served {
		if q.err = err; err == nil {
			q.answer = answers[i]
		}
	}
}

func (w *writer) add(q *queued) error {
	t, err := q.table, q.err
	if t == nil {
		return w.To.Add(q.entry, nil)
	}
	for _, i := range q.columns {
		if err == nil {
			q.cells[i].data, err = q.answer.Value(i)
		}
	}
	if !t.showsRowIDs(&q.row) {
		q.row.DataObject = 0
	}
	if err == nil {
		w.data, err = t.AppendPatched(w.data[:0], &q.row, q.patch)
	}
	if err == nil && len(w.data) > math.MaxInt32 {
		err = redo.Gap("a row is larger than the limit of 2 GiB")
	}
	if gap, ok := errors.AsType[redo.Gap](err); ok && len(q.columns) > 0 {
		return w.To.AddGap(t.ID(), t.Name(), string(gap))
	} else if ok {
		w.gap(t, string(gap))
		return nil
	} else if err != nil {
		return err
	}
	return w.To.Add(sorter.Entry{Table: t.ID(), Op: q.row.Op, Data: w.data}, nil)
}
