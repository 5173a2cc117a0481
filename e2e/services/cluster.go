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

// Route is one client's way to every broker. Kafka tells a client the addresses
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
func StartCluster(ctx context.Context, ways Routes) (_ Cluster, err error) {
	routes := append([]Route{ways.Replication}, ways.Clients...)
	perNode := 2 + len(routes)
	ports, err := freePorts(ClusterSize * perNode)
	if err != nil {
		return nil, err
	}
	var cluster Cluster
	defer func() {
		if err != nil {
			err = errors.Join(err, cluster.Stop())
		}
	}()
	var settings []string
	for node := range ClusterSize {
		own := ports[node*perNode:][:perNode]
		k, err := newKafka(ctx, own[0], own[1], clusterJava...)
		if err != nil {
			return nil, err
		}
		cluster = append(cluster, k)
		listeners, err := k.listenerSettings(node, routes, own[2:])
		if err != nil {
			return nil, err
		}
		settings = append(settings, fmt.Sprintf("%snode.id=%d\n%s", clusterSettings, node+1, listeners))
	}
	for node, route := range ways.Quorum {
		voters, err := cluster.voters(route)
		if err != nil {
			return nil, err
		}
		settings[node] += "controller.quorum.voters=" + voters + "\n"
	}
	clusterID := newClusterID()
	group, ctx := errgroup.WithContext(ctx)
	for node, k := range cluster {
		group.Go(func() error { return k.create(ctx, k.formatter(clusterID, settings[node])) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return cluster, nil
}

func (c Cluster) voters(route Route) (string, error) {
	var voters []string
	for node, k := range c {
		addr, err := route(node, k.controllerAddr)
		if err != nil {
			return "", err
		}
		voters = append(voters, fmt.Sprintf("%d@%s", node+1, addr))
	}
	return strings.Join(voters, ","), nil
}

// listenerSettings gives each route a listener. The first route is the brokers' own.
func (k *Kafka) listenerSettings(node int, routes []Route, ports []int) (string, error) {
	listeners, advertised, protocols := "PLAINTEXT://"+k.addr, "PLAINTEXT://"+k.addr, "PLAINTEXT:PLAINTEXT"
	for i, route := range routes {
		addr := loopbackAddr(ports[i])
		front, err := route(node, addr)
		if err != nil {
			return "", err
		}
		listeners += fmt.Sprintf(",ROUTE%d://%s", i, addr)
		advertised += fmt.Sprintf(",ROUTE%d://%s", i, front)
		protocols += fmt.Sprintf(",ROUTE%d:PLAINTEXT", i)
	}
	return fmt.Sprintf(`listeners=%s,CONTROLLER://%s
advertised.listeners=%s
listener.security.protocol.map=%s,CONTROLLER:PLAINTEXT
inter.broker.listener.name=ROUTE0
`, listeners, k.controllerAddr, advertised, protocols), nil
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
