package database

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/dictionary"
	"redoline/pkg/table"
)

// viewLog matches the tables that Oracle keeps for materialized views.
var viewLog = regexp.MustCompile(`^(MLOG|RUPD)\$_`)

func (r *reading) readTables(ctx context.Context) (err error) {
	r.owners, err = connect.Query(ctx, r.session,
		"SELECT USERNAME, USER_ID FROM ALL_USERS WHERE ORACLE_MAINTAINED = 'N' AND USERNAME <> 'RDSADMIN' ORDER BY USERNAME",
		func(row *connect.Row) dictionary.Owner { return dictionary.Owner{Name: row.Text(), ID: row.Uint32()} })
	if err != nil || len(r.owners) == 0 {
		return err
	}
	for _, owner := range r.owners {
		r.schemas = append(r.schemas, owner.Name)
	}
	r.tables = map[table.Name]*definition{}
	// The reference has DROPPED as NULL for a partitioned table.
	err = r.each(ctx, `SELECT OWNER, TABLE_NAME, IOT_TYPE, PARTITIONED, `+segmentColumns+` FROM DBA_TABLES
		WHERE %s AND TEMPORARY = 'N' AND NESTED = 'NO' AND SECONDARY = 'N' AND (DROPPED IS NULL OR DROPPED = 'NO')
		AND (IOT_TYPE IS NULL OR IOT_TYPE = 'IOT')`,
		func(row *connect.Row) {
			name := scanName(row)
			if viewLog.MatchString(name.Table) || !slices.Contains(r.schemas, name.Schema) {
				return
			} else if !r.selects(name) {
				r.unselected = append(r.unselected, name)
				return
			}
			t := &definition{Table: dictionary.Table{Schema: name.Schema, Name: name.Table, IndexOrganized: row.Is("IOT")}}
			t.Logging = r.logging
			if !row.Is("YES") {
				t.addSegment(row)
			}
			r.tables[name] = t
		})
	if err != nil {
		return err
	}
	err = r.each(ctx, "SELECT OWNER, TABLE_NAME FROM DBA_EXTERNAL_TABLES WHERE %s", func(row *connect.Row) { delete(r.tables, scanName(row)) })
	r.schemas = nil
	for name := range r.tables {
		r.schemas = append(r.schemas, name.Schema)
	}
	slices.Sort(r.schemas)
	r.schemas = slices.Compact(r.schemas)
	return err
}

const segmentColumns = "TABLESPACE_NAME, LOGGING, COMPRESSION, COMPRESS_FOR"

func (t *definition) addSegment(row *connect.Row) {
	segment := Segment{Tablespace: row.Text(), NoLogging: row.Is("NO")}
	if row.Is("ENABLED") {
		segment.Compression, t.Compressed = cmp.Or(row.Text(), "BASIC"), true
	}
	if !slices.Contains(t.Segments, segment) {
		t.Segments = append(t.Segments, segment)
	}
}

func (r *reading) readIndexes(ctx context.Context) error {
	return r.eachOfTable(ctx, `SELECT TABLE_OWNER, TABLE_NAME, INDEX_TYPE, OWNER, INDEX_NAME FROM DBA_INDEXES
		WHERE TABLE_%s AND UNIQUENESS = 'UNIQUE' AND INDEX_TYPE <> 'LOB'`,
		func(t *definition, row *connect.Row) {
			t.uniqueIndexes++
			if row.Is("IOT - TOP") {
				t.topIndex = scanName(row)
			}
		})
}

func (r *reading) readObjects(ctx context.Context) error {
	type partitionName struct {
		table *definition
		name  string
	}
	byIndex, partitions := map[table.Name]*definition{}, map[partitionName]int{}
	byOverflow := map[table.Name]*definition{}
	for _, t := range r.tables {
		byIndex[t.topIndex] = t
		for i, p := range t.Partitions {
			partitions[partitionName{t, p.Name}] = i
		}
	}
	return r.each(ctx, `SELECT OWNER, OBJECT_NAME, OBJECT_TYPE, SUBOBJECT_NAME, OBJECT_ID, DATA_OBJECT_ID, LAST_DDL_TIME FROM DBA_OBJECTS
		WHERE %s AND OBJECT_TYPE IN ('TABLE', 'TABLE PARTITION', 'TABLE SUBPARTITION', 'INDEX') ORDER BY OBJECT_ID`,
		func(row *connect.Row) {
			name, kind, part, object, dataObject := scanName(row), row.Text(), row.Text(), row.Uint32(), row.Uint32()
			t := r.tables[name]
			switch i, described := partitions[partitionName{t, part}]; {
			case kind == "INDEX":
				if t := byIndex[name]; t != nil {
					t.IndexObject = object
				}
				return
			case t == nil:
				if t := byOverflow[name]; t != nil && kind == "TABLE" {
					t.OverflowObject = object
				}
				return
			case kind == "TABLE":
				t.Object, t.DataObject = object, dataObject
				byOverflow[table.Name{Schema: t.Schema, Table: dictionary.OverflowName(object)}] = t
			case described:
				t.Partitions[i].Object, t.Partitions[i].DataObject = object, dataObject
			default: // Rows must be found even in a partition that no view describes.
				t.Partitions = append(t.Partitions, dictionary.Partition{Name: part, Object: object, DataObject: dataObject})
			}
			if changed := row.Time(); changed.After(t.LastDDL) {
				t.LastDDL = changed
			}
		})
}

func (t *definition) check() error {
	if t.Object == 0 || slices.ContainsFunc(t.Partitions, func(p dictionary.Partition) bool { return p.Object == 0 }) {
		return errors.New("it or a partition is not in DBA_OBJECTS")
	}
	return t.Check()
}
