package target

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/rest"

	"github.com/furrow-dev/furrow/internal/targetclient"
)

// versionSamples is enough to meet the one old API server among three behind a random load balancer 99 times in 100.
const versionSamples = 12

// versionMemory is how long an old server counts once it has been met, so that a sample that misses it lifts no hold.
const versionMemory = time.Minute

// oldestVersion returns the oldest of a known version and those that several new connections meet.
// A kubelet may not be newer than any API server, and in mid-upgrade they differ.
func oldestVersion(ctx context.Context, config *rest.Config, known string) (string, error) {
	for range versionSamples {
		client, disconnect, err := targetclient.NewUnshared(config)
		if err != nil {
			return "", err
		}
		info, err := client.Discovery().ServerVersionWithContext(ctx)
		disconnect()
		if err != nil {
			return "", err
		}
		known = older(known, info.GitVersion)
	}
	return known, nil
}

// older returns the second version only if it is known to be the older one.
func older(first, second string) string {
	a, errA := version.ParseGeneric(first)
	b, errB := version.ParseGeneric(second)
	if errA == nil && errB == nil && b.LessThan(a) {
		return second
	}
	return first
}

// sampleVersions puts the oldest server's version into a view. It samples at most once in versionMemory.
func (s *session) sampleVersions(ctx context.Context, connection Connection, view View) View {
	if view.At.Sub(s.sampled) >= versionMemory {
		config, err := connection.Config(ctx)
		if err == nil {
			s.oldest, err = oldestVersion(ctx, config, view.Version)
		}
		if err != nil {
			return View{At: view.At, Error: targetclient.Message(err)}
		}
		s.sampled = view.At
		// API servers that agree are not in mid-upgrade, so until the next sample any one of them may be believed.
		if s.oldest == view.Version {
			s.oldest = ""
		}
	}
	view.Version = older(view.Version, s.oldest)
	return view
}
