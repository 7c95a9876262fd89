package clusterapi

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
)

// These are clusterctl's annotations, which Cluster API's api module does not export.
const (
	annotationBlockMove     = "clusterctl.cluster.x-k8s.io/block-move"
	annotationDeleteForMove = "clusterctl.cluster.x-k8s.io/delete-for-move"
)

// The door keeps its state in these annotations.
const (
	// annotationControlNamespace, on a FurrowCluster, names the namespace of its machines. annotationClaim beside it holds a
	// digest of that namespace's nonce.
	annotationControlNamespace = "clusterapi.furrow.dev/control-namespace"
	annotationClaim            = "clusterapi.furrow.dev/claim"
	// annotationNonce holds the random text that the door gave a control namespace when it created it.
	annotationNonce = "clusterapi.furrow.dev/nonce"
	// annotationApplied, on a Worker, holds a digest of the Worker-wide fields as they were last applied.
	annotationApplied = "clusterapi.furrow.dev/applied"
	// annotationEntryOwnerPrefix and a pool's name, on a Worker, holds the UID of the FurrowMachinePool that owns the entry.
	// It stays until the pool's last machine is gone.
	annotationEntryOwnerPrefix = "pool.clusterapi.furrow.dev/"
	// annotationHoldPrefix and a pool's name, on a Worker, is present while the door holds that pool's rolls.
	annotationHoldPrefix = "hold.clusterapi.furrow.dev/"
	// annotationBootstrap, on a MachinePool, holds its bootstrapRecord.
	annotationBootstrap = "clusterapi.furrow.dev/bootstrap"
	// annotationSource, on a copy of bootstrap data, names the Secret that it was copied from.
	annotationSource = "clusterapi.furrow.dev/source"
)

// labelPool marks a copy of bootstrap data. It is not furrow.dev/pool, which marks what the actuator owns.
const labelPool = "clusterapi.furrow.dev/pool"

// These name the copies of a Cluster's Secrets, and the key in Cluster API's kubeconfig and bootstrap Secrets.
const (
	credentialsCopy = "cluster-api-credentials"
	kubeconfigCopy  = "cluster-api-kubeconfig"
	valueKey        = "value"
)

const controlNamespacePrefix = "furrow-"

// workerKey locates a Cluster's Worker. The namespace is named for the Cluster's UID, so that no user can choose it.
func workerKey(cluster *clusterv1.Cluster) client.ObjectKey {
	return client.ObjectKey{Namespace: controlNamespacePrefix + string(cluster.UID), Name: shorten(cluster.Name)}
}

// originLabels lead from a control namespace back to its Cluster.
func originLabels(cluster *clusterv1.Cluster) map[string]string {
	return map[string]string{infrav1.LabelNamespace: cluster.Namespace, infrav1.LabelCluster: shorten(cluster.Name)}
}

func kubeconfigSource(clusterName string) string { return clusterName + "-kubeconfig" }

// bootstrapCopy names the first copy of a pool's bootstrap data. The name is part of
// the pool's revision, and format 1 stored it.
func bootstrapCopy(pool, source string) string {
	return "cluster-api-bootstrap-" + shortDigest([]byte(pool+"/"+source))
}

// nextBootstrapCopy names the copy for an edition that follows another.
func nextBootstrapCopy(before, content string) string { return bootstrapCopy(before, content) }

// shorten fits an object's name into a label value, and keeps different names different.
func shorten(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	suffix := "-" + digest([]byte(name))[:10]
	return strings.TrimRight(name[:validation.LabelValueMaxLength-len(suffix)], "-.") + suffix
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func shortDigest(data []byte) string { return digest(data)[:16] }
