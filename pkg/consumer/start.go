package consumer

import (
	"fmt"

	"redoline/pkg/stop"
	"redoline/pkg/topics"
)

// Bookmark is a place between two transactions on a task's topic.
type Bookmark struct {
	// Topic is Kafka's id of the topic.
	Topic string `json:"topic"`
	// Offset is the next offset to read, and Sequence the number of the last
	// record read.
	Offset   int64 `json:"offset"`
	Sequence int64 `json:"sequence"`
}

// Start is where a reader begins.
type Start struct {
	after Bookmark
	// loose is set if nothing is known of the record before the first.
	loose, oldest bool
}

// After starts just after a bookmark. If anything from there on is gone, the
// reader fails. The zero Bookmark is the task's very first record.
func After(b Bookmark) Start {
	// Such a bookmark is that of a reader which began at an offset, and has read nothing.
	return Start{after: b, loose: b.Sequence == 0 && b.Offset > 0}
}

// AtOffset starts with the first transaction that begins at or after offset.
func AtOffset(offset int64) Start { return Start{after: Bookmark{Offset: offset}, loose: true} }

// Oldest starts with the oldest whole transaction that the topic still holds.
func Oldest() Start { return Start{loose: true, oldest: true} }

func remade(task topics.Task) error {
	return task.Lost(task.Changes(), "it is not the topic that was read before: it was deleted or made again, or this is another Kafka cluster")
}

// locate checks s against the topic, and returns the place before the first record.
func (s Start) locate(task topics.Task, extent topics.Extent) (Bookmark, error) {
	b := s.after
	if s.oldest {
		b.Offset = extent.Start
	}
	outside := b.Offset < extent.Start || b.Offset > extent.End
	holds := fmt.Sprintf("offset %d is wanted, and it holds offsets %d to %d", b.Offset, extent.Start, extent.End)
	switch {
	case b.Topic != "" && b.Topic != extent.ID:
		return b, remade(task)
	case outside && s.loose:
		return b, &stop.Error{Subject: "topic " + task.Changes(), Problem: holds, Remedy: "choose an offset in that range"}
	case outside:
		return b, task.Lost(task.Changes(), "records that were still to be read are gone: "+holds)
	}
	b.Topic = extent.ID
	return b, nil
}
