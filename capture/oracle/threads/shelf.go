// Package threads reads the redo logs of all a database's threads as one stream
// of records, in SCN order.
//
// A record is released only when no thread can still give an earlier one, so the
// order is the same on every reading, however the logs arrive (P1). A log that
// is missing or damaged ends the stream before it, never after.
package threads

import (
	"context"
	"io"
	"math"
	"time"

	"redoline/capture/oracle/redo"
)

// Never is above every SCN.
const Never redo.SCN = math.MaxInt64

// File is an open copy of a log.
type File interface {
	io.ReaderAt
	io.Closer
}

// Shelf is where logs are found: a folder, or a live database.
type Shelf interface {
	// Survey lists the logs of from's incarnation that there are now. It may leave
	// out those before the ones that from names; for a thread that from lacks,
	// those that end at or below from.Since.
	Survey(ctx context.Context, from Cursor) (*Survey, error)
	Open(ctx context.Context, path string) (File, error)
	// Trouble is told again and again of a log that cannot be had. It returns nil
	// to have the shelf surveyed once more, or the stop.
	Trouble(ctx context.Context, trouble Trouble) error
}

// Survey is what a shelf holds of one incarnation.
type Survey struct {
	Threads []Thread
	// Horizon is the SCN below which there is no redo of closed or unlisted
	// threads, other than in the logs listed. It may be [Never].
	Horizon redo.SCN
	// Lags is set if redo may reach the logs long after it was made, as on a standby.
	Lags bool
	// Branch is nil unless a later incarnation has branched off.
	Branch *Branch
}

// Branch is the start of an incarnation. What its parent has from SCN on is abandoned.
type Branch struct {
	Resetlogs uint32
	SCN       redo.SCN
}

// Thread is the redo of one instance.
type Thread struct {
	Number uint16
	// Closed is set if the thread has no redo after its last log, for now.
	Closed bool
	// Logs are in the order of their sequences.
	Logs []Log
}

// Log is one log of a thread.
type Log struct {
	Sequence uint32
	// NextSCN is [Never] while the log is written.
	LowSCN, NextSCN redo.SCN
	// LowTime is on the wall clock of the database's host.
	LowTime time.Time
	// OpensThread is set if the thread has no redo before this log.
	OpensThread bool
	// Paths are those of its copies, the best first. There are none if it is gone.
	Paths []string
	// Online is set if a running database has not archived the log yet.
	Online bool
}

// Trouble is a log that is needed next and cannot be read.
type Trouble struct {
	Thread   uint16
	Sequence uint32
	// SCN is that up to which the thread has been read.
	SCN redo.SCN
	// Overtaken is set if the log is not merely still to come: a later one exists.
	Overtaken bool
	// Failures has one error for each copy. There are none if no copy is listed.
	Failures []Failure
}

// Failure is why one copy of a log could not be read.
type Failure struct {
	Path string
	Err  error
}
