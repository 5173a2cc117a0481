// Package registry gives Avro schemas their ids, and serves them to stock
// deserializers through the read side of Confluent's registry API.
package registry

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/linkedin/goavro/v2"
	"github.com/twmb/franz-go/pkg/sr"

	"redoline/pkg/stop"
	"redoline/schemas"
)

// Registry assigns ids. The zero Registry derives each from the schema's text.
type Registry struct {
	remote  *sr.Client
	address string
}

// Remote returns a registry that takes its ids from the server at rawURL,
// which may hold a user and password.
func Remote(rawURL string) (Registry, error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Registry{}, &stop.Error{
			Subject: "--schema-registry", Problem: "it is not an http or https URL",
			Remedy: "write it as https://user:password@host:8081", Misconfigured: true,
		}
	}
	var options []sr.ClientOpt
	if u.User != nil {
		password, _ := u.User.Password()
		options = append(options, sr.BasicAuth(u.User.Username(), password))
		u.User = nil
	}
	client, err := sr.NewClient(append(options, sr.URLs(u.String()))...)
	return Registry{client, u.String()}, err
}

// Register returns schema with its id and its subject, which is named by the
// topic and the record, as a topic holds records of many types.
func (r Registry) Register(ctx context.Context, topic string, schema schemas.Named) (schemas.Schema, error) {
	s := schemas.Schema{Subject: topic + "-" + schema.Name, Text: schema.Text}
	if _, err := goavro.NewCodec(s.Text); err != nil {
		return s, fmt.Errorf("the Avro schema of %s is not valid: %w", schema.Name, err)
	}
	if r.remote == nil {
		sum := sha256.Sum256([]byte(s.Text))
		s.ID = schemas.ID(max(binary.BigEndian.Uint32(sum[:])>>1, 1))
		return s, nil
	}
	id, err := r.remote.RegisterSchema(ctx, s.Subject, sr.Schema{Schema: s.Text}, -1, -1)
	if err != nil {
		remedy := "check --schema-registry, and that the registry is up and lets this user register schemas"
		if refusal, ok := errors.AsType[*sr.ResponseError](err); ok && refusal.StatusCode == http.StatusConflict {
			remedy = "set the subject's compatibility to NONE in the registry, and start again"
		}
		return s, &stop.Error{Subject: "schema registry " + r.address, Problem: fmt.Sprintf("cannot register %s: %v", s.Subject, err), Remedy: remedy}
	}
	s.ID = schemas.ID(id)
	return s, nil
}
