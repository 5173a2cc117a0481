package kafkalogin

import (
	"crypto/tls"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"redoline/e2e/fakeaws"
	"redoline/e2e/pki"
	"redoline/pkg/certs"
	"redoline/pkg/stop"
	"redoline/pkg/topics"
)

const password = "tiger-Zq9"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func cluster(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	c, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func secured(t *testing.T, l Login, brokers ...string) topics.Task {
	task := topics.Task{Name: "hr", Brokers: brokers}
	must(t, l.Secure(&task))
	return task
}

func wantStop(t *testing.T, err error, phrase string) {
	t.Helper()
	if !stop.Is(err) || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "Zq9") {
		t.Errorf("got %v, want a stop with %q and no password", err, phrase)
	}
}

func TestEachMechanismLogsInAndRotates(t *testing.T) {
	authority := pki.New(t)
	client := authority.Issue("capture")
	for _, mechanism := range []string{ScramSHA512, ScramSHA256, Plain} {
		c := cluster(t, kfake.TLS(authority.Mutual()), kfake.EnableSASL(), kfake.Superuser(strings.ToUpper(mechanism), "capture", password))
		file := filepath.Join(t.TempDir(), "login")
		task := secured(t, Login{Files: certs.Files{CA: authority.Cert, Cert: client.Cert, Key: client.Key}, SASL: mechanism, Password: "file:" + file}, c.ListenAddrs()...)
		wantStop(t, task.Reach(t.Context()), "secret file:"+file)
		must(t, os.WriteFile(file, []byte(password), 0o600))
		wantStop(t, task.Reach(t.Context()), "--kafka-user")
		must(t, os.WriteFile(file, []byte(`{"username": "capture", "password": "old-Zq9"}`), 0o600))
		wantStop(t, task.Reach(t.Context()), "cannot log in")
		must(t, os.WriteFile(file, []byte(`{"username": "capture", "password": "`+password+`"}`), 0o600))
		must(t, task.Reach(t.Context()))
		must(t, task.Create(t.Context()))
	}
}

func TestCertificatesAreCheckedAndRenewed(t *testing.T) {
	authority, trusted := pki.New(t), pki.New(t)
	c := cluster(t, kfake.TLS(authority.Mutual()))
	client := trusted.Issue("capture")
	task := secured(t, Login{Files: certs.Files{CA: trusted.Cert, Cert: client.Cert, Key: client.Key}}, c.ListenAddrs()...)
	wantStop(t, task.Reach(t.Context()), "--kafka-ca")
	wantStop(t, secured(t, Login{TLS: true}, c.ListenAddrs()...).Reach(t.Context()), "--kafka-ca")
	trusted.Replace(t, authority.Identity)
	wantStop(t, task.Reach(t.Context()), "--kafka-cert")
	client.Replace(t, authority.Issue("capture"))
	must(t, task.Reach(t.Context()))
	wantStop(t, secured(t, Login{}, c.ListenAddrs()...).Reach(t.Context()), "--kafka-tls")
}

func TestACertificateMustHoldTheAdvertisedName(t *testing.T) {
	authority := pki.New(t)
	c := cluster(t, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{authority.Issue("localhost").Certificate}}))
	task := secured(t, Login{Files: certs.Files{CA: authority.Cert}}, strings.Replace(c.ListenAddrs()[0], "127.0.0.1", "localhost", 1))
	wantStop(t, task.Reach(t.Context()), "advertises")
}

func TestARefusedLoginIsAStopOnlyAtTheStart(t *testing.T) {
	c := cluster(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "capture", password))
	task := secured(t, Login{SASL: Plain, User: "capture", Password: password}, c.ListenAddrs()...)
	must(t, task.Reach(t.Context()))
	c.ControlKey(int16(kmsg.SASLAuthenticate), func(r kmsg.Request) (kmsg.Response, error, bool) { //nolint:revive,staticcheck // The order is kfake's.
		c.KeepControl()
		answer := r.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		answer.ErrorCode = kerr.SaslAuthenticationFailed.Code
		return answer, nil, true
	})
	wantStop(t, task.Reach(t.Context()), "--kafka-password")
	if _, err := task.Describe(t.Context(), task.Changes()); err == nil || stop.Is(err) {
		t.Errorf("got %v, want an error after which a service tries again", err)
	}
}

