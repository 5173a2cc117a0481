package services

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

const (
	loopback = "127.0.0.1"

	// Ports come from below the range that kernels hand to outgoing connections,
	// one of which could otherwise take a port between Kill and Restart.
	firstPort    = 20000
	portCount    = 12000
	portAttempts = 100
)

// freePorts returns n distinct loopback ports that nothing listens on.
func freePorts(n int) ([]int, error) {
	var ports []int
	var refusal error
	for range portAttempts {
		port := firstPort + rand.IntN(portCount)
		listener, err := net.Listen("tcp", loopbackAddr(port))
		if err != nil {
			refusal = err
			continue
		}
		defer listener.Close() // Held until the end, so that no port is picked twice.
		if ports = append(ports, port); len(ports) == n {
			return ports, nil
		}
	}
	return nil, fmt.Errorf("find a free port: %w", refusal)
}

func loopbackAddr(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}
