package input

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// DurationVar is pflag's DurationVar for a flag that takes days, as every duration in a Worker does.
func DurationVar(flags *pflag.FlagSet, into *time.Duration, name string, value time.Duration, usage string) {
	*into = value
	flags.Var((*durationFlag)(into), name, usage)
}

type durationFlag time.Duration

func (d *durationFlag) Type() string { return "duration" }

func (d *durationFlag) String() string {
	if *d == 0 {
		return "0" // pflag leaves a default of this spelling out of the help.
	}
	return time.Duration(*d).String()
}

func (d *durationFlag) Set(text string) error {
	length, err := v1alpha1.Duration(text).Parse()
	*d = durationFlag(length)
	return err
}
