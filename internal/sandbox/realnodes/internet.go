package realnodes

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/furrow-dev/furrow/internal/sandbox/controlplane"
)

// releaseHost is where the samples' user data downloads kubeadm and the kubelet.
const releaseHost = "dl.k8s.io"

// Internet is all that a node can reach outside its cluster: one HTTPS server on the gateway, which answers under
// the names of the images' registries and of Kubernetes' downloads. Charts, pod specs and user data therefore run
// with the names that they ship with.
type Internet struct {
	// Hosts are the names that it answers to.
	Hosts []string
	// CA signs its certificate.
	CA *controlplane.Authority

	assets Assets
	// images maps a name with its tag to a digest.
	images map[string]string
	// version is that of the node programs, such as v1.34.3.
	version string
}

// NewInternet reads which images there are.
func NewInternet(assets Assets, ca *controlplane.Authority, version string) (*Internet, error) {
	content, err := os.ReadFile(filepath.Join(assets.Images, "index.json"))
	if err != nil {
		return nil, err
	}
	var index struct {
		Manifests []struct {
			Digest      string
			Annotations struct {
				Name string `json:"io.containerd.image.name"`
			}
		}
	}
	if err := json.Unmarshal(content, &index); err != nil {
		return nil, fmt.Errorf("reading the images in %s: %w", assets.Images, err)
	}
	i := &Internet{Hosts: []string{releaseHost}, CA: ca, assets: assets, images: map[string]string{}, version: version}
	for _, image := range index.Manifests {
		i.images[image.Annotations.Name] = image.Digest
		if host, _, _ := strings.Cut(image.Annotations.Name, "/"); !slices.Contains(i.Hosts, host) {
			i.Hosts = append(i.Hosts, host)
		}
	}
	return i, nil
}

// Serve answers until the listener is closed.
func (i *Internet) Serve(listener net.Listener) error {
	pair, err := i.CA.Serving(i.Hosts...)
	if err != nil {
		return err
	}
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /v2/", i.serveImage)
	routes.HandleFunc("GET "+releaseHost+"/release/"+i.version+"/bin/linux/{architecture}/{file}", i.serveProgram)
	routes.HandleFunc("GET "+releaseHost+"/release/stable-"+strings.TrimSuffix(i.version[1:], path.Ext(i.version))+".txt",
		func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, i.version) })
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	defer server.Close()
	if err := server.Serve(tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}})); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

var (
	imagePath   = regexp.MustCompile(`^/v2/(.+)/(manifests|blobs)/([^/]+)$`)
	validDigest = regexp.MustCompile(`^sha256:([0-9a-f]{64})$`)
)

// serveImage is the part of the OCI distribution API that a pull needs.
func (i *Internet) serveImage(w http.ResponseWriter, r *http.Request) {
	parts := imagePath.FindStringSubmatch(r.URL.Path)
	if parts == nil {
		http.NotFound(w, r)
		return
	}
	repository, kind, reference := parts[1], parts[2], parts[3]
	if tagged, ok := i.images[r.Host+"/"+repository+":"+reference]; ok {
		reference = tagged
	}
	digest := validDigest.FindStringSubmatch(reference)
	if digest == nil {
		http.NotFound(w, r)
		return
	}
	blob := filepath.Join(i.assets.Images, "blobs", "sha256", digest[1])
	if kind == "manifests" {
		var manifest struct{ MediaType string }
		if content, err := os.ReadFile(blob); err != nil || json.Unmarshal(content, &manifest) != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", manifest.MediaType)
	}
	w.Header().Set("Docker-Content-Digest", reference)
	http.ServeFile(w, r, blob)
}

// serveProgram serves a node program or its checksum.
func (i *Internet) serveProgram(w http.ResponseWriter, r *http.Request) {
	name, checksum := strings.CutSuffix(r.PathValue("file"), ".sha256")
	program, err := os.OpenInRoot(filepath.Join(i.assets.Tree, "usr", "local", "bin"), name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	defer program.Close()
	if !checksum {
		http.ServeContent(w, r, name, time.Time{}, program)
		return
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, program); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	fmt.Fprintf(w, "%x", sum.Sum(nil))
}
