// Package database asks a live Oracle about itself: who it is, where its logs
// are, which transactions are open, and how its tables are defined.
//
// V$ views are not read-consistent, and the dictionary cannot be read as of an
// SCN. Where an answer takes several statements, their order is what makes it
// right. Times are the server's wall clock, labelled UTC.
package database

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"redoline/capture/oracle/connect"
)

// SCN is Oracle's system change number.
type SCN = uint64

// Role is V$DATABASE.DATABASE_ROLE.
type Role string

// The roles that share SCNs and redo. No other can be a source.
const (
	Primary         Role = "PRIMARY"
	PhysicalStandby Role = "PHYSICAL STANDBY"
)

// RootContainer is the id of a container database's root.
const RootContainer = 1

// Identity says which database a session reached, and in what state. A service
// name can lead elsewhere after any reconnection.
type Identity struct {
	// DatabaseID and Name are shared with physical standbys, and with some clones.
	DatabaseID       uint32
	Name, UniqueName string
	Role             Role
	// OpenMode is such as READ WRITE or READ ONLY WITH APPLY.
	OpenMode string
	// LogMode is ARCHIVELOG, NOARCHIVELOG or MANUAL.
	LogMode      string
	ForceLogging bool
	// Logging is the supplemental logging of the whole database, and of the container.
	Logging Logging

	CDB       bool
	Container Container
	// Version is such as 19.0.0.0.0.
	Version string

	// CurrentSCN runs ahead of the redo on disk on a primary, and behind it on a standby.
	CurrentSCN SCN
	// Incarnations is the database's history, from the oldest that is known to
	// the current one. Abandoned branches are left out.
	Incarnations []Incarnation
}

// Container is the one that the session is in. Its ID is 0 outside a container
// database, and changes when it is plugged in elsewhere; its GUID does not.
type Container struct {
	ID uint16
	// UID is the number that its redo records carry.
	UID        uint32
	GUID, Name string
	// Created is the SCN at which it was made or last plugged in. Before that, its ID
	// may have been another's, and its tables may have changed elsewhere.
	Created SCN
	// Reset is the SCN at which it alone was last flashed back or recovered to a
	// point in time, or 0. That undoes commits, and the redo does not show it.
	Reset SCN
}

// Incarnation is the life of a database between two RESETLOGS.
type Incarnation struct {
	ResetlogsID uint32
	// FirstSCN is where it branched from its parent, whose redo at and above it is void.
	FirstSCN SCN
	Time     time.Time
}

// Incarnation returns the current incarnation.
func (id *Identity) Incarnation() Incarnation { return id.Incarnations[len(id.Incarnations)-1] }

// Since returns the incarnations that followed one, its child first. It reports
// false if that is neither the current incarnation nor one of its ancestors.
func (id *Identity) Since(resetlogsID uint32) ([]Incarnation, bool) {
	i := slices.IndexFunc(id.Incarnations, func(in Incarnation) bool { return in.ResetlogsID == resetlogsID })
	if i < 0 {
		return nil, false
	}
	return id.Incarnations[i+1:], true
}

// Release returns the first number of the version, such as 19.
func (id *Identity) Release() int {
	major, _, _ := strings.Cut(id.Version, ".")
	n, _ := strconv.Atoi(major)
	return n
}

// ReadIdentity reads a session's identity.
func ReadIdentity(ctx context.Context, s *connect.Session) (*Identity, error) {
	id, err := connect.QueryRow(ctx, s, `SELECT d.DBID, d.NAME, d.DB_UNIQUE_NAME, d.DATABASE_ROLE, d.OPEN_MODE, d.LOG_MODE, d.FORCE_LOGGING,
		d.SUPPLEMENTAL_LOG_DATA_MIN, d.SUPPLEMENTAL_LOG_DATA_PK, d.SUPPLEMENTAL_LOG_DATA_ALL, d.CDB, i.VERSION, d.CURRENT_SCN
		FROM V$DATABASE d CROSS JOIN V$INSTANCE i`,
		func(r *connect.Row) *Identity {
			return &Identity{
				DatabaseID: r.Uint32(), Name: r.Text(), UniqueName: r.Text(), Role: Role(r.Text()), OpenMode: r.Text(), LogMode: r.Text(),
				ForceLogging: r.Is("YES"), Logging: scanLogging(r), CDB: r.Is("YES"), Version: r.Text(), CurrentSCN: r.Uint64(),
			}
		})
	if err != nil {
		return nil, err
	}
	if id.CDB {
		err = id.readContainer(ctx, s)
	}
	if err == nil {
		id.Incarnations, err = readIncarnations(ctx, s)
	}
	if err != nil {
		return nil, err
	}
	return id, nil
}

