package connect

import (
	"database/sql/driver"

	goora "github.com/sijms/go-ora/v2"
)

// Arg is a bind, given by position. There is none for a decimal or a time,
// which the driver encodes wrongly: pass those as text, to TO_NUMBER or TO_DATE.
type Arg struct{ value driver.Value }

// Text binds a VARCHAR2.
func Text(s string) Arg { return Arg{s} }

// Int binds a NUMBER.
func Int(n int64) Arg { return Arg{n} }

// Uint binds a NUMBER, such as an SCN.
func Uint(n uint64) Arg { return Arg{n} }

// Bytes binds a RAW.
func Bytes(b []byte) Arg { return Arg{b} }

// OutInt binds an OUT NUMBER of a PL/SQL block.
func OutInt(n *int64) Arg { return Arg{goora.Out{Dest: n}} }

// InOutInt binds an IN OUT NUMBER of a PL/SQL block.
func InOutInt(n *int64) Arg { return Arg{goora.Out{Dest: n, In: true}} }

// OutBytes binds an OUT RAW of at most size bytes.
func OutBytes(b *[]byte, size int) Arg { return Arg{goora.Out{Dest: b, Size: size}} }

func driverValues(args []Arg) []driver.Value {
	values := make([]driver.Value, len(args))
	for i, arg := range args {
		values[i] = arg.value
	}
	return values
}
