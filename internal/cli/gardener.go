package cli

import (
	"errors"
	"fmt"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/internal/cli/screen"
	"github.com/furrow-dev/furrow/internal/gardener/preflight"
	"github.com/furrow-dev/furrow/providers"
)

// errRefused ends a preflight that has found a Worker that Furrow would refuse. The report has said so already.
var errRefused = errors.New("a Worker would be refused")

func newGardenerCommand(backends providers.Registry) *cobra.Command {
	cmd := &cobra.Command{
		Use: "gardener", Short: "Prepare a Gardener seed for Furrow", Example: "  furrow gardener preflight --type aws",
		// Without a function of its own, cobra would answer a mistyped subcommand with the help and the exit code 0.
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newPreflightCommand(backends))
	return cmd
}

func newPreflightCommand(backends providers.Registry) *cobra.Command {
	var (
		output format
		types  []string
	)
	cmd := &cobra.Command{
		Use:   "preflight",
		Short: "Say which of a seed's Workers Furrow would adopt, refuse or roll",
		Long: "Say which of a seed's Workers Furrow would adopt, refuse or roll. It writes nothing, and needs no Furrow in the seed.\n\n" +
			"It looks in every namespace, unless you name one.\nThe exit code is 3 if a Worker would be refused, else 2 if one would roll, else 0.",
		Example: "  furrow gardener preflight --type aws\n  furrow gardener preflight -n shoot--dev--shop -o json",
		Args:    cobra.NoArgs,
	}
	flags := newClusterFlags(cmd)
	cmd.Flags().StringSliceVar(&types, "type", nil, "Check only Workers of these types")
	output.addFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		for _, name := range types {
			if _, able := backends[name].(providers.GardenerTranslator); !able {
				return fmt.Errorf("--type: Furrow has no translation for %q", name)
			}
		}
		flags.allNamespaces = *flags.kube.Namespace == ""
		c, err := flags.connect(cmd)
		if err != nil {
			return err
		}
		reports, err := checkSeed(cmd, c, types, backends)
		if err != nil {
			return err
		}
		if err := show(cmd, output, list[preflight.Report]{reports}, drawPreflight); err != nil {
			return err
		}
		switch {
		case countVerdicts(reports, preflight.Refuse) > 0:
			return errRefused
		case countVerdicts(reports, preflight.Roll) > 0:
			return errDisruptive
		default:
			return nil
		}
	}
	return cmd
}

func checkSeed(cmd *cobra.Command, c *cluster, types []string, backends providers.Registry) ([]preflight.Report, error) {
	var workers extensionsv1alpha1.WorkerList
	if err := c.List(cmd.Context(), &workers, client.InNamespace(c.namespace)); apierrors.IsNotFound(err) {
		return nil, errors.New("this cluster has no API for Gardener's Workers: choose a seed with --context")
	} else if err != nil {
		return nil, fmt.Errorf("reading Gardener's Workers: %w", err)
	}
	// A mistyped namespace must not pass for a Shoot that is fine.
	if len(workers.Items) == 0 && c.namespace != "" {
		return nil, fmt.Errorf("no Worker of Gardener's found in %s", c.where())
	}
	reports := []preflight.Report{}
	for i := range workers.Items {
		const shoot = extensionsv1alpha1.ExtensionClassShoot
		worker := &workers.Items[i]
		if len(types) > 0 && !slices.Contains(types, worker.Spec.Type) || ptr.Deref(worker.Spec.Class, shoot) != shoot {
			continue
		}
		report, err := preflight.Check(cmd.Context(), c, worker, backends)
		if err != nil {
			return nil, err
		}
		reports = append(reports, report)
	}
	return reports, nil
}

func countVerdicts(reports []preflight.Report, verdict preflight.Verdict) (count int) {
	for _, report := range reports {
		if report.Verdict == verdict {
			count++
		}
	}
	return count
}

func drawPreflight(out *screen.Screen, reports list[preflight.Report]) {
	for _, report := range reports.Items {
		out.Linef("%-6s  %s/%s (%s)", report.Verdict, report.Namespace, report.Name, report.Type)
		for _, reason := range report.Reasons {
			out.Linef("        %s: %s", reason.Field, reason.Message)
		}
	}
	count := func(verdict preflight.Verdict) int { return countVerdicts(reports.Items, verdict) }
	out.Linef("%s: %d to adopt, %d to keep, %d to roll, %d refused",
		counted(len(reports.Items), "Worker"), count(preflight.Adopt), count(preflight.Keep), count(preflight.Roll), count(preflight.Refuse))
}
