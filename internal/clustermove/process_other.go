//go:build !linux

package clustermove

import "syscall"

func diesWithParent() *syscall.SysProcAttr { return nil }

// processTable is empty, since a killed run's clusterctl needs a moment to end here, and the next run must wait for that.
func processTable() string { return "" }
