// Package compare reads one stretch of redo with both readers, and reports every
// difference in what they would publish.
//
// It holds the transactions of one commit SCN at a time, which spill as they do
// in capture, and a bounded run of their entries.
package compare

import (
	"context"
	"errors"
	"io"
	"slices"

	"redoline/capture"
	"redoline/capture/sorter"
)

// Comparison says what to compare.
type Comparison struct {
	// Binary and LogMiner must begin at one place, and end at one.
	Binary, LogMiner capture.Source
	// Memory is the number of bytes of open transactions that each holds.
	Memory   int64
	SpillDir string
	JSON     bool
}

// Run prints each difference to w, and then the summary. After an error, that
// covers what was read before it.
func (c Comparison) Run(ctx context.Context, w io.Writer) (Summary, error) {
	var sides [2]*side
	for i, source := range [...]capture.Source{binary: c.Binary, logMiner: c.LogMiner} {
		s, err := c.open(ctx, reader(i), source)
		if err != nil {
			return Summary{}, err
		}
		defer s.close()
		sides[i] = s
	}
	j := &judge{sides: sides, report: newReport(w, c.JSON)}
	j.summary.After = sides[binary].position
	err := j.run()
	j.summary.Through, j.summary.Complete = max(j.summary.Through, min(sides[binary].position, sides[logMiner].position)), err == nil
	return j.summary, errors.Join(err, j.finish())
}

// judge walks through both readers' transactions.
type judge struct {
	sides [2]*side
	*report
}

func (j *judge) run() error {
	for {
		position, found := uint64(0), false
		for _, s := range j.sides {
			next, err := s.peek()
			if err != nil {
				return err
			}
			if next != nil && (!found || next.Position < position) {
				position, found = next.Position, true
			}
		}
		if !found {
			return nil
		}
		if err := j.commitsAt(position); err != nil {
			return err
		}
		j.summary.Through = position
	}
}

// commitsAt compares the transactions of one SCN, whose order means nothing.
func (j *judge) commitsAt(position uint64) (err error) {
	var groups [2][]*sorter.Transaction
	for i, s := range j.sides {
		if groups[i], err = s.take(position); err != nil {
			return err
		}
		defer s.sorter.Release(sorter.Batch{Transactions: groups[i]})
	}
	mined := slices.Clone(groups[logMiner])
	for _, t := range groups[binary] {
		pair := [2]*sorter.Transaction{binary: t}
		if i := slices.IndexFunc(mined, func(u *sorter.Transaction) bool { return u.ID == t.ID }); i >= 0 {
			pair[logMiner] = mined[i]
			mined = slices.Delete(mined, i, i+1)
		}
		if err := j.transaction(pair); err != nil {
			return err
		}
	}
	for _, t := range mined {
		if err := j.transaction([2]*sorter.Transaction{logMiner: t}); err != nil {
			return err
		}
	}
	return nil
}
