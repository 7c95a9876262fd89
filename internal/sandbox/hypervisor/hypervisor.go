// Package hypervisor runs VMs as sets of Linux namespaces. Each has its own disk, cgroups and systemd, on a
// bridge that nothing outside can reach. It knows nothing of Kubernetes.
package hypervisor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// cgroupRecord is the file in StateDir that lists the cgroups, for the start after one that could not clean up.
const cgroupRecord = "cgroups"

// Config says where a hypervisor finds and keeps things.
type Config struct {
	// Layers are the read-only directories that make up every VM's disk, the uppermost first.
	Layers []string
	// StateDir receives what the VMs write. The caller removes it after Stop.
	StateDir string
	// Executable is a program with the subcommands of Commands.
	Executable string
}

// Hypervisor runs the VMs of one sandbox. It is safe for concurrent use.
type Hypervisor struct {
	// Network joins the VMs.
	Network *Network

	config Config
	cgroup cgroup
	// janitor removes the cgroups once lifeline closes, which also happens if this process is killed.
	janitor  *exec.Cmd
	lifeline io.Closer

	mu       sync.Mutex
	vms      map[slot]*VM
	lastSlot slot
}

// Start checks that this machine can run VMs, and prepares their network and cgroups.
func Start(ctx context.Context, config Config) (_ *Hypervisor, err error) {
	h := &Hypervisor{config: config, vms: map[slot]*VM{}}
	defer func() {
		if err != nil {
			err = errors.Join(err, h.Stop())
		}
	}()
	if err := checkHost(config.Layers); err != nil {
		return nil, err
	}
	parent, err := parentCgroup()
	if err != nil {
		return nil, err
	}
	if err := h.probe(ctx); err != nil {
		return nil, err
	}
	h.cgroup = parent.child(cgroupPrefix + strings.ToLower(rand.Text()[:10]))
	if err := h.startJanitor(); err != nil {
		return nil, err
	}
	if err := h.cgroup.createForVMs(); err != nil {
		return nil, err
	}
	if h.Network, err = newNetwork(ctx); err != nil {
		return nil, err
	}
	return h, nil
}

func (h *Hypervisor) startJanitor() error {
	if err := os.WriteFile(filepath.Join(h.config.StateDir, cgroupRecord), []byte(strings.Join(h.cgroup, "\n")), 0o600); err != nil {
		return err
	}
	janitor := exec.Command(h.config.Executable, append([]string{janitorCommand}, h.cgroup...)...)
	janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // A signal to our process group must not reach it.
	lifeline, err := janitor.StdinPipe()
	if err != nil {
		return err
	}
	if err := janitor.Start(); err != nil {
		return err
	}
	h.janitor, h.lifeline = janitor, lifeline
	return nil
}

// Stop kills every VM, and removes the cgroups and the network.
func (h *Hypervisor) Stop() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var errs []error
	for _, vm := range h.vms {
		errs = append(errs, vm.PowerOff())
	}
	if h.Network != nil {
		h.Network.close()
	}
	if h.janitor != nil {
		errs = append(errs, h.cgroup.remove(), h.lifeline.Close())
		_ = h.janitor.Wait() // It has nothing left to do, so it does not matter how it ended.
	}
	return errors.Join(errs...)
}

// RemoveLeftovers removes the cgroups of an earlier hypervisor in stateDir that was killed along with its janitor.
func RemoveLeftovers(stateDir string) error {
	record, err := os.ReadFile(filepath.Join(stateDir, cgroupRecord))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return removeSandboxCgroup(strings.FieldsFunc(string(record), func(r rune) bool { return r == '\n' }))
}

// removeSandboxCgroup refuses any other cgroup, since removing one kills its processes.
func removeSandboxCgroup(dirs []string) error {
	for _, dir := range dirs {
		if dir = filepath.Clean(dir); !strings.HasPrefix(dir, cgroupMount+"/") || !strings.HasPrefix(filepath.Base(dir), cgroupPrefix) {
			return fmt.Errorf("%s is not a sandbox's cgroup", dir)
		}
	}
	return cgroup(dirs).remove()
}
