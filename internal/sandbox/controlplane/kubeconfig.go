package controlplane

import (
	"bytes"
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/ptr"
)

// tokenLifetime outlasts any sandbox, so that nothing has to renew a token.
const tokenLifetime = 365 * 24 * time.Hour

// ServiceAccountKubeconfig returns a kubeconfig with a new token of the account, and with the account's
// namespace as its default. Everything is inline.
func (c *Cluster) ServiceAccountKubeconfig(ctx context.Context, namespace, name string) ([]byte, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: ptr.To(int64(tokenLifetime.Seconds()))},
	}
	if err := c.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return nil, fmt.Errorf("requesting a token for ServiceAccount %s/%s: %w", namespace, name, err)
	}
	return c.kubeconfig(&clientcmdapi.AuthInfo{Token: request.Status.Token}, namespace)
}

func (c *Cluster) kubeconfig(user *clientcmdapi.AuthInfo, namespace string) ([]byte, error) {
	name := namePrefix + c.Name
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: c.url, CertificateAuthorityData: c.CA.Cert}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	})
}

// namePrefix starts the names in a sandbox's kubeconfigs.
const namePrefix = "furrow-sandbox-"

// IsSandboxKubeconfig reports whether a sandbox wrote the kubeconfig.
func IsSandboxKubeconfig(content []byte) bool {
	return bytes.Contains(content, []byte("current-context: "+namePrefix))
}
