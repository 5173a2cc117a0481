package postgres

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"redoline/capture/preview"
	"redoline/pkg/finding"
	"redoline/pkg/mapping"
	"redoline/pkg/pglogin"
	"redoline/pkg/pgsql"
	"redoline/pkg/stop"
	"redoline/pkg/table"
)

const (
	notOwner   = "only its owner may add it to a publication"
	unreadable = "the user may not read all its rows"
)

func ownerRemedy(name table.Name, user string) string {
	return fmt.Sprintf("grant the role that owns %s to %s", pgsql.Table(name), pgsql.Quote(user))
}

func readRemedy(name table.Name, user string) string {
	return fmt.Sprintf("GRANT SELECT ON %s TO %s; and if it has row security, ALTER ROLE %[2]s BYPASSRLS;", pgsql.Table(name), pgsql.Quote(user))
}

// mendedIn holds, by major version, the first release that loses no changes of a
// table that joins a publication while it is being written.
var mendedIn = map[int]int{14: 140019, 15: 150014, 16: 160010, 17: 170006}

// Check tests whether the database is ready to be the source. It also returns
// the task's tables, as far as they can be told.
func (d *Database) Check(ctx context.Context) (findings []finding.Finding, targets []*table.Table) {
	err := d.with(ctx, func(conn *pgx.Conn) error {
		tables, err := d.readSelected(ctx, conn)
		if err != nil {
			return err
		}
		if findings, err = d.inspect(ctx, conn, tables); err != nil {
			return err
		}
		if !finding.HasError(findings) {
			sender, err := d.connectSender(ctx, nil)
			if err != nil {
				return err
			}
			pglogin.HangUp(sender)
		}
		all, err := d.Rules.MapAll(definitions(tables))
		for _, t := range all {
			at := slices.IndexFunc(tables, func(f *facts) bool { return f.name() == t.Source.Name })
			targets, findings = append(targets, t.Target), append(findings, checkMapping(t, tables[at])...)
		}
		return err
	})
	if err != nil {
		findings = append(findings, finding.FromError(err, d.String(), "run the check again"))
	}
	return findings, targets
}

// checkMapping reports the old values that a mapping needs, and the log lacks.
func checkMapping(t *mapping.Table, f *facts) (findings []finding.Finding) {
	severity, problem := finding.Error, "its mapping needs the old values of "+strings.Join(t.Logged, ", ")+" in every update and delete"
	if len(t.Logged) == 0 {
		severity, problem = finding.Warning, "an update that brings a row into its mapping's filter needs every column, and is a gap without them"
	}
	for _, p := range f.Parts {
		if p.holdsRows() && !p.Full && (len(t.Logged) > 0 || t.LogAll) {
			findings = append(findings, finding.Finding{
				Severity: severity, Subject: "table " + p.Name.String(), Problem: problem, Fix: fullIdentity(p.Name),
			})
		}
	}
	return findings
}

func fullIdentity(name table.Name) string {
	return "ALTER TABLE " + pgsql.Table(name) + " REPLICA IDENTITY FULL;"
}

// CheckWholeRows reports the tables whose updates can lack a value, for a target that needs whole rows.
func (d *Database) CheckWholeRows(ctx context.Context) (findings []finding.Finding, err error) {
	err = d.with(ctx, func(conn *pgx.Conn) error {
		tables, err := d.readSelected(ctx, conn)
		if err != nil {
			return err
		}
		all, err := d.Rules.MapAll(definitions(tables))
		for _, t := range all {
			f := tables[slices.IndexFunc(tables, func(f *facts) bool { return f.name() == t.Source.Name })]
			toasted := slices.IndexFunc(t.Target.Columns, func(c table.Column) bool { return mayBeToasted(c.Type) && !slices.Contains(t.Target.Key, c.Name) })
			for _, p := range f.Parts {
				if p.holdsRows() && !p.Full && toasted >= 0 {
					findings = append(findings, finding.Finding{
						Severity: finding.Warning, Subject: "table " + p.Name.String(), Fix: fullIdentity(p.Name),
						Problem: "an update that leaves a large value alone, as of " + t.Target.Columns[toasted].Name + ", has a placeholder in its place",
					})
				}
			}
		}
		return err
	})
	return findings, err
}

// mayBeToasted goes by the types that are made for large values. A wide row can have others moved out too.
func mayBeToasted(t table.Type) bool {
	const inlineCharacters = 500
	return t.Kind == table.Bytes || t.Kind == table.Native && t.Native != "uuid" && t.Enum == (table.Enum{}) ||
		(t.Kind == table.Text || t.Kind == table.Char) && (t.Length == 0 || t.Length > inlineCharacters)
}

const serverSQL = `SELECT current_setting('wal_level'), pg_is_in_recovery(), current_user, current_database(), to_regrole('rds_replication') IS NOT NULL,
	(SELECT rolsuper OR rolreplication FROM pg_roles WHERE rolname = current_user) OR coalesce(pg_has_role(to_regrole('rds_replication'), 'USAGE'), false),
	has_database_privilege(current_database(), 'CREATE'), current_setting('max_slot_wal_keep_size') <> '-1',
	current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots),
	current_setting('max_wal_senders')::int - (SELECT count(*) FROM pg_stat_replication)`

