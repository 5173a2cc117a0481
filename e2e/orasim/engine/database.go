// Package engine is the simulated database: tables in memory, and sessions whose
// transactions change them and write redo as they go.
//
// Committed rows always satisfy their keys and foreign keys, and the redo replayed
// in commit order gives exactly those rows. A statement that fails leaves nothing
// behind. Nothing waits: where Oracle would block, a statement fails with
// ErrLocked and can be tried again. A Database and its sessions are for one
// goroutine at a time.
package engine

import (
	"errors"
	"iter"
	"math/rand/v2"
	"time"

	"redoline/e2e/orasim/redolog"
)

// The ways in which a statement is refused.
var (
	ErrLocked       = errors.New("another transaction holds the row or its key")
	ErrNoRow        = errors.New("the row no longer exists")
	ErrNull         = errors.New("a NOT NULL column is NULL")
	ErrDuplicateKey = errors.New("the key exists already")
	ErrNoParent     = errors.New("the parent key does not exist")
	ErrHasChildren  = errors.New("child rows refer to the key")
)

// Commit is a committed transaction that changed rows.
type Commit struct {
	XID     redolog.XID
	SCN     redolog.SCN
	Time    time.Time
	Changes iter.Seq[Change]
}

// Change is what one statement did to one row.
type Change struct {
	Table     *Table
	Statement redolog.Statement
	Head      redolog.Address
	// Before is nil in an insert, and After in a delete.
	Before, After Values
	// Logged lists, in order and from 1, the positions that the redo tells.
	Logged []int
}

// Database is a set of tables and their redo.
type Database struct {
	// OnCommit, if set, is told of each commit in order. Its error is the commit's.
	OnCommit func(Commit) error

	log        *redolog.Writer
	random     *rand.Rand
	tables     []*Table
	nextObject uint32
	sessions   int
}

// Open returns an empty database that writes redo as config says.
func Open(config redolog.Config) (*Database, error) {
	log, err := redolog.New(config)
	if err != nil {
		return nil, err
	}
	return &Database{log: log, random: rand.New(rand.NewPCG(config.Seed, 2)), nextObject: 73000}, nil
}

// Config returns the redo settings in force.
func (db *Database) Config() redolog.Config { return db.log.Config() }

// Tables returns the tables in the order of their creation.
func (db *Database) Tables() []*Table { return db.tables }

// Logs returns the archived logs in the order in which they ended.
func (db *Database) Logs() []redolog.Log { return db.log.Logs() }

// SwitchLogs archives the current log of every thread, at one SCN.
func (db *Database) SwitchLogs() error { return db.log.Switch() }

// Close archives the last logs. Open transactions stay open in them.
func (db *Database) Close() error { return db.log.Close() }

// Connect returns a new session. Sessions take the redo threads in turn.
func (db *Database) Connect() *Session {
	db.sessions++
	return &Session{db: db, thread: 1 + (db.sessions-1)%db.Config().Threads}
}
