package actuator

// What the actuator itself does.
// +kubebuilder:rbac:groups=furrow.dev,resources=workers,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=furrow.dev,resources=workers/status,verbs=update;patch
// +kubebuilder:rbac:groups=machine.sapcloud.io,resources=machineclasses;machinedeployments;machinesets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=machine.sapcloud.io,resources=machines,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;delete
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,resourceNames=machine-controller;machine-controller-manager,verbs=get;delete
// +kubebuilder:rbac:groups=apps,resources=controllerrevisions,verbs=list;create;patch;delete
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=roles;rolebindings,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="";events.k8s.io,resources=events,verbs=create;patch

// What MCM's Role grants beyond that. Kubernetes lets the manager grant only
// what it holds itself, which is narrower than the verb escalate.
// +kubebuilder:rbac:groups=machine.sapcloud.io,resources=machineclasses;machinedeployments;machinesets;machines,verbs=create;update
// +kubebuilder:rbac:groups=machine.sapcloud.io,resources=machinedeployments/status;machinesets/status;machines/status,verbs=update;patch
// +kubebuilder:rbac:groups=machine.sapcloud.io,resources=machinedeployments/finalizers;machinesets/finalizers,verbs=update
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=create
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,resourceNames=machine-controller;machine-controller-manager,verbs=update
