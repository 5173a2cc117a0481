package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"redoline/applier"
	"redoline/pkg/pgsql"
	"redoline/pkg/stop"
	"redoline/pkg/table"
)

// Mend is a transaction that replaces rows, and during which the applier commits
// nothing. It is for one goroutine at a time.
type Mend struct {
	tx     *tx
	tables []*mended
}

// mended has temporary tables of the places of the rows to remove, and of the rows to add.
type mended struct {
	*relation
	old     string
	fresh   *relation
	columns []string
	// removed and added count their rows.
	removed, added int64
}

// BeginMend waits for the applier's transaction to end. The server ends the mend
// if its client is silent for longer than patience.
func (t *Target) BeginMend(ctx context.Context, patience time.Duration) (*Mend, error) {
	conn, err := t.Open(ctx)
	if err != nil {
		return nil, err
	}
	s := newSession(t, conn)
	m := &Mend{tx: &tx{session: s, setAside: map[table.Name]int64{}}}
	if _, err = conn.Exec(ctx, "INSERT INTO redoline_control.tasks (task) VALUES ($1) ON CONFLICT DO NOTHING", t.task); err == nil {
		err = m.tx.exec(ctx, "BEGIN", fmt.Sprint("SET LOCAL idle_in_transaction_session_timeout = ", patience.Milliseconds()),
			"SET LOCAL enable_seqscan = on; SET LOCAL enable_hashjoin = on; SET LOCAL enable_bitmapscan = on; SET LOCAL plan_cache_mode = auto",
			"SELECT FROM redoline_control.tasks WHERE task = "+pgsql.Text(t.task)+" FOR UPDATE")
	}
	if err == nil {
		err = errors.Join(s.checkReplicationRole(ctx), s.loadMembers(ctx))
	}
	if err != nil {
		m.Close()
		return nil, asStop(err)
	}
	return m, nil
}

// asStop is for a command, which cannot wait at a refusal as the applier does.
func asStop(err error) error {
	r, ok := errors.AsType[*applier.Refusal](refuse(err, table.Name{}))
	if !ok {
		return err
	}
	fault := &stop.Error{Subject: "the target", Problem: r.Error(), Remedy: r.Remedy}
	if r.Table != (table.Name{}) {
		fault.Subject = "table " + r.Table.String()
	}
	if strings.HasPrefix(r.Rule, pgsql.ForeignKeyViolation) {
		fault.Remedy = "repair the tables that the key joins together, or delete the rows that refer to those which must go"
	}
	return fault
}

// Close undoes the mend, unless it is committed.
func (m *Mend) Close() { m.tx.Close() }

// Conn returns the connection, which sees what [Mend.Write] has done.
func (m *Mend) Conn() *pgx.Conn { return m.tx.conn }

func (m *Mend) stage(ctx context.Context, definition *table.Table) (*mended, error) {
	if i := slices.IndexFunc(m.tables, func(t *mended) bool { return t.source == definition }); i >= 0 {
		return m.tables[i], nil
	}
	r, err := m.tx.bind(ctx, definition)
	if err != nil {
		return nil, err
	}
	t := &mended{relation: r, old: fmt.Sprint("pg_temp.redoline_old_", len(m.tables)), fresh: new(*r), columns: r.stored()}
	t.fresh.name = fmt.Sprint("pg_temp.redoline_new_", len(m.tables))
	m.tables = append(m.tables, t)
	return t, m.tx.exec(ctx, "CREATE TEMPORARY TABLE "+t.old+" (part oid, place tid)",
		fmt.Sprintf("CREATE TEMPORARY TABLE %s AS SELECT %s FROM %s WITH NO DATA", t.fresh.name, strings.Join(t.columns, ", "), r.name))
}

// Remove notes that the rows which meet an SQL condition are to go.
func (m *Mend) Remove(ctx context.Context, definition *table.Table, condition string) error {
	t, err := m.stage(ctx, definition)
	if err != nil {
		return asStop(err)
	}
	from := t.name
	if t.Kind == "r" { // The rows of a table that inherits from it were not compared.
		from = "ONLY " + from
	}
	tag, err := m.tx.conn.Exec(ctx, fmt.Sprintf("INSERT INTO %s SELECT tableoid, ctid FROM %s WHERE %s", t.old, from, condition))
	t.removed += tag.RowsAffected()
	return asStop(refuse(err, definition.Name))
}

// Add notes rows that are to be inserted.
func (m *Mend) Add(ctx context.Context, definition *table.Table, rows []applier.Row) error {
	t, err := m.stage(ctx, definition)
	if err == nil {
		t.added += int64(len(rows))
		err = m.tx.writeRows(ctx, t.fresh, insert, rows, false)
	}
	if err == nil {
		err = m.tx.pipe.flush(ctx)
	}
	return asStop(err)
}

