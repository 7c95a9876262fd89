// Package paged keeps an uncached list from costing the API server one huge answer.
package paged

import (
	"context"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// size is the page of kubectl and of client-go's pager.
	size = 500
	// heavySize is for the kinds that repeat a pool's providerConfig, so that one object may have 200 KiB.
	heavySize = 100
)

func sizeFor(list runtime.Object) int64 {
	switch list.(type) {
	case *machinev1.MachineClassList, *machinev1.MachineDeploymentList, *machinev1.MachineSetList:
		return heavySize
	default:
		return size
	}
}

// Reader returns an uncached reader that fetches each whole list in pages. A list with a limit of its own is left alone.
func Reader(uncached client.Reader) client.Reader { return reader{uncached} }

type reader struct{ client.Reader }

func (r reader) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	options := (&client.ListOptions{}).ApplyOptions(opts)
	if options.Limit > 0 {
		return r.Reader.List(ctx, list, options)
	}
	options.Limit = sizeFor(list)
	blank := list.DeepCopyObject() // A list of metadata says in itself what kind it is for.
	if err := r.page(ctx, list, options); err != nil || list.GetContinue() == "" {
		return err
	}
	var all []runtime.Object
	for page := list; ; {
		items, err := meta.ExtractList(page)
		if err != nil {
			return err
		}
		if all, options.Continue = append(all, items...), page.GetContinue(); options.Continue == "" {
			list.SetContinue("")
			list.SetRemainingItemCount(nil)
			return meta.SetList(list, all)
		}
		page, _ = blank.DeepCopyObject().(client.ObjectList)
		if err := r.page(ctx, page, options); err != nil {
			return err
		}
	}
}

func (r reader) page(ctx context.Context, page client.ObjectList, options *client.ListOptions) error {
	if err := r.Reader.List(ctx, page, options); err != nil {
		return err
	}
	return meta.EachListItem(page, func(item runtime.Object) error {
		Share(item)
		return nil
	})
}
