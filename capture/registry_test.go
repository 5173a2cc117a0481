package capture_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/linkedin/goavro/v2"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"redoline/capture"
	"redoline/pkg/topics"
	"redoline/schemas"
	"redoline/schemas/registry"
)

// everyKind makes capture write every kind of record.
var everyKind = []event{
	insert("a", "small"), insert("a", strings.Repeat("y", 1_000_000)), commit("a"),
	{action: alters, xid: "b", after: textTable("notes", "text")}, commit("b"),
	{action: gaps, xid: "c", text: "NOLOGGING"}, commit("c"),
}

// wantReadable decodes every record as a stock client does, knowing only the registry's URL.
func (r *rig) wantReadable(url string) {
	client, err := sr.NewClient(sr.URLs(url))
	r.must(err)
	kinds := map[schemas.Kind]bool{}
	for _, topic := range []string{r.task.Changes(), r.task.State()} {
		cursor, err := r.task.Read(topic, 0)
		r.must(err)
		defer cursor.Close()
		for next, end := int64(0), r.extent(topic).End; next < end; {
			records, err := cursor.Poll(r.ctx)
			r.must(err)
			for _, record := range records {
				if next = record.Offset + 1; !record.Attrs.IsControl() && record.Value != nil {
					r.decode(client, record.Value)
					kinds[schemas.Kind(topics.KindOf(record))] = true
				}
			}
		}
	}
	if len(kinds) != len(schemas.ControlKinds)+1 {
		r.Fatalf("only these kinds were written: %v", kinds)
	}
}

func (r *rig) decode(client *sr.Client, value []byte) {
	id, body, err := new(sr.ConfluentHeader).DecodeID(value)
	r.must(err)
	schema, err := client.SchemaByID(r.ctx, id)
	r.must(err)
	codec, err := goavro.NewCodec(schema.Schema)
	r.must(err)
	if _, rest, err := codec.NativeFromBinary(body); err != nil || len(rest) > 0 {
		r.Fatalf("%d bytes are left of a record of %s; error %v", len(rest), schema.Schema, err)
	}
}

func TestCaptureServesTheSchemasOfEarlierRuns(t *testing.T) {
	r := onKafka(t)
	r.must(r.run(&script{log: everyKind}))
	s, mux := r.service(&script{log: everyKind}), http.NewServeMux()
	s.Schemas = &registry.Server{}
	s.Schemas.Mount(mux)
	server := httptest.NewServer(mux)
	defer server.Close()
	r.must(r.finish(r.ctx, s))
	r.wantReadable(server.URL)
}

func (r *rig) withRegistry(source capture.Source, remote *srfake.Registry) *capture.Service {
	r.Cleanup(remote.Close)
	s := r.service(source)
	var err error
	s.Registry, err = registry.Remote(remote.URL())
	r.must(err)
	return s
}

func TestIdsComeFromARemoteRegistryThroughAnOutage(t *testing.T) {
	r, remote := onKafka(t), srfake.New()
	s := r.withRegistry(&script{log: everyKind}, remote)
	var failures atomic.Int64
	atRecord(s, schemas.KindChange, 1, func() { failures.Store(2) })
	remote.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		away := failures.Add(-1) >= 0
		if away {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return away
	})
	r.must(r.finish(r.ctx, s))
	r.wantReadable(remote.URL())
	if lines, _ := r.published(); len(lines) != 4 {
		t.Fatalf("published %q", lines)
	}
}

func TestARegistryThatIsAwayAtTheStartIsAStop(t *testing.T) {
	r, remote := onKafka(t), srfake.New()
	remote.Intercept(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(http.StatusBadGateway); return true })
	r.wantStop(r.finish(r.ctx, r.withRegistry(&script{}, remote)), "check --schema-registry")
}

func TestAnIdThatIsTakenIsAStop(t *testing.T) {
	r := onKafka(t)
	r.must(r.finish(r.ctx, r.withRegistry(&script{}, srfake.New())))
	other := srfake.New()
	_, _, err := other.RegisterSchema("other", sr.Schema{Schema: `"string"`})
	r.must(err)
	r.wantStop(r.finish(r.ctx, r.withRegistry(&script{log: everyKind}, other)), "already that of another schema")
}
