package threads

import (
	"cmp"
	"context"
	"slices"

	"redoline/capture/oracle/redo"
)

// Seek returns the heads of the logs from which every thread gives all its
// records above scn, as far as the survey has them. whole is the SCN from which
// they really do.
func (s *Survey) Seek(scn redo.SCN) (places []Place, whole redo.SCN) {
	for _, t := range s.Threads {
		if len(t.Logs) == 0 {
			continue
		}
		i := slices.IndexFunc(t.Logs, func(l Log) bool { return l.NextSCN > scn })
		if i < 0 {
			last := t.Logs[len(t.Logs)-1]
			places = append(places, Place{Thread: t.Number, Sequence: last.Sequence + 1, Block: redo.FirstBlock, Floor: last.NextSCN})
			continue
		}
		if i > 0 && t.Logs[i].LowSCN-1 > scn {
			i-- // What is wanted is missing, and reading from here will say so.
		}
		log := t.Logs[i]
		if places = append(places, Place{Thread: t.Number, Sequence: log.Sequence, Block: redo.FirstBlock}); !log.OpensThread {
			whole = max(whole, log.LowSCN)
		}
	}
	slices.SortFunc(places, func(a, b Place) int { return cmp.Compare(a.Thread, b.Thread) })
	return places, whole
}

// Rewind returns from, moved back in each thread to the head of its log and then
// by up to count more logs, as far as a copy opens.
func Rewind(ctx context.Context, shelf Shelf, from Cursor, count uint32, opens func(path string) bool) (Cursor, error) {
	back := Cursor{Database: from.Database, Resetlogs: from.Resetlogs}
	s, err := shelf.Survey(ctx, back)
	if err != nil {
		return back, err
	}
	for _, place := range from.Places {
		var logs []Log
		if i := slices.IndexFunc(s.Threads, func(t Thread) bool { return t.Number == place.Thread }); i >= 0 {
			logs = s.Threads[i].Logs
		}
		head := Place{Thread: place.Thread, Sequence: place.Sequence, Block: redo.FirstBlock}
		for _, log := range slices.Backward(logs) {
			if log.Sequence+1 == head.Sequence && place.Sequence-log.Sequence <= count && slices.ContainsFunc(log.Paths, opens) {
				head.Sequence = log.Sequence
			}
		}
		back.Places = append(back.Places, head)
	}
	back.SCN, back.Since = from.SCN, from.Since
	return back, ctx.Err()
}

// Earliest returns the lowest SCN that the logs listed hold.
func (s *Survey) Earliest() redo.SCN {
	earliest := Never
	for _, t := range s.Threads {
		if len(t.Logs) > 0 {
			earliest = min(earliest, t.Logs[0].LowSCN)
		}
	}
	return earliest
}

// Join returns where to read a thread that comes to light when the others have
// reached a cursor. That is all the way from its Since, so that a commit which
// was missed is found. It reports false if the thread has no log after that.
func (t Thread) Join(at Cursor) (Place, bool) {
	i := slices.IndexFunc(t.Logs, func(l Log) bool { return l.NextSCN > at.Since })
	if i < 0 {
		return Place{}, false
	}
	log := t.Logs[i]
	place := Place{Thread: t.Number, Sequence: log.Sequence, Block: redo.FirstBlock, Behind: at.SCN}
	if !log.OpensThread && log.LowSCN > at.Since+1 {
		place.Sequence-- // That log is needed too, and is reported as missing.
	}
	return place, true
}
