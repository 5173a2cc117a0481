package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"redoline/pkg/finding"
	"redoline/pkg/table"
)

const oldestServer = 140000

// readinessSQL takes the schemas that the task needs, and lists those in which
// the user can neither create tables nor the schema itself.
const readinessSQL = `SELECT current_user, current_setting('server_version_num')::int, current_setting('server_encoding'),
	ARRAY(SELECT name FROM unnest($1::text[]) name LEFT JOIN pg_namespace n ON nspname = name
		WHERE NOT coalesce(has_schema_privilege(n.oid, 'CREATE'), has_database_privilege(current_database(), 'CREATE')))`

// Check tests whether the target is ready for the tables. It changes nothing.
func (t *Target) Check(ctx context.Context, tables []*table.Table) (findings []finding.Finding) {
	conn, err := t.connect(ctx, true)
	if err == nil {
		defer disconnect(conn)
		findings, err = t.readiness(ctx, conn, tables)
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
		user, encoding string
		version        int
		closed         []string
	)
	if err := conn.QueryRow(ctx, readinessSQL, schemas).Scan(&user, &version, &encoding, &closed); err != nil {
		return nil, err
	}
	if version < oldestServer {
		report(finding.Error, "it is older than PostgreSQL 14", "upgrade it")
	}
	if encoding != "UTF8" {
		report(finding.Warning, "its encoding is "+encoding+", so some text may not fit", "CREATE DATABASE … ENCODING 'UTF8' TEMPLATE template0")
	}
	for _, schema := range closed {
		report(finding.Error, "the user cannot create tables in schema "+schema,
			"CREATE SCHEMA IF NOT EXISTS "+quote(schema)+"; GRANT USAGE, CREATE ON SCHEMA "+quote(schema)+" TO "+quote(user))
	}
	if _, err := t.hasControl(ctx, conn); err != nil {
		return findings, err
	}
	s := newSession(t, conn)
	if err := s.checkReplicationRole(ctx); err != nil {
		findings = append(findings, finding.FromError(err, t.String(), "see the server's log"))
	}
	for _, wanted := range tables {
		existing, err := s.describe(ctx, wanted.Name)
		if err != nil {
			return findings, err
		}
		if existing == nil {
			continue
		}
		for _, f := range existing.flaws(wanted) {
			findings = append(findings, finding.Finding{Severity: finding.Error, Subject: "target table " + wanted.Name.String(), Problem: f.problem, Fix: f.remedy})
		}
	}
	return findings, nil
}