// Write makes all the changes in one statement, at whose end the foreign keys are
// checked. A row that is replaced keeps the columns that only the target has.
func (m *Mend) Write(ctx context.Context) error {
	if len(m.tables) == 0 {
		return nil
	}
	var parts, checks []string
	for i, t := range m.tables {
		if t.removed > 0 {
			if err := m.tx.lift(ctx, t.catalogTable, func(k *foreignKey) bool { return k.Acts }); err != nil {
				return asStop(err)
			}
		}
		statements, check := t.sql(i)
		parts, checks = append(parts, statements...), append(checks, check)
	}
	var exact bool
	err := m.tx.conn.QueryRow(ctx, "WITH "+strings.Join(parts, ",\n")+" SELECT "+strings.Join(checks, " AND ")).Scan(&exact)
	if err == nil && !exact {
		return &stop.Error{Subject: m.tx.String(), Problem: "something else changed the rows during their repair", Remedy: "end what writes to the task's tables, and repair again"}
	} else if err == nil {
		err = m.tx.Settle(ctx)
	}
	return asStop(err)
}

// sql returns the parts of a WITH, and a test of their row counts.
func (t *mended) sql(i int) (parts []string, check string) {
	columns, keys := strings.Join(t.columns, ", "), pgsql.List(t.source.Key)
	parts = []string{fmt.Sprintf("gone%d AS (DELETE FROM %s t USING %s o WHERE t.tableoid = o.part AND t.ctid = o.place RETURNING t.*)", i, t.name, t.old)}
	where, kept := fmt.Sprintf("(SELECT count(*) FROM gone%d) >= 0", i), "0"
	if len(t.extras) > 0 && !t.keyless() {
		extras := strings.Join(t.extras, ", ")
		parts = append(parts, fmt.Sprintf(`kept%d AS (INSERT INTO %s (%s, %s) OVERRIDING SYSTEM VALUE SELECT %[3]s, %[4]s FROM %s
			JOIN (SELECT DISTINCT ON (%s) %[6]s, %[4]s FROM gone%[1]d) g USING (%[6]s) WHERE %s RETURNING 1)`, i, t.name, columns, extras, t.fresh.name, keys, where))
		where += fmt.Sprintf(" AND NOT EXISTS (SELECT FROM gone%d WHERE (%s) = (n.%s))", i, keys, strings.Join(pgsql.Each(t.source.Key), ", n."))
		kept = fmt.Sprintf("(SELECT count(*) FROM kept%d)", i)
	}
	parts = append(parts, fmt.Sprintf("added%d AS (INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %[3]s FROM %s n WHERE %s RETURNING 1)", i, t.name, columns, t.fresh.name, where))
	return parts, fmt.Sprintf("(SELECT count(*) FROM gone%d) = %d AND (SELECT count(*) FROM added%[1]d) + %[3]s = %d", i, t.removed, kept, t.added)
}

// Whole records that a table equals the source's at a position, and clears its diverged mark.
func (m *Mend) Whole(ctx context.Context, name table.Name, position uint64) error {
	if err := m.tx.converge(ctx, name); err != nil {
		return err
	}
	return m.tx.onTable(ctx, "INSERT INTO redoline_control.repairs VALUES ($1, $2, $3, $4, 0)", name, string(number(position)))
}

// Leap makes a table the task's as it stands, ahead of the task's position: the
// applier passes over its changes and gaps up to the given one.
func (m *Mend) Leap(ctx context.Context, definition *table.Table, position uint64) error {
	t, name := m.tx, definition.Name
	if _, err := t.bind(ctx, definition); err != nil {
		return asStop(err)
	}
	if !t.IsLive(name) {
		if err := t.register(ctx, &member{Definition: withoutForeignKeys(definition), State: live}); err != nil {
			return err
		}
	}
	// The 26 hours are as in aheadSQL.
	floor := applier.Floor{Task: t.task, Position: position, Until: time.Now().Add(26 * time.Hour)}
	if err := t.onTable(ctx, "UPDATE redoline_control.tables SET claimed = true, whole_at = now(), floor = $4"+ofTable, name, jsonText(floor)); err != nil {
		return err
	}
	return t.exec(ctx, "UPDATE redoline_control.tasks SET leaps = leaps + 1, stop = NULL, ended = NULL WHERE task = "+pgsql.Text(t.task))
}

// Commit ends the mend.
func (m *Mend) Commit(ctx context.Context) error { return asStop(m.tx.commit(ctx)) }
