package main

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestImage(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Image")
}

// program returns the headers of a Linux program, which spares the tests a cross-compiler.
func program(processor elf.Machine, segment elf.ProgType) []byte {
	header := elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(elf.ET_EXEC), Machine: uint16(processor), Version: uint32(elf.EV_CURRENT), Phoff: 64, Ehsize: 64, Phentsize: 56, Phnum: 1,
	}
	var out bytes.Buffer
	Expect(binary.Write(&out, binary.LittleEndian, header)).To(Succeed())
	Expect(binary.Write(&out, binary.LittleEndian, elf.Prog64{Type: uint32(segment)})).To(Succeed())
	return out.Bytes()
}

func filesOf(stream io.Reader) map[string][]byte {
	files := map[string][]byte{}
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		Expect(err).NotTo(HaveOccurred())
		files[header.Name], err = io.ReadAll(archive)
		Expect(err).NotTo(HaveOccurred())
	}
}

var _ = Describe("An image", func() {
	var programs map[string][]byte
	BeforeEach(func() {
		programs = map[string][]byte{"amd64": program(elf.EM_X86_64, elf.PT_LOAD), "arm64": program(elf.EM_AARCH64, elf.PT_LOAD)}
	})
	build := func(name, architectures string, mode os.FileMode) (string, error) {
		dir := GinkgoT().TempDir()
		for architecture, content := range programs {
			Expect(os.WriteFile(filepath.Join(dir, architecture), content, mode)).To(Succeed())
		}
		archive := filepath.Join(dir, "image.tar")
		err := run([]string{
			"--name", name, "--arch", architectures, "--program", "/furrow=" + dir + "/{arch}", "--entrypoint", "/furrow", "--archive", archive,
		})
		if err != nil {
			return "", err
		}
		return archive, nil
	}

	It("has the same bytes whenever and wherever it is built", func() {
		first, err := build("example.com/furrow:v1", "amd64,arm64", 0o755)
		Expect(err).NotTo(HaveOccurred())
		time.Sleep(1100 * time.Millisecond) // A tar keeps whole seconds.
		second, err := build("example.com/furrow:v1", "arm64,amd64", 0o600)
		Expect(err).NotTo(HaveOccurred())
		Expect(exec.Command("cmp", first, second).CombinedOutput()).To(BeEmpty())
	})

	It("holds each architecture's program and the public roots, and runs as the charts' user", func() {
		archive, err := build("example.com/furrow:v1", "amd64,arm64", 0o755)
		Expect(err).NotTo(HaveOccurred())
		dir := GinkgoT().TempDir()
		Expect(exec.Command("tar", "-xf", archive, "-C", dir).CombinedOutput()).To(BeEmpty())
		store, err := layout.ImageIndexFromPath(dir)
		Expect(err).NotTo(HaveOccurred())
		Expect(validate.Index(store)).To(Succeed())
		names, err := store.IndexManifest()
		Expect(err).NotTo(HaveOccurred())
		Expect(names.Manifests).To(ConsistOf(HaveField("Annotations", HaveKeyWithValue("io.containerd.image.name", "example.com/furrow:v1"))))
		index, err := store.ImageIndex(names.Manifests[0].Digest)
		Expect(err).NotTo(HaveOccurred())
		platforms, err := index.IndexManifest()
		Expect(err).NotTo(HaveOccurred())
		Expect(platforms.Manifests).To(HaveLen(2))
		for _, entry := range platforms.Manifests {
			image, err := index.Image(entry.Digest)
			Expect(err).NotTo(HaveOccurred())
			Expect(image.ConfigFile()).To(And(
				HaveField("Architecture", entry.Platform.Architecture), HaveField("Config.User", "65532:65532"), HaveField("Config.Entrypoint", ConsistOf("/furrow")),
			))
			files := filesOf(mutate.Extract(image))
			Expect(files["furrow"]).To(Equal(programs[entry.Platform.Architecture]))
			Expect(x509.NewCertPool().AppendCertsFromPEM(files["etc/ssl/certs/ca-certificates.crt"])).To(BeTrue())
		}
	})

	It("is refused if no node could run it, or no registry take it", func() {
		Expect(build("furrow", "amd64", 0o755)).Error().To(MatchError(ContainSubstring("--name must have")))
		programs["arm64"] = programs["amd64"]
		Expect(build("example.com/furrow:v1", "arm64", 0o755)).Error().To(MatchError(ContainSubstring("not for arm64")))
		programs["amd64"] = program(elf.EM_X86_64, elf.PT_INTERP)
		Expect(build("example.com/furrow:v1", "amd64", 0o755)).Error().To(MatchError(ContainSubstring("linked dynamically")))
	})
})
