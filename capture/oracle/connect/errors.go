package connect

import (
	"cmp"
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sijms/go-ora/v2/network"

	"redoline/pkg/certs"
	"redoline/pkg/stop"
)

// The ORA errors that more than one package tells apart.
const (
	// NoSuchTable is also that of a table or view that is not granted.
	NoSuchTable = 942
	NoPrivilege = 1031
	// DefinitionChanged, UndoGone, LOBUndoGone and UnknownSCN are those of a query as of an SCN.
	DefinitionChanged = 1466
	UndoGone          = 1555
	LOBUndoGone       = 22924
	UnknownSCN        = 8181
	// BadPLSQL is also that of a package that is not granted.
	BadPLSQL = 6550
	// NotInPDB is that of what only the root of a container database may do.
	NotInPDB = 65040
)

// Error is an ORA error.
type Error struct {
	Code int
	// Message starts with the code, and has the server's lines joined into one.
	Message string
}

func (e *Error) Error() string { return e.Message }

// Code returns the number of the ORA error in err, or 0. A stop keeps its code.
func Code(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return 0
}

// HasCode reports whether err is an ORA error with any of the codes in its
// stack. The first is often only a wrapper of the cause.
func HasCode(err error, codes ...int) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.ContainsFunc(codes, func(code int) bool {
		return e.Code == code || strings.Contains(e.Message, fmt.Sprintf("ORA-%05d:", code))
	})
}

// lostError says that a server cannot be reached, or no longer.
type lostError struct {
	source *Source
	cause  error
}

func (e *lostError) Error() string { return e.source.String() + ": " + e.cause.Error() }
func (e *lostError) Unwrap() error { return e.cause }

// Retryable reports whether the same work may succeed later on a new session.
// What the failed call did to the old session is lost with it.
func Retryable(err error) bool {
	_, lost := errors.AsType[*lostError](err)
	return lost && !stop.Is(err)
}

// passing are the ORA errors that time or a new session cures.
var passing = slices.Concat(
	// The session was killed, cancelled or timed out.
	[]int{28, 31, 1012, 1013, 1041, 2396, 2399, 3113, 3114, 3135, 25402, 25408},
	// The instance is starting, stopping, restricted, only mounted, or behind on apply.
	[]int{1033, 1034, 1035, 1089, 1090, 1092, 1109, 1219, 1507, 3172, 16456, 27101},
	// The listener or the network.
	[]int{12152, 12170, 12500, 12505, 12514, 12516, 12518, 12519, 12520, 12521, 12526, 12527, 12528,
		12535, 12537, 12541, 12543, 12545, 12547, 12560, 12564, 12570, 12571, 12757},
	// The server is out of sessions, processes, memory or archive space.
	[]int{18, 20, 257, 604, 1001, 2391, 4021, 4030, 4031, 4036, 4068},
)

// asmAway says that ASM is down or a disk group not mounted, from deep in a stack.
var asmAway = []int{15001, 15055, 15064, 15077}

// stopError is a stop that an ORA error caused.
type stopError struct {
	stop *stop.Error
	ora  *Error
}

func (e *stopError) Error() string   { return e.stop.Error() }
func (e *stopError) Unwrap() []error { return []error{e.stop, e.ora} }

// refusedNegotiation matches the one ORA error that the driver gives only as text.
var refusedNegotiation = regexp.MustCompile(`^advanced negotiation error: .*: ora-(\d{1,5})$`)

// classify sorts an error of the driver.
func (s *Source) classify(err error, sql string) error {
	if m := refusedNegotiation.FindStringSubmatch(err.Error()); m != nil {
		code, _ := strconv.Atoi(m[1])
		err = network.NewOracleError(code)
	}
	if e, ok := errors.AsType[*network.OracleError](err); ok {
		_ = e.Error() // This fills in a message that the server left out.
		ora := &Error{Code: e.ErrCode, Message: strings.Join(strings.Fields(e.ErrMsg), " ")}
		if slices.Contains(passing, ora.Code) || HasCode(ora, asmAway...) {
			return &lostError{s, ora}
		}
		if problem, remedy := s.diagnose(ora, sql); problem != "" {
			return s.stopFor(ora, problem, remedy)
		}
		return ora
	}
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case (certs.Untrusted(err) || certs.Rejected(err)) && s.secrets.refusals.loggedOn.Load():
		// One side has been renewed before the other.
	case certs.Untrusted(err):
		return s.misconfigured(err.Error(), "give the issuer's certificate with ssl_ca or a wallet, and use the host name that is in the server's certificate")
	case certs.Rejected(err):
		return s.misconfigured(err.Error(), "give a client certificate that the server trusts, with ssl_cert and ssl_key, or in a wallet made by Oracle's tools with an RSA key")
	case notTLS, errors.Is(err, errCleartext):
		return s.misconfigured(err.Error(), "use the port of a TCPS listener whose instances are registered for TCPS")
	case errors.Is(err, errRedirectLoop):
		return s.misconfigured(err.Error(), "map each redirect to the listener that it names, with redirect=FROM=TO")
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("no answer in time: %w", err)
	case errors.Is(err, driver.ErrBadConn), errors.Is(err, io.EOF):
		// Wrapped, io.EOF could be taken for the end of a file or of a result.
		err = errHungUp
	}
	return &lostError{s, err}
}

var errHungUp = errors.New("the connection was lost")

func (s *Source) stopFor(ora *Error, problem, remedy string) error {
	return &stopError{&stop.Error{Subject: s.String(), Problem: problem + " (" + ora.Message + ")", Remedy: remedy}, ora}
}

// diagnose knows the errors that need an administrator. Trying a bad password
// again would lock the account.
func (s *Source) diagnose(ora *Error, sql string) (problem, remedy string) {
	user := s.User()
	switch ora.Code {
	case 1005, wrongPassword:
		remedy = "correct the user and password in the URL"
		if place := s.secrets.password.Place(); place != "" {
			remedy = "correct the password in " + place + ", or the user in the URL"
		}
		if s.privilege != "" {
			remedy += "; the user must also be in the password file: GRANT " + s.privilege + " TO " + user + ";"
		}
		return "the user name or the password is wrong", remedy
	case 28000:
		return "the account is locked", "ALTER USER " + user + " ACCOUNT UNLOCK;"
	case 28001:
		return "the password has expired", "set a new one with ALTER USER " + user + " IDENTIFIED BY, and put it in " + cmp.Or(s.secrets.password.Place(), "the URL")
	case 1045:
		return "the user may not log on", s.remedy(Grant{Privilege: "CREATE SESSION"})
	case 28009:
		return "SYS needs a privilege to log on", "use an account of its own, as in deploy/oracle"
	case 28040:
		return "the account has no password verifier that both sides accept", "set its password again, to give it a 12c verifier"
	case 12650, 12660:
		return "the URL and the server disagree on native encryption or integrity",
			"match the URL's encryption and data_integrity to the server's sqlnet.ora"
	case NoPrivilege, BadPLSQL:
		if grant, ok := s.grantFor(ora, sql); ok {
			return "the user lacks " + grant.String(), s.remedy(grant)
		}
	}
	return "", ""
}
