// Package fakeaws points the AWS SDK, in a test and in the programs that it
// starts, at a Secrets Manager and a role on loopback, with made-up credentials.
package fakeaws

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// The made-up identity.
const (
	AccessKey = "AKIDFAKE"
	SecretKey = "fake-signing-key"
	Region    = "eu-north-1"
)

// Manager answers GetSecretValue.
type Manager struct {
	mu         sync.Mutex
	secrets    map[string]string
	signatures []string
}

// Start replaces all of the environment's AWS settings until the test ends.
func Start(t testing.TB) *Manager {
	m := &Manager{secrets: map[string]string{}}
	server := httptest.NewServer(http.HandlerFunc(m.serve))
	t.Cleanup(server.Close)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": server.URL, "AWS_REGION": Region,
		"AWS_ACCESS_KEY_ID": AccessKey, "AWS_SECRET_ACCESS_KEY": SecretKey,
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	return m
}

// GiveRole replaces the fixed keys of [Start] by a role's, served as to a
// task of ECS. The nth keys are named [RoleKey](n), and have lives[n] left when
// they are handed out. Later ones have an hour.
func GiveRole(t testing.TB, lives ...time.Duration) {
	var issued atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		n, life := int(issued.Add(1)-1), time.Hour
		if n < len(lives) {
			life = lives[n]
		}
		_ = json.NewEncoder(w).Encode(struct {
			AccessKey              string `json:"AccessKeyId"`
			SecretAccessKey, Token string
			Expiration             time.Time
		}{RoleKey(n), SecretKey, RoleToken(n), time.Now().Add(life)})
	}))
	t.Cleanup(server.Close)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", server.URL)
}

// RoleKey is the access key of a role's nth keys.
func RoleKey(n int) string { return "ASIAFAKE" + strconv.Itoa(n) }

// RoleToken is their session token.
func RoleToken(n int) string { return "fake-session-" + strconv.Itoa(n) }

// Put sets a secret's value. An empty one deletes it.
func (m *Manager) Put(id, value string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.secrets[id] = value
}

// Signatures returns the Authorization header of each call so far.
func (m *Manager) Signatures() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.signatures
}

func (m *Manager) serve(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.signatures = append(m.signatures, r.Header.Get("Authorization"))
	var request struct {
		ID string `json:"SecretId"`
	}
	err := json.NewDecoder(r.Body).Decode(&request)
	if err != nil || r.Header.Get("X-Amz-Target") != "secretsmanager.GetSecretValue" || m.secrets[request.ID] == "" {
		http.Error(w, `{"__type": "ResourceNotFoundException", "message": "No such secret."}`, http.StatusBadRequest)
		return
	}
	_ = json.NewEncoder(w).Encode(struct{ SecretString string }{m.secrets[request.ID]})
}
