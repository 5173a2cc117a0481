package secret

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"redoline/e2e/fakeaws"
	"redoline/pkg/stop"
)

func expect(t *testing.T, s *Secret, want Login) {
	t.Helper()
	if got, err := s.Read(t.Context()); err != nil || got != want {
		t.Errorf("%s: got %#v (%v), want %#v", s, got, err, want)
	}
}

func TestForms(t *testing.T) {
	t.Setenv("REDOLINE_TEST_SECRET", " in the environment ")
	for text, want := range map[string]string{
		"env:REDOLINE_TEST_SECRET": " in the environment ", "tiger": "tiger", "file": "file", "a:b": "a:b", "text:file:x": "file:x", `{"a":1}`: `{"a":1}`,
	} {
		expect(t, Parse(text), Login{Password: want})
	}
	if _, err := At("tiger"); err == nil || strings.Contains(err.Error(), "tiger") {
		t.Errorf("a password in the place of a place: %v", err)
	}
}

func TestAFileRotates(t *testing.T) {
	path := filepath.Join(t.TempDir(), "password")
	s := Parse("file:" + path)
	write := func(content string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, content := range []string{"\n", `{"pass": "Zq9"}`, `{"password": ["Zq9"]}`, strings.Repeat("Zq9", largest)} {
		write(content)
		if _, err := s.Read(t.Context()); !stop.Is(err) || strings.Contains(err.Error(), "Zq9") {
			t.Errorf("%.20q: got %v, want a stop that quotes nothing", content, err)
		}
	}
	write("first\r\n")
	expect(t, s, Login{Password: "first"})
	write("") // Half written.
	expect(t, Parse("file:"+path), Login{Password: "first"})
	write("{second")
	expect(t, s, Login{Password: "{second"})

	if s.Accepted("scott"); !s.MayRecover("scott") || s.MayRecover("adams") {
		t.Error("a login by one account counts for another, or not for itself")
	}
	fixed := Text("tiger")
	if fixed.Accepted("scott"); fixed.MayRecover("scott") {
		t.Error("a fixed password is expected to change")
	}
}

func TestSecretsManagerRotates(t *testing.T) {
	manager := fakeaws.Start(t)
	const id = "arn:aws:secretsmanager:us-west-2:111122223333:secret:rds!cluster-1"
	source := &managed{id: id}
	s := &Secret{place: "aws-secret:" + id, fetch: source.fetch}
	if _, err := s.Read(t.Context()); !stop.Is(err) || !strings.Contains(err.Error(), "ResourceNotFoundException") {
		t.Errorf("got %v, want a stop with the cause", err)
	}
	for _, step := range []struct {
		value string
		want  Login
	}{
		{`{"engine": "postgres", "port": 5432, "username": "app", "password": "fir\"st"}`, Login{"app", `fir"st`}},
		{"second", Login{Password: "second"}},
		{"", Login{Password: "second"}},
	} {
		manager.Put(id, step.value)
		source.stale = time.Time{}
		expect(t, s, step.want)
	}
	calls := len(manager.Signatures())
	source.stale = time.Now().Add(time.Hour)
	expect(t, s, Login{Password: "second"})
	if all := manager.Signatures(); len(all) != calls || !strings.Contains(all[0], "/us-west-2/secretsmanager/") {
		t.Errorf("want %d calls, signed for the ARN's region: %q", calls, all)
	}
	manager.Put("prod/hr", "third")
	expect(t, Parse("aws-secret:prod/hr"), Login{Password: "third"})
}

func TestKeysAreRenewedOnlyWhenTheyAreAboutToExpire(t *testing.T) {
	manager := fakeaws.Start(t)
	fakeaws.GiveRole(t, 4*time.Minute, 20*time.Minute)
	manager.Put("prod/hr", "tiger")
	source := &managed{id: "prod/hr"}
	for call, keys := range []int{0, 1, 1} {
		if _, err := source.ask(t.Context()); err != nil {
			t.Fatal(err)
		}
		if got := manager.Signatures()[call]; !strings.Contains(got, "Credential="+fakeaws.RoleKey(keys)+"/") {
			t.Errorf("call %d is signed %s, want by %s", call, got, fakeaws.RoleKey(keys))
		}
	}
}

func TestAnRDSTokenIsSignedForTheHostsRegion(t *testing.T) {
	fakeaws.Start(t)
	for host, region := range map[string]string{"hr.cluster-c1.us-east-2.rds.amazonaws.com": "us-east-2", "db.test": fakeaws.Region} {
		token, err := new(AWS).RDSToken(t.Context(), host, 5432, "app") // This only computes.
		address, query, _ := strings.Cut(token, "?")
		fields, _ := url.ParseQuery(query)
		if err != nil || strings.TrimSuffix(address, "/") != host+":5432" || fields.Get("DBUser") != "app" ||
			!strings.HasSuffix(fields.Get("X-Amz-Credential"), "/"+region+"/rds-db/aws4_request") {
			t.Errorf("got %s (%v)", token, err)
		}
	}
}

func FuzzNothingShowsAValue(f *testing.F) {
	for _, text := range []string{"Zq9", `{"password": "Zq9"}`, `{"Zq9": 1}`, `{"password": {"Zq9": 1}}`, `{"password": Zq9}`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		login, err := decode(text)
		if err == nil && login.Password == "" {
			t.Errorf("%q gives an empty password", text)
		}
		login.User = ""
		if shown := fmt.Sprintf("%v %+v %v %#v", err, login, Text(text), Text(text)); strings.Contains(shown, "Zq9") {
			t.Errorf("%q shows as %s", text, shown)
		}
	})
}
