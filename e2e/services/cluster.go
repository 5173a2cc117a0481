package services

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
)

// ClusterSize is the number of nodes in a [Cluster].
const ClusterSize = 3

// clusterJava makes a node small and quick to start.
var clusterJava = []string{"-Xmx320m", "-XX:+UseSerialGC", "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", shortRun}

//go:embed cluster.properties
var clusterSettings string

// Cluster is Kafka nodes that are each both broker and KRaft controller, and
// that each hold a replica of Kafka's own topics.
type Cluster []*Kafka

// Route is one client's way to every node. Kafka tells a client the addresses
// of the listener that it came in by, so proxies in front of that listener carry
// all of that client's traffic, and no other's.
type Route func(node int, listener string) (advertised string, err error)

// Routes are all the ways to a cluster's nodes, but for each node's Addr, which leads straight to it.
type Routes struct {
	// Replication is how the brokers reach each other.
	Replication Route
	// Quorum holds each node's way to the controllers.
	Quorum  [ClusterSize]Route
	Clients []Route
}

// StartCluster starts an empty cluster and returns once it serves transactions.
// ctx bounds the start alone; the caller must Stop the cluster.
func StartCluster(ctx context.Context, routes Routes) (Cluster, error) {
	listeners, err := routes.listeners()
	if err != nil {
		return nil, err
	}
	var cluster Cluster
	for node := range ClusterSize {
		k, err := newKafka(ctx, listeners[0].bound[node], clusterJava...)
		if err != nil {
			return nil, errors.Join(err, cluster.Stop())
		}
		cluster = append(cluster, k)
	}
	clusterID := newClusterID()
	group, ctx := errgroup.WithContext(ctx)
	for node, k := range cluster {
		group.Go(func() error { return k.create(ctx, k.formatter(clusterID, nodeSettings(node, listeners))) })
	}
	if err := group.Wait(); err != nil {
		return nil, errors.Join(err, cluster.Stop())
	}
	return cluster, nil
}

// listener is a route's addresses at each node.
type listener struct {
	name              string
	route             Route
	bound, advertised [ClusterSize]string
}

func quorumListener(node int) string { return fmt.Sprint("QUORUM", node%ClusterSize) }

// listeners returns first the one that has no route.
func (r Routes) listeners() ([]listener, error) {
	straight := func(_ int, addr string) (string, error) { return addr, nil }
	all := []listener{{name: "PLAINTEXT", route: straight}, {name: "REPLICATION", route: r.Replication}}
	for node, route := range r.Quorum {
		all = append(all, listener{name: quorumListener(node), route: route})
	}
	for i, route := range r.Clients {
		all = append(all, listener{name: fmt.Sprint("CLIENT", i), route: route})
	}
	ports, err := freePorts(ClusterSize * len(all))
	for i := 0; err == nil && i < len(ports); i++ {
		l, node := &all[i/ClusterSize], i%ClusterSize
		l.bound[node] = loopbackAddr(ports[i])
		l.advertised[node], err = l.route(node, l.bound[node])
	}
	return all, err
}

func nodeSettings(node int, listeners []listener) string {
	var bound, advertised, protocols, controllers, voters []string
	for _, l := range listeners {
		bound, advertised = append(bound, l.name+"://"+l.bound[node]), append(advertised, l.name+"://"+l.advertised[node])
		protocols = append(protocols, l.name+":PLAINTEXT")
		if l.name == quorumListener(node) {
			for other, addr := range l.advertised {
				voters = append(voters, fmt.Sprintf("%d@%s", other+1, addr))
			}
		}
	}
	// A node calls the others by the first of its controller listeners.
	for i := range ClusterSize {
		controllers = append(controllers, quorumListener(node+i))
	}
	list := func(items []string) string { return strings.Join(items, ",") }
	return clusterSettings + fmt.Sprintf(`node.id=%d
listeners=%s
advertised.listeners=%s
listener.security.protocol.map=%s
inter.broker.listener.name=REPLICATION
controller.listener.names=%s
controller.quorum.voters=%s
`, node+1, list(bound), list(advertised), list(protocols), list(controllers), list(voters))
}

// Addrs returns each node's Addr.
func (c Cluster) Addrs() (addrs []string) {
	for _, k := range c {
		addrs = append(addrs, k.Addr())
	}
	return addrs
}

// Stop ends the nodes and removes their data.
func (c Cluster) Stop() (err error) {
	for _, k := range c {
		err = errors.Join(err, k.Stop())
	}
	return err
}
