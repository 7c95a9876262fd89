package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/internal/cli/screen"
)

// nodesFormat is the value of --output for a list of machines.
type nodesFormat string

const (
	formatWide nodesFormat = "wide"
	formatName nodesFormat = "name"
)

var nodesFormats = []string{string(formatJSON), string(formatYAML), string(formatWide), string(formatName)}

func (f *nodesFormat) String() string { return string(*f) }
func (f *nodesFormat) Type() string   { return "format" }

func (f *nodesFormat) Set(value string) error {
	if *f = nodesFormat(value); !slices.Contains(nodesFormats, value) {
		return errors.New("must be json, yaml, wide or name")
	}
	return nil
}

// print writes one machine at a time, since the encoders need many times the memory of what they encode.
func (o *nodesOptions) print(cmd *cobra.Command, items []actuator.InventoryItem) error {
	out := bufio.NewWriter(cmd.OutOrStdout())
	var err error
	switch encoded := format(o.output); {
	case (encoded == formatJSON || encoded == formatYAML) && len(items) == 0:
		return encodeReports(cmd, encoded, false, items)
	case encoded == formatJSON:
		err = writeJSONItems(out, items)
	case encoded == formatYAML:
		err = writeYAMLItems(out, items)
	case o.output == formatName:
		for _, item := range items {
			fmt.Fprint(out, "machine.machine.sapcloud.io/"+screen.Escape(item.Name)+"\n")
		}
	case len(items) == 0:
		return sayf(cmd, "No machine found.")
	default:
		o.writeTable(out, items)
	}
	return errors.Join(err, out.Flush()) // Flush reports the first write that failed.
}

func writeJSONItems(out *bufio.Writer, items []actuator.InventoryItem) error {
	separator := "{\n  \"items\": [\n    "
	for _, item := range items {
		text, err := screen.JSON(item)
		if err != nil {
			return err
		}
		fmt.Fprint(out, separator+strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", "\n    "))
		separator = ",\n    "
	}
	fmt.Fprint(out, "\n  ]\n}\n")
	return nil
}

func writeYAMLItems(out *bufio.Writer, items []actuator.InventoryItem) error {
	fmt.Fprint(out, "items:\n")
	for i := range items {
		text, err := screen.YAML(items[i : i+1])
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s", text)
	}
	return nil
}

func (o *nodesOptions) writeTable(out *bufio.Writer, items []actuator.InventoryItem) {
	header := o.columns("NAMESPACE", []string{"NAME", "POOL", "ZONE", "TYPE", "CAPACITY", "IMAGE", "KUBELET", "AGE", "STATE"}, "NODE", "IMAGE-ID", "PROVIDER-ID")
	widths := make([]int, len(header))
	measure := func(row []string) {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	write := func(row []string) {
		for i, cell := range row[:len(row)-1] {
			fmt.Fprint(out, cell+strings.Repeat(" ", max(widths[i]-utf8.RuneCountInString(cell), 0)+2))
		}
		fmt.Fprint(out, row[len(row)-1]+"\n")
	}
	for _, each := range []func([]string){measure, write} {
		each(header)
		for _, item := range items {
			each(o.row(item))
		}
	}
}

// columns returns the cells of a row that the flags ask for.
func (o *nodesOptions) columns(namespace string, always []string, wide ...string) (cells []string) {
	if o.allNamespaces {
		cells = append(cells, namespace)
	}
	if cells = append(cells, always...); o.output == formatWide {
		cells = append(cells, wide...)
	}
	for i, cell := range cells {
		cells[i] = screen.Escape(cmp.Or(cell, "-"))
	}
	return cells
}

func (o *nodesOptions) row(item actuator.InventoryItem) []string {
	const unknown = "unknown"
	machineType, capacity, image, kubelet, imageID, state := unknown, unknown, unknown, unknown, unknown, item.State
	if made := item.Origin; made != nil {
		machineType, capacity, kubelet, imageID = made.MachineType, string(made.CapacityType), made.KubernetesVersion, made.MachineImage.ID
		image = strings.TrimSuffix(cmp.Or(made.MachineImage.Name, imageID)+":"+made.MachineImage.Version, ":")
	}
	if item.Outdated {
		state += ",Outdated"
	}
	return o.columns(item.Namespace, []string{item.Name, item.Pool, item.Zone, machineType, capacity, image, kubelet, age(item.Created), state}, item.Node, imageID, item.ProviderID)
}
