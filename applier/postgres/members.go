package postgres

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"redoline/pkg/table"
)

type memberState string

const (
	live memberState = "live"
	// deselected and dropped tables are kept, but no longer written.
	deselected memberState = "deselected"
	dropped    memberState = "dropped"
)

// member is a table that the task writes or once wrote.
type member struct {
	Definition *table.Table
	// Created is set if the applier made the table, and not a user.
	Created  bool
	State    memberState
	Diverged bool
	// Claimed is set once no other task's position matters to the table.
	Claimed bool
}

func (s *session) loadMembers(ctx context.Context) error {
	if s.members != nil {
		return nil
	}
	conn, err := s.direct(ctx)
	if err != nil {
		return err
	}
	rows, _ := conn.Query(ctx, "SELECT definition, created, state, diverged_at IS NOT NULL, claimed FROM redoline_control.tables WHERE task = $1", s.task)
	members, err := pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[member])
	if err != nil {
		return s.explain(err)
	}
	s.members = map[table.Name]*member{}
	for _, m := range members {
		s.members[m.Definition.Name] = m
	}
	return nil
}

func (s *session) sortedMembers() []*member {
	return slices.SortedFunc(maps.Values(s.members), func(a, b *member) int {
		return cmp.Compare(a.Definition.Name.String(), b.Definition.Name.String())
	})
}

// ofTable selects the rows of a control table that are about one table.
const ofTable = " WHERE task = $1 AND table_schema = $2 AND table_name = $3"

// onTable runs a statement whose parameters are the task, a table's schema and
// name, and then more.
func (t *tx) onTable(ctx context.Context, sql string, name table.Name, more ...string) error {
	t.altered = true
	params := [][]byte{[]byte(t.task), []byte(name.Schema), []byte(name.Table)}
	for _, param := range more {
		params = append(params, []byte(param))
	}
	return t.pipe.add(ctx, statement{sql: sql, text: true, params: params})
}

func (t *tx) register(ctx context.Context, m *member) error {
	conn, err := t.direct(ctx)
	if err != nil {
		return err
	}
	name := m.Definition.Name
	t.altered, t.members[name] = true, m
	_, err = conn.Exec(ctx, `INSERT INTO redoline_control.tables VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (task, table_schema, table_name) DO UPDATE SET definition = $4, created = $5, state = $6`,
		t.task, name.Schema, name.Table, m.Definition, m.Created, m.State)
	return err
}

// renameMember carries what is known of a table over to its new name.
func (t *tx) renameMember(ctx context.Context, from, to table.Name) error {
	for _, control := range []string{"redoline_control.tables", "redoline_control.diverged_rows"} {
		if err := t.onTable(ctx, "DELETE FROM "+control+ofTable, to); err != nil {
			return err
		}
		if err := t.onTable(ctx, "UPDATE "+control+" SET table_schema = $4, table_name = $5"+ofTable, from, to.Schema, to.Table); err != nil {
			return err
		}
	}
	m := t.members[from]
	delete(t.members, from)
	if delete(t.members, to); m == nil {
		return nil
	}
	renamed := *m.Definition
	renamed.Name, m.Definition = to, &renamed
	return t.register(ctx, m)
}
