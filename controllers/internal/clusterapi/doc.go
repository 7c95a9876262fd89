// Package clusterapi is Furrow's front door for Cluster API. It gives each
// Cluster one Worker in a control namespace of its own, lets each MachinePool
// apply one pool of that Worker, and mirrors the status back. On request it
// also shows each machine as a Machine. How machines are created, rolled and
// drained is the actuator's business.
package clusterapi

// These are the rights that the door needs beyond the manager's own role.
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=furrowclusters;furrowmachinepools,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=furrowclusters/status;furrowmachinepools/status,verbs=update
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=furrowmachines,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=furrowmachines/status,verbs=update
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines/status,verbs=patch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=get;list;watch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machinepools,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=furrow.dev,resources=workers,verbs=create;delete
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=create;delete
