package secrets

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// The keys of a kubeconfig's copy. Each is a file in the pods that mount it.
const (
	// KubeconfigKey holds the kubeconfig as it was given, which is what Furrow itself reads.
	KubeconfigKey = "kubeconfig"
	// MountedKey holds the kubeconfig of MCM and the autoscaler. It names the three files below in place of
	// their content, because client-go reads those again and again, and a kubeconfig only once.
	MountedKey     = "mounted-kubeconfig"
	tokenKey       = "token"
	certificateKey = "client.crt"
	privateKey     = "client.key"
)

// annotationRenewed holds when the copy last got a new token or certificate.
const annotationRenewed = "furrow.dev/renewed-at"

// kubeconfigFiles returns the data of a kubeconfig's copy. ParseKubeconfig must have accepted the content.
func kubeconfigFiles(content []byte) map[string][]byte {
	given, _ := clientcmd.Load(content) // ParseKubeconfig has loaded it before.
	context := given.Contexts[given.CurrentContext]
	cluster, user := given.Clusters[context.Cluster], given.AuthInfos[context.AuthInfo]
	if user == nil {
		user = &clientcmdapi.AuthInfo{}
	}
	files := map[string][]byte{KubeconfigKey: content}
	// The paths are relative, so client-go looks beside the kubeconfig.
	if user.Token != "" {
		files[tokenKey], user.Token, user.TokenFile = []byte(user.Token), "", tokenKey
	}
	if len(user.ClientCertificateData) > 0 {
		files[certificateKey], user.ClientCertificateData, user.ClientCertificate = user.ClientCertificateData, nil, certificateKey
		files[privateKey], user.ClientKeyData, user.ClientKey = user.ClientKeyData, nil, privateKey
	}
	// Tools put a date or a new name into each kubeconfig that they renew, and neither calls for a new pod.
	const name = "target"
	cluster.Extensions, user.Extensions = nil, nil
	files[MountedKey], _ = clientcmd.Write(clientcmdapi.Config{ // Without extensions, it holds only plain values.
		Clusters:       map[string]*clientcmdapi.Cluster{name: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: context.Namespace}},
		CurrentContext: name,
	})
	return files
}

// noteRenewal returns when the pods' token or certificate was last renewed, and writes that on the wanted copy.
// The time is zero if there has been no renewal since the pods had to start anew.
func noteRenewal(have, want *corev1.Secret, now time.Time) time.Time {
	differs := func(key string) bool { return !slices.Equal(have.Data[key], want.Data[key]) }
	switch {
	case have == nil || differs(MountedKey):
		delete(want.Annotations, annotationRenewed)
	case differs(tokenKey) || differs(certificateKey):
		metav1.SetMetaDataAnnotation(&want.ObjectMeta, annotationRenewed, now.UTC().Format(time.RFC3339))
	}
	renewed, _ := time.Parse(time.RFC3339, want.Annotations[annotationRenewed]) // What cannot be read excuses nothing.
	return renewed
}
