package check

import (
	"context"
	"slices"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/database"
	"redoline/pkg/finding"
)

// LogMiner gives these to a user who may call it, when it has not been started.
const codeNotStarted, codeNoSession = 1306, 1307

// mining looks for LogMiner's grants where it will run: in the root, if the user may go there.
func (c *checker) mining(ctx context.Context) error {
	if err := c.needViews(ctx, "V$DATAFILE", "V$TABLESPACE"); err != nil {
		return err
	}
	if err := database.CheckTracking(ctx, c.session, c.id); err != nil {
		c.failed(c.Source.String(), err)
	}
	s, err := c.Source.Open(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	defer func(own *connect.Session) { c.session, c.inRoot = own, false }(c.session)
	c.session = s
	if c.inRoot, err = database.EnterRoot(ctx, s, c.id.Container); c.inRoot {
		err = c.needViews(ctx, "V$THREAD", "V$LOG", "V$LOGFILE", "V$ARCHIVED_LOG")
	}
	if err != nil {
		return err
	}
	return c.minerGrants(ctx)
}

func (c *checker) minerGrants(ctx context.Context) error {
	held, err := connect.Query(ctx, c.session, "SELECT PRIVILEGE FROM SESSION_PRIVS", (*connect.Row).Text)
	if err != nil {
		return err
	}
	for _, privilege := range []string{"LOGMINING", "SELECT ANY TRANSACTION"} {
		if !slices.Contains(held, privilege) {
			c.lacks(connect.Grant{Privilege: privilege})
		}
	}
	switch err := c.session.Exec(ctx, "BEGIN DBMS_LOGMNR.END_LOGMNR; END;"); connect.Code(err) {
	case codeNoSession, connect.NoPrivilege: // The second is the want of LOGMINING.
	case connect.NotInPDB:
		c.report(finding.Error, c.Source.String(), "this release mines only in CDB$ROOT, where the user may not go",
			"connect as a common user with SET CONTAINER and the grants of deploy/oracle, each with CONTAINER=ALL; or use --reader binary")
		return nil
	case connect.BadPLSQL:
		c.lacks(connect.Grant{Privilege: "EXECUTE", Object: "DBMS_LOGMNR"})
	default:
		if err != nil {
			return err
		}
	}
	if !slices.Contains(held, "LOGMINING") {
		return nil // Without it the view is refused, whether or not it is granted.
	}
	return c.needViews(ctx, "V$LOGMNR_CONTENTS", "V$LOGMNR_LOGS")
}
