package autoscaler

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// defaultServerImage is Furrow's own. A release's linker flags replace it.
var defaultServerImage = "ghcr.io/furrow-dev/furrow:v0.1.0"

// newestPatch holds, by minor version, the newest release of the autoscaler that is known. A later minor version starts at 0.
var newestPatch = map[uint]int{30: 7, 31: 5, 32: 7, 33: 6, 34: 5, 35: 2, 36: 1}

// imageFor returns the autoscaler for an API server's version, or nothing if that is not known.
// Each minor version of the autoscaler has the scheduler of the same one built in.
func imageFor(serverVersion string, images map[string]string) string {
	server, err := version.ParseGeneric(serverVersion)
	if err != nil {
		return ""
	}
	minor := fmt.Sprintf("%d.%d", server.Major(), server.Minor())
	return cmp.Or(images[minor], fmt.Sprintf("registry.k8s.io/autoscaling/cluster-autoscaler:v%s.%d", minor, newestPatch[server.Minor()]))
}
