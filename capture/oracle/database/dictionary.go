package database

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/dictionary"
	"redoline/pkg/stop"
	"redoline/pkg/table"
)

// maxReadings bounds the wait for a moment without DDL.
const maxReadings = 20

// Snapshot says when a dictionary holds, and what else the views told of its tables.
type Snapshot struct {
	// SCN is one at which the dictionary holds. DDL that commits above it is not in it.
	SCN    SCN
	Tables map[table.Name]Facts
	// Unselected names the database's other tables.
	Unselected []table.Name
}

// Facts are what is known of a table beyond its definition.
type Facts struct {
	// LOBsOutOfRow is set if a LOB has DISABLE STORAGE IN ROW.
	LOBsOutOfRow bool
	// LastDDL is the latest LAST_DDL_TIME of the table and its partitions: the
	// definition has held since. A GRANT moves it too.
	LastDDL time.Time
	// Logging includes that of the database.
	Logging Logging
	// HasUsableKey tells that the key is enforced, and on replicated columns.
	HasUsableKey bool
	// RowsIdentified tells that an update logs the key, or else every column.
	RowsIdentified bool
	// Candidate is a NOT NULL unique key that would be the key if it were logged.
	Candidate []string
	// Segments holds each different way in which the table or a partition is stored.
	Segments []Segment
	// BackfillsGuessed tells that columns were added with defaults, and that
	// SYS.ECOL$, which says which, could not be read.
	BackfillsGuessed bool
}

// Segment says how rows are stored.
type Segment struct {
	Tablespace string
	NoLogging  bool
	// Compression is such as BASIC or ADVANCED, and empty for none.
	Compression string
}

// ReadDictionary reads the definitions of the selected tables, in the session's
// container. Oracle's own schemas are left out, and so are tables whose rows are
// not in redo. The number of statements does not depend on that of the tables.
//
// It reads everything until two readings agree, and takes the SCN between them.
// LAST_DDL_TIME alone would miss a second change within one second.
func ReadDictionary(ctx context.Context, s *connect.Session, selects func(table.Name) bool) (*dictionary.Dictionary, Snapshot, error) {
	id, err := ReadIdentity(ctx, s)
	if err != nil {
		return nil, Snapshot{}, err
	}
	d, err := ReadHeader(ctx, s, id)
	if err != nil {
		return nil, Snapshot{}, err
	}
	hasECOL, err := s.CanSelect(ctx, "SYS.ECOL$")
	if err != nil {
		return nil, Snapshot{}, err
	}
	var earlier *reading
	var scn SCN
	for n := 1; ; n++ {
		r := &reading{session: s, selects: selects, header: d, logging: id.Logging, hasECOL: hasECOL}
		if err := r.read(ctx); err != nil {
			return nil, Snapshot{}, err
		}
		if earlier != nil {
			name, changed := r.differs(earlier)
			if !changed {
				return r.result(scn)
			}
			if n == maxReadings {
				return nil, Snapshot{}, &stop.Error{Subject: name.String(),
					Problem: fmt.Sprintf("DDL changed this or another selected table during each of %d readings of the dictionary", n),
					Remedy:  "start again when the DDL has ended"}
			}
		}
		if scn, err = CurrentSCN(ctx, s); err != nil {
			return nil, Snapshot{}, err
		}
		earlier = r
	}
}

// ReadHeader returns a dictionary with no owners and no tables.
func ReadHeader(ctx context.Context, s *connect.Session, id *Identity) (*dictionary.Dictionary, error) {
	d := &dictionary.Dictionary{Version: dictionary.Version, DatabaseID: id.DatabaseID, Container: new(id.Container.ID)}
	err := s.Each(ctx, `SELECT PARAMETER, VALUE, DBTIMEZONE FROM NLS_DATABASE_PARAMETERS
		WHERE PARAMETER IN ('NLS_CHARACTERSET', 'NLS_NCHAR_CHARACTERSET')`, func(r *connect.Row) {
		set := &d.NationalCharacterSet
		if r.Is("NLS_CHARACTERSET") {
			set = &d.CharacterSet
		}
		*set, d.TimeZone = r.Text(), r.Text()
	})
	if err != nil {
		return nil, err
	}
	threads, err := Threads(ctx, s)
	for _, t := range threads {
		if t.Enabled {
			d.Threads = append(d.Threads, t.Number)
		}
	}
	return d, err
}

