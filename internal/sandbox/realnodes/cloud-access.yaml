# The simulated cloud is stored in the control cluster. A driver in a pod reaches it as that pod's account, so every
# account may manage VMs, write but not read user data, and read the cloud's settings.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: furrow-sim-cloud, namespace: furrow-sim-cloud}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, delete]}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: furrow-sim-cloud, namespace: furrow-sim-cloud}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: furrow-sim-cloud}
subjects:
- {kind: Group, name: "system:serviceaccounts"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: furrow-sim-settings}
rules:
- {apiGroups: [""], resources: [configmaps], resourceNames: [furrow-sim], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: furrow-sim-settings}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: furrow-sim-settings}
subjects:
- {kind: Group, name: "system:serviceaccounts"}
