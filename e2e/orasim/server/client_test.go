package server_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/network"

	"redoline/e2e/orasim/script"
	"redoline/e2e/orasim/server"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantORA(t *testing.T, err error, code int) {
	t.Helper()
	var ora *network.OracleError
	if !errors.As(err, &ora) || ora.ErrCode != code {
		t.Fatalf("got %v, want ORA-%05d", err, code)
	}
}

// client runs scripts on connections that last for the test. In a script, the
// comment "-- = a|b; c|d" gives the rows of the queries since the last such comment.
type client struct {
	t      *testing.T
	runner *script.Runner
	output strings.Builder
}

func connect(t *testing.T, url string) *client {
	c := &client{t: t, runner: script.NewRunner(url)}
	c.runner.Output = &c.output
	c.runner.OnComment = func(_ context.Context, comment string) error {
		want, isExpectation := strings.CutPrefix(comment, "=")
		if !isExpectation {
			return nil
		}
		if got := c.take(); got != strings.TrimSpace(want) {
			return fmt.Errorf("got %s", got)
		}
		return nil
	}
	t.Cleanup(func() { _ = c.runner.Close() })
	return c
}

func (c *client) take() string {
	defer c.output.Reset()
	return strings.NewReplacer("\t", "|", "\n", "; ").Replace(strings.TrimSuffix(c.output.String(), "\n"))
}

func (c *client) try(text string) error { return c.runner.Run(c.t.Context(), text) }

// run returns the rows of the script's last queries.
func (c *client) run(format string, args ...any) string {
	c.t.Helper()
	must(c.t, c.try(fmt.Sprintf(format, args...)))
	return c.take()
}

func (c *client) want(query, want string) {
	c.t.Helper()
	if got := c.run("%s", query); got != want {
		c.t.Fatalf("%s\n got %s\nwant %s", query, got, want)
	}
}

// session returns one connection, for what needs binds.
func session(t testing.TB, url string) *sql.Conn {
	db := sql.OpenDB(goora.NewConnector(url))
	conn, err := db.Conn(t.Context())
	must(t, err)
	t.Cleanup(func() { _ = errors.Join(conn.Close(), db.Close()) })
	return conn
}

func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.sql")
	must(t, err)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			must(t, err)
			must(t, connect(t, server.ForTest(t, server.Options{}).URL()).try(string(text)))
		})
	}
}
