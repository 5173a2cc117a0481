// Package raise carries ORA errors out of the simulator's SQL code as panics.
//
// Nearly every step of parsing and evaluating can fail, and each failure ends the
// statement. They turn back into errors where a statement is handed in.
package raise

import "redoline/e2e/orasim/tns"

type raised struct{ err error }

// ORA raises an error with an Oracle code.
func ORA(code int, format string, args ...any) { If(tns.Errorf(code, format, args...)) }

// Unsupported refuses what Oracle may accept but the simulator does not.
func Unsupported(what string) { ORA(3001, "unimplemented feature: the simulator lacks %s", what) }

// If raises err unless it is nil.
func If(err error) {
	if err != nil {
		panic(raised{err})
	}
}

// Try runs f, and returns what it raises.
func Try(f func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case raised:
			err = r.err
		default:
			panic(r)
		}
	}()
	f()
	return nil
}
