package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/furrow-dev/furrow/internal/cli/screen"
)

// format is the value of --output. The empty one is for people.
type format string

const (
	formatJSON format = "json"
	formatYAML format = "yaml"
)

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(value string) error {
	if *f = format(value); *f != formatJSON && *f != formatYAML {
		return errors.New("must be json or yaml")
	}
	return nil
}

func (f *format) addFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "Output for programs: json or yaml")
	completeFlag(cmd, "output", cobra.FixedCompletions([]string{string(formatJSON), string(formatYAML)}, cobra.ShellCompDirectiveNoFileComp))
}

// show prints a report in the format, or draws it for people.
func show[T any](cmd *cobra.Command, f format, report T, draw func(*screen.Screen, T)) error {
	if f != "" {
		return encode(cmd, f, report)
	}
	out := screen.New(cmd.OutOrStdout())
	draw(out, report)
	return out.Flush()
}

func encode[T any](cmd *cobra.Command, f format, report T) error {
	marshal := screen.JSON[T]
	if f == formatYAML {
		marshal = screen.YAML[T]
	}
	text, err := marshal(report)
	if err == nil {
		_, err = cmd.OutOrStdout().Write(text)
	}
	return err
}

// list is the report of a command that was given no name, as with kubectl.
type list[T any] struct {
	Items []T `json:"items"`
}

// encodeReports prints the one report that a name asked for, or else a list.
func encodeReports[T any](cmd *cobra.Command, f format, named bool, reports []T) error {
	if named {
		return encode(cmd, f, reports[0])
	}
	return encode(cmd, f, list[T]{append([]T{}, reports...)})
}

func drawEach[T any](out *screen.Screen, reports []T, draw func(*screen.Screen, T)) {
	for i, report := range reports {
		if i > 0 {
			out.Linef("")
		}
		draw(out, report)
	}
}

func sayf(cmd *cobra.Command, format string, args ...any) error {
	out := screen.New(cmd.OutOrStdout())
	out.Linef(format, args...)
	return out.Flush()
}

func warnf(cmd *cobra.Command, format string, args ...any) {
	out := screen.New(cmd.ErrOrStderr())
	out.Linef("%s %s", screen.Yellow.Paint("Warning:"), fmt.Sprintf(format, args...))
	_ = out.Flush() // A warning that cannot be shown must not fail the command.
}

func age(since metav1.Time) string { return duration.HumanDuration(max(time.Since(since.Time), 0)) }

func counted[N int | int32](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
