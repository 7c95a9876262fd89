//go:build !linux

package hypervisor

import (
	"context"
	"errors"
	"os"
)

// Start refuses every other system before it would call one of these.

func unshareNetwork() (*os.File, error)                          { return nil, errors.ErrUnsupported }
func enterNetwork(*os.File) error                                { return errors.ErrUnsupported }
func tryKernel(context.Context, string) error                    { return errors.ErrUnsupported }
func boot(context.Context, string, string, string, string) error { return errors.ErrUnsupported }
