package services_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"redoline/e2e/services"
)

func TestMain(m *testing.M) { os.Exit(services.Main(m)) }

func TestKafkaKeepsACommittedTransactionAcrossKill(t *testing.T) {
	t.Parallel()
	broker, err := services.StartKafka(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, broker.Stop()) })
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()

	topic := services.TaskName(t)
	producer, err := kgo.NewClient(kgo.SeedBrokers(broker.Addr()), kgo.TransactionalID(topic))
	must(t, err)
	defer producer.Close()
	_, err = kadm.NewClient(producer).CreateTopic(ctx, 1, 1, nil, topic)
	must(t, err)
	must(t, producer.BeginTransaction())
	must(t, producer.ProduceSync(ctx, &kgo.Record{Topic: topic, Value: []byte("kept")}).FirstErr())
	must(t, producer.EndTransaction(ctx, kgo.TryCommit))

	must(t, broker.Kill())
	if broker.Running() {
		t.Fatal("the broker is running after Kill")
	}
	must(t, broker.Restart(ctx))

	consumer, err := kgo.NewClient(kgo.SeedBrokers(broker.Addr()), kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	must(t, err)
	defer consumer.Close()
	fetches := consumer.PollFetches(ctx)
	must(t, fetches.Err())
	if records := fetches.Records(); len(records) != 1 || string(records[0].Value) != "kept" {
		t.Errorf("read %v after the restart, want the one committed record", records)
	}
}

func TestPostgresKeepsACommitAcrossKill(t *testing.T) {
	t.Parallel()
	server, err := services.StartPostgres(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	_, err = connect(t, server.URL()).Exec(t.Context(), "CREATE TABLE kept AS SELECT 7 AS n")
	must(t, err)

	must(t, server.Kill())
	must(t, server.Restart(t.Context()))

	var n int
	must(t, connect(t, server.URL()).QueryRow(t.Context(), "SELECT n FROM kept").Scan(&n))
	if n != 7 {
		t.Errorf("read %d after the restart, want 7", n)
	}
}

func TestDatabaseIsOwnedByAnOrdinaryRole(t *testing.T) {
	t.Parallel()
	var superuser, owner bool
	must(t, connect(t, services.Database(t)).QueryRow(t.Context(), `
		SELECT rolsuper, datdba = r.oid FROM pg_roles r, pg_database
		WHERE rolname = current_user AND datname = current_database()`).Scan(&superuser, &owner))
	if superuser || !owner {
		t.Errorf("superuser = %t and owner = %t, want false and true", superuser, owner)
	}
}

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
