package main

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"redoline/e2e/services"
)

// kafka is three brokers, with links between them.
type kafka struct {
	cluster services.Cluster
	// replication leads to each broker from the others, and quorum from each to every controller.
	replication brokerLinks
	quorum      [services.ClusterSize]brokerLinks
}

// start also gives each client its links.
func (k *kafka) start(ctx context.Context, n *network, clients []*service) (err error) {
	routes := services.Routes{Replication: n.route(&k.replication, 0)}
	for node := range routes.Quorum {
		routes.Quorum[node] = n.route(&k.quorum[node], 0)
	}
	for _, s := range clients {
		routes.Clients = append(routes.Clients, n.route(&s.kafka, latency))
	}
	k.cluster, err = services.StartCluster(ctx, routes)
	return err
}

// peerLinks returns those without which a node has no followers, and no part in the quorum.
func (k *kafka) peerLinks(node int) []*link {
	links := []*link{k.replication[node]}
	for other := range k.cluster {
		if other != node {
			links = append(links, k.quorum[node][other], k.quorum[other][node])
		}
	}
	return links
}

// leader returns the node that leads the changes topic, in the opinion of the one asked.
func (k *kafka) leader(ctx context.Context, asked int) (node int, known bool) {
	client, err := kgo.NewClient(kgo.SeedBrokers(k.cluster[asked].Addr()))
	if err != nil {
		return 0, false
	}
	defer client.Close()
	sleep(ctx, 200*time.Millisecond) // It is called in a loop, and each call connects.
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: new(changesTopic)}}
	answer, err := request.RequestWith(ctx, client.SeedBrokers()[0])
	if err != nil || len(answer.Topics) == 0 || len(answer.Topics[0].Partitions) == 0 {
		return 0, false
	}
	id := answer.Topics[0].Partitions[0].Leader
	return int(id) - 1, id > 0
}
