package main

import (
	"sync"
	"time"

	"redoline/e2e/harness"
	"redoline/e2e/services"
)

// latency keeps an answer on its way for long enough that cuts often fall
// between a commit and the news of it.
const latency = 4 * time.Millisecond

// link is a proxy that faults of both its ends can hold at once.
type link struct {
	*harness.Proxy
	mu     sync.Mutex
	faults int
}

// network owns a run's links.
type network struct{ links []*link }

func (n *network) link(server string, delay time.Duration) (*link, error) {
	proxy, err := harness.StartProxy(server, delay)
	if err != nil {
		return nil, err
	}
	l := &link{Proxy: proxy}
	n.links = append(n.links, l)
	return l, nil
}

// brokerLinks is one client's link to each broker.
type brokerLinks [services.ClusterSize]*link

// route fills links as the cluster starts.
func (n *network) route(links *brokerLinks, delay time.Duration) services.Route {
	return func(node int, listener string) (_ string, err error) {
		if links[node], err = n.link(listener, delay); err != nil {
			return "", err
		}
		return links[node].Addr(), nil
	}
}

func (n *network) close() {
	for _, l := range n.links {
		l.Close()
	}
}

// disturb cuts or stalls links until heal is called.
func disturb(how action, links ...*link) (heal func()) {
	count := func(step int) {
		for _, l := range links {
			l.count(how, step)
		}
	}
	count(1)
	return func() { count(-1) }
}

// count keeps the link as its faults have left it until the last one ends.
func (l *link) count(how action, step int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch l.faults += step; {
	case l.faults == 0:
		l.Heal()
	case step > 0 && how == cut:
		l.Cut()
	case step > 0:
		l.Stall()
	}
}
