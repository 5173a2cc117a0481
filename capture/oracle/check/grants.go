package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/database"
	"redoline/capture/oracle/logfile"
	"redoline/pkg/finding"
)

// commonViews are read whatever the reader. The scripts in deploy/oracle grant the same.
var commonViews = []string{
	"V$DATABASE", "V$DATABASE_INCARNATION", "V$INSTANCE", "V$CONTAINERS", "V$PDB_INCARNATION", "V$PARAMETER",
	"V$THREAD", "V$LOG", "V$STANDBY_LOG", "V$LOGFILE", "V$ARCHIVED_LOG", "GV$TRANSACTION", "GV$SESSION", "DBA_2PC_PENDING",
	"DBA_SUPPLEMENTAL_LOGGING", "DBA_LOG_GROUPS", "DBA_LOG_GROUP_COLUMNS",
	"DBA_TABLES", "DBA_EXTERNAL_TABLES", "DBA_OBJECTS", "DBA_TAB_COLS", "DBA_INDEXES", "DBA_CONSTRAINTS", "DBA_CONS_COLUMNS",
	"DBA_PART_TABLES", "DBA_PART_KEY_COLUMNS", "DBA_SUBPART_KEY_COLUMNS", "DBA_TAB_PARTITIONS", "DBA_TAB_SUBPARTITIONS",
	"DBA_LOBS", "DBA_LOB_PARTITIONS", "DBA_TABLESPACES", "DBA_ENCRYPTED_COLUMNS", "DBA_POLICIES",
}

func (c *checker) commonGrants(ctx context.Context) (err error) {
	if c.rds, err = database.IsRDS(ctx, c.session); err != nil {
		return err
	}
	return c.needViews(ctx, commonViews...)
}

func (c *checker) needViews(ctx context.Context, views ...string) error {
	for _, view := range views {
		granted, err := c.session.CanSelect(ctx, view)
		if err != nil && connect.Code(err) != codeNotStarted {
			return err
		}
		if err == nil && !granted {
			c.ungranted = true
			c.lacks(connect.Grant{Privilege: "SELECT", Object: view})
		}
	}
	return nil
}

func (c *checker) lacks(grant connect.Grant) {
	c.report(finding.Error, c.Source.String(), "the user lacks "+grant.String(), c.statement(grant))
}

func (c *checker) statement(grant connect.Grant) string {
	statement := grant.Statement(c.Source.User(), c.rds)
	if c.inRoot {
		statement += " -- in CDB$ROOT"
	}
	return statement
}

func (c *checker) readerGrants(ctx context.Context) error {
	if c.Reader == Binary {
		if c.Files != nil || c.ASM != nil {
			return nil // With ASM, a log outside it is reported when it is opened.
		}
		logs, err := database.Logs(ctx, c.session, c.id, database.LogFilter{FromSCN: c.id.CurrentSCN - 1})
		if err == nil && slices.ContainsFunc(logs, func(l database.Log) bool { return slices.ContainsFunc(l.Paths(), logfile.InASM) }) {
			return nil // The want of --asm is reported when a log is opened.
		}
		return c.needViews(ctx, "DBA_DIRECTORIES")
	}
	return c.mining(ctx)
}

// probedAtOnce tables are tried in one statement, and one by one only if that fails.
const probedAtOnce = 50

// tableGrants tries a read AS OF an SCN of each table for which capture may need one.
func (c *checker) tableGrants(ctx context.Context, tables []subject, scn uint64) error {
	tables = slices.DeleteFunc(tables, func(t subject) bool { return !c.Loads && len(deferredObstacles(t)) == 0 })
	for some := range slices.Chunk(tables, probedAtOnce) {
		var reads []string
		for _, t := range some {
			reads = append(reads, "SELECT 1 AS one FROM "+asOf(t, scn)+" WHERE 1 = 0")
		}
		granted, err := c.session.CanSelect(ctx, "("+strings.Join(reads, " UNION ALL ")+")")
		if c.session.Broken() {
			return err
		}
		for i := 0; !granted && i < len(some); i++ {
			if err := c.tableGrant(ctx, some[i], scn); err != nil {
				return err
			}
		}
	}
	return nil
}

func asOf(t subject, scn uint64) string {
	return fmt.Sprintf("%s AS OF SCN %d", connect.Table(t.FullName()), scn)
}

func (c *checker) tableGrant(ctx context.Context, t subject, scn uint64) error {
	need := "a load needs"
	if len(deferredObstacles(t)) > 0 {
		need = "capture needs for values that the log does not hold"
	}
	granted, err := c.session.CanSelect(ctx, asOf(t, scn))
	if code := connect.Code(err); granted || code == connect.DefinitionChanged || code == connect.UnknownSCN {
		return nil // Those errors come only to a user who has the grants.
	}
	if err != nil {
		return err
	}
	c.report(finding.Error, t.FullName().String(), "the user cannot read it AS OF an SCN, which "+need,
		c.statement(connect.Grant{Privilege: "SELECT, FLASHBACK", Object: connect.Table(t.FullName())}))
	return nil
}
