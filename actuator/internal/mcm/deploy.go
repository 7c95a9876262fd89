package mcm

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/workload"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// Installation is MCM's objects as they were found.
type Installation struct{ workload.Objects }

func managed(worker *v1alpha1.Worker) bool {
	return worker.Spec.MachineController.Mode == v1alpha1.MachineControllerManaged
}

// Observe reads MCM's objects. Of an External one, that is the Deployment alone.
func Observe(ctx context.Context, reader client.Reader, worker *v1alpha1.Worker) (Installation, error) {
	var account string
	if managed(worker) {
		account = accountName(worker)
	}
	found, err := workload.Observe(ctx, reader, worker, worker.Spec.MachineController.DeploymentName, account)
	return Installation{found}, err
}

// Strangers names the objects of a Managed MCM that an earlier Worker left, and those that no Worker made.
func (i Installation) Strangers(worker *v1alpha1.Worker) (left, foreign []string) {
	if !managed(worker) {
		return nil, nil
	}
	return i.Objects.Strangers(worker)
}

// Install returns the writes that make a Managed MCM what it should be.
func (i Installation) Install(worker *v1alpha1.Worker, backend providers.Driver, settings Settings, kubeconfigDigest string, runs bool) ([]effect.Write, error) {
	template, err := podTemplate(worker, backend, settings, kubeconfigDigest)
	if err != nil {
		return nil, err
	}
	return i.Objects.Install(worker, workload.Spec{
		DeploymentName: worker.Spec.MachineController.DeploymentName, AccountName: accountName(worker),
		Rules: rules(), Selector: selector(worker), Template: template, Runs: runs,
	}), nil
}

// CheckPatch tries a pod template patch on MCM's pod.
func CheckPatch(patch json.RawMessage, driver providers.Driver, path *field.Path) field.ErrorList {
	return workload.CheckPatch(patch, path, func(worker *v1alpha1.Worker, patch json.RawMessage) (corev1.PodTemplateSpec, error) {
		return podTemplate(worker, driver, Settings{PodTemplatePatch: patch}, "")
	})
}
