package gardener

import (
	"context"
	"fmt"
	"slices"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
	"github.com/furrow-dev/furrow/internal/kube"
)

// Furrow reaches a Shoot as Gardener's own components do. The Shoot's resource manager keeps a token in
// one Secret, and applies the role in another, which a ManagedResource names.
const (
	// accessAccount is the ServiceAccount in the Shoot's kube-system that config/gardener/shoot/rbac.yaml binds.
	accessAccount = "furrow"
	rightsName    = "furrow-shoot-access"
	rightsSecret  = "managedresource-" + rightsName
)

// requestAccess asks for a kubeconfig, and reports whether it can be used yet.
func (n namespace) requestAccess(ctx context.Context, shoot *clientcmdapi.Cluster) (usable bool, _ error) {
	var hasToken bool
	access := n.secret(translate.AccessSecret)
	if err := upsert(ctx, n, access, func(secret *corev1.Secret) {
		metav1.SetMetaDataLabel(&secret.ObjectMeta, resourcesv1alpha1.ResourceManagerPurpose, resourcesv1alpha1.LabelPurposeTokenRequest)
		secret.Labels[resourcesv1alpha1.ResourceManagerClass] = resourcesv1alpha1.ResourceManagerClassShoot
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, resourcesv1alpha1.ServiceAccountName, accessAccount)
		secret.Annotations[resourcesv1alpha1.ServiceAccountNamespace] = metav1.NamespaceSystem
		has, token := readKubeconfig(secret)
		if hasToken = token != ""; has == nil || has.Server != shoot.Server || !slices.Equal(has.CertificateAuthorityData, shoot.CertificateAuthorityData) {
			secret.Data = map[string][]byte{resourcesv1alpha1.DataKeyKubeconfig: writeKubeconfig(shoot, token)}
		}
	}); err != nil {
		return false, err
	}
	if err := upsert(ctx, n, n.secret(rightsSecret), func(secret *corev1.Secret) {
		secret.Data = map[string][]byte{"rbac.yaml": config.ShootRBAC()}
	}); err != nil {
		return false, err
	}
	rights := n.rights()
	err := upsert(ctx, n, rights, func(resource *resourcesv1alpha1.ManagedResource) {
		// gardenlet waits for every ManagedResource before it deletes or moves a Shoot, and deletes only those with this label.
		metav1.SetMetaDataLabel(&resource.ObjectMeta, "origin", "gardener")
		resource.Spec.SecretRefs = []corev1.LocalObjectReference{{Name: rightsSecret}}
	})
	return hasToken && slices.ContainsFunc(rights.Status.Conditions, func(c core.Condition) bool {
		return c.Type == resourcesv1alpha1.ResourcesApplied && c.Status == core.ConditionTrue
	}), err
}

// findShoot returns where gardenlet reaches the Shoot from inside the seed, or nil if it has no such kubeconfig. gardenlet's token is not used.
func (n namespace) findShoot(ctx context.Context) (*clientcmdapi.Cluster, error) {
	secret := n.secret(constants.SecretNameGardenerInternal)
	if err := n.uncached.Get(ctx, client.ObjectKeyFromObject(secret), secret); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	shoot, _ := readKubeconfig(secret)
	if shoot == nil {
		return nil, failuref("Secret %s has no kubeconfig that names the Shoot's API server", secret.Name)
	}
	return shoot, nil
}

// readKubeconfig returns no cluster for a kubeconfig that cannot be read.
func readKubeconfig(secret *corev1.Secret) (_ *clientcmdapi.Cluster, token string) {
	file, err := clientcmd.Load(secret.Data[resourcesv1alpha1.DataKeyKubeconfig])
	if err != nil || file.Contexts[file.CurrentContext] == nil {
		return nil, ""
	}
	current := file.Contexts[file.CurrentContext]
	if user := file.AuthInfos[current.AuthInfo]; user != nil {
		token = user.Token
	}
	return file.Clusters[current.Cluster], token
}

func writeKubeconfig(shoot *clientcmdapi.Cluster, token string) []byte {
	const name = "shoot"
	content, _ := clientcmd.Write(clientcmdapi.Config{ // These few fields always encode.
		CurrentContext: name, Contexts: map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:  map[string]*clientcmdapi.Cluster{name: {Server: shoot.Server, CertificateAuthorityData: shoot.CertificateAuthorityData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
	})
	return content
}

// dropAccess deletes what requestAccess has made, and does not wait for the resource manager. With keepRights the
// role stays in the Shoot, where the next seed takes it over or nobody can reach it.
func (n namespace) dropAccess(ctx context.Context, keepRights bool) error {
	access := n.secret(translate.AccessSecret)
	if err := n.uncached.Get(ctx, client.ObjectKeyFromObject(access), access); err != nil {
		return client.IgnoreNotFound(err)
	}
	rights := n.rights()
	err := n.uncached.Get(ctx, client.ObjectKeyFromObject(rights), rights)
	if err == nil {
		err = kube.Edit(ctx, n.client, rights, func(r *resourcesv1alpha1.ManagedResource) { r.Spec.KeepObjects = &keepRights }, fieldOwner)
	}
	// The kubeconfig goes last, since it is what says that there is something to delete.
	for _, object := range []client.Object{rights, n.secret(rightsSecret), access} {
		if client.IgnoreNotFound(err) != nil {
			break
		}
		err = n.client.Delete(ctx, object)
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("giving up the access to the Shoot: %w", err)
	}
	return nil
}

func (n namespace) secret(name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: n.name, Name: name}}
}

func (n namespace) rights() *resourcesv1alpha1.ManagedResource {
	return &resourcesv1alpha1.ManagedResource{ObjectMeta: metav1.ObjectMeta{Namespace: n.name, Name: rightsName}}
}

// upsert creates or edits an object, and writes nothing if it is as it should be.
func upsert[T client.Object](ctx context.Context, n namespace, object T, change func(T)) error {
	err := n.uncached.Get(ctx, client.ObjectKeyFromObject(object), object)
	switch {
	case err == nil:
		return kube.Edit(ctx, n.client, object, change, fieldOwner)
	case apierrors.IsNotFound(err):
		change(object)
		err = n.client.Create(ctx, object, fieldOwner)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", kube.Describe(object), err)
	}
	return nil
}
