package secrets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// userDataKey is the key that MCM reads. It merges the credentials over it, so they must not have one.
const userDataKey = "userData"

// Inspection is the state of a Worker's sources.
type Inspection struct {
	// Problem is the first source that is lacking, else the first that is wrong.
	Problem *effect.Problem
	// Lacking is true if credentials or a kubeconfig are needed, and there is no good copy.
	Lacking bool
	// LackingCredentials is true if that holds for the credentials, which MCM, unlike its kubeconfig, reads for each call.
	LackingCredentials bool
	// UnusableUserData says what is wrong with each user-data source that cannot be copied.
	UnusableUserData map[v1alpha1.UserDataReference]string
	// KubeconfigDigest changes with the kubeconfig's copy, once the changes are applied.
	KubeconfigDigest string
	// MountedDigest changes only when a pod has to start anew to read the copy, and so not with a token or a client certificate.
	MountedDigest string
	// Renewed is when the token or the client certificate last changed alone. It may be zero.
	Renewed time.Time
	// Checking is true while a new kubeconfig is being tried.
	Checking bool
	// Recheck is when to look again though no Secret has changed. It may be zero.
	Recheck time.Duration

	changes []change
	latest  *effect.Problem
	// unsettled is true if the same Secrets may give another result later.
	unsettled bool
}

// Pending reports whether Apply has something to write.
func (i *Inspection) Pending() bool { return len(i.changes) > 0 }

func (i *Inspection) report(reason, format string, args ...any) {
	i.latest = &effect.Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
	i.Problem = cmp.Or(i.Problem, i.latest)
}

// lack notes that no copy makes up for the source that was reported last.
func (i *Inspection) lack() {
	if !i.Lacking {
		i.Lacking, i.Problem = true, cmp.Or(i.latest, i.Problem)
	}
}

func (k *Keeper) sourceNames() (names []string) {
	spec := k.Worker.Spec
	if spec.SecretRef != nil {
		names = append(names, string(spec.SecretRef.Name))
	}
	if spec.KubeconfigSecretRef != nil {
		names = append(names, string(spec.KubeconfigSecretRef.Name))
	}
	for _, pool := range spec.Pools {
		if pool.UserDataSecretRef != nil {
			names = append(names, string(pool.UserDataSecretRef.Name))
		}
	}
	return names
}

// Inspect checks the sources, and writes nothing. While a Worker has machines, it may change neither clusters nor accounts.
func (k *Keeper) Inspect(ctx context.Context, fleet Fleet) (Inspection, error) {
	parts := []string{fmt.Sprint(k.Worker.Generation), k.Worker.Annotations[v1alpha1.AnnotationConfirmCredentials], fleet.fingerprint()}
	for _, name := range append(k.sourceNames(), effect.CredentialsName(k.Worker), effect.KubeconfigName(k.Worker)) {
		parts = append(parts, k.version(ctx, name))
	}
	fingerprint := strings.Join(parts, " ")
	if fingerprint == k.Memory.fingerprint {
		return k.Memory.inspection, nil
	}
	found := Inspection{UnusableUserData: map[v1alpha1.UserDataReference]string{}}
	err := k.inspectCredentials(ctx, &found, fleet)
	found.LackingCredentials = found.Lacking
	err = errors.Join(err, k.inspectKubeconfig(ctx, &found, fleet.HasMachines), k.inspectUserData(ctx, &found))
	k.Memory.fingerprint = ""
	if err == nil && !found.Pending() && !found.unsettled {
		k.Memory.fingerprint, k.Memory.inspection = fingerprint, found
	}
	return found, err
}

// Apply writes the copies of credentials and kubeconfig.
func (k *Keeper) Apply(ctx context.Context, found Inspection) error {
	for _, c := range found.changes {
		if err := k.write(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

func (k *Keeper) inspectCredentials(ctx context.Context, found *Inspection, fleet Fleet) error {
	ref := k.Worker.Spec.SecretRef
	name := effect.CredentialsName(k.Worker)
	if ref == nil {
		if err := k.Backend.CheckCredentials(nil); err != nil {
			found.report(v1alpha1.ReasonSecretMissing, "spec.secretRef must name a Secret with the cloud's credentials: %v", err)
			found.lack()
			return nil
		}
		fleet.Classes = slices.DeleteFunc(slices.Clone(fleet.Classes), func(class *machinev1.MachineClass) bool { return !k.readsCopy(class) })
		_, err := k.keepsAccount(ctx, found, fleet, nil, nil)
		return err
	}
	source, sourceErr := k.get(ctx, string(ref.Name))
	have, copyErr := k.get(ctx, name)
	if err := errors.Join(sourceErr, copyErr); err != nil {
		return err
	}
	if source == nil {
		found.report(v1alpha1.ReasonSecretMissing, "Secret %s, which spec.secretRef names, does not exist: create it", ref.Name)
	} else if err := k.Backend.CheckCredentials(source.Data); err != nil {
		found.report(v1alpha1.ReasonSecretInvalid, "Secret %s, which spec.secretRef names, cannot be used: %v", ref.Name, err)
	} else if same, err := k.keepsAccount(ctx, found, fleet, source, have); err != nil {
		return err
	} else if same {
		data := maps.Clone(source.Data)
		delete(data, userDataKey)
		k.propose(found, have, name, data)
		return nil
	}
	if have == nil {
		found.lack()
	}
	return nil
}

// propose notes a copy that is not as it should be.
func (k *Keeper) propose(found *Inspection, have *corev1.Secret, name string, data map[string][]byte, adjust ...func(*corev1.Secret)) {
	want, err := k.copyOf(have, name, data)
	if err != nil {
		found.report(v1alpha1.ReasonNameTaken, "%v: rename or remove it", err)
		found.lack()
		return
	}
	for _, apply := range adjust {
		apply(want)
	}
	if c := (change{have, want}); c.needed() {
		found.changes = append(found.changes, c)
	}
}

func (k *Keeper) inspectUserData(ctx context.Context, found *Inspection) error {
	for _, pool := range k.Worker.Spec.Pools {
		ref := pool.UserDataSecretRef
		if ref == nil {
			continue
		}
		source, err := k.get(ctx, string(ref.Name))
		if err != nil {
			return err
		}
		reason, problem := v1alpha1.ReasonSecretInvalid, fmt.Sprintf("has nothing under the key %s: add it", ref.Key)
		if source == nil {
			reason, problem = v1alpha1.ReasonSecretMissing, "does not exist: create it"
		} else if len(source.Data[string(ref.Key)]) > 0 {
			continue
		}
		found.UnusableUserData[*ref] = fmt.Sprintf("Secret %s, which a pool's userDataSecretRef names, %s", ref.Name, problem)
		found.report(reason, "%s", found.UnusableUserData[*ref])
	}
	return nil
}
