---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: furrowclusters.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: FurrowCluster
    listKind: FurrowClusterList
    plural: furrowclusters
    singular: furrowcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.cluster\.x-k8s\.io/cluster-name
      name: Cluster
      type: string
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.controlNamespace
      name: Control namespace
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          FurrowCluster holds what all of a Cluster's FurrowMachinePools share. It
          creates neither a network nor a control plane.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is what the Cluster's pools share.
            properties:
              autoscaler:
                description: |-
                  Autoscaler, with the mode Managed, deploys the cluster autoscaler for the Cluster. It sizes
                  each MachinePool that has the annotation cluster.x-k8s.io/replicas-managed-by.
                properties:
                  mode:
                    default: External
                    description: |-
                      Mode is Managed when Furrow deploys Kubernetes' cluster autoscaler. With
                      External, anyone may write the MachineDeployments' replicas.
                    enum:
                    - Managed
                    - External
                    type: string
                  scaleDown:
                    description: ScaleDown says when a Managed autoscaler removes
                      a node.
                    properties:
                      unneededTime:
                        description: UnneededTime is how long a node must be unneeded.
                          The autoscaler's default is 10m.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a length of time such as 90s, 1h30m or
                            30d, and below 10000d
                          rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
                      utilizationThreshold:
                        description: |-
                          UtilizationThreshold is the part of a node that its pods may request while
                          it still counts as unneeded. The autoscaler's default is 50%.
                        maxLength: 16
                        type: string
                        x-kubernetes-validations:
                        - message: must be a whole percentage from 0% to 100%, such
                            as 50%
                          rule: self.matches('^(100|[1-9]?[0-9])%$')
                    type: object
                type: object
              clusterID:
                description: ClusterID is the cluster tag of the VMs. The default
                  is the Cluster's name. Immutable.
                maxLength: 63
                pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: clusterID is immutable
                  rule: self == oldSelf
              controlPlaneEndpoint:
                description: |-
                  ControlPlaneEndpoint is handed to the Cluster. Leave it out if the
                  Cluster or its control plane provider supplies one.
                minProperties: 1
                properties:
                  host:
                    description: host is the hostname on which the API server is serving.
                    maxLength: 512
                    minLength: 1
                    type: string
                  port:
                    description: port is the port on which the API server is serving.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                type: object
              evacuatedZones:
                description: |-
                  EvacuatedZones are left by every pool, within its budget. The condition
                  EvacuationAccepted says whether each of them has reached the Worker.
                items:
                  maxLength: 63
                  pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                  type: string
                maxItems: 15
                type: array
                x-kubernetes-list-type: set
              hibernated:
                description: Hibernated removes every machine, without regard to PodDisruptionBudgets,
                  and then stops MCM.
                type: boolean
              machineController:
                description: |-
                  MachineController tunes the machine-controller-manager (MCM) that Furrow
                  deploys in the control namespace.
                properties:
                  bootstrapTokenGroups:
                    description: |-
                      BootstrapTokenGroups are the groups of the token that MCM puts in place
                      of <<BOOTSTRAP_TOKEN>> in bootstrap data.
                    items:
                      maxLength: 253
                      pattern: ^system:bootstrappers:[a-z0-9:-]*[a-z0-9]$
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: set
                  stopped:
                    description: 'Stopped is the emergency stop: MCM is at zero, and
                      no VM is created or deleted.'
                    type: boolean
                  stuckAfter:
                    description: |-
                      StuckAfter is how long work may wait, with none of its kind advancing,
                      before Furrow restarts MCM. 0s never restarts it.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time such as 90s, 1h30m or 30d,
                        and below 10000d
                      rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
                type: object
              providerConfig:
                description: |-
                  ProviderConfig holds the backend's own settings, such as the network. At
                  most 64 KiB. A change reaches new machines only.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              region:
                description: Region is the cloud's region. Immutable.
                maxLength: 63
                pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: region is immutable
                  rule: self == oldSelf
              revisionHistoryLimit:
                description: RevisionHistoryLimit is how many revisions of each pool
                  the history keeps. The default is 10.
                format: int32
                maximum: 100
                minimum: 0
                type: integer
              rolloutSequence:
                description: RolloutSequence names the RolloutSequence in which the
                  Cluster's rolls wait for their turn.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              secretRef:
                description: |-
                  SecretRef names the Secret with the cloud's credentials, in this
                  namespace. New content reaches every machine and replaces none.
                properties:
                  name:
                    description: Name is the Secret's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - name
                type: object
              suspend:
                description: Suspend makes Furrow write none of MCM's objects. MCM
                  keeps running, and Nodes are still reported.
                type: boolean
              type:
                description: 'Type names the backend: sim, aws, gcp, azure or openstack.
                  Immutable.'
                maxLength: 63
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: type is immutable
                  rule: self == oldSelf
              zoneOutage:
                description: ZoneOutage says what happens while most Nodes of a zone
                  are not Ready.
                properties:
                  action:
                    description: |-
                      Action is Hold, the default, which keeps MCM from replacing those nodes;
                      Failover, which also makes up for them in the pool's other zones; or Ignore.
                    enum:
                    - Hold
                    - Failover
                    - Ignore
                    type: string
                  maxTime:
                    description: MaxTime is how long the nodes are held. After that,
                      MCM replaces them. The default is 1h.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time such as 90s, 1h30m or 30d,
                        and below 10000d
                      rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
                  recoveryTime:
                    description: RecoveryTime is how long a zone must be well before
                      capacity returns to it. The default is 10m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time such as 90s, 1h30m or 30d,
                        and below 10000d
                      rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
                type: object
              zones:
                description: |-
                  Zones are the failure domains that a MachinePool may choose from. One
                  that chooses none spreads over them all. Leave it empty in a region without zones.
                items:
                  maxLength: 63
                  pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: set
            required:
            - region
            - type
            type: object
            x-kubernetes-validations:
            - fieldPath: .clusterID
              message: clusterID is immutable
              rule: has(self.clusterID) == has(oldSelf.clusterID)
          status:
            description: Status is where the Cluster's Worker stands.
            properties:
              claim:
                description: |-
                  Claim is the proof that Furrow created the control namespace for this
                  object. An annotation repeats it, so that either may be lost.
                type: string
              conditions:
                description: |-
                  Conditions are Ready, Paused and EvacuationAccepted, and the Worker's RollingUpdate and
                  MachineControllerHealthy. Ready says that pools can run, not that they do.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              controlNamespace:
                description: ControlNamespace holds the Cluster's Worker, its MCM
                  and its Machines.
                type: string
              failureDomains:
                description: FailureDomains are the zones.
                items:
                  description: |-
                    FailureDomain is the Schema for Cluster API failure domains.
                    It allows controllers to understand how many failure domains a cluster can optionally span across.
                  properties:
                    attributes:
                      additionalProperties:
                        type: string
                      description: attributes is a free form map of attributes an
                        infrastructure provider might use or require.
                      type: object
                    controlPlane:
                      description: controlPlane determines if this failure domain
                        is suitable for use by control plane machines.
                      type: boolean
                    name:
                      description: name is the name of the failure domain.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              initialization:
                description: Initialization tells Cluster API that the control namespace
                  exists.
                properties:
                  provisioned:
                    description: Provisioned never turns false again.
                    type: boolean
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
