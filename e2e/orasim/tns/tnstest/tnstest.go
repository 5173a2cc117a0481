// Package tnstest runs a [tns.Server] for a test, answered by a function.
package tnstest

import (
	"context"
	"net"
	"testing"

	"redoline/e2e/orasim/tns"
)

// The one account of a [Handler].
const (
	User     = "SCOTT"
	Password = "tiger-Xq7"
)

// Start serves on loopback until the test ends, and returns the address.
func Start(t testing.TB, server *tns.Server) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- server.Serve(ctx, l) }()
	t.Cleanup(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return l.Addr().String()
}

// URL returns the URL of User at an address.
func URL(address string) string {
	return "oracle://" + User + ":" + Password + "@" + address + "/ORCL"
}

// Handler admits User, to the session that it returns.
type Handler func(tns.Logon) (tns.Session, error)

// Password implements [tns.Handler].
func (Handler) Password(l tns.Logon) (string, error) {
	if l.User != User {
		return "", tns.ErrDenied
	}
	return Password, nil
}

// Open implements [tns.Handler].
func (h Handler) Open(l tns.Logon) (tns.Session, error) { return h(l) }

// Shared returns a handler whose clients all get one session.
func Shared(s tns.Session) Handler {
	return func(tns.Logon) (tns.Session, error) { return s, nil }
}

// Session answers statements, and has no transactions.
type Session func(ctx context.Context, sql string, binds []tns.Bind) (tns.Result, error)

// Execute implements [tns.Session].
func (s Session) Execute(ctx context.Context, sql string, binds []tns.Bind) (tns.Result, error) {
	return s(ctx, sql, binds)
}

// Commit implements [tns.Session].
func (Session) Commit(context.Context) error { return nil }

// Rollback implements [tns.Session].
func (Session) Rollback(context.Context) error { return nil }

// Close implements [tns.Session].
func (Session) Close() {}

// Value returns a result of one value.
func Value(t tns.Type, v []byte) tns.Result {
	return tns.Result{Columns: []tns.Column{{Name: "V", Type: t}}, Rows: tns.RowsOf([][]byte{v})}
}

// Generate returns a result whose row i, from 0, is made by next.
func Generate(columns []tns.Column, next func(ctx context.Context, i int) ([][]byte, error)) tns.Result {
	return tns.Result{Columns: columns, Rows: &generated{next: next}}
}

type generated struct {
	next func(context.Context, int) ([][]byte, error)
	made int
}

func (g *generated) Next(ctx context.Context) ([][]byte, error) {
	g.made++
	return g.next(ctx, g.made-1)
}

func (*generated) Close() {}
