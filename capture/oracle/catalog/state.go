package catalog

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/redo"
	"redoline/capture/sorter"
	"redoline/pkg/stop"
)

const stateVersion = 1

// state is what a checkpoint stores, as gzipped JSON. What it points to is
// never modified, so a copy is a snapshot.
type state struct {
	Version  int                   `json:"version"`
	Database dictionary.Dictionary `json:"database"`
	// Seen is the container in use, if the dictionary names none.
	Seen *uint16 `json:"seen,omitempty"`
	// GUID is that of the pluggable database, whose id another can take.
	GUID string `json:"guid,omitempty"`
	// Rules and Start are the settings that the task was given.
	Rules string `json:"rules"`
	Start string `json:"start,omitempty"`
	// Unlogged is the SCN up to which writes without redo are accounted for.
	Unlogged redo.SCN `json:"unlogged,omitempty"`
	// Described is the SCN of the dictionary that a start in the past began with.
	Described redo.SCN `json:"described,omitempty"`
	// Given holds a fingerprint of each table as the dictionary gave it, by
	// object id, and under 0 one of the rest. It tells the user's corrections from the work of DDL.
	Given  map[uint32]string `json:"given"`
	Tables []record          `json:"tables"`
	NextID int               `json:"next_id"`
}

type record struct {
	ID int `json:"id"`
	// Source has no columns if the table's definition was never known.
	Source *dictionary.Table `json:"source"`
	// Lost, unless empty, says why the table's rows cannot be decoded.
	Lost string `json:"lost,omitempty"`
	// Altered is the commit of the last change to the table's columns, and Mended
	// the position at which the user last corrected them.
	Altered redo.SCN `json:"altered,omitempty"`
	Mended  redo.SCN `json:"mended,omitempty"`
	// Since is the SCN of the definition of a table that joined later. DDL up to it is passed over.
	Since redo.SCN `json:"since,omitempty"`
	// Resegmented is set once DDL has given the table segments of unknown ids.
	Resegmented bool `json:"resegmented,omitempty"`
	// Moved is set by DDL that may have changed the table's tablespace, until [Catalog.GapUnlogged].
	Moved bool `json:"moved,omitempty"`
	// GapMinute is the minute of the last gap outside a transaction.
	GapMinute int64 `json:"gap_minute,omitempty"`
}

func header(d *dictionary.Dictionary) dictionary.Dictionary {
	h := *d
	h.Tables = nil
	return h
}

func fingerprint[T *dictionary.Table | dictionary.Dictionary](part T) string {
	text, _ := json.Marshal(part) // It holds only strings and numbers.
	return digest(text)
}

func digest(b []byte) string {
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:8])
}

// Snapshot returns the catalog as it is now, for [sorter.Checkpoint].
func (c *Catalog) Snapshot() func() sorter.Dictionary { return c.snapshot }

func (c *Catalog) takeSnapshot() {
	s := c.state
	s.Version, s.Tables = stateVersion, make([]record, len(c.tables))
	for i, t := range c.tables {
		s.Tables[i] = t.record
	}
	c.snapshot = sync.OnceValue(func() sorter.Dictionary {
		var packed bytes.Buffer
		packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		if err := errors.Join(json.NewEncoder(packer).Encode(s), packer.Close()); err != nil {
			panic(err) // Strings and numbers, written to memory.
		}
		return sorter.Dictionary{Name: digest(packed.Bytes()), Bytes: packed.Bytes()}
	})
}

// Restore returns the catalog that a checkpoint stored.
func Restore(stored []byte, options Options) (*Catalog, error) {
	s, err := unpack(stored)
	if err != nil {
		return nil, err
	}
	return build(s, options)
}

// CheckGUID refuses another pluggable database than the one that a stored catalog is bound to.
func CheckGUID(stored []byte, guid string) error {
	s, err := unpack(stored)
	if err != nil {
		return err
	}
	return s.checkGUID(guid)
}

func (s *state) checkGUID(guid string) error {
	if s.GUID == "" || s.GUID == guid {
		return nil
	}
	return TooLate(fmt.Sprintf("--source leads to the pluggable database with GUID %s, not to %s", guid, s.GUID))
}

func unpack(stored []byte) (s state, err error) {
	unpacked, err := gzip.NewReader(bytes.NewReader(stored))
	if err == nil {
		err = json.NewDecoder(unpacked).Decode(&s)
	}
	if err == nil && s.Version != stateVersion {
		err = fmt.Errorf("it has format version %d, and this release reads %d", s.Version, stateVersion)
	}
	if err == nil && slices.ContainsFunc(s.Tables, func(r record) bool { return r.Source == nil }) {
		err = errors.New("it has a table with no definition")
	}
	if err != nil {
		return s, &stop.Error{Subject: "the task's stored dictionary", Problem: err.Error(), Remedy: "run the release of Redoline that wrote it, or a later one"}
	}
	return s, nil
}

// Rules returns the selection that the catalog was stored with.
func (c *Catalog) Rules() string { return c.state.Rules }

// Start returns what [Catalog.SetStart] was given.
func (c *Catalog) Start() string { return c.state.Start }

// SetStart remembers the start that the user asked for.
func (c *Catalog) SetStart(start string) {
	c.state.Start = start
	c.takeSnapshot()
}

// BindContainer remembers the GUID of the pluggable database, or insists on the one that it has.
func (c *Catalog) BindContainer(guid string) error {
	if c.state.GUID == "" && guid != "" {
		c.state.GUID = guid
		c.takeSnapshot()
	}
	return c.state.checkGUID(guid)
}
