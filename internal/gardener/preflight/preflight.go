// Package preflight says what Furrow would do with one of Gardener's Workers. It only reads.
package preflight

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/cli/workerfile"
	"github.com/furrow-dev/furrow/internal/gardener/takeover"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers"
)

// Verdict is what Furrow would do with a Worker.
type Verdict string

// The verdicts.
const (
	// Adopt takes the pools over, and replaces no machine.
	Adopt Verdict = "Adopt"
	// Keep goes on running the pools, and replaces no machine.
	Keep Verdict = "Keep"
	// Roll runs the pools, and replaces or removes machines.
	Roll Verdict = "Roll"
	// Refuse changes nothing, and fails gardenlet's requests.
	Refuse Verdict = "Refuse"
)

// Report is the answer for one Worker.
type Report struct {
	Namespace string  `json:"namespace"`
	Name      string  `json:"name"`
	Type      string  `json:"type"`
	Verdict   Verdict `json:"verdict"`
	// Reasons say why Furrow would refuse or roll.
	Reasons []takeover.Problem `json:"reasons,omitempty"`
}

// Check returns an error only if it could not read the seed.
func Check(ctx context.Context, reader client.Reader, worker *extensionsv1alpha1.Worker, backends providers.Registry) (Report, error) {
	report := Report{Namespace: worker.Namespace, Name: worker.Name, Type: worker.Spec.Type, Verdict: Refuse}
	s, err := read(ctx, reader, worker)
	if err != nil {
		return report, fmt.Errorf("reading namespace %s: %w", worker.Namespace, err)
	}
	wanted, reasons := s.prepare(backends)
	if report.Reasons = reasons; len(reasons) > 0 {
		return report, nil
	}
	outlook, err := actuator.Preview(ctx, wanted, actuator.PreviewOptions{Backends: backends, Old: s.inner, Reader: snapshot{objects: s.objects}})
	if err != nil {
		report.Reasons = problem("spec", err.Error())
		return report, nil //nolint:nilerr // The snapshot cannot fail, so the error is the planner's refusal.
	}
	for _, pool := range outlook.Pools {
		if pool.Replaced+pool.Removed > 0 {
			report.Reasons = append(report.Reasons, problem(pathOf(worker, pool.Name), fmt.Sprintf("pool %s: %d machines would be replaced and %d removed", pool.Name, pool.Replaced, pool.Removed))...)
		}
	}
	switch {
	case len(report.Reasons) > 0:
		report.Verdict = Roll
	case s.inner != nil:
		report.Verdict = Keep
	default:
		report.Verdict = Adopt
	}
	return report, nil
}

func pathOf(worker *extensionsv1alpha1.Worker, pool string) string {
	if i := slices.IndexFunc(worker.Spec.Pools, func(p extensionsv1alpha1.WorkerPool) bool { return p.Name == pool }); i >= 0 {
		return fmt.Sprintf("spec.pools[%d]", i)
	}
	return "spec.pools"
}

func problem(field, message string) []takeover.Problem {
	return []takeover.Problem{{Field: field, Message: message}}
}

// shoot is what a seed has of one Shoot.
type shoot struct {
	worker *extensionsv1alpha1.Worker
	// stored is nil if the Shoot has no Cluster, and inner if there is no Furrow Worker of the same name.
	stored    *extensionsv1alpha1.Cluster
	inner     *v1alpha1.Worker
	reachable bool
	objects   world.Objects
}

