package autoscaler

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/workload"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Installation is the autoscaler's objects as they were found.
type Installation struct{ workload.Objects }

// Observe reads the autoscaler's objects.
func Observe(ctx context.Context, reader client.Reader, worker *v1alpha1.Worker) (Installation, error) {
	found, err := workload.Observe(ctx, reader, worker, Name, Name)
	return Installation{found}, err
}

// Install returns the writes that make the autoscaler run. While the target's version is
// not known, it keeps its image. It returns no writes if it has none to keep.
func (i Installation) Install(worker *v1alpha1.Worker, settings Settings, serverVersion, kubeconfigDigest string) ([]effect.Write, error) {
	image := imageFor(serverVersion, settings.Images)
	if i.Deployment != nil && image == "" {
		containers := i.Deployment.Spec.Template.Spec.Containers
		if at := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == containerAutoscaler }); at >= 0 {
			image = containers[at].Image
		}
	}
	template, err := podTemplate(worker, settings, image, kubeconfigDigest)
	if err != nil || image == "" {
		return nil, err
	}
	return i.Objects.Install(worker, workload.Spec{DeploymentName: Name, AccountName: Name, Rules: rules(), Selector: selector(), Template: template, Runs: true}), nil
}

// CheckPatch tries a pod template patch on the autoscaler's pod.
func CheckPatch(patch json.RawMessage, path *field.Path) field.ErrorList {
	return workload.CheckPatch(patch, path, func(worker *v1alpha1.Worker, patch json.RawMessage) (corev1.PodTemplateSpec, error) {
		return podTemplate(worker, Settings{PodTemplatePatch: patch}, "trial", "")
	})
}
