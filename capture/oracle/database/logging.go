package database

import (
	"context"
	"slices"

	"redoline/capture/oracle/connect"
)

// Logging is the supplemental logging of a database or a table: the columns
// that the redo of an update holds even when they do not change.
type Logging struct {
	// Minimal is needed to read redo at all. Only the database has it.
	Minimal bool
	// Key logs the primary key. Without one it logs a unique index on NOT NULL
	// columns, of Oracle's choice, or else all columns.
	Key bool
	All bool
	// Always lists the columns of a table's unconditional log groups.
	Always []string
}

func scanLogging(r *connect.Row) Logging {
	return Logging{Minimal: !r.Is("NO"), Key: r.Is("YES"), All: r.Is("YES")}
}

// Covers reports whether the columns are logged by name, or along with all others.
func (l Logging) Covers(columns []string) bool {
	return l.All || !slices.ContainsFunc(columns, func(c string) bool { return !slices.Contains(l.Always, c) })
}

func (r *reading) readLogGroups(ctx context.Context) error {
	return r.eachOfTable(ctx, `SELECT g.OWNER, g.TABLE_NAME, g.LOG_GROUP_TYPE, c.COLUMN_NAME, c.LOGGING_PROPERTY FROM DBA_LOG_GROUPS g
		LEFT JOIN DBA_LOG_GROUP_COLUMNS c ON c.OWNER = g.OWNER AND c.TABLE_NAME = g.TABLE_NAME AND c.LOG_GROUP_NAME = g.LOG_GROUP_NAME
		WHERE g.ALWAYS = 'ALWAYS' AND g.%s ORDER BY c.COLUMN_NAME`,
		func(t *definition, row *connect.Row) {
			switch l := &t.Logging; row.Text() {
			case "PRIMARY KEY LOGGING":
				l.Key = true
			case "ALL COLUMN LOGGING":
				l.All = true
			case "USER LOG GROUP":
				if column := row.Text(); !row.Is("NO LOG") {
					l.Always = append(l.Always, column)
				}
			}
		})
}
