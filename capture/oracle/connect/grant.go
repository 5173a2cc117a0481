package connect

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	goora "github.com/sijms/go-ora/v2"
)

// Grant is a privilege that an account needs.
type Grant struct {
	Privilege string
	// Object is as a query names it, such as V$LOG or "HR"."JOBS". It is empty
	// for a system privilege.
	Object string
}

func (g Grant) String() string {
	if g.Object == "" {
		return g.Privilege
	}
	return g.Privilege + " on " + g.Object
}

var (
	sysObject = regexp.MustCompile(`^(?:SYS\.)?((?:G?V\$|DBA_|DBMS_|REDACTION_)[\w$#]+|\w+\$)$`)
	viewStart = regexp.MustCompile(`^(G?V)\$`)
)

// Statement returns the SQL that gives the privilege to a user. On Amazon RDS,
// the objects of SYS are granted through a procedure.
func (g Grant) Statement(user string, rds bool) string {
	if g.Object == "" {
		return fmt.Sprintf("GRANT %s TO %s;", g.Privilege, user)
	}
	object := g.Object
	if m := sysObject.FindStringSubmatch(object); m != nil {
		name := viewStart.ReplaceAllString(m[1], "${1}_$$") // V$LOG is only a synonym.
		if rds {
			return fmt.Sprintf("EXEC rdsadmin.rdsadmin_util.grant_sys_object('%s', %s, '%s');", name, Literal(strings.Trim(user, `"`)), g.Privilege)
		}
		object = "SYS." + name
	}
	return fmt.Sprintf("GRANT %s ON %s TO %s;", g.Privilege, object, user)
}

func (s *Source) remedy(grants ...Grant) string {
	var plain, rds []string
	for _, g := range grants {
		plain, rds = append(plain, g.Statement(s.User(), false)), append(rds, g.Statement(s.User(), true))
	}
	if slices.Equal(plain, rds) {
		return strings.Join(plain, " ")
	}
	return strings.Join(plain, " ") + " or on Amazon RDS: " + strings.Join(rds, " ")
}

var (
	undeclaredPackage = regexp.MustCompile(`PLS-00201: [^']*'(?:SYS\.)?(DBMS_\w+)`)
	queriedObject     = regexp.MustCompile(`(?i)\b(?:FROM|JOIN)\s+((?:"[^"]+"|[\w$#]+)(?:\.(?:"[^"]+"|[\w$#]+))?)`)
)

// grantFor works out what an ORA-01031 or ORA-06550 asks for.
func (s *Source) grantFor(ora *Error, sql string) (Grant, bool) {
	if m := undeclaredPackage.FindStringSubmatch(ora.Message); m != nil {
		return Grant{"EXECUTE", m[1]}, true
	}
	switch upper, objects := strings.ToUpper(sql), objectsOf(sql); {
	case ora.Code != NoPrivilege:
	case sql == "" && s.privilege != "":
		return Grant{Privilege: s.privilege}, true
	case strings.Contains(upper, "LOGMNR"):
		return Grant{Privilege: "LOGMINING"}, true
	case strings.Contains(upper, "SET CONTAINER"):
		return Grant{Privilege: "SET CONTAINER"}, true
	case len(objects) > 0 && strings.Contains(upper, " AS OF "):
		return Grant{"SELECT, FLASHBACK", objects[0]}, true
	case len(objects) > 0:
		return Grant{"SELECT", objects[0]}, true
	}
	return Grant{}, false
}

// objectsOf lists the tables and views that follow a FROM or a JOIN.
func objectsOf(sql string) (objects []string) {
	for _, m := range queriedObject.FindAllStringSubmatch(sql, -1) {
		object := m[1]
		if !strings.Contains(object, `"`) {
			object = strings.ToUpper(object)
		}
		if object != "DUAL" && !slices.Contains(objects, object) {
			objects = append(objects, object)
		}
	}
	return objects
}

// explainRefusal turns ORA-00942, which names nothing, into a stop that does.
func (s *Session) explainRefusal(ctx context.Context, sql string, err error) error {
	ora, ok := err.(*Error) //nolint:errorlint // A wrapped one is not about this statement.
	if !ok || ora.Code != NoSuchTable {
		return err
	}
	objects := objectsOf(sql)
	if len(objects) > 1 {
		objects = slices.DeleteFunc(objects, func(object string) bool { return Code(s.probe(ctx, object)) != NoSuchTable })
	}
	if len(objects) == 0 {
		return err
	}
	var grants []Grant
	for _, object := range objects {
		grants = append(grants, Grant{"SELECT", object})
	}
	return s.source.stopFor(ora, strings.Join(objects, ", ")+" is missing, or not granted to "+s.source.User(), s.source.remedy(grants...))
}

// CanSelect reports whether the user can query a table or view, named as in SQL.
func (s *Session) CanSelect(ctx context.Context, object string) (bool, error) {
	err := s.probe(ctx, object)
	if code := Code(err); code == NoSuchTable || code == NoPrivilege {
		return false, nil
	}
	return err == nil, err
}

func (s *Session) probe(ctx context.Context, object string) error {
	sql := "SELECT 1 FROM " + object + " WHERE 1 = 0"
	return s.withCursor(ctx, sql, func(stmt *goora.Stmt) error {
		setPrefetch(s.conn, 1)
		_, err := stmt.Query(nil)
		return err
	})
}
