// Package kube holds the small steps that every layer takes with the Kubernetes API.
package kube

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// LockedPatch returns a merge patch against an object as it was read.
// The API server refuses it with a conflict if anybody has written the object since.
func LockedPatch(before client.Object) client.Patch {
	return client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
}

// Edit changes an object and writes the difference as a LockedPatch. It sends nothing if there is no difference.
// The object keeps the change even if the write fails.
func Edit[T client.Object](ctx context.Context, c client.Writer, object T, change func(T), opts ...client.PatchOption) error {
	before := object.DeepCopyObject().(T)
	if change(object); equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	if err := c.Patch(ctx, object, LockedPatch(before), opts...); err != nil {
		return fmt.Errorf("patching %s: %w", Describe(object), err)
	}
	return nil
}

// Apply sends the fields of stated, without a status, as a server-side apply that takes them over from any other owner.
// It returns the object as the API server has it afterwards. The options must name a field owner.
func Apply[Result, Stated any](ctx context.Context, c client.Writer, kind schema.GroupVersionKind, stated *Stated, opts ...client.ApplyOption) (*Result, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(stated)
	if err != nil {
		return nil, err
	}
	delete(content, "status")
	object := &unstructured.Unstructured{Object: content}
	object.SetGroupVersionKind(kind)
	if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), append(opts, client.ForceOwnership)...); err != nil {
		return nil, err
	}
	result := new(Result)
	return result, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, result)
}

// Describe returns an object's kind and name for a message. A typed object has no kind set, so its Go type stands in.
func Describe(object client.Object) string {
	return cmp.Or(object.GetObjectKind().GroupVersionKind().Kind, reflect.TypeOf(object).Elem().Name()) + " " + object.GetName()
}
