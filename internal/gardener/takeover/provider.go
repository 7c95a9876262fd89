package takeover

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// LabelProvider is the label by which a provider extension's chart names its Deployment and its pods.
const LabelProvider = "app.kubernetes.io/name"

// ProviderName returns that label's value for a type of Worker.
func ProviderName(workerType string) string { return "gardener-extension-provider-" + workerType }

// ProviderServes reports whether a provider extension reconciles the seed's Workers of a type, or is about to. Its pods count
// until they have ended. Its Deployment counts even without pods, so that their restart does not pass the Workers to and fro.
func ProviderServes(ctx context.Context, reader client.Reader, workerType string) (bool, error) {
	named := client.MatchingLabels{LabelProvider: ProviderName(workerType)}
	var deployments appsv1.DeploymentList
	if err := reader.List(ctx, &deployments, named); err != nil {
		return false, fmt.Errorf("looking for the Deployment of %s: %w", ProviderName(workerType), err)
	}
	var pods corev1.PodList
	if err := reader.List(ctx, &pods, named); err != nil {
		return false, fmt.Errorf("looking for the pods of %s: %w", ProviderName(workerType), err)
	}
	return slices.ContainsFunc(deployments.Items, func(d appsv1.Deployment) bool { return runsWorkerController(d.Spec.Template.Spec) }) ||
		slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
			return pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed && runsWorkerController(pod.Spec)
		}), nil
}

// runsWorkerController reads the two flags by which every extension switches its controllers. The first container is the extension's own.
func runsWorkerController(pod corev1.PodSpec) bool {
	const worker = "worker"
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	enabled, disabled := flags.StringSlice("controllers", []string{worker}, ""), flags.StringSlice("disable-controllers", nil, "")
	unreadable := flags.Parse(slices.Concat(pod.Containers[0].Command, pod.Containers[0].Args)) != nil
	return unreadable || slices.Contains(*enabled, worker) && !slices.Contains(*disabled, worker)
}
