package hypervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

// missing is the one line that says why this machine cannot run VMs.
func missing(format string, args ...any) error {
	return fmt.Errorf("real nodes need "+format, args...)
}

func checkHost(layers []string) error {
	if runtime.GOOS != "linux" {
		return missing("Linux, and this is %s", runtime.GOOS)
	}
	if os.Geteuid() != 0 {
		return missing("root or a user namespace: put `%s` before the command", strings.Join(userNamespaceCommand, " "))
	}
	if _, err := exec.LookPath("ip"); err != nil {
		return missing("the program ip on PATH: install iproute2")
	}
	if mappedUsers() < 1<<16 {
		return missing("65536 user IDs, since pods do not run as root: give your user a range in /etc/subuid and /etc/subgid")
	}
	for _, layer := range layers {
		// Root of a user namespace cannot change another user's files, not even on an overlay.
		var info syscall.Stat_t
		if syscall.Stat(layer, &info) == nil && info.Uid != 0 && InUserNamespace() {
			return missing("a disk that belongs to you, and %s does not: build it in a checkout of your own", layer)
		}
	}
	return nil
}

// userNamespaceCommand makes its caller root in a user namespace, with the caller's subordinate IDs as the other users.
var userNamespaceCommand = []string{"unshare", "--map-root-user", "--map-auto"}

// BecomeRoot returns nil at once if this process is root. Otherwise it starts the program again in a user
// namespace, under the same process ID, and returns only if that cannot be done.
func BecomeRoot() error {
	if os.Geteuid() == 0 || runtime.GOOS != "linux" {
		return nil
	}
	unshare, err := exec.LookPath(userNamespaceCommand[0])
	if err != nil {
		return missing("root, or the program unshare: install util-linux")
	}
	if out, err := exec.Command(unshare, append(userNamespaceCommand[1:], "true")...).CombinedOutput(); err != nil {
		return missing("root, or a user namespace with newuidmap and a range in /etc/subuid and /etc/subgid: %s", lastLine(out, err))
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return syscall.Exec(unshare, append(append(userNamespaceCommand, self), os.Args[1:]...), os.Environ())
}

// mappedUsers returns how many user IDs exist in this process's user namespace.
func mappedUsers() (total uint64) {
	ranges, _ := os.ReadFile("/proc/self/uid_map") // Without the file there are no user namespaces.
	for line := range strings.Lines(string(ranges)) {
		var inside, outside, count uint64
		if _, err := fmt.Sscan(line, &inside, &outside, &count); err == nil {
			total += count
		}
	}
	return cmp.Or(total, allUsers)
}

const allUsers = 1<<32 - 1

// InUserNamespace reports whether root here has fewer rights than the machine's.
func InUserNamespace() bool { return mappedUsers() != allUsers }

// probe tries what a VM needs of the kernel, in namespaces that end with the attempt.
func (h *Hypervisor) probe(ctx context.Context) error {
	dir := filepath.Join(h.config.StateDir, "probe")
	if err := createDisk(dir, h.config.Layers, nil); err != nil {
		return err
	}
	log := filepath.Join(dir, "log")
	p, err := process.Start(process.Spec{Path: h.config.Executable, Args: []string{probeCommand, dir}, Log: log, Isolated: true})
	if err != nil {
		return missing("the right to create mount, PID and network namespaces (CAP_SYS_ADMIN): %w", err)
	}
	defer context.AfterFunc(ctx, p.Kill)()
	if p.Wait() != nil {
		return cmp.Or(ctx.Err(), errors.New(strings.TrimPrefix(process.Tail(log, 1), "Error: ")))
	}
	return os.RemoveAll(dir)
}

func lastLine(out []byte, err error) string {
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	return cmp.Or(lines[len(lines)-1], err.Error())
}
