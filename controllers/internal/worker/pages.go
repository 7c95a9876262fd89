package worker

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
)

// inPages makes an informer list in pages, and trims each as it comes. Left alone, an informer asks for a version at which
// the API server ignores the limit, and trims nothing until it has decoded the whole list: several times the cache's size.
func inPages(source toolscache.ListerWatcher, trim func(runtime.Object)) toolscache.ListerWatcher {
	whole := toolscache.ToListerWatcherWithContext(source)
	return &toolscache.ListWatch{
		WatchFuncWithContext: whole.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			// The latest version satisfies any that an informer asks for. One that sets no limit would not ask for a second page.
			if options.Limit > 0 {
				options.ResourceVersion = ""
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
