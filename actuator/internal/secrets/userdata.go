package secrets

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kubelet "k8s.io/kubelet/pkg/apis"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/providers"
)

// annotationLabels lists the labels that came from the pool, so that they can go again.
const annotationLabels = "furrow.dev/labels"

func (k *Keeper) state(data effect.UserData, sourceVersion, copyVersion string) string {
	return digest(fmt.Appendln(nil, k.Worker.DeletionTimestamp == nil, data, sourceVersion, "/", copyVersion))
}

// UserDataDue reports whether SyncUserData has something to write, or cannot tell.
func (k *Keeper) UserDataDue(ctx context.Context, data effect.UserData) bool {
	return k.syncUserData(ctx, data, func(context.Context, change) error { return errDue }) != nil
}

var errDue = errors.New("the copy has to be written")

// SyncUserData keeps one class's copy current. Without its source, the copy stays as it is.
func (k *Keeper) SyncUserData(ctx context.Context, data effect.UserData) error {
	// A copy that the cache lacks is nearly always new, and creating it shows if it is not.
	if _, read := k.read[data.Name]; !read && k.version(ctx, data.Name) == "" {
		k.note(data.Name, nil)
		if err := k.syncUserData(ctx, data, k.write); !apierrors.IsAlreadyExists(err) {
			return err
		}
		delete(k.read, data.Name)
	}
	return k.syncUserData(ctx, data, k.write)
}

func (k *Keeper) syncUserData(ctx context.Context, data effect.UserData, write func(context.Context, change) error) error {
	if k.Memory.verified[data.Name] == k.state(data, k.version(ctx, string(data.Source.Name)), k.version(ctx, data.Name)) {
		return nil
	}
	template, sourceVersion, err := k.template(ctx, data)
	if err != nil {
		return err
	}
	have, err := k.get(ctx, data.Name)
	if err != nil {
		return err
	}
	if k.tooLarge(template, data) {
		template = nil // The cloud would refuse every machine, so the last good copy stays.
	}
	if len(template) == 0 && have == nil && (data.Outdated || k.Worker.DeletionTimestamp != nil) {
		template = []byte("\n") // MCM deletes no machine whose class has no user data.
	}
	if len(template) > 0 {
		want, err := k.copyOf(have, data.Name, map[string][]byte{userDataKey: fill(template, data)})
		if err != nil {
			return err
		}
		relabel(want, data.Labels)
		if c := (change{have, want}); c.needed() {
			if err := write(ctx, c); err != nil {
				return err
			}
		}
		have = want
	}
	if k.Memory.verified == nil {
		k.Memory.verified = map[string]string{}
	}
	var copyVersion string
	if have != nil {
		copyVersion = have.ResourceVersion
	}
	k.Memory.verified[data.Name] = k.state(data, sourceVersion, copyVersion)
	return nil
}

func (k *Keeper) template(ctx context.Context, data effect.UserData) (content []byte, version string, _ error) {
	if data.Source.Name == "" {
		if backend, has := k.Backend.(providers.UserDataDefaulter); has {
			content = backend.DefaultUserData()
		}
		return content, "", nil
	}
	source, err := k.get(ctx, string(data.Source.Name))
	if source == nil {
		return nil, "", err
	}
	return source.Data[string(data.Source.Key)], source.ResourceVersion, nil
}

func relabel(secret *corev1.Secret, wanted map[string]string) {
	for key := range strings.SplitSeq(secret.Annotations[annotationLabels], ",") {
		delete(secret.Labels, key)
	}
	delete(secret.Annotations, annotationLabels)
	if len(wanted) > 0 {
		maps.Copy(secret.Labels, wanted)
		secret.Annotations[annotationLabels] = strings.Join(slices.Sorted(maps.Keys(wanted)), ",")
	}
}

// fill replaces Furrow's placeholders. The schema keeps every value free of what a shell or YAML would read.
func fill(template []byte, data effect.UserData) []byte {
	var labels, taints []string
	for _, key := range slices.Sorted(maps.Keys(data.NodeLabels)) {
		if kubeletMaySet(key) {
			labels = append(labels, key+"="+data.NodeLabels[key])
		}
	}
	for _, taint := range data.NodeTaints {
		taints = append(taints, taint.ToString())
	}
	return []byte(strings.NewReplacer(
		"<<KUBERNETES_VERSION>>", data.KubernetesVersion,
		"<<NODE_LABELS>>", strings.Join(labels, ","),
		"<<NODE_TAINTS>>", strings.Join(taints, ","),
	).Replace(string(template)))
}

// kubeletMaySet is false for labels such as node-role.kubernetes.io/worker, with which a kubelet refuses to start.
func kubeletMaySet(key string) bool {
	domain, _, prefixed := strings.Cut(key, "/")
	reserved := prefixed && slices.ContainsFunc([]string{"kubernetes.io", "k8s.io"}, func(owned string) bool {
		return domain == owned || strings.HasSuffix(domain, "."+owned)
	})
	return !reserved || kubelet.IsKubeletLabel(key)
}
