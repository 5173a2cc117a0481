package connect

import (
	"context"
	"errors"
	"fmt"
	"time"

	goora "github.com/sijms/go-ora/v2"
)

// logoffTimeout bounds the goodbye to a server that may be gone.
const logoffTimeout = 2 * time.Second

var errDiscarded = errors.New("the session has ended")

// Session is one session of a server, for one goroutine at a time. When the
// context of a call ends, the call returns at once and the session is broken.
type Session struct {
	source *Source
	socket *socket
	conn   *goora.Connection
	broken bool
}

// Source returns where the session came from, to open more.
func (s *Session) Source() *Source { return s.source }

// Broken reports whether the session can no longer be used.
func (s *Session) Broken() bool { return s.broken }

// Close logs off. It can be called again.
func (s *Session) Close() {
	if !s.broken && s.conn != nil {
		timer := time.AfterFunc(logoffTimeout, s.socket.close)
		_ = guard(s.conn.Close) // The server cleans up after a session that just vanishes.
		timer.Stop()
	}
	s.discard()
}

func (s *Session) discard() {
	s.broken = true
	s.socket.close()
}

// Exec runs a statement or a PL/SQL block, and commits.
func (s *Session) Exec(ctx context.Context, sql string, args ...Arg) error {
	return s.statement(ctx, sql, func(stmt *goora.Stmt) error {
		_, err := stmt.Exec(driverValues(args))
		return err
	})
}

func (s *Session) statement(ctx context.Context, sql string, run func(*goora.Stmt) error) error {
	return s.explainRefusal(ctx, sql, s.withCursor(ctx, sql, run))
}

// withCursor closes the cursor that run uses, unless the session is lost with it.
func (s *Session) withCursor(ctx context.Context, sql string, run func(*goora.Stmt) error) error {
	stmt := goora.NewStmt(sql, s.conn)
	err := s.call(ctx, sql, func() error { return run(stmt) })
	if !s.broken {
		// The statement's outcome stands. If this fails, the next call says so.
		_ = s.call(ctx, "", stmt.Close)
	}
	return err
}

// call runs driver code. The driver is given no context, since it cannot
// interrupt a fetch, and races with itself when it interrupts anything else.
func (s *Session) call(ctx context.Context, sql string, f func() error) error {
	if err := ctx.Err(); err != nil {
		s.discard() // A cursor or a file may be left open.
		return err
	}
	if s.broken {
		return &lostError{s.source, errDiscarded}
	}
	release := context.AfterFunc(ctx, s.socket.close)
	err := guard(f)
	if !release() {
		s.discard()
		return ctx.Err()
	}
	if own, ok := errors.AsType[callerError](err); ok {
		return own.error
	}
	if err == nil {
		return nil
	}
	err = s.source.classify(err, sql)
	// After a time-out the late reply would be taken for that of the next call.
	if Code(err) == 0 || Retryable(err) {
		s.discard()
	}
	return err
}

// callerError carries an error through call that is not the driver's, and
// leaves the session sound.
type callerError struct{ error }

// guard turns a panic of the driver, which trusts the server's bytes, into an error.
func guard(f func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case callerPanic:
			panic(cause.value)
		default:
			err = fmt.Errorf("the driver failed: %v", cause)
		}
	}()
	return f()
}

// callerPanic carries a panic of the caller's own code past guard.
type callerPanic struct{ value any }

// callBack runs the caller's code from inside a call.
func callBack(f func() error) error {
	defer func() {
		if cause := recover(); cause != nil {
			panic(callerPanic{cause})
		}
	}()
	if err := f(); err != nil {
		return callerError{err}
	}
	return nil
}
