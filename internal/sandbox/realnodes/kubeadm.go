package realnodes

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	_ "embed" // For the manifests.
	"encoding/base64"
	"fmt"
	"strings"
	"text/template"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/internal/sandbox/controlplane"
	"github.com/furrow-dev/furrow/internal/sandbox/hypervisor"
	"github.com/furrow-dev/furrow/internal/sandbox/kubelet"
	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
)

//go:embed cluster.yaml
var clusterTemplate string

// CloudAccess belongs in the control cluster. It lets drivers in pods reach the simulated cloud.
//
//go:embed cloud-access.yaml
var CloudAccess []byte

// Kubeadm makes a cluster look as if kubeadm had set it up.
type Kubeadm struct {
	// APIServer and CACertHash are what `kubeadm token create --print-join-command` would show.
	APIServer, CACertHash string
	// Manifests are to be applied before a node joins.
	Manifests []byte

	systemToken string
}

// NewKubeadm describes a cluster of the given version.
func NewKubeadm(cluster *controlplane.Cluster, version string) (*Kubeadm, error) {
	authority, err := certutil.ParseCertsPEM(cluster.CA.Cert)
	if err != nil {
		return nil, err
	}
	values := struct {
		APIServer, CA, Version, ServiceRange string
		TokenGroup, TokenID, TokenSecret     string
		InUserNamespace                      bool
	}{
		APIServer: cluster.AddressForNodes(), CA: base64.StdEncoding.EncodeToString(cluster.CA.Cert), Version: version,
		ServiceRange: controlplane.ServiceRange, InUserNamespace: hypervisor.InUserNamespace(),
		TokenGroup: "system:bootstrappers:kubeadm:default-node-token", TokenID: "system", TokenSecret: strings.ToLower(rand.Text()[:16]),
	}
	var manifests bytes.Buffer
	if err := template.Must(template.New("cluster").Parse(clusterTemplate)).Execute(&manifests, values); err != nil {
		return nil, err
	}
	return &Kubeadm{
		APIServer: values.APIServer, CACertHash: fmt.Sprintf("sha256:%x", sha256.Sum256(authority[0].RawSubjectPublicKeyInfo)),
		Manifests: manifests.Bytes(), systemToken: values.TokenID + "." + values.TokenSecret,
	}, nil
}

// systemUserData is the sample's script, filled in as Furrow and MCM would for a Worker's node.
func (k *Kubeadm) systemUserData(name string) ([]byte, error) {
	secrets, err := manifest.Decode[corev1.Secret](config.RealNodesSample())
	if err != nil {
		return nil, err
	}
	return []byte(strings.NewReplacer(
		"<<MACHINE_NAME>>", name, "<<BOOTSTRAP_TOKEN>>", k.systemToken, "<<NODE_LABELS>>", kubelet.SystemLabel+"=true", "<<NODE_TAINTS>>", "",
	).Replace(secrets[0].StringData[cloud.UserDataKey])), nil
}
