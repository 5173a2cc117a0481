// Package embedded runs a Kafka-compatible broker inside the calling process, so
// that the demo needs no Java.
//
// The broker is not durable: its recovery can show an uncommitted transaction as
// committed. So it never sees the same data twice, and crash tests use real
// Kafka. It is a package apart so that only the demo links it.
package embedded

import (
	"errors"
	"fmt"
	"os"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Broker is a single broker on a free loopback port.
type Broker struct {
	cluster *kfake.Cluster
	dir     string
}

// Start starts an empty broker. The caller must Stop it.
func Start() (*Broker, error) {
	// Without a folder, every record would stay in memory.
	dir, err := os.MkdirTemp("", "redoline-broker-")
	if err != nil {
		return nil, err
	}
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DataDir(dir))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the embedded broker: %w", err), os.RemoveAll(dir))
	}
	return &Broker{cluster: cluster, dir: dir}, nil
}

// Addr is the broker's host:port.
func (b *Broker) Addr() string { return b.cluster.ListenAddrs()[0] }

// Stop ends the broker and removes its data.
func (b *Broker) Stop() error {
	b.cluster.Close()
	return os.RemoveAll(b.dir)
}
