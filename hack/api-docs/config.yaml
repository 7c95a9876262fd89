processor:
  ignoreTypes: ["List$"]
  ignoreFields: ["TypeMeta$"]
render:
  kubernetesVersion: "1.34"
  # Links that the generator would point at a heading that is not there, or at the wrong one.
  knownTypes:
  - name: map[string]LabelValue
    package: github.com/furrow-dev/furrow/api/v1alpha1
    link: "#labelvalue"
  - name: MachineController
    package: github.com/furrow-dev/furrow/api/infrastructure/v1alpha1
    link: "#machinecontroller-1"
  - name: APIEndpoint
    package: sigs.k8s.io/cluster-api/api/core/v1beta2
    link: https://pkg.go.dev/sigs.k8s.io/cluster-api/api/core/v1beta2#APIEndpoint
  - name: ObjectMeta
    package: sigs.k8s.io/cluster-api/api/core/v1beta2
    link: https://pkg.go.dev/sigs.k8s.io/cluster-api/api/core/v1beta2#ObjectMeta
