package faults_test

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// view answers reads of a run's namespace from its history.
type view func(kind) []client.Object

// objects returns those of the kind that is asked for, by name, and as metadata if that is asked for.
func (v view) objects(into runtime.Object) (objects []client.Object, _ error) {
	gvk, err := env.Client.GroupVersionKindFor(into)
	gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	for _, object := range v(kind(gvk.Kind)) {
		switch into.(type) {
		case *metav1.PartialObjectMetadata, *metav1.PartialObjectMetadataList:
			partial := meta.AsPartialObjectMetadata(object)
			partial.Annotations = nil // The manager's cache drops them too.
			partial.SetGroupVersionKind(gvk)
			object = partial
		}
		objects = append(objects, object)
	}
	slices.SortFunc(objects, func(a, b client.Object) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return objects, err
}

func (v view) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if _, itself := into.(*corev1.Namespace); itself {
		return env.Client.Get(ctx, key, into)
	}
	objects, err := v.objects(into)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if object.GetName() == key.Name {
			reflect.ValueOf(into).Elem().Set(reflect.ValueOf(copyOf(object)).Elem())
			return nil
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (v view) List(_ context.Context, into client.ObjectList, opts ...client.ListOption) error {
	objects, err := v.objects(into)
	if err != nil {
		return err
	}
	selector := new(client.ListOptions).ApplyOptions(opts).LabelSelector
	var items []runtime.Object
	for _, object := range objects {
		if selector == nil || selector.Matches(labels.Set(object.GetLabels())) {
			items = append(items, copyOf(object))
		}
	}
	return meta.SetList(into, items)
}
