package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	// maxDeploymentName leaves a Machine's name, 12 longer, within a VM's and a label's 63.
	maxDeploymentName = 51
	maxLabelValue     = 63
	nameHashLength    = 6
)

var (
	notInName  = regexp.MustCompile(`[^a-z0-9]+`)
	plainName  = regexp.MustCompile(`^[a-z][-a-z0-9]*[a-z0-9]$`)
	plainLabel = regexp.MustCompile(`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`)
)

func digest(length int, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])[:length]
}

// hashed makes text a valid name of at most limit characters, unique to parts.
func hashed(text string, limit int, parts ...string) string {
	text = strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "-"), "-")
	if text == "" || text[0] < 'a' {
		text = "w" + text // Some clouds want a VM's name to start with a letter.
	}
	text = text[:min(len(text), limit-nameHashLength-1)]
	return strings.TrimRight(text, "-") + "-" + digest(nameHashLength, parts...)
}

// deploymentName names a new group's MD. Without a dash in the pool's name, the
// plain form can be split in one way only, and so is unique.
func deploymentName(worker string, key world.Key) string {
	plain := strings.TrimSuffix(worker+"-"+key.Pool+"-"+key.Zone, "-")
	if key.Fallback == "" && !strings.Contains(key.Pool, "-") && len(plain) <= maxDeploymentName && plainName.MatchString(plain) {
		return plain
	}
	return hashed(plain+"-"+key.Fallback, maxDeploymentName, worker, key.Pool, key.Zone, key.Fallback)
}

// fallbackKey identifies a fallback by what it states. What it takes from the
// pool is no part of it, so that a change there rolls the same MD.
func fallbackKey(fallback v1alpha1.Fallback) string {
	key := strings.Trim(fallback.MachineType+"_"+string(fallback.CapacityType), "_")
	if key == "" || len(key) <= maxLabelValue && plainLabel.MatchString(key) {
		return key
	}
	return hashed(key, maxLabelValue, key)
}

// CredentialsName names the copy of a Worker's credentials.
func CredentialsName(worker *v1alpha1.Worker) string { return worker.Name + "-furrow-credentials" }

// KubeconfigName names the copy of a Worker's kubeconfig.
func KubeconfigName(worker *v1alpha1.Worker) string { return worker.Name + "-furrow-kubeconfig" }

// OwnerTag returns the role tag of the Worker's VMs. A default that was once
// written stays, so that an adopted VM is still found by the tag that it has.
func OwnerTag(worker *v1alpha1.Worker, seen *world.World) string {
	if worker.Spec.OwnerTag != "" {
		return worker.Spec.OwnerTag
	}
	for _, g := range seen.Groups {
		if tag := g.MD.Annotations[v1alpha1.AnnotationOwnerTag]; tag != "" {
			return tag
		}
		if class := seen.Classes[g.Progress.Class]; class != nil && class.Annotations[v1alpha1.AnnotationOwnerTag] != "" {
			return class.Annotations[v1alpha1.AnnotationOwnerTag]
		}
	}
	return "furrow-" + digest(16, string(worker.UID))
}
