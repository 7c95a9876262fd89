package hypervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	cgroupMount  = "/sys/fs/cgroup"
	cgroupPrefix = "furrow-sandbox-"
	// removalPatience is how long killed processes may take to leave their cgroups.
	removalPatience = time.Minute
)

// neededControllers are those without which a kubelet does not start.
var neededControllers = []string{"cpu", "cpuset", "memory", "pids"}

// hierarchy is one tree of cgroups. A machine has one for each controller of cgroup v1, or one in all with v2.
type hierarchy struct {
	mount string
	// controllers is as in /proc/self/cgroup, such as "cpu,cpuacct" or "name=systemd", and empty for v2.
	controllers string
	// own is the directory of this process's cgroup.
	own string
}

func hierarchies() ([]hierarchy, error) {
	table, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var all []hierarchy
	for line := range strings.Lines(string(table)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		mount := filepath.Join(cgroupMount, strings.TrimPrefix(fields[1], "name="))
		if fields[1] == "" && !isCgroup(mount) {
			mount = filepath.Join(cgroupMount, "unified")
		}
		if isCgroup(mount) {
			all = append(all, hierarchy{mount: mount, controllers: fields[1], own: filepath.Join(mount, fields[2])})
		}
	}
	return all, nil
}

func isCgroup(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "cgroup.procs"))
	return err == nil
}

// cgroup holds the directory of one cgroup in each hierarchy.
type cgroup []string

// parentCgroup returns the cgroup below which a sandbox makes its own.
func parentCgroup() (cgroup, error) {
	all, err := hierarchies()
	if err != nil {
		return nil, missing("cgroups: %w", err)
	}
	if len(all) == 1 && all[0].mount == cgroupMount {
		return unifiedParent(all[0])
	}
	var parent cgroup
	var controllers []string
	for _, h := range all {
		if !writable(h.own) {
			return nil, missing("the right to create cgroups in %s", h.own)
		}
		parent, controllers = append(parent, h.own), append(controllers, strings.Split(h.controllers, ",")...)
	}
	if lacking := lacks(controllers); len(lacking) > 0 {
		return nil, missing("the cgroup controllers %s under %s", strings.Join(lacking, ", "), cgroupMount)
	}
	return parent, nil
}

// unifiedParent returns the nearest cgroup above this process that hands out the controllers. Under cgroup v2,
// one that holds a process cannot, and the sandbox changes no cgroup but its own.
func unifiedParent(h hierarchy) (cgroup, error) {
	for dir := h.own; strings.HasPrefix(dir, h.mount); dir = filepath.Dir(dir) {
		enabled, err := os.ReadFile(filepath.Join(dir, "cgroup.subtree_control"))
		if err == nil && len(lacks(strings.Fields(string(enabled)))) == 0 && writable(dir) {
			return cgroup{dir}, nil
		}
	}
	return nil, missing("a cgroup that hands out %s: put `systemd-run --scope -p Delegate=yes` before the command, with --user unless you are root",
		strings.Join(neededControllers, ", "))
}

func lacks(controllers []string) []string {
	return slices.DeleteFunc(slices.Clone(neededControllers), func(name string) bool { return slices.Contains(controllers, name) })
}

func writable(dir string) bool {
	const write = 2
	return syscall.Access(dir, write) == nil
}

func (c cgroup) child(name string) cgroup {
	child := make(cgroup, len(c))
	for i, dir := range c {
		child[i] = filepath.Join(dir, name)
	}
	return child
}

func (c cgroup) create() error {
	for _, dir := range c {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		// A new cpuset of cgroup v1 is empty, and takes no process. Other hierarchies lack one of the two files.
		for _, name := range []string{"cpuset.cpus", "cpuset.mems"} {
			if inherited, err := os.ReadFile(filepath.Join(filepath.Dir(dir), name)); err == nil {
				if err := set(dir, name, string(inherited)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// createForVMs creates the cgroup that holds one for each VM.
func (c cgroup) createForVMs() error {
	if err := c.create(); err != nil {
		return err
	}
	if len(c) > 1 { // Cgroup v1 has no controllers to hand out.
		return nil
	}
	return set(c[0], "cgroup.subtree_control", "+"+strings.Join(neededControllers, " +"))
}

// weigh multiplies the cgroup's default share of the CPU, which is 1024 under cgroup v1 and 100 under v2.
func (c cgroup) weigh(size Size) error {
	for _, dir := range c {
		if err := errors.Join(set(dir, "cpu.shares", strconv.Itoa(1024*int(size))), set(dir, "cpu.weight", strconv.Itoa(100*int(size)))); err != nil {
			return err
		}
	}
	return nil
}

func (c cgroup) add(pid int) error {
	for _, dir := range c {
		if err := set(dir, "cgroup.procs", strconv.Itoa(pid)); err != nil {
			return err
		}
	}
	return nil
}

// set writes a cgroup's file, if its hierarchy has that file.
func set(dir, name, value string) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}

// descendants returns the directories of the cgroup and of all below it, parents first.
func (c cgroup) descendants() (dirs []string) {
	for _, top := range c {
		// Cgroups come and go meanwhile, so an error only ends its own branch.
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				dirs = append(dirs, path)
			}
			return nil
		})
	}
	return dirs
}

// signalAll signals the processes of one cgroup directory, and returns how many there were.
func signalAll(dir string, signal syscall.Signal) (count int) {
	members, _ := os.ReadFile(filepath.Join(dir, "cgroup.procs")) // A cgroup that has gone has none.
	for member := range strings.FieldsSeq(string(members)) {
		// A process of another PID namespace is listed as 0, which would mean our own process group.
		if pid, err := strconv.Atoi(member); err == nil && pid > 0 && syscall.Kill(pid, signal) == nil {
			count++
		}
	}
	return count
}

// remove kills the processes in and below the cgroup, and removes it.
func (c cgroup) remove() error {
	for deadline := time.Now().Add(removalPatience); ; time.Sleep(50 * time.Millisecond) {
		dirs := c.descendants()
		if len(dirs) == 0 {
			return nil
		}
		var last error
		for _, dir := range slices.Backward(dirs) {
			if last = syscall.Rmdir(dir); errors.Is(last, syscall.EBUSY) {
				signalAll(dir, syscall.SIGKILL)
				_ = set(dir, "freezer.state", "THAWED") // A frozen process of cgroup v1 outlives SIGKILL.
			} else if last != nil && !errors.Is(last, fs.ErrNotExist) {
				return fmt.Errorf("removing the cgroup %s: %w", dir, last)
			}
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the cgroup %s is still in use after %s", dirs[0], removalPatience)
		}
	}
}

// memory returns the bytes that are charged to the cgroup, its page cache and kernel memory included.
func (c cgroup) memory() (int64, error) {
	for _, dir := range c {
		for _, name := range []string{"memory.usage_in_bytes", "memory.current"} {
			if value, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
				return strconv.ParseInt(strings.TrimSpace(string(value)), 10, 64)
			}
		}
	}
	return 0, errors.New("the VM has no memory cgroup")
}
