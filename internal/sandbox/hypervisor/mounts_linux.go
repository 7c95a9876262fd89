package hypervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// consolePath is where a VM finds the file that is its log on the host.
const consolePath = "var/log/console"

// kubeletTunables are settings of the whole kernel that a kubelet insists on. It finds plain files with the
// values that it wants.
var kubeletTunables = map[string]string{
	"vm/overcommit_memory": "1", "vm/panic_on_oom": "0", "kernel/panic": "10", "kernel/panic_on_oops": "1",
	"kernel/keys/root_maxkeys": "1000000", "kernel/keys/root_maxbytes": "25000000",
}

// mounter builds a VM's root. Its paths are relative to that root. Its first error sticks, and makes every
// later step do nothing.
type mounter struct{ err error }

func (m *mounter) step(what string, do func() error) {
	if m.err == nil {
		if err := do(); err != nil {
			m.err = fmt.Errorf("%s: %w", what, err)
		}
	}
}

func (m *mounter) mount(kind, path string, flags uintptr, options string) {
	m.step("mounting "+kind+" on /"+path, func() error {
		if err := os.MkdirAll(filepath.Join(rootDir, path), 0o755); err != nil {
			return err
		}
		return unix.Mount(kind, filepath.Join(rootDir, path), kind, flags, options)
	})
}

// bind shows a file or directory of the host, or of the VM's directory, at a path that exists.
func (m *mounter) bind(source, path string) {
	m.step("binding /"+path, func() error { return unix.Mount(source, filepath.Join(rootDir, path), "", unix.MS_BIND, "") })
}

func (m *mounter) bindFile(source, path string) {
	m.step("creating /"+path, func() error { return os.WriteFile(filepath.Join(rootDir, path), nil, 0o600) })
	m.bind(source, path)
}

func (m *mounter) link(target, path string) {
	m.step("linking /"+path, func() error { return os.Symlink(target, filepath.Join(rootDir, path)) })
}

const inert = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC

func (m *mounter) makeReadOnly(path string) {
	m.step("making /"+path+" read-only", func() error {
		return unix.Mount("", filepath.Join(rootDir, path), "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|inert, "")
	})
}

// mountDisk changes to a VM's directory, and mounts its disk on rootDir there, unseen by the host.
func mountDisk(dir string) error {
	if err := os.Chdir(dir); err != nil {
		return err
	}
	layers, err := filepath.Glob(filepath.Join(layersDir, "*"))
	if err != nil {
		return err
	}
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", strings.Join(layers, ":"), upperDir, workDir)
	if InUserNamespace() {
		options += ",userxattr"
	}
	var m mounter
	m.step("making the mounts private", func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") })
	m.mount("overlay", "", 0, options)
	return m.err
}

// mountKernelViews mounts /proc and /sys so that a VM can change only the settings of its own network.
func mountKernelViews() error {
	var m mounter
	m.mount("proc", "proc", inert, "")
	m.mount("sysfs", "sys", inert|unix.MS_RDONLY, "")
	m.bind(rootDir+"/proc/sys", "proc/sys")
	m.bind(rootDir+"/proc/sys/net", "proc/sys/net")
	m.makeReadOnly("proc/sys")
	for name, value := range kubeletTunables {
		file := filepath.Join(plainDir, filepath.Base(name))
		m.step("writing "+file, func() error { return os.WriteFile(file, []byte(value), 0o644) })
		m.bind(file, "proc/sys/"+name)
	}
	if _, err := os.Stat(rootDir + "/proc/sysrq-trigger"); err == nil {
		m.bind(os.DevNull, "proc/sysrq-trigger")
	}
	return m.err
}

func (m *mounter) mountDevices() {
	m.mount("tmpfs", "dev", unix.MS_NOSUID, "mode=755")
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		m.bindFile("/dev/"+name, "dev/"+name)
	}
	m.mount("devpts", "dev/pts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666")
	m.link("pts/ptmx", "dev/ptmx")
	m.link("null", "dev/kmsg") // A kubelet must be able to open it.
}

// mountCgroups mounts each hierarchy anew, which shows only the VM's part of it.
func (m *mounter) mountCgroups() {
	var all []hierarchy
	m.step("listing the cgroups", func() (err error) {
		all, err = hierarchies()
		return err
	})
	if len(all) > 1 {
		m.mount("tmpfs", cgroupMount, inert, "mode=755")
	}
	for _, h := range all {
		switch names := strings.Split(h.controllers, ","); {
		case h.controllers == "":
			m.mount("cgroup2", h.mount, inert, "")
		case strings.HasPrefix(h.controllers, "name="):
			m.mount("cgroup", h.mount, inert, "none,"+h.controllers)
		default:
			m.mount("cgroup", h.mount, inert, h.controllers)
			for _, name := range names {
				if name != h.controllers {
					m.link(h.controllers, filepath.Join(cgroupMount, name))
				}
			}
		}
	}
}

// enterRoot makes the VM's disk this process's root, with nothing of the host's below it.
func enterRoot(dir, console string) error {
	unix.Umask(0o022)
	var m mounter
	m.step("mounting the disk", func() error { return mountDisk(dir) })
	m.step("mounting the kernel's views", mountKernelViews)
	// containerd mounts overlays of its own, and those cannot write to an overlay.
	for _, path := range []string{"var/lib/containerd", "var/lib/kubelet"} {
		plain := filepath.Join(plainDir, filepath.Base(path))
		m.step("creating "+plain, func() error { return os.MkdirAll(plain, 0o755) })
		m.bind(plain, path)
	}
	m.bindFile(console, consolePath)
	m.mount("tmpfs", "run", unix.MS_NOSUID|unix.MS_NODEV, "mode=755")
	m.mount("tmpfs", "tmp", unix.MS_NOSUID|unix.MS_NODEV, "")
	m.mountDevices()
	m.mountCgroups()

	m.step("entering the root", func() error { return os.Chdir(rootDir) })
	m.step("changing the root", func() error { return unix.PivotRoot(".", ".") })
	m.step("leaving the host's root", func() error { return unix.Unmount(".", unix.MNT_DETACH) })
	m.step("entering the root", func() error { return os.Chdir("/") })
	m.step("sharing the mounts with containers", func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "") })
	return m.err
}
