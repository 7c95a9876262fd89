package draft

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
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

// hashed makes a valid name of at most limit characters, unique to parts.
func hashed(name string, limit int, parts ...string) string {
	name = strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "-"), "-")
	if name == "" || name[0] < 'a' {
		name = "w" + name // Some clouds want a VM's name to start with a letter.
	}
	return strings.TrimRight(name[:min(len(name), limit-nameHashLength-1)], "-") + "-" + text.Digest(nameHashLength, parts...)
}

// claimName names a new group's MD. Without a dash in the pool's name, the plain form can be split in one way only, and so is unique.
func (p *Pool) claimName(key record.Key) string {
	name := string(p.Spec.MachineDeployment.Names[cmp.Or(key.Zone, p.Worker.Spec.Region)])
	if name == "" || key.Fallback != "" {
		name = strings.TrimSuffix(p.Worker.Name+"-"+key.Pool+"-"+key.Zone, "-")
		if key.Fallback != "" || strings.Contains(key.Pool, "-") || len(name) > maxDeploymentName || !plainName.MatchString(name) {
			name = hashed(name+"-"+key.Fallback, maxDeploymentName, p.Worker.Name, key.Pool, key.Zone, key.Fallback)
		}
		for p.takenNames[name] {
			name = hashed(name, maxDeploymentName, name)
		}
	}
	if _, taken := p.takenNames[name]; taken {
		p.Break(v1alpha1.ReasonNameTaken, fmt.Sprintf("MachineDeployment %s exists and is not this pool's: label it %s and %s to adopt it, "+
			"or choose another name in machineDeployment.names", name, v1alpha1.LabelPool, v1alpha1.LabelZone))
	}
	p.takenNames[name] = true
	return name
}

// FallbackKey identifies a fallback by what it states. What it takes from the pool is no part of it, so that a change there rolls the same MD.
func FallbackKey(fallback v1alpha1.Fallback) string {
	key := strings.Trim(fallback.MachineType+"_"+string(fallback.CapacityType), "_")
	if key == "" || len(key) <= maxLabelValue && plainLabel.MatchString(key) {
		return key
	}
	return hashed(key, maxLabelValue, key)
}

// OwnerTag returns the role tag of the Worker's VMs. A default that was once written stays, so that an adopted VM is still found by the tag that it has.
func OwnerTag(worker *v1alpha1.Worker, seen *world.World) string {
	if worker.Spec.OwnerTag != "" {
		return worker.Spec.OwnerTag
	}
	for _, g := range seen.Groups {
		if tag := g.MD.Annotations[v1alpha1.AnnotationOwnerTag]; tag != "" {
			return tag
		}
		if class := seen.Classes[g.Stored.Class]; class != nil && class.Annotations[v1alpha1.AnnotationOwnerTag] != "" {
			return class.Annotations[v1alpha1.AnnotationOwnerTag]
		}
	}
	return "furrow-" + text.Digest(16, string(worker.UID))
}