func read(ctx context.Context, reader client.Reader, worker *extensionsv1alpha1.Worker) (_ *shoot, err error) {
	s := &shoot{worker: worker}
	exists := func(key client.ObjectKey, into client.Object) bool {
		// An API server without Furrow's CRDs answers NotFound too.
		getErr := reader.Get(ctx, key, into)
		err = errors.Join(err, client.IgnoreNotFound(getErr))
		return !apierrors.IsNotFound(getErr)
	}
	if cluster := (&extensionsv1alpha1.Cluster{}); exists(client.ObjectKey{Name: worker.Namespace}, cluster) {
		s.stored = cluster
	}
	if inner := (&v1alpha1.Worker{}); exists(client.ObjectKeyFromObject(worker), inner) {
		s.inner = inner
	}
	secret := &metav1.PartialObjectMetadata{}
	secret.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
	if s.reachable = exists(client.ObjectKey{Namespace: worker.Namespace, Name: constants.SecretNameGardenerInternal}, secret); err != nil {
		return nil, err
	}
	if s.objects, err = world.ReadParents(ctx, reader, worker.Namespace); err != nil {
		return nil, err
	}
	classes, machines, in := &machinev1.MachineClassList{}, &machinev1.MachineList{}, client.InNamespace(worker.Namespace)
	err = errors.Join(reader.List(ctx, classes, in), reader.List(ctx, machines, in))
	s.objects.Classes, s.objects.Machines = classes.Items, machines.Items
	return s, err
}

// prepare takes the front door's steps in memory. It returns the inner Worker, or why the door would not write it.
func (s *shoot) prepare(backends providers.Registry) (*v1alpha1.Worker, []takeover.Problem) {
	backend, able := backends[s.worker.Spec.Type].(translate.Backend)
	switch {
	case !able:
		return nil, problem("spec.type", "Furrow has no translation for this type")
	case s.stored == nil:
		return nil, problem("metadata.namespace", "the Shoot has no Cluster")
	case s.inner != nil && s.inner.Annotations[translate.AnnotationLink] == "":
		return nil, problem("metadata.name", "a Furrow Worker of this name exists that was not made for Gardener's")
	}
	cluster, err := translate.DecodeCluster(s.stored)
	if err != nil {
		return nil, problem("metadata.namespace", err.Error())
	}
	if s.inner == nil && cluster.Failed() {
		return nil, problem("metadata.namespace", "the Shoot is Failed, and Furrow adopts nothing until it has been retried")
	}
	cluster.Reachable = s.reachable
	wanted, err := translate.Worker(s.worker, cluster, backend, translate.RunningIn(s.inner, s.objects.Deployments, s.objects.Sets))
	if err != nil {
		return nil, problemsOf(err)
	}
	inner, err := admit(wanted.Inner)
	if err != nil {
		return nil, problem("spec", "Furrow's Worker would be invalid: "+err.Error())
	}
	if len(takeover.Unowned(s.inner, s.objects.Deployments)) == 0 {
		return inner, nil
	}
	claimed, problems := takeover.Claim(s.worker, inner, backend, s.objects)
	for _, labelled := range claimed {
		s.objects.Deployments[slices.IndexFunc(s.objects.Deployments, func(d machinev1.MachineDeployment) bool { return d.Name == labelled.Name })] = labelled
	}
	return inner, problems
}

func problemsOf(err error) (problems []takeover.Problem) {
	refusal, refused := errors.AsType[*translate.Refusal](err)
	if !refused {
		return problem("spec", err.Error())
	}
	for _, fault := range refusal.Fields {
		problems = append(problems, problem(fault.Field, fault.ErrorBody())...)
	}
	return problems
}

// admit holds the inner Worker to the schema, as the API server would once Furrow is installed.
func admit(inner *v1alpha1.Worker) (*v1alpha1.Worker, error) {
	inner.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Worker"))
	encoded, err := json.Marshal(inner)
	if err != nil {
		return nil, err
	}
	files, err := workerfile.Read(bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	files[0].Worker.UID = "preflight" // The planner tells owned objects from others by a UID.
	return files[0].Worker, nil
}

// snapshot lists MCM's objects as they would be once the door has labelled them.
type snapshot struct {
	client.Reader
	objects world.Objects
}

func (s snapshot) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	switch list := list.(type) {
	case *machinev1.MachineClassList:
		list.Items = s.objects.Classes
	case *machinev1.MachineDeploymentList:
		list.Items = s.objects.Deployments
	case *machinev1.MachineSetList:
		list.Items = s.objects.Sets
	case *machinev1.MachineList:
		list.Items = s.objects.Machines
	default:
		return fmt.Errorf("the preflight has not read a %T", list)
	}
	return nil
}
