package clusterapi

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/kube"
)

// These are the door's field managers. Each part of the Worker has its own, so that applying one part removes neither
// another part nor a field that a person has set, such as a pause.
const (
	clusterManager    = "furrow-cluster-api"
	poolManagerPrefix = clusterManager + "/pool/"
	holdManagerPrefix = clusterManager + "/hold/"
)

// part holds the fields of a Worker that one field manager applies.
type part[Spec any] struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     Spec              `json:"spec,omitzero"`
}

// poolsOnly is a Worker's spec without the Worker-wide fields.
type poolsOnly[Entry any] struct {
	Pools []Entry `json:"pools"`
}

// partOf returns an empty part for a Worker that exists. The part names the UID, so that applying it cannot create a
// Worker.
func partOf[Spec any](worker *furrowv1.Worker) part[Spec] {
	return part[Spec]{Metadata: metav1.ObjectMeta{Namespace: worker.Namespace, Name: worker.Name, UID: worker.UID}}
}

func (p part[Spec]) digest() (string, error) {
	data, err := json.Marshal(p)
	return digest(data)[:16], err
}

// apply returns the Worker as it is afterwards.
func (p part[Spec]) apply(ctx context.Context, c client.Client, manager string) (*furrowv1.Worker, error) {
	worker, err := kube.Apply[furrowv1.Worker](ctx, c, furrowv1.GroupVersion.WithKind("Worker"), &p, client.FieldOwner(manager))
	if apierrors.IsInvalid(err) {
		return nil, problemf(furrowv1.ReasonInvalidSpec, "%v", err)
	}
	if err != nil {
		return nil, fmt.Errorf("applying Worker %s/%s: %w", p.Metadata.Namespace, p.Metadata.Name, err)
	}
	return worker, nil
}

// pausedEntry is the part of a pool's entry that the door applies to hold the pool's rolls.
type pausedEntry struct {
	Name    string           `json:"name"`
	Rollout furrowv1.Rollout `json:"rollout"`
}

// hold pauses a pool's rolls, or takes that pause back.
//
// MCM knows nothing of Cluster API. While nobody removes Cluster API's taint
// from new Nodes, a roll would trade working Nodes for ones that take no pods.
func (d door) hold(ctx context.Context, worker *furrowv1.Worker, pool string, held bool) error {
	if worker == nil || findEntry(worker, pool) == nil || held == annotated(worker, annotationHoldPrefix+pool) {
		return nil
	}
	p := partOf[poolsOnly[pausedEntry]](worker)
	if held {
		annotate(&p.Metadata, annotationHoldPrefix+pool, "true")
		p.Spec.Pools = []pausedEntry{{Name: pool, Rollout: furrowv1.Rollout{Paused: true}}}
	}
	_, err := p.apply(ctx, d.client, holdManagerPrefix+pool)
	return err
}
