package consumer_test

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kfake"

	"redoline/pkg/consumer"
	"redoline/pkg/topics"
	"redoline/schemas"
)

// This prints the rows that a task has published so far.
func Example() {
	ctx := context.Background()
	brokers, stopBroker := brokerWithNotes()
	defer stopBroker()

	now := make(chan struct{})
	close(now)
	var stored consumer.Bookmark // Zero the first time.
	reader, err := consumer.Open(ctx, consumer.Config{
		Task: topics.Task{Name: "notes", Brokers: brokers}, Start: consumer.After(stored), Until: now,
	})
	must(err)
	defer reader.Close()

	var images schemas.Images
	for {
		transaction, err := reader.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		}
		must(err)
		for change, err := range transaction.Changes(ctx) {
			must(err)
			if change.Alteration == nil {
				must(change.Decode(&images))
				fmt.Printf("%s %s: %s\n", change.Op, change.Table.Name, images.After[0].Bytes())
			}
		}
		stored = reader.Bookmark() // Store it together with the transaction's effects.
		fmt.Println("commit at", transaction.Position, "and go on at offset", stored.Offset)
	}
	// Output:
	// insert app.notes: hello
	// insert app.notes: world
	// commit at 97 and go on at offset 2
}

func brokerWithNotes() (brokers []string, stop func()) {
	cluster := kfake.MustCluster(kfake.NumBrokers(1))
	w := newWriter(context.Background(), "notes", cluster.ListenAddrs()...)
	defer w.client.Close()
	w.transaction("a", "hello", "world")
	return cluster.ListenAddrs(), cluster.Close
}
