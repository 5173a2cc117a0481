package sorter

import "time"

// Outlook is what a source can tell operators at a checkpoint. Nothing that is
// published depends on it. Its times are by this host's clock, and zero if not known.
type Outlook struct {
	// Fresh is a time before which every commit has been read.
	Fresh time.Time
	// Skew is how far the source's clock is ahead.
	Skew time.Duration
	// Drained is as in [Batch]. The sorter sets it.
	Drained bool

	// HeldBytes is how much log the source keeps for this reading, where it keeps any.
	HeldBytes int64
	// LeftBytes is how much more it will keep, or nil if there is no limit.
	// Overflows is when that is used up, at the present pace.
	LeftBytes *int64
	Overflows time.Time

	// Deletion is the last that was seen, of a source that keeps nothing for its readers.
	Deletion Deletion

	// Unfit says why the first of the selected tables that are left out is, if any.
	Unfit string
}

// Deletion says that a log was deleted at an age.
type Deletion struct {
	At  time.Time
	Age time.Duration
}

// Holding counts the changes of open transactions by where they are.
type Holding struct{ InMemory, OnDisk int64 }

// recountEvery spreads the cost of visiting all open transactions.
const recountEvery = 250 * time.Millisecond

func (s *Sorter) holding() Holding {
	if s.oldest == nil || time.Since(s.counted.at) >= recountEvery {
		s.counted.Holding, s.counted.at = Holding{}, time.Now()
		for t := range s.Open() {
			s.counted.OnDisk += int64(t.spilled)
			s.counted.InMemory += int64(t.changes - t.spilled)
		}
	}
	return s.counted.Holding
}
