package hypervisor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

func unshareNetwork() (*os.File, error) {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return nil, err
	}
	return os.Open("/proc/thread-self/ns/net")
}

func enterNetwork(namespace *os.File) error {
	return unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
}

// checkIsolated keeps the commands that mount and configure from ever doing so on the host.
func checkIsolated() error {
	if os.Getpid() != 1 {
		return errors.New("only the sandbox can start this command, in namespaces of its own")
	}
	return nil
}

// tryKernel names the first thing that a VM needs and the kernel does not give.
func tryKernel(ctx context.Context, dir string) error {
	if err := checkIsolated(); err != nil {
		return err
	}
	if err := mountDisk(dir); err != nil {
		return missing("overlayfs, and --dir on a file system that it can write to, such as ext4 or tmpfs: %w", err)
	}
	if err := mountKernelViews(); err != nil {
		return missing("the right to mount /proc and /sys: %w", err)
	}
	for _, kind := range []string{"bridge", "veth"} {
		if err := ip(ctx, "link add type "+kind); err != nil {
			return missing("the kernel module %s: %w", kind, err)
		}
	}
	rule := exec.CommandContext(ctx, "/usr/sbin/iptables", "-t", "nat", "-A", "OUTPUT", "-m", "comment", "--comment", "probe",
		"-m", "statistic", "--mode", "random", "--probability", "0.5", "-j", "DNAT", "--to-destination", Gateway)
	rule.SysProcAttr, rule.Dir = &unix.SysProcAttr{Chroot: rootDir}, "/"
	if out, err := rule.CombinedOutput(); err != nil {
		return missing("the kernel modules nf_tables, nft_compat, xt_nat, xt_comment and xt_statistic: %s", lastLine(out, err))
	}
	return nil
}

// hostCapabilities act on the whole machine, whatever the namespace, so a VM does without them.
var hostCapabilities = []uintptr{
	unix.CAP_SYS_MODULE, unix.CAP_SYS_TIME, unix.CAP_SYS_RAWIO, unix.CAP_SYS_RESOURCE, unix.CAP_SYSLOG,
	unix.CAP_AUDIT_CONTROL, unix.CAP_AUDIT_READ, unix.CAP_MAC_ADMIN,
}

// boot runs as process 1 of new namespaces. It builds the VM's view of the machine, and becomes its systemd.
func boot(ctx context.Context, dir, hostname, address, console string) error {
	if err := checkIsolated(); err != nil {
		return err
	}
	// The parent-death signal, the cgroup namespace and the capabilities all belong to the thread that calls exec.
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return err
	}
	if err := joinNetwork(ctx, hostname, address); err != nil {
		return err
	}
	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
		return fmt.Errorf("creating a cgroup namespace: %w", err)
	}
	if err := enterRoot(dir, console); err != nil {
		return err
	}
	for _, capability := range hostCapabilities {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil {
			return fmt.Errorf("dropping capability %d: %w", capability, err)
		}
	}
	return unix.Exec("/lib/systemd/systemd", []string{"/lib/systemd/systemd", "--unit=multi-user.target"}, []string{"container=furrow"})
}

func joinNetwork(ctx context.Context, hostname, address string) error {
	if err := unix.Sethostname([]byte(hostname)); err != nil {
		return fmt.Errorf("setting the host name %s: %w", hostname, err)
	}
	for {
		if _, err := net.InterfaceByName("eth0"); err == nil {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	if err := ip(ctx, "link set lo up", "address add "+address+"/24 dev eth0", "link set eth0 up", "route add default via "+Gateway); err != nil {
		return err
	}
	return os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0)
}
