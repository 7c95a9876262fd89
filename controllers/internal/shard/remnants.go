package shard

import (
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// remnant returns what the cache keeps of an object in a foreign namespace, or nil.
type remnant func(client.Object) client.Object

// remnants has the kinds that are narrowed.
var remnants = map[schema.GroupKind]remnant{
	{Group: machinev1.GroupName, Kind: "Machine"}:           nothing,
	{Group: machinev1.GroupName, Kind: "MachineSet"}:        nothing,
	{Group: machinev1.GroupName, Kind: "MachineDeployment"}: nothing,
	{Group: machinev1.GroupName, Kind: "MachineClass"}:      tagsOfClass,
	{Group: appsv1.GroupName, Kind: "Deployment"}:           nothing,
	{Group: rbacv1.GroupName, Kind: "Role"}:                 nothing,
	{Group: rbacv1.GroupName, Kind: "RoleBinding"}:          nothing,
	{Kind: "ServiceAccount"}:                                nothing,
	{Kind: "Secret"}:                                        unlessCopy,
}

func nothing(client.Object) client.Object { return nil }

// tagsOfClass keeps what tells whether two namespaces' MCMs would delete each other's VMs.
func tagsOfClass(class client.Object) client.Object {
	annotations := class.GetAnnotations()
	return &machinev1.MachineClass{ObjectMeta: metav1.ObjectMeta{
		Namespace: class.GetNamespace(), Name: class.GetName(), ResourceVersion: class.GetResourceVersion(),
		Annotations: map[string]string{
			v1alpha1.AnnotationCluster: annotations[v1alpha1.AnnotationCluster], v1alpha1.AnnotationOwnerTag: annotations[v1alpha1.AnnotationOwnerTag],
		},
	}}
}

// unlessCopy keeps a user's Secret, since a Cluster of this shard may lie beside another shard's Worker, and needs its events.
func unlessCopy(secret client.Object) client.Object {
	if secret.GetLabels()[v1alpha1.LabelCopy] == "true" {
		return nil
	}
	return secret
}
