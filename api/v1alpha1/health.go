package v1alpha1

import "regexp"

// The schema's rules for nodeConditions and taints say the same, and a test holds the two together.
var (
	goodNews = regexp.MustCompile(`(Ready|Healthy|Available|^EtcdIsVoter|^SysctlChanged)$`)
	negated  = regexp.MustCompile(`(Not|Un)(Ready|Healthy|Available)$`)
	badNews  = regexp.MustCompile(`^(node[.]kubernetes[.]io/(not-ready|unreachable|out-of-service|unschedulable|network-unavailable|.*-pressure)|` +
		`node[.]cloudprovider[.]kubernetes[.]io/.*|aws-node-termination-handler/.*|ToBeDeletedByClusterAutoscaler)$`)
)

// TrueWhenHealthy reports whether a healthy node has a condition of this type
// set to true, going by its name. In nodeConditions it would make MCM replace every machine.
func TrueWhenHealthy(condition string) bool {
	return goodNews.MatchString(condition) && !negated.MatchString(condition)
}

// ReportsFault reports whether a taint with this key is how Kubernetes, a cloud
// or an autoscaler says that a node is sick or about to go.
func ReportsFault(taintKey string) bool { return badNews.MatchString(taintKey) }
