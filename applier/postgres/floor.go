package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"redoline/applier"
	"redoline/pkg/pglogin"
	"redoline/pkg/pgsql"
	"redoline/pkg/table"
)

func (t *tx) setEnded(ctx context.Context, position uint64, database string) error {
	return t.pipe.add(ctx, statement{
		sql:  "UPDATE redoline_control.tasks SET ended = nullif($2::int8, 0), ended_in = $3 WHERE task = $1",
		text: true, params: [][]byte{[]byte(t.task), number(position), []byte(database)},
	})
}

func (t *tx) MarkEnded(ctx context.Context, position uint64, database string) error {
	for _, m := range t.sortedMembers() {
		if m.State != live {
			continue
		}
		name := m.Definition.Name
		filled, err := t.hasRows(ctx, name)
		if err == nil {
			err = t.onTable(ctx, "UPDATE redoline_control.tables SET ended_empty = NOT $4::bool"+ofTable, name, jsonText(filled))
		}
		if err != nil {
			return refuse(err, name)
		}
	}
	return t.setEnded(ctx, position, database)
}

// hasRows is false for a table that is missing.
func (s *session) hasRows(ctx context.Context, name table.Name) (bool, error) {
	if exists, err := s.exists(ctx, "SELECT WHERE to_regclass("+pgsql.Text(pgsql.Table(name))+") IS NOT NULL"); !exists {
		return false, err
	}
	return s.exists(ctx, "SELECT FROM "+pgsql.Table(name))
}

// floorsSQL finds the tables that task $1 has not written, and of which one other
// task, which has ended, has had the last word. A task has none on a table that
// was made or loaded anew after it last wrote. The 26 hours are as in aheadSQL.
const floorsSQL = `SELECT table_schema, table_name, min(task), min(ended_in), min(ended), min(applied_at) + interval '26 hours', bool_or(ended_empty),
	EXISTS (SELECT FROM redoline_control.tables own WHERE own.task = $1 AND (own.table_schema, own.table_name) = (t.table_schema, t.table_name))
FROM redoline_control.tables t JOIN redoline_control.tasks USING (task)
WHERE task <> $1 AND state IN ('live', 'loading') AND EXISTS (SELECT FROM redoline_control.tasks WHERE task <> $1 AND ended IS NOT NULL)
	AND NOT EXISTS (SELECT FROM redoline_control.tables o WHERE (o.table_schema, o.table_name) = (t.table_schema, t.table_name)
		AND (o.task = $1 AND o.claimed OR o.task <> t.task AND o.whole_at > applied_at))
GROUP BY table_schema, table_name HAVING count(*) = 1 AND min(ended) IS NOT NULL`

// leftTables returns where other tasks have left tables that this one has yet to write.
func (s *session) leftTables(ctx context.Context) (map[table.Name]applier.Floor, error) {
	type found struct {
		Schema, Table, Task, Database string
		Position                      uint64
		Until                         time.Time
		Empty, Taken                  bool
	}
	rows, _ := s.conn.Query(ctx, floorsSQL, pgx.QueryExecModeExec, s.task)
	all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[found])
	if err != nil {
		return nil, s.explain(err)
	}
	floors := map[table.Name]applier.Floor{}
	for _, f := range all {
		name := table.Name{Schema: f.Schema, Table: f.Table}
		// A table that was emptied since stands nowhere.
		filled, err := s.hasRows(ctx, name)
		if err != nil && pgsql.State(err) != pgsql.InsufficientPrivilege {
			return nil, s.explain(err)
		} else if filled || f.Empty {
			floors[name] = applier.Floor{Task: f.Task, Database: f.Database, Position: f.Position, Until: f.Until, Taken: f.Taken}
		}
	}
	return floors, nil
}

// readFloors adds those of the tables that the task has written since.
func (s *session) readFloors(ctx context.Context) (map[table.Name]applier.Floor, error) {
	floors, err := s.leftTables(ctx)
	if err != nil {
		return nil, err
	}
	var name table.Name
	var floor applier.Floor
	rows, _ := s.conn.Query(ctx, "SELECT table_schema, table_name, floor FROM redoline_control.tables WHERE task = $1 AND floor IS NOT NULL", s.task)
	_, err = pgx.ForEachRow(rows, []any{&name.Schema, &name.Table, &floor}, func() error {
		floor.Taken = true
		floors[name] = floor
		return nil
	})
	return floors, s.explain(err)
}

// JoinPosition returns the lowest position at which a full load that has ended
// left one of the chosen tables, so that this task's changes can start after it.
// It is 0 if there is no such table. It only reads.
func (t *Target) JoinPosition(ctx context.Context, chosen func(name table.Name, database string) bool) (lowest uint64, err error) {
	conn, err := t.connect(ctx, false)
	if err != nil {
		return 0, err
	}
	defer pglogin.HangUp(conn.PgConn())
	if format, err := t.controlFormat(ctx, conn); format < loadsFormat {
		return 0, t.explain(err)
	}
	floors, err := newSession(t, conn).leftTables(ctx)
	for name, f := range floors {
		if chosen(name, f.Database) && (lowest == 0 || f.Position < lowest) {
			lowest = f.Position
		}
	}
	return lowest, err
}
