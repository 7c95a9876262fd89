package clusterapi

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

// controlNamespace names the namespace that a FurrowCluster has claimed, or is empty.
func controlNamespace(infra *infrav1.FurrowCluster) string {
	return cmp.Or(infra.Annotations[annotationControlNamespace], infra.Status.ControlNamespace)
}

// claimOf includes the UID, so that a copy of a FurrowCluster has no claim.
func claimOf(namespace *corev1.Namespace, infra *infrav1.FurrowCluster) string {
	return digest([]byte(namespace.Annotations[annotationNonce] + "/" + string(infra.UID)))
}

// claimed says whether Furrow created a namespace for this FurrowCluster.
//
// Each side guards against the other. Whoever creates a namespace can forge its
// labels, but not the nonce behind a claim that was recorded first. Whoever
// edits a FurrowCluster can forge its claim, but not the namespace's labels.
func claimed(namespace *corev1.Namespace, infra *infrav1.FurrowCluster) bool {
	claim := claimOf(namespace, infra)
	return namespace.Labels[infrav1.LabelNamespace] == infra.Namespace && annotated(namespace, annotationNonce) &&
		(infra.Annotations[annotationClaim] == claim || infra.Status.Claim == claim)
}

// usable returns nil if the door may write into a namespace, and otherwise a problem that says why not.
func usable(namespace *corev1.Namespace, infra *infrav1.FurrowCluster) error {
	switch {
	case claimed(namespace, infra) && deleting(namespace):
		return problemf(furrowv1.ReasonNamespaceTerminating, "the control namespace %s is being deleted", namespace.Name).polled()
	case claimed(namespace, infra):
		return nil
	case namespace.Labels[infrav1.LabelNamespace] == infra.Namespace && annotated(namespace, annotationNonce):
		return problemf(infrav1.ReasonControlNamespaceRefused,
			"namespace %s was not created for FurrowCluster %s. If you know that Furrow created it for an earlier one, run: "+
				"kubectl annotate --overwrite -n %s furrowcluster %s %s=%s",
			namespace.Name, infra.Name, infra.Namespace, infra.Name, annotationClaim, claimOf(namespace, infra)).polled()
	default:
		return problemf(infrav1.ReasonControlNamespaceRefused,
			"namespace %s exists and Furrow did not create it: find out who did, and delete it", namespace.Name).polled()
	}
}

// ensureNamespace creates a Cluster's control namespace, or checks the one that exists, and returns the claim.
func (d door) ensureNamespace(ctx context.Context, cluster *clusterv1.Cluster, infra *infrav1.FurrowCluster) (string, error) {
	name := workerKey(cluster).Namespace
	namespace, err := find[corev1.Namespace](ctx, d.uncached, "", name)
	if err != nil {
		return "", err
	}
	if namespace != nil {
		if err := usable(namespace, infra); err != nil {
			return "", err
		}
		return claimOf(namespace, infra), d.recordClaim(ctx, infra, namespace)
	}

	namespace = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: originLabels(cluster), Annotations: map[string]string{annotationNonce: rand.Text()},
	}}
	if err := d.recordClaim(ctx, infra, namespace); err != nil {
		return "", err
	}
	if err := d.client.Create(ctx, namespace); err != nil {
		return "", fmt.Errorf("creating namespace %s: %w", name, err)
	}
	return claimOf(namespace, infra), nil
}

func (d door) recordClaim(ctx context.Context, infra *infrav1.FurrowCluster, namespace *corev1.Namespace) error {
	return d.edit(ctx, infra, func() {
		// A claim on another namespace means that the Cluster has a new UID. So this object was moved or restored, and MCM must
		// not start before its machines have followed.
		if earlier := controlNamespace(infra); earlier != "" && earlier != namespace.Name {
			annotate(infra, infrav1.AnnotationMove, "from "+earlier)
		}
		annotate(infra, annotationControlNamespace, namespace.Name)
		annotate(infra, annotationClaim, claimOf(namespace, infra))
	})
}
