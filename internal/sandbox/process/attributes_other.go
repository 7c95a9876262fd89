//go:build !linux

package process

import "syscall"

// Only Linux has a parent-death signal. Elsewhere, children survive a SIGKILL of their parent.
func attributes(Spec) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
