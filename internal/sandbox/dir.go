package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/internal/sandbox/controlplane"
	"github.com/furrow-dev/furrow/internal/sandbox/hypervisor"
)

// The entries of a sandbox's directory.
const (
	// Kubeconfig is the control cluster's administrator. It is written last, when the sandbox is ready.
	Kubeconfig = "kubeconfig"
	// TargetKubeconfig is the target cluster's administrator.
	TargetKubeconfig = "target-kubeconfig"
	// ManagerKubeconfig is the manager's ServiceAccount in the control cluster.
	ManagerKubeconfig = "manager-kubeconfig"
	// NodeKubeconfig is Furrow's ServiceAccount in the target cluster.
	NodeKubeconfig = "node-kubeconfig"
	// Kubectl is a link to kubectl.
	Kubectl = "kubectl"
	// LogDir holds one log per program.
	LogDir = "logs"

	// stateDir is removed without asking, so it has a name that nobody else would use.
	stateDir = ".furrow-sandbox"
)

// Path returns the absolute path of an entry of the sandbox's directory.
func (s *Sandbox) Path(elem ...string) string {
	return filepath.Join(s.opts.Dir, filepath.Join(elem...))
}

// LogTo sends this process's logging, which is that of the kubelets, to logs/sandbox.log in dir.
// It sets global loggers, so call it once, before Start.
func LogTo(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, LogDir), 0o750); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, LogDir, "sandbox.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(file)))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	return nil
}

// claimDir locks the directory, and clears it of what a killed sandbox left there.
func (s *Sandbox) claimDir(kubectl string) (err error) {
	if s.opts.Dir == "" {
		return errors.New("a sandbox needs a directory")
	}
	if s.opts.Dir, err = filepath.Abs(s.opts.Dir); err != nil {
		return err
	}
	if err := os.MkdirAll(s.Path(LogDir), 0o750); err != nil {
		return err
	}
	lock, err := os.Open(s.opts.Dir)
	if err != nil {
		return err
	}
	s.onStop(func() { _ = lock.Close() })
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return errors.New("another sandbox is running in it")
	} else if err != nil {
		return err
	}
	if err := s.clearDir(); err != nil {
		return err
	}
	s.onStop(func() { _ = s.clearDir() })
	if err := os.Mkdir(s.Path(stateDir), 0o700); err != nil {
		return err
	}
	return linkProgram(kubectl, s.Path(Kubectl))
}

func (s *Sandbox) clearDir() error {
	for _, name := range []string{Kubeconfig, TargetKubeconfig, ManagerKubeconfig, NodeKubeconfig} {
		content, err := os.ReadFile(s.Path(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		// It may be the only key to somebody's real cluster.
		if len(content) > 0 && !controlplane.IsSandboxKubeconfig(content) {
			return fmt.Errorf("the file %s is not a sandbox's: move it, or choose another directory", name)
		}
		if err := os.Remove(s.Path(name)); err != nil {
			return err
		}
	}
	if err := hypervisor.RemoveLeftovers(s.Path(stateDir)); err != nil {
		return err
	}
	return os.RemoveAll(s.Path(stateDir))
}

// linkProgram replaces a link from an earlier run. It leaves a real file alone, and the program itself.
func linkProgram(program, link string) error {
	if info, err := os.Lstat(link); err == nil {
		if info.Mode().Type() != fs.ModeSymlink || program == link {
			return nil
		}
		if err := os.Remove(link); err != nil {
			return err
		}
	}
	return os.Symlink(program, link)
}

// publish makes a file appear whole, since scripts wait for it to exist.
func (s *Sandbox) publish(name string, content []byte) error {
	draft := s.Path(stateDir, name)
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, s.Path(name))
}

func (s *Sandbox) writeAdminKubeconfigs(context.Context) error {
	if err := s.publish(TargetKubeconfig, s.Target.Kubeconfig); err != nil {
		return err
	}
	return s.publish(Kubeconfig, s.Control.Kubeconfig)
}

// Furrow returns the path of the furrow program that the sandbox runs.
func (s *Sandbox) Furrow() string { return s.furrow }
