package hypervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

// VM is a disk and a place on the network. While it is on, systemd runs there as process 1.
type VM struct {
	host     *Hypervisor
	slot     slot
	hostname string
	console  string
	size     Size

	mu   sync.Mutex
	init *process.Process // nil while the VM is off
}

// Size is a VM's share of the CPU when the host has too little for all. No VM is held back while some is idle.
type Size int

const (
	// Small suits a node with a few pods.
	Small Size = 1
	// Large suits a node that serves all others.
	Large Size = 16
)

// Create makes a VM that is off and has no disk yet. What it logs is appended to the file console.
func (h *Hypervisor) Create(hostname, console string, size Size) (*VM, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// Slots go round, so that a new VM does not get the addresses of one whose pods are still in a Service.
	for range lastSlot {
		if h.lastSlot = max(firstSlot, (h.lastSlot+1)%(lastSlot+1)); h.vms[h.lastSlot] == nil {
			h.vms[h.lastSlot] = &VM{host: h, slot: h.lastSlot, hostname: hostname, console: console, size: size}
			return h.vms[h.lastSlot], nil
		}
	}
	return nil, fmt.Errorf("the sandbox's network has room for %d VMs", lastSlot-firstSlot+1)
}

// Address returns the VM's own address.
func (vm *VM) Address() string { return vm.slot.address() }

// PodRange returns the addresses that the network routes to the VM.
func (vm *VM) PodRange() string { return vm.slot.podRange() }

func (vm *VM) name() string   { return fmt.Sprintf("vm%d", vm.slot) }
func (vm *VM) dir() string    { return filepath.Join(vm.host.config.StateDir, vm.name()) }
func (vm *VM) cgroup() cgroup { return vm.host.cgroup.child(vm.name()) }

// WriteDisk gives the VM its disk: the hypervisor's layers, and over them these files by their paths.
func (vm *VM) WriteDisk(files map[string][]byte) error {
	return createDisk(vm.dir(), vm.host.config.Layers, files)
}

// The entries of a VM's directory.
const (
	// layersDir holds a numbered link to each layer, since the options of an overlay cannot hold every path.
	layersDir = "layers"
	upperDir  = "upper"
	workDir   = "work"
	rootDir   = "root"
	// plainDir holds what cannot be on an overlay.
	plainDir = "plain"
)

func createDisk(dir string, layers []string, files map[string][]byte) error {
	for _, name := range []string{layersDir, upperDir, workDir, rootDir, plainDir} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o755); err != nil {
			return err
		}
	}
	for i, layer := range layers {
		if err := os.Symlink(layer, filepath.Join(dir, layersDir, strconv.Itoa(i))); err != nil {
			return err
		}
	}
	for path, content := range files {
		path = filepath.Join(dir, upperDir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o700); err != nil {
			return err
		}
	}
	return nil
}

// PowerOn boots the VM unless it is on. The channel is closed when its process 1 has ended.
func (vm *VM) PowerOn(ctx context.Context) (<-chan struct{}, error) {
	vm.mu.Lock()
	defer vm.mu.Unlock()
	if vm.init == nil {
		if err := vm.boot(ctx); err != nil {
			return nil, errors.Join(fmt.Errorf("booting %s: %w", vm.hostname, err), vm.kill())
		}
	}
	return vm.init.Done(), nil
}

func (vm *VM) boot(ctx context.Context) (err error) {
	if err := vm.cgroup().create(); err != nil {
		return err
	}
	if err := vm.cgroup().weigh(vm.size); err != nil {
		return err
	}
	if vm.init, err = process.Start(process.Spec{
		Path: vm.host.config.Executable, Args: []string{bootCommand, vm.dir(), vm.hostname, vm.Address(), vm.console}, Log: vm.console, Isolated: true,
	}); err != nil {
		return err
	}
	if err := vm.cgroup().add(vm.init.PID()); err != nil {
		return err
	}
	// The process goes on once it has its interface, so that comes last.
	return vm.host.Network.connect(ctx, vm.slot, vm.init.PID())
}

// SetReachable cuts a running VM off from the network, or reconnects it. All in it runs on, and a boot reconnects it too.
func (vm *VM) SetReachable(ctx context.Context, reachable bool) error {
	vm.mu.Lock()
	defer vm.mu.Unlock()
	if vm.init == nil {
		return fmt.Errorf("%s is off", vm.hostname)
	}
	return vm.host.Network.plug(ctx, vm.init.PID(), reachable)
}

// PowerOff kills all of the VM at once, with no notice to anything in it. Its disk stays.
func (vm *VM) PowerOff() error {
	vm.mu.Lock()
	defer vm.mu.Unlock()
	return vm.kill()
}

func (vm *VM) kill() error {
	if vm.init == nil {
		return vm.cgroup().remove()
	}
	vm.init.Signal(syscall.SIGKILL)
	if err := vm.cgroup().remove(); err != nil {
		return err
	}
	<-vm.init.Done()
	vm.init = nil
	return nil
}

// Delete powers the VM off, and frees its disk and its addresses.
func (vm *VM) Delete() error {
	if err := vm.PowerOff(); err != nil {
		return err
	}
	if err := os.RemoveAll(vm.dir()); err != nil {
		return err
	}
	vm.host.mu.Lock()
	defer vm.host.mu.Unlock()
	delete(vm.host.vms, vm.slot)
	return nil
}

// Memory returns the bytes that the VM uses, its page cache and kernel memory included.
func (vm *VM) Memory() (int64, error) { return vm.cgroup().memory() }

// SignalContainer signals the processes of a container from outside the VM, as not even its process 1 can refuse.
func (vm *VM) SignalContainer(id string, signal syscall.Signal) error {
	for _, dir := range vm.cgroup().descendants() {
		if strings.Contains(filepath.Base(dir), id) && signalAll(dir, signal) > 0 {
			return nil
		}
	}
	return fmt.Errorf("container %s has no process on %s", id, vm.hostname)
}
