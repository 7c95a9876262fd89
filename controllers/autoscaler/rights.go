package autoscaler

import (
	"context"
	"fmt"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/internal/targetclient"
)

// watched are the kinds, by API group, that every version of the autoscaler watches. If it may not, it waits for ever and says nothing.
var watched = [][]string{
	{"", "nodes", "pods", "namespaces", "services", "replicationcontrollers", "persistentvolumes", "persistentvolumeclaims"},
	{"apps", "daemonsets", "replicasets", "statefulsets"},
	{"batch", "jobs"},
	{"policy", "poddisruptionbudgets"},
	{"storage.k8s.io", "storageclasses", "csinodes", "csidrivers", "csistoragecapacities", "volumeattachments"},
}

// checkRights names what the kubeconfig may not do. It waits for a cluster that does not answer.
func checkRights(ctx context.Context, target kubernetes.Interface) error {
	needs := []authorizationv1.ResourceAttributes{{Verb: "update", Resource: "nodes"}, {Verb: "create", Resource: "pods", Subresource: "eviction"}}
	for _, group := range watched {
		for _, resource := range group[1:] {
			for _, verb := range []string{"list", "watch"} {
				needs = append(needs, authorizationv1.ResourceAttributes{Verb: verb, Group: group[0], Resource: resource})
			}
		}
	}
	var lacking []string
	for _, need := range needs {
		allowed, err := mayDo(ctx, target, need)
		if err != nil {
			return err
		}
		if !allowed {
			lacking = append(lacking, strings.TrimSuffix(need.Verb+" "+need.Resource+"/"+need.Subresource, "/"))
		}
	}
	if len(lacking) > 0 {
		return fmt.Errorf("the Worker's kubeconfig needs the rights of config/target-rbac/autoscaler.yaml, and may not %s", strings.Join(lacking, ", "))
	}
	return nil
}

func mayDo(ctx context.Context, target kubernetes.Interface, need authorizationv1.ResourceAttributes) (allowed bool, _ error) {
	question := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &need}}
	err := wait.PollUntilContextCancel(ctx, 5*time.Second, true, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, targetclient.RequestTimeout)
		defer cancel()
		answer, err := target.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
		if err != nil {
			log.FromContext(ctx).Error(err, "The cluster that the nodes join does not answer")
		} else {
			allowed = answer.Status.Allowed
		}
		return err == nil, nil
	})
	return allowed, err
}