// definition is a table while it is being read.
type definition struct {
	dictionary.Table
	Facts
	// topIndex names the index of an index-organized table.
	topIndex      table.Name
	uniqueIndexes int
	columns       []column
}

// reading is one pass over the views. DDL can tear it, so it tolerates any
// mismatch between them: the next pass will differ.
type reading struct {
	session *connect.Session
	selects func(table.Name) bool
	header  *dictionary.Dictionary
	logging Logging
	hasECOL bool

	owners []dictionary.Owner
	// schemas are those of the selected tables.
	schemas    []string
	tables     map[table.Name]*definition
	unselected []table.Name
}

func (r *reading) read(ctx context.Context) error {
	if err := r.readTables(ctx); err != nil || len(r.tables) == 0 {
		return err
	}
	for _, step := range []func(context.Context) error{
		r.readIndexes, r.readPartitioning, r.readPartitions, r.readObjects, r.readColumns, r.readLOBs, r.readEncryption, r.readBackfills, r.readLogGroups, r.readConstraints,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	for _, t := range r.tables {
		t.chooseKey()
	}
	return nil
}

// ownerFilter returns a condition on OWNER, or on a column that ends so.
func ownerFilter(schemas []string) (condition string, args []connect.Arg) {
	if len(schemas) > connect.MaxInList {
		return "OWNER IS NOT NULL", nil
	}
	marks := make([]string, len(schemas))
	for i, schema := range schemas {
		marks[i], args = fmt.Sprint(":", i+1), append(args, connect.Text(schema))
	}
	return "OWNER IN (" + strings.Join(marks, ", ") + ")", args
}

// each runs a query that has %s for a condition on the selected schemas.
func (r *reading) each(ctx context.Context, sql string, visit func(*connect.Row)) error {
	condition, args := ownerFilter(r.schemas)
	return r.session.Each(ctx, fmt.Sprintf(sql, condition), visit, args...)
}

// eachOfTable is each for rows that start with a table's name. It skips those of other tables.
func (r *reading) eachOfTable(ctx context.Context, sql string, visit func(*definition, *connect.Row)) error {
	return r.each(ctx, sql, func(row *connect.Row) {
		if t := r.tables[scanName(row)]; t != nil {
			visit(t, row)
		}
	})
}

func scanName(r *connect.Row) table.Name { return table.Name{Schema: r.Text(), Table: r.Text()} }

func (r *reading) differs(other *reading) (table.Name, bool) {
	for _, tables := range []map[table.Name]*definition{r.tables, other.tables} {
		for name := range tables {
			if !reflect.DeepEqual(r.tables[name], other.tables[name]) {
				return name, true
			}
		}
	}
	return table.Name{}, false
}

func (r *reading) result(scn SCN) (*dictionary.Dictionary, Snapshot, error) {
	d, snapshot := r.header, Snapshot{SCN: scn, Tables: map[table.Name]Facts{}, Unselected: r.unselected}
	d.Owners = r.owners
	for _, name := range slices.SortedFunc(maps.Keys(r.tables), table.Name.Compare) {
		t := r.tables[name]
		if err := t.check(); err != nil {
			return nil, Snapshot{}, &stop.Error{Subject: name.String(), Problem: "its definition is not understood: " + err.Error(),
				Remedy: "leave the table out of the task"}
		}
		d.Tables, snapshot.Tables[name] = append(d.Tables, new(t.Table)), t.Facts
	}
	return d, snapshot, nil
}
