package gardener

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// patch writes what change does to an object, if anything, provided that nobody has written it since it was read.
func patch[T client.Object](ctx context.Context, c client.Writer, object T, change func(T)) error {
	before := object.DeepCopyObject().(T)
	if change(object); equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	if err := c.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), fieldOwner); err != nil {
		return fmt.Errorf("patching %s: %w", describe(object), err)
	}
	return nil
}

// remove deletes exactly the object that was read.
func remove(ctx context.Context, c client.Writer, object client.Object) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	if err := c.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s: %w", describe(object), err)
	}
	return nil
}

// describe falls back on the Go type, since a typed object has no kind.
func describe(object client.Object) string {
	return cmp.Or(object.GetObjectKind().GroupVersionKind().Kind, reflect.TypeOf(object).Elem().Name()) + " " + object.GetName()
}

func objects[T client.Object](typed []T) []client.Object {
	all := make([]client.Object, len(typed))
	for i, object := range typed {
		all[i] = object
	}
	return all
}

// pointers returns the items of a list as objects.
func pointers[T any, P interface {
	*T
	client.Object
}](items []T) []client.Object {
	all := make([]client.Object, len(items))
	for i := range items {
		all[i] = P(&items[i])
	}
	return all
}
