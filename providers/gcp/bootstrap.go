package gcp

import (
	"bytes"
	"errors"

	"github.com/furrow-dev/furrow/providers"
)

var _ providers.BootstrapAdapter = Backend{}

// AdaptBootstrapData implements providers.BootstrapAdapter. MCM's GCP driver runs whatever does not begin
// with #cloud-config as a shell script, and kubeadm's bootstrap provider always begins with a Jinja header.
// The header can go as long as the data holds no Jinja expression.
func (Backend) AdaptBootstrapData(data []byte) ([]byte, error) {
	header, body, _ := bytes.Cut(data, []byte("\n"))
	if string(bytes.TrimSpace(header)) != "## template: jinja" {
		return data, nil
	}
	if bytes.Contains(body, []byte("{{")) || bytes.Contains(body, []byte("{%")) {
		return nil, errors.New("the bootstrap data holds a Jinja expression, which MCM's GCP driver cannot pass to cloud-init: " +
			"remove it, and use <<MACHINE_NAME>> for the node's name")
	}
	return body, nil
}
