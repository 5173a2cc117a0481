// Package tns is the server's side of Oracle's wire protocol, as far as an
// unmodified go-ora v2.9.0 speaks it. It knows no SQL: a [Handler] answers.
// It shows what that driver accepts, not that Oracle sends the same bytes.
//
// Values cross this package in Oracle's stored formats and are never
// converted. An empty value is NULL.
package tns

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// Handler admits clients. Its methods are called concurrently.
type Handler interface {
	// Password returns the user's password, or an error such as [ErrDenied].
	Password(Logon) (string, error)
	// Open starts a session, once the client has proved its password.
	Open(Logon) (Session, error)
}

// Logon is a client's request for a session.
type Logon struct {
	// User is in upper case, unless the client quoted it.
	User string
	// Service is the service name or SID, as the client spelled it.
	Service   string
	Privilege Privilege
	// Encrypted tells whether native encryption was negotiated.
	Encrypted bool
	// Drop cuts this client's connection. It can be called at any time.
	Drop func()
}

// Privilege is what a client logs on AS. It is empty for an ordinary user.
type Privilege string

// The privileges that a [Logon] tells apart.
const (
	SysDBA Privilege = "SYSDBA"
	SysASM Privilege = "SYSASM"
)

// Session serves one client, a call at a time. A context that it is given
// outlives the call, and ends when the client cancels or hangs up.
type Session interface {
	// Execute runs a statement. Array DML is a call for each set of binds.
	// Commit follows when the client asked for automatic commits.
	Execute(ctx context.Context, sql string, binds []Bind) (Result, error)
	Commit(ctx context.Context) error
	Rollback(ctx context.Context) error
	// Close is called once, however the connection ends, after every Rows and
	// File has been closed.
	Close()
}

// Bind is a bind variable. Binds come in the order of their placeholders: in
// SQL one for each occurrence, in PL/SQL one for each distinct name. The
// protocol does not say which are outputs; those arrive as NULL.
type Bind struct {
	Type Type
	// Size is the most bytes that the client takes back in an output.
	Size int
	// National marks text in AL16UTF16.
	National bool
	// Repeated marks a further occurrence of a named bind, which has no value of its own.
	Repeated bool
	Value    []byte
}

// Result is a statement's outcome.
type Result struct {
	// Columns and Rows are set for a query.
	Columns []Column
	Rows    Rows
	// Affected counts the rows that DML changed.
	Affected int
	// Out holds a PL/SQL block's outputs by position in the binds, from 0.
	// Each is in the type of its bind.
	Out map[int][]byte
}

// Column describes a column of a result.
type Column struct {
	Name string
	Type Type
	// Size is the most bytes in a value. Zero stands for the type's usual limit.
	Size             int
	Precision, Scale int
	// National marks NCHAR, NVARCHAR2 and NCLOB, whose values are AL16UTF16.
	National bool
	NotNull  bool
}

// Rows streams a query's result.
type Rows interface {
	// Next returns a value for each column, or io.EOF after the last row.
	// The row need only stay intact until the next call. On any other error
	// the client also loses the rows before it in the same fetch.
	Next(ctx context.Context) ([][]byte, error)
	// Close is called once, whether or not the rows were all read.
	Close()
}

// RowsOf returns rows that are all at hand.
func RowsOf(rows ...[][]byte) Rows { return &heldRows{rows} }

type heldRows struct{ rest [][][]byte }

func (r *heldRows) Next(context.Context) ([][]byte, error) {
	if len(r.rest) == 0 {
		return nil, io.EOF
	}
	row := r.rest[0]
	r.rest = r.rest[1:]
	return row, nil
}

func (*heldRows) Close() {}

// Files is implemented by a [Session] that serves BFILEs.
type Files interface {
	// OpenFile opens a file of a directory object. Oracle's errors are 22285
	// for an unknown or ungranted directory and 22288 for a missing file.
	OpenFile(ctx context.Context, directory, name string) (File, error)
}

// File is an open BFILE.
type File interface {
	io.ReaderAt
	io.Closer
	Size() (int64, error)
}

// Type is a data type's code on the wire.
type Type byte

// The data types. A RowID is its 10 stored bytes. A CLOB or BLOB is its whole
// content, and a CLOB's is in the database's character set. Text binds longer
// than 32,767 bytes arrive as LongVarchar.
const (
	Varchar2     Type = 1
	Number       Type = 2
	Long         Type = 8
	RowID        Type = 11
	Date         Type = 12
	Raw          Type = 23
	LongRaw      Type = 24
	LongVarchar  Type = 94
	Char         Type = 96
	BinaryFloat  Type = 100
	BinaryDouble Type = 101
	Clob         Type = 112
	Blob         Type = 113
	Timestamp    Type = 180
	TimestampTZ  Type = 181
	IntervalYM   Type = 182
	IntervalDS   Type = 183
	TimestampLTZ Type = 231
	Boolean      Type = 252
)

// Error is an ORA error. Any other error of a handler reaches the client as ORA-00600.
type Error struct {
	Code int
	Text string
}

func (e *Error) Error() string { return fmt.Sprintf("ORA-%05d: %s", e.Code, e.Text) }

// Errorf returns an [Error].
func Errorf(code int, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

var (
	// ErrDenied refuses a logon.
	ErrDenied error = &Error{1017, "invalid username/password; logon denied"}
	// ErrUnknownService is a listener's refusal of a service that it does not know.
	ErrUnknownService error = &Error{12514, "TNS:listener does not currently know of service requested in connect descriptor"}
	// ErrHangUp cuts the connection with no reply. Any call of a handler can return it.
	ErrHangUp = errors.New("hang up")
)

func asError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{600, "internal error code, arguments: [" + err.Error() + "]"}
}