func (d *Database) inspect(ctx context.Context, conn *pgx.Conn, tables []*facts) (findings []finding.Finding, err error) {
	var (
		level, user, database                          string
		standby, managed, replicates, creates, bounded bool
		slots, senders                                 int
		version                                        = serverVersion(conn)
	)
	if err := conn.QueryRow(ctx, serverSQL).Scan(&level, &standby, &user, &database, &managed, &replicates, &creates, &bounded, &slots, &senders); err != nil {
		return nil, err
	}
	report := func(wrong bool, severity finding.Severity, problem, fix string) {
		if wrong {
			findings = append(findings, finding.Finding{Severity: severity, Subject: d.String(), Problem: problem, Fix: fix})
		}
	}
	levelFix, roleFix := "ALTER SYSTEM SET wal_level = logical; and restart the server", "ALTER ROLE "+pgsql.Quote(user)+" REPLICATION;"
	if managed {
		levelFix, roleFix = "set rds.logical_replication to 1 in the parameter group, and reboot", "GRANT rds_replication TO "+pgsql.Quote(user)+";"
	}
	report(level != "logical", finding.Error, "its wal_level is "+level, levelFix)
	report(standby, finding.Error, "it is a standby, where no publication can be made", "give the primary's URL")
	report(!replicates, finding.Error, "the user may not read the log", roleFix)
	report(!creates, finding.Error, "the user may not make a publication", fmt.Sprintf("GRANT CREATE ON DATABASE %s TO %s;", pgsql.Quote(database), pgsql.Quote(user)))
	report(min(slots, senders) < 2, finding.Warning, "a task needs a replication slot and a WAL sender, and a second of each while a load begins",
		"raise max_replication_slots and max_wal_senders, and restart the server")
	report(!bounded, finding.Warning, "while capture is down, its slot keeps WAL until the disk is full", "ALTER SYSTEM SET max_slot_wal_keep_size = '100GB'; SELECT pg_reload_conf(); (or what the disk can spare)")
	report(version < mendedIn[version/10000], finding.Warning, "this release can lose changes to a table that joins a task which is under way", "install the latest minor release")
	if err := d.checkUnawaited(ctx, conn); stop.Is(err) {
		findings = append(findings, finding.FromError(err, "", ""))
	} else if err != nil {
		return nil, err
	}
	for _, f := range tables {
		for _, flaw := range f.flaws(version) {
			findings = append(findings, finding.FromError(flaw, "", ""))
		}
		found, err := d.inspectTable(ctx, conn, f, user)
		if err != nil {
			return nil, err
		}
		findings = append(findings, found...)
	}
	return findings, nil
}

// standbyName is a word of synchronous_standby_names.
var standbyName = regexp.MustCompile(`"(?:[^"]|"")*"|[^\s,()"]+`)

// checkUnawaited refuses a server that would take capture for a synchronous standby.
// Its commits would wait for Kafka, and for good where capture waits to see them.
func (d *Database) checkUnawaited(ctx context.Context, conn *pgx.Conn) error {
	var standbys, own string
	if err := conn.QueryRow(ctx, "SELECT current_setting('synchronous_standby_names'), current_setting('application_name')").Scan(&standbys, &own); err != nil {
		return err
	}
	for _, name := range standbyName.FindAllString(standbys, -1) {
		if name == "*" || name == `"*"` || strings.EqualFold(name, own) || strings.EqualFold(name, pgsql.Quote(own)) {
			return d.refuse("its synchronous_standby_names has "+name+", which takes in capture, so its commits would wait for capture in place of a standby",
				"list only the standbys there, each by its name")
		}
	}
	return nil
}

func (d *Database) inspectTable(ctx context.Context, conn *pgx.Conn, f *facts, user string) (findings []finding.Finding, err error) {
	report := func(severity finding.Severity, p *part, problem, fix string) {
		findings = append(findings, finding.Finding{Severity: severity, Subject: "table " + p.Name.String(), Problem: problem, Fix: fix})
	}
	if len(f.Generated) > 0 {
		report(finding.Warning, &f.Parts[0], "its generated columns are not in the log, and are left out: "+strings.Join(f.Generated, ", "),
			"add them to the target's table as generated columns")
	}
	members := f.members()
	for i := range f.Parts {
		var (
			p           = &f.Parts[i]
			owns, reads bool
			owner       string
		)
		err := conn.QueryRow(ctx, `SELECT pg_has_role(relowner, 'USAGE'), relowner::regrole::text,
			has_table_privilege(oid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE') AND NOT row_security_active(oid) FROM pg_class WHERE oid = $1`, p.OID).Scan(&owns, &owner, &reads)
		switch {
		case err != nil:
			return nil, err
		case !owns && slices.Contains(members, p):
			report(finding.Error, p, notOwner, fmt.Sprintf("GRANT %s TO %s;", owner, pgsql.Quote(user)))
		case !reads && d.Loads && p.holdsRows():
			report(finding.Error, p, unreadable, readRemedy(p.Name, user))
		}
	}
	return findings, nil
}

// Describe implements [preview.Source].
func (d *Database) Describe(ctx context.Context, forLoad bool) (described preview.Description, err error) {
	err = d.with(ctx, func(conn *pgx.Conn) error {
		tables, err := d.readSelected(ctx, conn)
		if described.Definitions = definitions(tables); err == nil {
			described.Names, _, err = d.listTables(ctx, conn)
		}
		for i := 0; forLoad && err == nil && i < len(tables); i++ {
			var design *table.Design
			design, err = readDesign(ctx, conn, described.Definitions[i])
			described.Designs = append(described.Designs, design)
		}
		if forLoad && err == nil {
			described.Strays, err = readStrays(ctx, conn, tables, described.Designs)
		}
		return err
	})
	return described, d.explain(err)
}