func TestBadSettingsAreRefusedBeforeAnyConnection(t *testing.T) {
	for phrase, l := range map[string]Login{
		"in the clear":         {SASL: Plain, User: "u", Password: password},
		"no such mechanism":    {SASL: password},
		"needs a password":     {SASL: ScramSHA512, User: "u"},
		"serve only SCRAM":     {Password: password},
		"cannot be read":       {Files: certs.Files{CA: password}},
		"without its":          {Files: certs.Files{Key: "key.pem"}},
		"key cannot be used":   {Files: certs.Files{Cert: "-----BEGIN " + password}},
		"holds no PEM certifi": {Files: certs.Files{CA: os.DevNull}},
	} {
		wantStop(t, l.Secure(&topics.Task{Brokers: []string{"localhost", "[::1]:9092", "broker.test:9092"}}), phrase)
	}
	secured(t, Login{SASL: PlainUnencrypted, User: "u", Password: password}, "broker.test:9092")
	mechanism, err := Login{SASL: Plain, User: "u", Password: password}.mechanism([]string{"localhost:9092"})
	must(t, err)
	_, _, err = mechanism.Authenticate(t.Context(), "advertised.test:9092") // This only computes.
	wantStop(t, err, "in the clear")
}

func TestEachLoginToMSKHasKeysThatAreNotAboutToExpire(t *testing.T) {
	fakeaws.Start(t)
	fakeaws.GiveRole(t, 4*time.Minute)
	mechanism, err := Login{SASL: MSKIAM}.mechanism(nil)
	must(t, err)
	for login, keys := range []int{0, 1, 1} {
		_, payload, err := mechanism.Authenticate(t.Context(), "broker.test:9098") // This only computes.
		must(t, err)
		var signed struct {
			Credential string `json:"x-amz-credential"`
			Token      string `json:"x-amz-security-token"`
		}
		must(t, json.Unmarshal(payload, &signed))
		if !strings.HasPrefix(signed.Credential, fakeaws.RoleKey(keys)+"/") || signed.Token != fakeaws.RoleToken(keys) {
			t.Errorf("login %d has %+v, want %s", login, signed, fakeaws.RoleKey(keys))
		}
	}
}

func TestMSKGetsASignedRequestOverTLS(t *testing.T) {
	fakeaws.Start(t)
	authority := pki.New(t)
	c := cluster(t, kfake.TLS(&tls.Config{Certificates: authority.Mutual().Certificates}))
	payloads := make(chan []byte, 16)
	c.Control(func(r kmsg.Request) (kmsg.Response, error, bool) { //nolint:revive,staticcheck // The order is kfake's.
		c.KeepControl()
		switch r := r.(type) {
		case *kmsg.SASLHandshakeRequest:
			return r.ResponseKind(), nil, r.Mechanism == "AWS_MSK_IAM"
		case *kmsg.SASLAuthenticateRequest:
			payloads <- r.SASLAuthBytes
			return &kmsg.SASLAuthenticateResponse{Version: r.Version, SASLAuthBytes: []byte("{}")}, nil, true
		}
		return nil, nil, false
	})
	wantStop(t, secured(t, Login{SASL: MSKIAM}, c.ListenAddrs()...).Reach(t.Context()), "--kafka-ca")
	must(t, secured(t, Login{SASL: MSKIAM, Files: certs.Files{CA: authority.Cert}}, c.ListenAddrs()...).Reach(t.Context()))
	var signed struct {
		Action     string `json:"action"`
		Credential string `json:"x-amz-credential"`
	}
	must(t, json.Unmarshal(<-payloads, &signed))
	if signed.Action != "kafka-cluster:Connect" || !strings.HasPrefix(signed.Credential, fakeaws.AccessKey) || !strings.Contains(signed.Credential, fakeaws.Region) {
		t.Errorf("got %+v", signed)
	}
}
