package paged

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// Source makes an informer list in pages of at most pageSize objects, and trims each page as it comes. Where the API server cannot
// stream, an informer asks for a version at which the limit is ignored, and trims nothing until it has decoded the whole list.
func Source(source cache.ListerWatcher, pageSize int64, trim func(runtime.Object)) cache.ListerWatcher {
	whole := cache.ToListerWatcherWithContext(source)
	return &cache.ListWatch{
		WatchFuncWithContext: whole.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			// When a list expires between two pages, an informer asks again with no limit, and takes that one answer for everything.
			if options.Limit > 0 {
				// The latest version satisfies any that an informer asks for.
				options.ResourceVersion, options.ResourceVersionMatch, options.Limit = "", "", pageSize
			}
			page, err := whole.ListWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			return page, meta.EachListItem(page, func(item runtime.Object) error {
				trim(item)
				return nil
			})
		},
	}
}