// IsRDS reports whether Amazon RDS runs the database. It needs no grant.
func IsRDS(ctx context.Context, s *connect.Session) (rds bool, err error) {
	err = s.Each(ctx, "SELECT USERNAME FROM ALL_USERS WHERE USERNAME = 'RDSADMIN'", func(*connect.Row) { rds = true })
	return rds, err
}

func (id *Identity) readContainer(ctx context.Context, s *connect.Session) (err error) {
	id.Container, err = connect.QueryRow(ctx, s,
		"SELECT CON_ID, CON_UID, GUID, NAME, CREATE_SCN FROM V$CONTAINERS WHERE CON_ID = TO_NUMBER(SYS_CONTEXT('USERENV', 'CON_ID'))",
		func(r *connect.Row) Container {
			return Container{ID: r.Uint16(), UID: r.Uint32(), GUID: fmt.Sprintf("%X", r.Bytes()), Name: r.Text(), Created: r.Uint64()}
		})
	if err != nil {
		return err
	}
	id.Container.Reset, err = connect.QueryRow(ctx, s,
		"SELECT MAX(END_RESETLOGS_SCN) FROM V$PDB_INCARNATION WHERE CON_ID = :1 AND PDB_INCARNATION# > 0 AND STATUS <> 'ORPHAN'",
		(*connect.Row).Uint64, connect.Uint(uint64(id.Container.ID)))
	if err != nil {
		return err
	}
	// A container can add to the root's logging, once the root has the minimum.
	return s.Each(ctx, "SELECT MINIMAL, PRIMARY_KEY, ALL_COLUMN FROM DBA_SUPPLEMENTAL_LOGGING", func(r *connect.Row) {
		own := scanLogging(r)
		id.Logging.Key, id.Logging.All = id.Logging.Key || own.Key, id.Logging.All || own.All
	})
}

func readIncarnations(ctx context.Context, s *connect.Session) ([]Incarnation, error) {
	// The numbers are local to a control file, so they go no further than this.
	type listed struct {
		Incarnation
		prior int
	}
	byNumber, current := map[int]listed{}, -1
	err := s.Each(ctx, "SELECT INCARNATION#, RESETLOGS_ID, RESETLOGS_CHANGE#, RESETLOGS_TIME, PRIOR_INCARNATION#, STATUS FROM V$DATABASE_INCARNATION",
		func(r *connect.Row) {
			number := r.Int()
			byNumber[number] = listed{Incarnation{r.Uint32(), r.Uint64(), r.Time()}, r.Int()}
			if r.Is("CURRENT") {
				current = number
			}
		})
	if err != nil {
		return nil, err
	}
	var chain []Incarnation
	for number := current; ; {
		in, ok := byNumber[number]
		if !ok {
			break
		}
		delete(byNumber, number)
		chain, number = append(chain, in.Incarnation), in.prior
	}
	if len(chain) == 0 {
		return nil, fmt.Errorf("%s lists no current incarnation", s.Source())
	}
	slices.Reverse(chain)
	return chain, nil
}

// CurrentSCN reads [Identity.CurrentSCN] alone.
func CurrentSCN(ctx context.Context, s *connect.Session) (SCN, error) {
	return connect.QueryRow(ctx, s, "SELECT CURRENT_SCN FROM V$DATABASE", (*connect.Row).Uint64)
}
