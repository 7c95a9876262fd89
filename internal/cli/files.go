package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/internal/cli/screen"
	"github.com/furrow-dev/furrow/internal/cli/workerfile"
	"github.com/furrow-dev/furrow/providers"
)

const stdinPath = "-"

// heapGoal is where a command that reads files starts to collect garbage harder. Left alone, Go lets the heap double.
const heapGoal = 450 << 20

func addFilesFlag(cmd *cobra.Command, paths *[]string) {
	cmd.PreRun = func(*cobra.Command, []string) {
		if os.Getenv("GOMEMLIMIT") == "" {
			debug.SetMemoryLimit(heapGoal)
		}
	}
	cmd.Flags().StringArrayVarP(paths, "filename", "f", nil, "A YAML or JSON file with a Worker, or - for standard input; repeatable")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("filename"), cmd.MarkFlagFilename("filename", "yaml", "yml", "json")))
}

// readFiles returns the Workers of the files. As with kubectl, a --namespace must agree with theirs.
func readFiles(cmd *cobra.Command, paths []string, namespace string) (files []*workerfile.File, _ error) {
	var without []error
	for _, path := range paths {
		found, err := readFile(cmd, path)
		if errors.Is(err, workerfile.ErrNoWorker) {
			without = append(without, err)
		} else if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	if len(files) == 0 {
		return nil, errors.Join(without...)
	}
	for _, file := range files {
		worker := file.Worker
		if worker.Namespace = cmp.Or(worker.Namespace, namespace); namespace != "" && worker.Namespace != namespace {
			return nil, fmt.Errorf("the Worker %s has the namespace %s, and --namespace is %s", worker.Name, worker.Namespace, namespace)
		}
	}
	return files, nil
}

func readFile(cmd *cobra.Command, path string) ([]*workerfile.File, error) {
	from, name := cmd.InOrStdin(), "standard input"
	if path != stdinPath {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from, name = file, path
	}
	files, err := workerfile.Read(from)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return files, nil
}

// settleNamespaces gives a namespace to the Workers that have none, and sees that each holds one Worker.
func settleNamespaces(files []*workerfile.File, fallback string) error {
	for i, file := range files {
		worker := file.Worker
		worker.Namespace = cmp.Or(worker.Namespace, fallback)
		if at := slices.IndexFunc(files[:i], func(other *workerfile.File) bool { return other.Worker.Namespace == worker.Namespace }); at >= 0 {
			return fmt.Errorf("the Workers %s and %s are both in namespace %s, and a namespace holds one", files[at].Worker.Name, worker.Name, worker.Namespace)
		}
	}
	return nil
}

func newRenderCommand(backends providers.Registry) *cobra.Command {
	var paths []string
	var namespace string
	output := formatYAML
	cmd := &cobra.Command{
		Use:   "render -f FILE",
		Short: "Print the MachineClasses and MachineDeployments that a Worker gets",
		Long: "Print the MachineClasses and MachineDeployments that a Worker gets in an empty namespace.\n" +
			"It needs no cluster and prints no Secret. The output is for reading, not for applying.",
		Example: "  furrow render -f worker.yaml\n  kustomize build . | furrow render -f - -o json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			files, err := readFiles(cmd, paths, namespace)
			if err == nil {
				err = settleNamespaces(files, "default")
			}
			if err != nil {
				return err
			}
			objects := []client.Object{}
			for _, file := range files {
				rendered, err := actuator.Render(file.Worker, backends)
				if err != nil {
					return fmt.Errorf("the Worker %s is invalid: %w", file.Worker.Name, err)
				}
				objects = append(objects, rendered...)
			}
			return printObjects(cmd, output, objects)
		},
	}
	addFilesFlag(cmd, &paths)
	output.addFlag(cmd)
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "", `The namespace of a Worker that names none (default "default")`)
	return cmd
}

// printObjects encodes one object at a time, since all together can take hundreds of MiB.
func printObjects(cmd *cobra.Command, output format, objects []client.Object) error {
	if output == formatJSON {
		return printList(cmd.OutOrStdout(), objects)
	}
	for _, object := range objects {
		fmt.Fprintln(cmd.OutOrStdout(), "---")
		if err := encode(cmd, output, object); err != nil {
			return err
		}
	}
	return nil
}

func printList(to io.Writer, objects []client.Object) error {
	const indent = "\n    "
	out, separator := bufio.NewWriter(to), ""
	fmt.Fprint(out, "{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"items\": [")
	for _, object := range objects {
		item, err := screen.JSON(object)
		if err != nil {
			return err
		}
		fmt.Fprint(out, separator, indent, strings.ReplaceAll(strings.TrimSpace(string(item)), "\n", indent))
		separator = ","
	}
	fmt.Fprint(out, "\n  ]\n}\n")
	return out.Flush()
}
