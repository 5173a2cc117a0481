package follow

import (
	"context"
	"time"

	"redoline/capture/oracle/catalog"
	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/threads"
)

// Logs is one way to the redo: its files, or LogMiner.
type Logs interface {
	// Survey is that of [threads.Shelf].
	Survey(ctx context.Context, from threads.Cursor) (*threads.Survey, error)
	// Rewind is [threads.Rewind]. It is called again after an error of an outage.
	Rewind(ctx context.Context, from threads.Cursor, count uint32) (threads.Cursor, error)
	// Merge reads an incarnation from a cursor. The records before until are a
	// replay. It may leave out the rows of tables that the catalog lacks, and all
	// rows if that is nil.
	Merge(ctx context.Context, from, until threads.Cursor, tables *catalog.Catalog) (Merge, error)
}

// Merge is the records of all threads, in the same order on every reading.
// Methods with no comment are those of [threads.Merge].
type Merge interface {
	// Next reports whether a record can be released. If not, call Retry.
	Next(ctx context.Context) (bool, error)
	Record
	Retry(ctx context.Context) error
	// Replayed reports whether the replay is over in every thread.
	Replayed() bool
	// Looked returns a time no later than that of which AtEnd speaks.
	Looked() time.Time

	AtEnd() bool
	Cursor() threads.Cursor
	Position() redo.SCN
	Branch() *threads.Branch
	Branched() *threads.Branch
	Close()
}

// Record is the one that [Merge.Next] found, until Advance passes it.
type Record interface {
	SCN() redo.SCN
	// EndTime returns the time at which it ends a transaction, if it does.
	EndTime() (time.Time, bool)
	// Replays reports whether it is a part of the replay.
	Replays() bool
	// Decode gives it to a decoder. It can be called again after an error.
	Decode(d *redo.Decoder, replay bool) error
	// Explain makes a stop, unless it is one, of an error of Decode.
	Explain(err error) error
	Path() string
	Advance()
}
