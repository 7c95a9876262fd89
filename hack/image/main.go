// Command image packs static programs into an OCI image, with no container engine and no base image.
// The same files always give the same bytes.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	var image recipe
	flags := pflag.NewFlagSet("image", pflag.ExitOnError)
	names := flags.StringArray("name", nil, "The image's repository and tag; repeatable")
	flags.StringSliceVar(&image.architectures, "arch", nil, "The architectures, such as amd64,arm64")
	flags.StringToStringVar(&image.programs, "program", nil, "PATH_IN_IMAGE=FILE, where {arch} in FILE stands for the architecture; repeatable")
	flags.StringSliceVar(&image.entrypoint, "entrypoint", nil, "The command that a container runs")
	flags.StringToStringVar(&image.labels, "label", nil, "KEY=VALUE; repeatable")
	layout := flags.String("layout", "", "Add the image to the OCI layout in this directory")
	archive := flags.String("archive", "", "Write the image to this file, as a tar of an OCI layout")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if len(*names) == 0 || len(image.architectures) == 0 || len(image.programs) == 0 || (*layout == "") == (*archive == "") {
		return errors.New("give --name, --arch, --program, and either --layout or --archive")
	}
	index, err := image.build()
	if err != nil {
		return err
	}
	if *layout != "" {
		err = addToLayout(*layout, index, *names)
	} else {
		err = writeArchive(*archive, index, *names)
	}
	if err != nil {
		return err
	}
	digest, err := index.Digest()
	if err == nil {
		fmt.Printf("image %s@%s\n", (*names)[0], digest)
	}
	return err
}
