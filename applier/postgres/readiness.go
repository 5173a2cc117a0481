package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"redoline/applier"
	"redoline/pkg/finding"
	"redoline/pkg/pglogin"
	"redoline/pkg/pgsql"
	"redoline/pkg/plans"
	"redoline/pkg/table"
)

const oldestServer = 140000

// readinessSQL takes the schemas that the task needs, and lists those in which
// the user can neither create tables nor the schema itself.
const readinessSQL = `SELECT current_user, current_setting('server_version_num')::int, current_setting('server_encoding'),
	current_database(), has_database_privilege(current_database(), 'TEMPORARY'),
	ARRAY(SELECT name FROM unnest($1::text[]) name LEFT JOIN pg_namespace n ON nspname = name
		WHERE NOT coalesce(has_schema_privilege(n.oid, 'CREATE'), has_database_privilege(current_database(), 'CREATE')))`

// Check tests whether the target is ready for the tables. It changes nothing.
func (t *Target) Check(ctx context.Context, tables []*table.Table) []finding.Finding {
	return t.inspect(ctx, func(conn *pgx.Conn) ([]finding.Finding, error) { return t.readiness(ctx, conn, tables) })
}

// CheckLoads warns of rows in the tables that the task has yet to load. It changes nothing.
func (t *Target) CheckLoads(ctx context.Context, tables []*table.Table, mode applier.Preparation) []finding.Finding {
	return t.inspect(ctx, func(conn *pgx.Conn) (findings []finding.Finding, err error) {
		s, members := newSession(t, conn), map[table.Name]*member{}
		known, err := t.hasControl(ctx, conn)
		if known {
			err = s.readMembers(ctx, nil, members)
		}
		var present []bool
		if err == nil {
			present, err = askOfEach[bool](ctx, s, "SELECT to_regclass($1) IS NOT NULL", namesOf(tables))
		}
		for i := 0; err == nil && i < len(tables); i++ {
			name, filled := tables[i].Name, false
			if m := members[name]; present[i] && (m == nil || m.State == deselected) {
				filled, err = s.hasRows(ctx, name)
			}
			if filled {
				findings = append(findings, t.rowsWarning(name, mode))
			}
		}
		return findings, err
	})
}

func (t *Target) rowsWarning(name table.Name, mode applier.Preparation) finding.Finding {
	f := finding.Finding{
		Severity: finding.Warning, Subject: "target table " + name.String(), Problem: "it has rows already, so its load will stop",
		Fix: "empty the table; or give --mode cdc if it is a copy of the source's; or, to replace the rows, run this at the stop: " + plans.ReloadCommand(t.task, name) + " --yes",
	}
	switch mode {
	case applier.DropAndCreate, applier.Truncate:
		f.Problem, f.Fix = "it has rows already, which TargetTablePrepMode would destroy", "start the applier with --yes if that is meant; without it, the load stops"
	case applier.KeepRows:
		f.Problem, f.Fix = "it has rows already, and TargetTablePrepMode DO_NOTHING adds the source's to them", "empty the table, unless the source has none of those rows"
	case applier.UseIfEmpty:
	}
	return f
}

func (t *Target) inspect(ctx context.Context, look func(*pgx.Conn) ([]finding.Finding, error)) (findings []finding.Finding) {
	conn, err := t.connect(ctx, true)
	if err == nil {
		defer pglogin.HangUp(conn.PgConn())
		findings, err = look(conn)
	}
	if err != nil {
		findings = append(findings, finding.FromError(err, t.String(), "see the server's log"))
	}
	return findings
}

func (t *Target) readiness(ctx context.Context, conn *pgx.Conn, tables []*table.Table) (findings []finding.Finding, err error) {
	report := func(severity finding.Severity, problem, fix string) {
		findings = append(findings, finding.Finding{Severity: severity, Subject: t.String(), Problem: problem, Fix: fix})
	}
	schemas := []string{ControlSchema}
	for _, wanted := range tables {
		if !slices.Contains(schemas, wanted.Name.Schema) {
			schemas = append(schemas, wanted.Name.Schema)
		}
	}
	var (
		user, encoding, database string
		temporary                bool
		version                  int
		closed                   []string
	)
	if err := conn.QueryRow(ctx, readinessSQL, schemas).Scan(&user, &version, &encoding, &database, &temporary, &closed); err != nil {
		return nil, err
	}
	if version < oldestServer {
		report(finding.Error, "it is older than PostgreSQL 14", "upgrade it")
	}
	if encoding != "UTF8" {
		report(finding.Warning, "its encoding is "+encoding+", so some text may not fit", "CREATE DATABASE … ENCODING 'UTF8' TEMPLATE template0")
	}
	if !temporary {
		report(finding.Error, "the user cannot create temporary tables, which large transactions and repairs need", "GRANT TEMPORARY ON DATABASE "+pgsql.Quote(database)+" TO "+pgsql.Quote(user))
	}
	for _, schema := range closed {
		report(finding.Error, "the user cannot create tables in schema "+schema,
			"CREATE SCHEMA IF NOT EXISTS "+pgsql.Quote(schema)+"; GRANT USAGE, CREATE ON SCHEMA "+pgsql.Quote(schema)+" TO "+pgsql.Quote(user))
	}
	if _, err := t.hasControl(ctx, conn); err != nil {
		return findings, err
	}
	s := newSession(t, conn)
	if err := s.checkReplicationRole(ctx); err != nil {
		findings = append(findings, finding.FromError(err, t.String(), "see the server's log"))
	}
	found, err := s.describeAll(ctx, namesOf(tables))
	if err != nil {
		return findings, err
	}
	for i, wanted := range tables {
		existing := found[i]
		if existing == nil {
			continue
		}
		for _, f := range existing.flaws(wanted) {
			findings = append(findings, finding.Finding{Severity: finding.Error, Subject: "target table " + wanted.Name.String(), Problem: f.problem, Fix: f.remedy})
		}
	}
	return findings, nil
}
