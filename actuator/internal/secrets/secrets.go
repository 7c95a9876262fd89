// Package secrets keeps the checked copies of credentials, kubeconfig and user
// data that MCM reads. If a source breaks or vanishes, its copy keeps working.
//
// Content is never cached. It is read when the metadata of a source or of a
// copy has changed, and dropped at the end of the pass.
package secrets

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers"
)

// ErrTaken is returned when a copy's name belongs to a Secret that is not one.
var ErrTaken = errors.New("exists and is not Furrow's")

// Memory is what is remembered of one Worker's Secrets between passes.
type Memory struct {
	fingerprint string
	inspection  Inspection
	// verified holds, for each user-data copy, the state in which it was last found right.
	verified map[string]string
	// sizes holds the size of each user-data copy, and redacted each of MCM's present messages by its digest.
	sizes    map[string]measured
	redacted map[string]string
	identity identities
}

// Keeper serves one pass over one Worker.
type Keeper struct {
	// Client writes, and reads metadata from the cache. Fresh reads content.
	Client  client.Client
	Fresh   client.Reader
	Worker  *v1alpha1.Worker
	Backend providers.Backend
	Memory  *Memory
	// Wake is called when a check in the background has ended.
	Wake func()

	read map[string]*corev1.Secret
}

// get returns a Secret, or nil if it does not exist.
func (k *Keeper) get(ctx context.Context, name string) (*corev1.Secret, error) {
	if secret, known := k.read[name]; known {
		return secret, nil
	}
	secret := &corev1.Secret{}
	if err := k.Fresh.Get(ctx, client.ObjectKey{Namespace: k.Worker.Namespace, Name: name}, secret); apierrors.IsNotFound(err) {
		secret = nil
	} else if err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", name, err)
	}
	k.note(name, secret)
	return secret, nil
}

// note keeps a Secret, or nil for its absence, for the rest of the pass.
func (k *Keeper) note(name string, secret *corev1.Secret) {
	if k.read == nil {
		k.read = map[string]*corev1.Secret{}
	}
	k.read[name] = secret
}

// version returns a Secret's resource version as the cache has it, or nothing.
func (k *Keeper) version(ctx context.Context, name string) string {
	meta := &metav1.PartialObjectMetadata{}
	meta.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
	_ = k.Client.Get(ctx, client.ObjectKey{Namespace: k.Worker.Namespace, Name: name}, meta) // Whatever the cause, the content is then read.
	return meta.ResourceVersion
}

func (k *Keeper) isCopy(secret *corev1.Secret) bool {
	return secret.Labels[v1alpha1.LabelCopy] == "true" || world.Owns(k.Worker, secret)
}

// copyOf returns the copy that should exist, given the one that does, which may be nil.
func (k *Keeper) copyOf(have *corev1.Secret, name string, data map[string][]byte) (*corev1.Secret, error) {
	want := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: k.Worker.Namespace, Name: name}}
	if have != nil {
		if !k.isCopy(have) {
			return nil, fmt.Errorf("a Secret named %s %w", name, ErrTaken)
		}
		want = have.DeepCopy()
	}
	world.Claim(k.Worker, &want.ObjectMeta)
	want.Labels[v1alpha1.LabelCopy] = "true"
	want.Data = data
	return want, nil
}

// change is a copy that has to be written.
type change struct{ have, want *corev1.Secret }

// hanging is true for a copy that was deleted by hand, and that only MCM's finalizer keeps.
func (c change) hanging() bool {
	return c.have != nil && c.have.DeletionTimestamp != nil && slices.Equal(c.have.Finalizers, []string{world.FinalizerSecret})
}

func (c change) needed() bool {
	return c.have == nil || c.hanging() || !equality.Semantic.DeepEqual(c.have, c.want)
}

// write stores a copy. One that hangs is let go and made again.
func (k *Keeper) write(ctx context.Context, c change) (err error) {
	if c.have != nil && !c.hanging() {
		err = k.Client.Update(ctx, c.want)
	} else {
		if c.have != nil {
			err = k.release(ctx, c.have)
		}
		if err == nil {
			c.want.ObjectMeta = metav1.ObjectMeta{Namespace: c.want.Namespace, Name: c.want.Name, Labels: c.want.Labels, Annotations: c.want.Annotations}
			err = k.Client.Create(ctx, c.want)
		}
	}
	if err != nil {
		return fmt.Errorf("writing Secret %s: %w", c.want.Name, err)
	}
	k.read[c.want.Name] = c.want
	return nil
}

func (k *Keeper) release(ctx context.Context, secret *corev1.Secret) error {
	released := secret.DeepCopy()
	released.Finalizers = slices.DeleteFunc(released.Finalizers, func(f string) bool { return f == world.FinalizerSecret })
	if len(released.Finalizers) == len(secret.Finalizers) {
		return nil
	}
	return client.IgnoreNotFound(k.Client.Patch(ctx, released, client.MergeFrom(secret)))
}

// Surplus names the namespace's copies that are not to be kept, as reader sees them.
// Those of an earlier Worker count too, or its credentials would lie there for ever.
func (k *Keeper) Surplus(ctx context.Context, reader client.Reader, keep []string) ([]string, error) {
	return k.names(ctx, reader, slices.Concat(keep, k.sourceNames()), nil, client.MatchingLabels{v1alpha1.LabelCopy: "true"})
}

// Pinned names the Secrets that have MCM's finalizer, other than those to keep.
func (k *Keeper) Pinned(ctx context.Context, reader client.Reader, keep []string) ([]string, error) {
	return k.names(ctx, reader, keep, func(finalizers []string) bool { return slices.Contains(finalizers, world.FinalizerSecret) })
}

func (k *Keeper) names(ctx context.Context, reader client.Reader, except []string, pick func(finalizers []string) bool, options ...client.ListOption) (names []string, _ error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if err := reader.List(ctx, list, append(options, client.InNamespace(k.Worker.Namespace))...); err != nil {
		return nil, fmt.Errorf("listing Secrets: %w", err)
	}
	excepted := sets.New(except...)
	for _, secret := range list.Items {
		if !excepted.Has(secret.Name) && (pick == nil || pick(secret.Finalizers)) {
			names = append(names, secret.Name)
		}
	}
	return names, nil
}

// Unpin takes MCM's finalizer off Secrets, such as the one that an adopted class
// came with. Left there once MCM is gone, it would keep the namespace for ever.
func (k *Keeper) Unpin(ctx context.Context, names []string) error {
	for _, name := range names {
		secret, err := k.get(ctx, name)
		if secret != nil {
			err = k.release(ctx, secret)
		}
		if err != nil {
			return fmt.Errorf("releasing Secret %s: %w", name, err)
		}
	}
	return nil
}

// Remove deletes copies that no class refers to; with inherited, also those of an
// earlier Worker. MCM may not be there to take its finalizer off.
func (k *Keeper) Remove(ctx context.Context, names []string, inherited bool) error {
	for _, name := range names {
		secret, err := k.get(ctx, name)
		if err == nil && secret != nil && (inherited || world.Owns(k.Worker, secret)) {
			if secret.DeletionTimestamp == nil {
				err = client.IgnoreNotFound(k.Client.Delete(ctx, secret.DeepCopy(), client.Preconditions{UID: &secret.UID}))
			}
			if err == nil {
				err = k.release(ctx, secret)
			}
		}
		if err != nil {
			return fmt.Errorf("removing Secret %s: %w", name, err)
		}
		delete(k.Memory.verified, name)
	}
	return nil
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:8])
}
