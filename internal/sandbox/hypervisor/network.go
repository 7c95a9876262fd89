package hypervisor

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

// Gateway is the bridge's address. A server that listens on it inside the Network is reachable from every VM and pod.
const Gateway = "10.200.0.1"

// slot is a VM's place on the bridge, from which all its addresses follow.
type slot int

const firstSlot, lastSlot slot = 2, 254

func (s slot) address() string  { return fmt.Sprintf("10.200.0.%d", s) }
func (s slot) podRange() string { return fmt.Sprintf("10.244.%d.0/24", s) }

// hardwareAddress is fixed, so that the neighbours' caches stay right when a slot is used again.
func (s slot) hardwareAddress() string { return fmt.Sprintf("02:00:00:00:00:%02x", int(s)) }

// Network is a network namespace with a bridge and no uplink. It has no name and no mount, so it ends with
// the last process that uses it.
type Network struct {
	namespace *os.File
	listeners []net.Listener
}

func newNetwork(ctx context.Context) (*Network, error) {
	n := &Network{}
	if err := onSpareThread(func() (err error) {
		if n.namespace, err = unshareNetwork(); err != nil {
			return err
		}
		// This thread now sees the new namespace's settings, and not the host's.
		return os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0)
	}); err != nil {
		return nil, missing("a network namespace that forwards packets: %w", err)
	}
	commands := []string{
		"link set lo up",
		"link add bridge0 address " + slot(1).hardwareAddress() + " type bridge",
		"address add " + Gateway + "/24 dev bridge0",
		"link set bridge0 up",
	}
	for s := firstSlot; s <= lastSlot; s++ {
		commands = append(commands, fmt.Sprintf("route add %s via %s", s.podRange(), s.address()))
	}
	if err := n.do(func() error { return ip(ctx, commands...) }); err != nil {
		n.close()
		return nil, err
	}
	return n, nil
}

// ip runs commands of iproute2 in the network namespace of the calling thread.
func ip(ctx context.Context, commands ...string) error {
	cmd := exec.CommandContext(ctx, "ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n"))
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("ip: %s (%w)", strings.Join(strings.Fields(string(out)), " "), err)
	}
	return nil
}

// onSpareThread runs a function on a thread that ends with it, so that no other goroutine meets its namespaces.
func onSpareThread(do func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		result <- do()
	}()
	return <-result
}

// Enter moves the calling thread into the network. The thread must be locked, and never be unlocked again.
func (n *Network) Enter() error { return enterNetwork(n.namespace) }

func (n *Network) do(inside func() error) error {
	return onSpareThread(func() error {
		if err := n.Enter(); err != nil {
			return err
		}
		return inside()
	})
}

// connect gives a process's network namespace the interface eth0, on the bridge.
func (n *Network) connect(ctx context.Context, s slot, pid int) error {
	return n.do(func() error {
		// The name holds the process ID, since the kernel takes a moment to remove the interface of a VM that was killed.
		return ip(ctx, fmt.Sprintf("link add vm%d up master bridge0 type veth peer name eth0 address %s netns %d", pid, s.hardwareAddress(), pid))
	})
}

// plug puts the cable of a process that is connected into the bridge, or pulls it out. The process sees no change of its link.
func (n *Network) plug(ctx context.Context, pid int, in bool) error {
	where := "nomaster"
	if in {
		where = "master bridge0"
	}
	return n.do(func() error { return ip(ctx, fmt.Sprintf("link set vm%d %s", pid, where)) })
}

// Listen listens on a port of the Gateway, until the hypervisor stops.
func (n *Network) Listen(port int) (listener net.Listener, err error) {
	if err := n.do(func() error {
		listener, err = net.Listen("tcp", fmt.Sprintf("%s:%d", Gateway, port))
		return err
	}); err != nil {
		return nil, err
	}
	n.listeners = append(n.listeners, listener)
	return listener, nil
}

// Expose relays a port of the host's loopback to the same port inside, until the hypervisor stops.
// It is the only way in, and there is no way out.
func (n *Network) Expose(port int) error {
	listener, err := net.Listen("tcp", process.Address(port))
	if err != nil {
		return err
	}
	n.listeners = append(n.listeners, listener)
	go func() {
		for {
			outside, err := listener.Accept()
			if err != nil {
				return
			}
			go n.relay(outside, port)
		}
	}()
	return nil
}

// Dial connects to a port of the loopback inside.
func (n *Network) Dial(port int) (inside net.Conn, _ error) {
	err := n.do(func() (err error) {
		inside, err = net.Dial("tcp", process.Address(port))
		return err
	})
	return inside, err
}

func (n *Network) relay(outside net.Conn, port int) {
	defer outside.Close()
	inside, err := n.Dial(port)
	if err != nil {
		return
	}
	go func() {
		defer inside.Close()
		_, _ = io.Copy(inside, outside) // However one side ends, the other learns of it by its own connection closing.
	}()
	_, _ = io.Copy(outside, inside)
}

func (n *Network) close() {
	for _, listener := range n.listeners {
		_ = listener.Close()
	}
	_ = n.namespace.Close()
}
