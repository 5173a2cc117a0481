package services

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// These variables name running servers for tests to share. They differ from the
// product's own, so that a shell set up for real work never lends it to tests.
const (
	KafkaVariable  = "REDOLINE_TEST_KAFKA"
	TargetVariable = "REDOLINE_TEST_TARGET"
)

const (
	statementTimeout = time.Minute
	// Leaves room for suffixes within PostgreSQL's 63 bytes for a name.
	longestNameStem = 24
)

// private holds the servers that this test binary started, each on first use.
var (
	private Pair
	inMain  bool

	privateKafka = sync.OnceValues(func() (addr string, err error) {
		if private.Kafka, err = StartKafka(context.Background()); err != nil {
			return "", err
		}
		return private.Kafka.Addr(), nil
	})
	privatePostgres = sync.OnceValues(func() (url string, err error) {
		if private.Postgres, err = StartPostgres(context.Background()); err != nil {
			return "", err
		}
		return private.Postgres.URL(), nil
	})
)

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Main runs a package's tests, stops the servers that Broker and Database
// started for them, and returns the exit status.
//
//	func TestMain(m *testing.M) { os.Exit(services.Main(m)) }
func Main(m *testing.M) int {
	inMain = true
	status := m.Run()
	if err := private.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return max(status, 1)
	}
	return status
}

// Broker returns the address of a broker that other tests use too, so topics
// should be named after TaskName. A test that kills its broker uses StartKafka.
func Broker(t testing.TB) string {
	t.Helper()
	return sharedServer(t, KafkaVariable, privateKafka)
}

// Database returns the URL of a new, empty database that is dropped when the
// test ends. A test that kills its server uses StartPostgres.
func Database(t testing.TB) string {
	t.Helper()
	home := sharedServer(t, TargetVariable, privatePostgres)
	database, err := url.Parse(home)
	if err != nil || database.Scheme == "" {
		t.Fatalf("%s must be a postgres:// URL", TargetVariable)
	}
	name := TaskName(t)
	quoted := pgx.Identifier{name}.Sanitize()
	if err := execute(home, "CREATE DATABASE "+quoted+" TEMPLATE template0"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		// Not WITH (FORCE): an ordinary role is refused that while autovacuum is at work.
		disconnect := "SELECT pg_terminate_backend(pid) FROM pg_stat_activity" +
			" WHERE usename = current_user AND datname = '" + name + "'"
		if err := execute(home, disconnect, "DROP DATABASE "+quoted); err != nil {
			t.Error(err)
		}
	})
	database.Path = "/" + name
	return database.String()
}

// TaskName returns a name that no other call returns. It recalls the test's
// name in lower-case letters, digits and underscores, so it suits a task, a
// topic or an SQL identifier.
func TaskName(t testing.TB) string {
	stem := notInName.ReplaceAllString(strings.ToLower(t.Name()), "_")
	return stem[:min(len(stem), longestNameStem)] + "_" + strings.ToLower(rand.Text()[:10])
}

func sharedServer(t testing.TB, variable string, startPrivate func() (string, error)) string {
	t.Helper()
	// Checked either way, or the omission would show only outside `make test`.
	if !inMain {
		t.Fatal("this package's TestMain must call services.Main, which stops the servers")
	}
	if given := os.Getenv(variable); given != "" {
		return given
	}
	started, err := startPrivate()
	if err != nil {
		t.Fatal(err)
	}
	return started
}

// execute has a context of its own, because a test's has ended before cleanup.
func execute(url string, statements ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), statementTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}
