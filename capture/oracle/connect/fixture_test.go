package connect

import (
	"context"
	"encoding/hex"
	"errors"
	"strings"
	"testing"

	"redoline/e2e/orasim/tns"
	"redoline/e2e/orasim/tns/tnstest"
	"redoline/pkg/stop"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func unhex(s string) []byte {
	b, err := hex.DecodeString(s)
	if err != nil {
		panic(err)
	}
	return b
}

// answering accepts the session's settings, and leaves the rest to answer.
func answering(answer tnstest.Session) tnstest.Session {
	return func(ctx context.Context, sql string, binds []tns.Bind) (tns.Result, error) {
		if sql == sessionSettings {
			return tns.Result{}, nil
		}
		return answer(ctx, sql, binds)
	}
}

// echo answers a query with its own text.
var echo = answering(func(_ context.Context, sql string, _ []tns.Bind) (tns.Result, error) {
	return tnstest.Value(tns.Varchar2, []byte(sql)), nil
})

func always(result func() tns.Result) tnstest.Session {
	return answering(func(context.Context, string, []tns.Bind) (tns.Result, error) { return result(), nil })
}

func tryOpen(t testing.TB, url string) (*Session, error) {
	t.Helper()
	source, err := Parse(url)
	check(t, err)
	s, err := source.Open(t.Context())
	if err == nil {
		t.Cleanup(s.Close)
	} else if strings.Contains(err.Error(), tnstest.Password) {
		t.Errorf("the password is in %q", err)
	}
	return s, err
}

func openServer(t testing.TB, server *tns.Server, options string) *Session {
	t.Helper()
	s, err := tryOpen(t, tnstest.URL(tnstest.Start(t, server))+options)
	check(t, err)
	return s
}

func open(t testing.TB, session tns.Session) *Session {
	t.Helper()
	return openServer(t, &tns.Server{Handler: tnstest.Shared(session)}, "")
}

func text(ctx context.Context, s *Session, sql string) (string, error) {
	return QueryRow(ctx, s, sql, (*Row).Text)
}

func wantStop(t *testing.T, err error, parts ...string) {
	t.Helper()
	e, ok := errors.AsType[*stop.Error](err)
	if !ok || Retryable(err) {
		t.Fatalf("got %v, want a stop", err)
	}
	for _, part := range parts {
		if !strings.Contains(e.Error(), part) {
			t.Errorf("%q lacks %q", e, part)
		}
	}
}
