package clustermove

import (
	"bytes"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// neededSecrets names the Secrets that Furrow reads in the Clusters' namespace.
func (d *departure) neededSecrets() []string {
	names := sets.New[string]()
	for _, c := range d.source.furrowClusters {
		if c.Spec.SecretRef != nil {
			names.Insert(string(c.Spec.SecretRef.Name))
		}
		for _, owner := range c.OwnerReferences {
			if owner.Kind == clusterv1.ClusterKind {
				names.Insert(owner.Name + "-kubeconfig")
			}
		}
	}
	for _, pool := range d.machinePools.Items {
		if name := pool.Spec.Template.Spec.Bootstrap.DataSecretName; name != nil && runByFurrow(&pool) {
			names.Insert(*name)
		}
	}
	return sets.List(names)
}

// checkSecrets makes sure that the destination will have each Secret that Furrow needs, and loses none of its own.
func (m *Move) checkSecrets(ctx context.Context, d *departure) error {
	for _, name := range d.neededSecrets() {
		key := objectKey{secretKind, name}
		here, there := d.source.graph.objects[key], d.destination.graph.objects[key]
		switch moves := slices.Contains(d.source.graph.moved, here); {
		case here == nil && there == nil:
			d.refusef("Secret %s exists in neither cluster", name)
		case here == nil:
		case !moves && here.owners > 0:
			if there == nil {
				d.refusef("clusterctl leaves Secret %s behind, since it does not move its owner: create the Secret in the destination", name)
			}
		default:
			if !moves {
				d.unlabelled = append(d.unlabelled, here)
			}
			// Once clusterctl has run, the destination's Secret is its copy, and may be behind.
			if there != nil && len(d.created) == 0 {
				if same, err := m.sameSecret(ctx, name); err != nil {
					return err
				} else if !same {
					d.refusef("the destination has a Secret %s/%s with other content, which clusterctl would overwrite", m.Namespace, name)
				}
			}
		}
	}
	return nil
}

func (m *Move) sameSecret(ctx context.Context, name string) (bool, error) {
	here, err := find[corev1.Secret](ctx, m.Source, m.Namespace, name)
	if err != nil {
		return false, err
	}
	there, err := find[corev1.Secret](ctx, m.Destination, m.Namespace, name)
	return here == nil || there == nil || maps.EqualFunc(here.Data, there.Data, bytes.Equal), err
}
