package logminer

import "redoline/capture/oracle/threads"

// replay tells the records of a thread that lie before a place from those after.
//
// One write of the log writer holds its records in no order, and LogMiner sorts
// them. So a place between two windows is an address, but one inside a window is
// known only by the record that came last, and is found by meeting that again.
type replay struct {
	until threads.Place
	// lasts is false once the place has been reached.
	lasts bool
}

func newReplay(from threads.Place, until threads.Cursor) replay {
	place, ok := until.Place(from.Thread)
	if place.Last != 0 {
		return replay{place, from.Sequence != place.Sequence || from.Last != place.Last}
	}
	return replay{place, ok && from.Before(place)}
}

// mark returns the record that has to be met.
func (r *replay) mark() (address, bool) {
	return address{r.until.Sequence, r.until.Last}, r.lasts && r.until.Last != 0
}

// covers reports whether the thread's next record lies before the place.
func (r *replay) covers(next address) bool {
	return r.lasts && (r.until.Last != 0 || next.before(lowest(r.until)))
}

func (r *replay) pass(at address) {
	if r.lasts {
		mark, _ := r.mark()
		r.lasts = r.covers(at) && at != mark
	}
}

// reach is told that a window has passed all that a log holds, and ended at a place.
func (r *replay) reach(sequence uint32, at threads.Place) error {
	mark, marked := r.mark()
	if marked && sequence >= mark.sequence {
		return errNoRecord(mark)
	}
	r.lasts = marked || r.lasts && sequence < r.until.Sequence && at.Before(r.until)
	return nil
}
