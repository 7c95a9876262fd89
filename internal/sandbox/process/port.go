package process

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
)

// Loopback is the only address that a sandbox listens on.
const Loopback = "127.0.0.1"

// Ports come from below the ephemeral range: there, no outgoing connection can take a port between the
// check and the child's start, or while a stopped API server waits to come back on it.
const firstPort, portCount = 11000, 21000

var (
	portOffset = rand.Uint32N(portCount)
	portsTried atomic.Uint32
)

// FreePort returns a loopback port that nothing listens on, and a different one on each call.
func FreePort() (int, error) {
	var err error
	for range 1000 {
		port := int(firstPort + (portOffset+portsTried.Add(1))%portCount)
		var listener net.Listener
		if listener, err = net.Listen("tcp", Address(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("finding a free port: %w", err)
}

// Address returns the host and port for a port on loopback.
func Address(port int) string { return net.JoinHostPort(Loopback, strconv.Itoa(port)) }
