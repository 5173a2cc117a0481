package pglogin

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"redoline/e2e/fakeaws"
	"redoline/e2e/pki"
	"redoline/pkg/stop"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve starts a server that asks for a password over TLS, as RDS does for a
// token, and refuses the password "old". It passes on the others.
func serve(t *testing.T, config *tls.Config) (address string, passwords <-chan string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	given := make(chan string, 1)
	admit := func(conn net.Conn) {
		defer conn.Close()
		defer io.Copy(io.Discard, conn) //nolint:errcheck // Closing first could lose the last words.
		_, _ = io.CopyN(io.Discard, conn, 8)
		_, _ = conn.Write([]byte("S"))
		secure := tls.Server(conn, config)
		backend := pgproto3.NewBackend(secure, secure)
		hello, _ := backend.ReceiveStartupMessage()
		if startup, ok := hello.(*pgproto3.StartupMessage); !ok {
			return
		} else if _, sent := startup.Parameters[passwordFrom]; sent {
			t.Error("the server was sent " + passwordFrom)
		}
		backend.Send(&pgproto3.AuthenticationCleartextPassword{})
		_ = backend.Flush()
		answer, _ := backend.Receive()
		if answer, ok := answer.(*pgproto3.PasswordMessage); ok && answer.Password != "old" {
			given <- answer.Password
			backend.Send(&pgproto3.AuthenticationOk{})
			backend.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
		} else {
			backend.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "28P01"})
		}
		_ = backend.Flush()
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go admit(conn)
		}
	}()
	return listener.Addr().String(), given
}

// dial returns a function that connects, and gives the remedy for a failure.
func dial(t *testing.T, url string) func() string {
	config, login, err := Parse("--target", url)
	must(t, err)
	return func() string {
		conn, err := login.Connect(t.Context(), config)
		if err != nil {
			return fmt.Sprint(err, "\n", login.Remedy(err))
		}
		_ = conn.Close(t.Context())
		return "connected"
	}
}

func TestEverythingIsReadAgainForEachConnection(t *testing.T) {
	for _, mode := range []string{"verify-full", "verify-ca"} {
		authority, trusted := pki.New(t), pki.New(t)
		address, passwords := serve(t, authority.Mutual())
		client, file := trusted.Issue("app"), filepath.Join(t.TempDir(), "password")
		must(t, os.WriteFile(file, []byte("old"), 0o600))
		connect := dial(t, fmt.Sprintf("postgres://app@%s/hr?sslmode=%s&sslrootcert=%s&sslcert=%s&sslkey=%s&password_from=file:%s",
			address, mode, trusted.Cert, client.Cert, client.Key, file))
		expect := func(phrase string) {
			t.Helper()
			if got := connect(); !strings.Contains(got, phrase) {
				t.Fatalf("%s: got %s, want %s", mode, got, phrase)
			}
		}
		expect("as sslrootcert in --target")
		trusted.Replace(t, authority.Identity)
		expect("as sslcert and sslkey in --target")
		client.Replace(t, authority.Issue("app"))
		expect("correct the user and password in --target")
		must(t, os.WriteFile(file, []byte("new\n"), 0o600))
		if expect("connected"); <-passwords != "new" {
			t.Error("the server got another password")
		}
	}
}

func TestEachConnectionHasANewIAMToken(t *testing.T) {
	fakeaws.Start(t)
	fakeaws.GiveRole(t, 4*time.Minute)
	authority := pki.New(t)
	address, tokens := serve(t, &tls.Config{Certificates: authority.Mutual().Certificates})
	connect := dial(t, "postgres://app@"+address+"/hr?password_from=aws-iam&sslmode=verify-full&sslrootcert="+authority.Cert)
	token := func() string {
		if got := connect(); got != "connected" {
			t.Fatal(got)
		}
		return <-tokens
	}
	// The first keys are about to expire, and the second are kept.
	var last string
	for _, keys := range []int{0, 1, 1} {
		last = token()
		for _, want := range []string{address, "DBUser=app", "X-Amz-Signature=", "X-Amz-Credential=" + fakeaws.RoleKey(keys), "X-Amz-Security-Token=" + fakeaws.RoleToken(keys)} {
			if !strings.Contains(last, want) {
				t.Errorf("got %s, want %s in it", last, want)
			}
		}
	}
	// A token is dated to the second.
	for deadline := time.Now().Add(time.Minute); token() == last; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the token is kept")
		}
	}
}

func TestAServerThatIsDownIsNamedOnce(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	config, login, err := Parse("--source", "postgres://app@"+listener.Addr().String()+"/hr?sslmode=prefer")
	must(t, err)
	if _, err = login.Connect(t.Context(), config); strings.Count(Problem(err), "refused") != 1 {
		t.Errorf("got %s", Problem(err))
	}
}

func TestUnsafeURLsAreRefused(t *testing.T) {
	root, key := pki.New(t).Cert, filepath.Join(t.TempDir(), "key.pem")
	_, private, _ := ed25519.GenerateKey(nil)
	der, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	must(t, os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600))
	for options, phrase := range map[string]string{
		"password_from=aws-iam":                              "verify-full",
		"password_from=aws-iam&sslmode=disable":              "verify-full",
		"password_from=aws-iam&sslmode=require":              "verify-full",
		"password_from=aws-iam&sslmode=verify-full&host=a,b": "one host",
		"password_from=Zq9":                                  "file:PATH",
		"sslrootcert=" + root:                                "would accept any server",
		"sslmode=allow&sslrootcert=" + root:                  "would accept any server",
		"sslmode=Zq9":                                        "its sslmode is not",
		"sslmode=verify-full&sslrootcert=Zq9":                "sslrootcert cannot be read",
		"sslmode=verify-full&sslrootcert=" + key:             "sslrootcert holds no certificate",
		"sslcert=" + root:                                    "only one of sslcert and sslkey",
		"sslcert=" + root + "&sslkey=" + key:                 "not a certificate and its key",
		"connect_timeout=Zq9":                                "its connect_timeout",
		"port=Zq9":                                           "not a PostgreSQL URL",
	} {
		_, _, err := Parse("--target", "postgres://app:Zq9@db.test/hr?"+options)
		if !stop.Is(err) || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "Zq9") {
			t.Errorf("%s: got %v, want a stop with %q and no password", options, err, phrase)
		}
	}
}
