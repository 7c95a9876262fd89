package secrets

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/targetclient"
)

const (
	// annotationCluster holds the identity of the cluster that the copy leads to.
	annotationCluster = "furrow.dev/cluster-uid"
	identifyAgain     = 10 * time.Second
)

// ParseKubeconfig reads a kubeconfig that can make its reader neither run a
// program nor read a file. No error quotes the content.
func ParseKubeconfig(content []byte) (*rest.Config, error) {
	file, err := clientcmd.Load(content)
	if err != nil {
		return nil, errors.New("it is not a kubeconfig in YAML or JSON")
	}
	if field := unsafeField(file); field != "" {
		return nil, fmt.Errorf("it sets %s, and only inline certificates and tokens are allowed", field)
	}
	if file.Contexts[file.CurrentContext] == nil {
		return nil, errors.New("its current-context names none of its contexts")
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, file.CurrentContext, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, errors.New("its current context lacks a cluster with a server, or has conflicting credentials")
	}
	if _, _, err := rest.DefaultServerUrlFor(config); err != nil {
		return nil, errors.New("its server is not a URL")
	}
	if _, err := rest.TLSConfigFor(config); err != nil {
		return nil, errors.New("its certificates and key cannot be read, or do not fit together")
	}
	return config, nil
}

// Connect returns the config for a kubeconfig's cluster, with its address hidden from errors and logs.
func Connect(kubeconfig []byte) (*rest.Config, error) {
	config, err := ParseKubeconfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	return config, targetclient.HideAddress(config, digest(kubeconfig))
}

func unsafeField(file *clientcmdapi.Config) string {
	for _, user := range file.AuthInfos {
		switch {
		case user.Exec != nil:
			return "exec"
		case user.AuthProvider != nil:
			return "auth-provider"
		case user.TokenFile != "":
			return "tokenFile"
		case user.ClientCertificate != "":
			return "client-certificate"
		case user.ClientKey != "":
			return "client-key"
		}
	}
	for _, cluster := range file.Clusters {
		if cluster.CertificateAuthority != "" {
			return "certificate-authority"
		}
	}
	return ""
}

func (k *Keeper) inspectKubeconfig(ctx context.Context, found *Inspection, hasMachines bool) error {
	ref := k.Worker.Spec.KubeconfigSecretRef
	if ref == nil {
		return nil
	}
	name := effect.KubeconfigName(k.Worker)
	source, sourceErr := k.get(ctx, string(ref.Name))
	have, copyErr := k.get(ctx, name)
	if err := errors.Join(sourceErr, copyErr); err != nil {
		return err
	}
	subject := fmt.Sprintf("Secret %s, which spec.kubeconfigSecretRef names,", ref.Name)
	if source == nil {
		found.report(v1alpha1.ReasonSecretMissing, "%s does not exist: create it", subject)
	} else if content := source.Data[string(ref.Key)]; len(content) == 0 {
		found.report(v1alpha1.ReasonSecretInvalid, "%s has nothing under the key %s: add it, or set kubeconfigSecretRef.key", subject, ref.Key)
	} else if cluster, err := k.admit(ctx, found, have, content, hasMachines); err != nil {
		found.report(v1alpha1.ReasonSecretInvalid, "%s cannot be used: %v", subject, err)
	} else if !found.Checking {
		k.proposeKubeconfig(found, have, content, cluster)
		return nil
	}
	if have == nil || !k.isCopy(have) {
		found.lack()
	} else if _, err := ParseKubeconfig(have.Data[KubeconfigKey]); err != nil {
		found.lack()
	} else {
		// A copy of format 1 lacks the files that the pods read.
		k.proposeKubeconfig(found, have, have.Data[KubeconfigKey], types.UID(have.Annotations[annotationCluster]))
	}
	return nil
}

func (k *Keeper) proposeKubeconfig(found *Inspection, have *corev1.Secret, content []byte, cluster types.UID) {
	files := kubeconfigFiles(content)
	found.KubeconfigDigest, found.MountedDigest = digest(content), digest(files[MountedKey])
	k.propose(found, have, effect.KubeconfigName(k.Worker), files, func(want *corev1.Secret) {
		metav1.SetMetaDataAnnotation(&want.ObjectMeta, annotationCluster, string(cluster))
		found.Renewed = noteRenewal(have, want, time.Now())
	})
}

// admit decides whether a kubeconfig may replace the copy, and returns its cluster's
// identity if that is known. In another cluster MCM would find no Nodes, and replace every machine.
func (k *Keeper) admit(ctx context.Context, found *Inspection, have *corev1.Secret, content []byte, hasMachines bool) (types.UID, error) {
	config, err := ParseKubeconfig(content)
	if err != nil {
		return "", err
	}
	var old []byte
	var recorded types.UID
	if have != nil {
		old, recorded = have.Data[KubeconfigKey], types.UID(have.Annotations[annotationCluster])
	}
	same := bytes.Equal(old, content)
	if same && (recorded != "" || k.Worker.Spec.Hibernated) {
		return recorded, nil
	}
	answer := k.Memory.identity.of(ctx, content, k.Wake)
	found.unsettled = !answer.done || answer.err != nil
	if same || have == nil || !k.isCopy(have) || !hasMachines {
		return answer.uid, nil
	}
	switch {
	case answer.err != nil:
		found.Recheck = identifyAgain
		return "", fmt.Errorf("the cluster does not answer to it, so the previous kubeconfig stays in use: %w", answer.err)
	case !answer.done:
		found.Checking = true
		return "", nil
	case answer.uid != "" && recorded != "" && answer.uid != recorded, (answer.uid == "" || recorded == "") && !sameEndpoint(old, config):
		return "", errors.New("it leads to another cluster than the one that the machines have joined, so the previous kubeconfig stays in use")
	default:
		return cmp.Or(answer.uid, recorded), nil
	}
}

// sameEndpoint is the weaker evidence, for a cluster that does not tell its identity.
func sameEndpoint(old []byte, config *rest.Config) bool {
	before, err := ParseKubeconfig(old)
	return err != nil || before.Host == config.Host || len(config.CAData) > 0 && bytes.Equal(before.CAData, config.CAData)
}

// identities asks a cluster who it is, in the background, for the latest kubeconfig.
type identities struct {
	mu     sync.Mutex
	digest string
	answer identity
	busy   bool
}

type identity struct {
	done bool
	uid  types.UID
	err  error
	at   time.Time
}

func (i *identities) of(ctx context.Context, kubeconfig []byte, wake func()) identity {
	digest := digest(kubeconfig)
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.digest != digest {
		i.digest, i.answer, i.busy = digest, identity{}, false
	}
	if !i.busy && (!i.answer.done || i.answer.err != nil && time.Since(i.answer.at) >= identifyAgain) {
		i.busy = true
		go func() {
			began := time.Now()
			uid, err := identify(context.WithoutCancel(ctx), kubeconfig)
			i.mu.Lock()
			changed := i.digest == digest && (!i.answer.done || err == nil)
			if i.digest == digest {
				i.answer, i.busy = identity{true, uid, err, began}, false
			}
			i.mu.Unlock()
			if changed {
				wake()
			}
		}()
	}
	return i.answer
}

func identify(ctx context.Context, kubeconfig []byte) (types.UID, error) {
	config, err := Connect(kubeconfig)
	if err != nil {
		return "", err
	}
	return target.Identify(ctx, config)
}
