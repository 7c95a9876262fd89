---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: furrowclustertemplates.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: FurrowClusterTemplate
    listKind: FurrowClusterTemplateList
    plural: furrowclustertemplates
    singular: furrowclustertemplate
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: FurrowClusterTemplate is what a ClusterClass makes FurrowClusters
          from.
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
            description: Spec holds the template.
            properties:
              template:
                description: Template describes each FurrowCluster.
                properties:
                  metadata:
                    description: ObjectMeta holds its labels and annotations.
                    minProperties: 1
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: |-
                          annotations is an unstructured key value map stored with a resource that may be
                          set by external tools to store and retrieve arbitrary metadata. They are not
                          queryable and should be preserved when modifying objects.
                          More info: http://kubernetes.io/docs/user-guide/annotations
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: |-
                          labels is a map of string keys and values that can be used to organize and categorize
                          (scope and select) objects. May match selectors of replication controllers
                          and services.
                          More info: http://kubernetes.io/docs/user-guide/labels
                        type: object
                    type: object
                  spec:
                    description: Spec is its spec.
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
                            description: ScaleDown says when a Managed autoscaler
                              removes a node.
                            properties:
                              unneededTime:
                                description: UnneededTime is how long a node must
                                  be unneeded. The autoscaler's default is 10m.
                                maxLength: 32
                                type: string
                                x-kubernetes-validations:
                                - message: must be a length of time such as 90s, 1h30m
                                    or 30d, and below 10000d
                                  rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
                              utilizationThreshold:
                                description: |-
                                  UtilizationThreshold is the part of a node that its pods may request while
                                  it still counts as unneeded. The autoscaler's default is 50%.
                                maxLength: 16
                                type: string
                                x-kubernetes-validations:
                                - message: must be a whole percentage from 0% to 100%,
                                    such as 50%
                                  rule: self.matches('^(100|[1-9]?[0-9])%$')
                            type: object
                        type: object
                      clusterID:
                        description: ClusterID is the cluster tag of the VMs. The
                          default is the Cluster's name. Immutable.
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
                            description: host is the hostname on which the API server
                              is serving.
                            maxLength: 512
                            minLength: 1
                            type: string
                          port:
                            description: port is the port on which the API server
                              is serving.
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
                        description: Hibernated removes every machine, without regard
                          to PodDisruptionBudgets, and then stops MCM.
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
                            description: 'Stopped is the emergency stop: MCM is at
                              zero, and no VM is created or deleted.'
                            type: boolean
                          stuckAfter:
                            description: |-
                              StuckAfter is how long work may wait, with none of its kind advancing,
                              before Furrow restarts MCM. 0s never restarts it.
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: must be a length of time such as 90s, 1h30m
                                or 30d, and below 10000d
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
                        description: RevisionHistoryLimit is how many revisions of
                          each pool the history keeps. The default is 10.
                        format: int32
                        maximum: 100
                        minimum: 0
                        type: integer
                      rolloutSequence:
                        description: RolloutSequence names the RolloutSequence in
                          which the Cluster's rolls wait for their turn.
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
                        description: Suspend makes Furrow write none of MCM's objects.
                          MCM keeps running, and Nodes are still reported.
                        type: boolean
                      type:
                        description: 'Type names the backend: sim, aws, gcp, azure
                          or openstack. Immutable.'
                        maxLength: 63
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: type is immutable
                          rule: self == oldSelf
                      zoneOutage:
                        description: ZoneOutage says what happens while most Nodes
                          of a zone are not Ready.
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
                            description: MaxTime is how long the nodes are held. After
                              that, MCM replaces them. The default is 1h.
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: must be a length of time such as 90s, 1h30m
                                or 30d, and below 10000d
                              rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
                          recoveryTime:
                            description: RecoveryTime is how long a zone must be well
                              before capacity returns to it. The default is 10m.
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: must be a length of time such as 90s, 1h30m
                                or 30d, and below 10000d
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
                required:
                - spec
                type: object
            required:
            - template
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
