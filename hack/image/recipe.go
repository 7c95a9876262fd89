package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// user is the account that the charts run as.
const user = "65532:65532"

// epoch is every time in an image, so that it does not depend on when it was built.
var epoch = time.Unix(0, 0).UTC()

var processors = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

// recipe describes an image for Linux.
type recipe struct {
	architectures []string
	// programs maps a path in the image to a file, in whose name {arch} stands for the architecture.
	programs   map[string]string
	entrypoint []string
	labels     map[string]string
}

type file struct {
	mode    int64
	content []byte
}

func (r recipe) build() (v1.ImageIndex, error) {
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, architecture := range slices.Sorted(slices.Values(r.architectures)) {
		image, err := r.buildFor(architecture)
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}},
		})
	}
	return index, nil
}

func (r recipe) buildFor(architecture string) (v1.Image, error) {
	files := baseFiles()
	for target, source := range r.programs {
		source = strings.ReplaceAll(source, "{arch}", architecture)
		content, err := os.ReadFile(source)
		if err != nil {
			return nil, err
		}
		if err := checkProgram(content, architecture); err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		files[strings.TrimPrefix(path.Clean(target), "/")] = file{0o755, content}
	}
	layer, err := newLayer(files)
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &v1.ConfigFile{
		OS: "linux", Architecture: architecture, Created: v1.Time{Time: epoch}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: r.entrypoint, User: user, WorkingDir: "/", Env: []string{"PATH=/bin:/"}, Labels: r.labels},
	})
	if err != nil {
		return nil, err
	}
	return mutate.Append(image, mutate.Addendum{Layer: layer, History: v1.History{Created: v1.Time{Time: epoch}}})
}

// checkProgram refuses what would fail only on a node, with "exec format error" or "no such file".
func checkProgram(content []byte, architecture string) error {
	program, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return fmt.Errorf("not a program for Linux: %w", err)
	}
	if program.Machine != processors[architecture] {
		return fmt.Errorf("built for %s, not for %s", program.Machine, architecture)
	}
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return errors.New("linked dynamically, and the image has no C library")
	}
	return nil
}

// baseFiles are all that a static program needs: an account, and Mozilla's roots for reaching a cloud's API.
func baseFiles() map[string]file {
	var roots []byte
	for root := range bundle.Roots() {
		// A PEM file cannot say that a root is trusted only in part.
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return map[string]file{
		"etc/ssl/certs/ca-certificates.crt": {0o644, roots},
		"etc/passwd":                        {0o644, []byte("root:x:0:0::/:/sbin/nologin\nnonroot:x:" + user + "::/:/sbin/nologin\n")},
		"etc/group":                         {0o644, []byte("root:x:0:\nnonroot:x:65532:\n")},
	}
}

func newLayer(files map[string]file) (v1.Layer, error) {
	var archive bytes.Buffer
	if err := writeTar(&archive, files); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}

// writeTar writes the files and their directories in a fixed order, with no owner and no time.
func writeTar(out io.Writer, files map[string]file) error {
	headers := map[string]*tar.Header{}
	for name, f := range files {
		headers[name] = &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: f.mode, Size: int64(len(f.content)), ModTime: epoch}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			headers[dir] = &tar.Header{Typeflag: tar.TypeDir, Name: dir + "/", Mode: 0o755, ModTime: epoch}
		}
	}
	archive := tar.NewWriter(out)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if err := archive.WriteHeader(headers[name]); err != nil {
			return err
		}
		if _, err := archive.Write(files[name].content); err != nil {
			return err
		}
	}
	return archive.Close()
}
