package v1alpha1

import (
	"strconv"
	"strings"
)

// AutoscalerMode says who runs the cluster autoscaler.
// +kubebuilder:validation:Enum=Managed;External
type AutoscalerMode string

// The modes of running the cluster autoscaler.
const (
	AutoscalerManaged  AutoscalerMode = "Managed"
	AutoscalerExternal AutoscalerMode = "External"
)

// Autoscaler describes what sizes a Worker's pools between their minimum and maximum.
type Autoscaler struct {
	// Mode is Managed when Furrow deploys Kubernetes' cluster autoscaler. With
	// External, anyone may write the MachineDeployments' replicas.
	// +optional
	// +kubebuilder:default=External
	Mode AutoscalerMode `json:"mode,omitempty"`

	// ScaleDown says when a Managed autoscaler removes a node.
	// +optional
	ScaleDown ScaleDown `json:"scaleDown,omitzero"`
}

// ScaleDown says when a node is removed for being idle. What is unset is left to the autoscaler.
type ScaleDown struct {
	// UnneededTime is how long a node must be unneeded. The autoscaler's default is 10m.
	// +optional
	UnneededTime *Duration `json:"unneededTime,omitempty"`

	// UtilizationThreshold is the part of a node that its pods may request while
	// it still counts as unneeded. The autoscaler's default is 50%.
	// +optional
	UtilizationThreshold Percentage `json:"utilizationThreshold,omitempty"`
}

// Percentage is a whole number from 0% to 100%.
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:XValidation:rule=`self.matches('^(100|[1-9]?[0-9])%$')`,message=`must be a whole percentage from 0% to 100%, such as 50%`
type Percentage string

// Or returns the percentage as a number from 0 to 1, or fallback if it is unset or unreadable.
func (p Percentage) Or(fallback float64) float64 {
	percent, err := strconv.Atoi(strings.TrimSuffix(string(p), "%"))
	if err != nil {
		return fallback
	}
	return float64(percent) / 100
}

// ManagesAutoscaler reports whether Furrow deploys the cluster autoscaler.
func (s *WorkerSpec) ManagesAutoscaler() bool {
	return s.Autoscaler != nil && s.Autoscaler.Mode == AutoscalerManaged
}
