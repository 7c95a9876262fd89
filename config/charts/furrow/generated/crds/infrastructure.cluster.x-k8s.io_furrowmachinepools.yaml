---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: furrowmachinepools.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: FurrowMachinePool
    listKind: FurrowMachinePoolList
    plural: furrowmachinepools
    shortNames:
    - fmp
    singular: furrowmachinepool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.cluster\.x-k8s\.io/cluster-name
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="RollingUpdate")].status
      name: Rolling
      type: string
    - jsonPath: .status.machines.desired
      name: Desired
      type: integer
    - jsonPath: .status.machines.ready
      name: Running
      type: integer
    - jsonPath: .status.machines.upToDate
      name: Up-to-date
      type: integer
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
          FurrowMachinePool describes the machines of one MachinePool. The size, the
          version, the zones and the bootstrap data come from that MachinePool.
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
            description: Spec is what the machines should be.
            properties:
              annotations:
                additionalProperties:
                  nullable: true
                  type: string
                description: Annotations are put on the Nodes, in place.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: every key must be a valid annotation key, such as example.com/note
                  rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                    && k.indexOf('/') <= 253)
                - message: 'every key needs a value after a colon and a space: write
                    "" for an empty one'
                  rule: self.all(k, type(dyn(self[k])) != null_type)
                - message: keys under furrow.dev/ are reserved
                  rule: self.all(k, !k.startsWith('furrow.dev/'))
              architecture:
                default: amd64
                description: Architecture is the CPU architecture. Rolls.
                enum:
                - amd64
                - arm64
                type: string
              capacityType:
                default: OnDemand
                description: CapacityType is OnDemand or Spot. Rolls.
                enum:
                - OnDemand
                - Spot
                type: string
              dataVolumes:
                description: DataVolumes are further volumes, attached in the order
                  of their names. Rolls.
                items:
                  description: DataVolume is a disk beside the root volume.
                  properties:
                    encrypted:
                      description: |-
                        Encrypted asks for encryption at rest. Unset, a backend encrypts wherever
                        the cloud leaves a choice.
                      type: boolean
                    name:
                      description: Name identifies the volume within the pool.
                      maxLength: 32
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    size:
                      anyOf:
                      - type: integer
                      - type: string
                      description: Size is the volume's size, such as 50Gi.
                      pattern: ^(\+?([0-9]{1,20}(\.[0-9]{0,20})?|\.[0-9]{1,20})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?|[0-9.]+
                        ?[A-Za-z]{0,2}[Bb])$
                      x-kubernetes-int-or-string: true
                    type:
                      description: Type is the cloud's volume type.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: 'must have no space at either end, and no invisible
                          or typographic character such as a no-break space, curly
                          quotes or a long dash: type it again'
                        rule: self.matches(r'^([!-~\pL\pM\pN]+( +[!-~\pL\pM\pN]+)*)?$')
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .size
                    message: size is required
                    reason: FieldValueRequired
                    rule: has(self.size)
                  - fieldPath: .size
                    message: must be above zero and have a unit without B, such as
                      50Gi or 50G
                    rule: '!has(self.size) || (type(self.size) == int ? self.size
                      >= 1048576 : !self.size.endsWith(''B'') && !self.size.endsWith(''b'')
                      && !self.size.startsWith(''-'') && (!self.size.startsWith(''0'')
                      || self.size.startsWith(''0.'')) && (self.size.size() > 3 ||
                      [''M'', ''G'', ''T'', ''P'', ''i'', ''e9''].exists(unit, self.size.endsWith(unit))))'
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              drain:
                default: {}
                description: Drain says how long a node's pods may hold it.
                properties:
                  deregistrationDelay:
                    description: |-
                      DeregistrationDelay is the time from a node's leaving the load balancers
                      to its drain. The default is 0s.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time such as 90s, 1h30m or 30d,
                        and below 10000d
                      rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
                  hooks:
                    description: Hooks must each answer before a node is drained.
                    items:
                      description: Hook lets a program or a person prepare a node
                        for its drain.
                      properties:
                        name:
                          description: |-
                            Name ends the Node's annotation hook.furrow.dev/NAME. Furrow sets that to
                            "requested", and the drain waits until it is "done".
                          maxLength: 63
                          pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          type: string
                        onTimeout:
                          description: OnTimeout is Wait, the default, or Continue,
                            which drains without the answer.
                          enum:
                          - Wait
                          - Continue
                          type: string
                        timeout:
                          description: Timeout is how long the answer may take. The
                            default is 1h.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a length of time such as 90s, 1h30m or
                              30d, and below 10000d
                            rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
                      required:
                      - name
                      type: object
                    maxItems: 4
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  maxEvictRetries:
                    description: |-
                      MaxEvictRetries deletes a pod once its eviction has been refused that
                      often, 20 seconds apart, even before the timeout. It has no effect with
                      onTimeout Wait, and does not reach drains under way. The default is no limit.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  onTimeout:
                    default: Wait
                    description: |-
                      OnTimeout is Wait, which keeps to PodDisruptionBudgets on a live node, or
                      Force, which deletes the remaining pods. The drains of a Worker that is
                      being deleted are forced at the timeout either way.
                    enum:
                    - Force
                    - Wait
                    type: string
                  timeout:
                    default: 2h
                    description: Timeout is how long a drain may take.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time such as 90s, 1h30m or 30d,
                        and below 10000d
                      rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
                type: object
              expireAfter:
                description: |-
                  ExpireAfter replaces machines older than this, within the budget and the
                  windows. The default is never.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be at least 1s
                  rule: '!self.matches(''^([0-9]{1,5}([.][0-9]+)?(d|h|m|s|ms)){1,5}$'')
                    || duration(self.replace(''d'', ''h'')) >= duration(''1s'')'
                - message: must be a length of time such as 90s, 1h30m or 30d, and
                    below 10000d
                  rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
              fallbacks:
                description: Fallbacks are used, in order, while the first choice
                  cannot be had.
                items:
                  description: Fallback is another kind of machine that a pool may
                    use.
                  properties:
                    capacityType:
                      description: CapacityType is OnDemand or Spot. The default is
                        the pool's.
                      enum:
                      - OnDemand
                      - Spot
                      type: string
                    machineType:
                      description: MachineType is the cloud's instance type. The default
                        is the pool's.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: 'must have no space at either end, and no invisible
                          or typographic character such as a no-break space, curly
                          quotes or a long dash: type it again'
                        rule: self.matches(r'^([!-~\pL\pM\pN]+( +[!-~\pL\pM\pN]+)*)?$')
                    nodeTemplate:
                      description: |-
                        NodeTemplate describes such a node. The default is the pool's, if the
                        machine type is the same.
                      properties:
                        capacity:
                          additionalProperties:
                            allOf:
                            - minItems: 1
                              minProperties: 1
                            - maxItems: 0
                              maxProperties: 0
                            maximum: 1000000000000000000
                            minimum: 0
                            not:
                              enum:
                              - true
                              - false
                            pattern: ^(?<a_quantity_such_as_4_or_500m_or_16Gi>\+?([0-9]{1,20}(\.[0-9]{0,20})?|\.[0-9]{1,20})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?)$
                            x-kubernetes-preserve-unknown-fields: true
                          description: Capacity is the node's resources, such as cpu,
                            memory and gpu.
                          type: object
                        virtualCapacity:
                          additionalProperties:
                            allOf:
                            - minItems: 1
                              minProperties: 1
                            - maxItems: 0
                              maxProperties: 0
                            maximum: 1000000000000000000
                            minimum: 0
                            not:
                              enum:
                              - true
                              - false
                            pattern: ^(?<a_quantity_such_as_4_or_500m_or_16Gi>\+?([0-9]{1,20}(\.[0-9]{0,20})?|\.[0-9]{1,20})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?)$
                            x-kubernetes-preserve-unknown-fields: true
                          description: |-
                            VirtualCapacity is extended resources that no kubelet reports. MCM puts
                            them on the Nodes, in place.
                          type: object
                      type: object
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              furrowClusterName:
                description: |-
                  FurrowClusterName names the FurrowCluster in this namespace, for a
                  Cluster whose infrastructure belongs to another provider. The default is
                  the Cluster's infrastructureRef.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              healthTimeout:
                default: 10m
                description: HealthTimeout is how long a node may be unhealthy before
                  MCM replaces it.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be at least 1s
                  rule: '!self.matches(''^([0-9]{1,5}([.][0-9]+)?(d|h|m|s|ms)){1,5}$'')
                    || duration(self.replace(''d'', ''h'')) >= duration(''1s'')'
                - message: must be a length of time such as 90s, 1h30m or 30d, and
                    below 10000d
                  rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
              interruption:
                default: {}
                description: Interruption says how to act on the cloud's notices.
                properties:
                  cooldown:
                    default: 30m
                    description: |-
                      Cooldown is how long a type and zone is avoided after it was hinted,
                      interrupted or sold out.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time such as 90s, 1h30m or 30d,
                        and below 10000d
                      rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
                  rebalance:
                    default: Ignore
                    description: |-
                      Rebalance is Ignore, Replace, or Auto, which replaces only a node that runs
                      a pod with a grace period above two minutes or with the annotation
                      furrow.dev/rebalance: "true".
                    enum:
                    - Ignore
                    - Replace
                    - Auto
                    type: string
                type: object
              keepFailed:
                description: |-
                  KeepFailed keeps failed machines for a look. By default only the machine
                  that halted a roll is kept, for 1h.
                properties:
                  count:
                    description: Count is how many are kept at a time. The default
                      is 1, and 0 keeps none.
                    format: int32
                    maximum: 10
                    minimum: 0
                    type: integer
                  time:
                    description: |-
                      Time is how long each is kept. The default is 1h. If set, it is also how
                      long MCM preserves a machine that a person has annotated for that.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time such as 90s, 1h30m or 30d,
                        and below 10000d
                      rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
                type: object
              labels:
                additionalProperties:
                  description: LabelValue is the value of a label.
                  maxLength: 63
                  nullable: true
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  type: string
                description: Labels are put on the Nodes, in place.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: every key must be a valid label key, such as example.com/tier
                  rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                    && k.indexOf('/') <= 253)
                - message: 'every key needs a value after a colon and a space: write
                    "" for an empty one'
                  rule: self.all(k, type(dyn(self[k])) != null_type)
                - message: keys under furrow.dev/ are reserved
                  rule: self.all(k, !k.startsWith('furrow.dev/'))
              machineDeployment:
                description: MachineDeployment holds what is put on the pool's MachineDeployments.
                properties:
                  annotations:
                    additionalProperties:
                      nullable: true
                      type: string
                    description: Annotations are put on the MachineDeployments. The
                      autoscaler's options go here.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: every key must be a valid annotation key, such as example.com/note
                      rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                        && k.indexOf('/') <= 253)
                    - message: 'every key needs a value after a colon and a space:
                        write "" for an empty one'
                      rule: self.all(k, type(dyn(self[k])) != null_type)
                    - message: keys under furrow.dev/ are reserved
                      rule: self.all(k, !k.startsWith('furrow.dev/'))
                  classLabels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      nullable: true
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: ClassLabels are put on the classes of the wanted
                      revision.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: every key must be a valid label key, such as example.com/tier
                      rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                        && k.indexOf('/') <= 253)
                    - message: 'every key needs a value after a colon and a space:
                        write "" for an empty one'
                      rule: self.all(k, type(dyn(self[k])) != null_type)
                    - message: keys under furrow.dev/ are reserved
                      rule: self.all(k, !k.startsWith('furrow.dev/'))
                  labels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      nullable: true
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: Labels are put on the MachineDeployments.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: every key must be a valid label key, such as example.com/tier
                      rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                        && k.indexOf('/') <= 253)
                    - message: 'every key needs a value after a colon and a space:
                        write "" for an empty one'
                      rule: self.all(k, type(dyn(self[k])) != null_type)
                    - message: keys under furrow.dev/ are reserved
                      rule: self.all(k, !k.startsWith('furrow.dev/'))
                  names:
                    additionalProperties:
                      description: MachineDeploymentName leaves room for the 12 characters
                        that a Machine's name adds.
                      maxLength: 51
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    description: |-
                      Names maps a zone to the name of its MachineDeployment, if that is not
                      yet created. In a pool without zones, the key is the region.
                    maxProperties: 16
                    type: object
                  secretLabels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      nullable: true
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: SecretLabels are put on the user-data Secrets of
                      the MachineDeployments' classes.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: every key must be a valid label key, such as example.com/tier
                      rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                        && k.indexOf('/') <= 253)
                    - message: 'every key needs a value after a colon and a space:
                        write "" for an empty one'
                      rule: self.all(k, type(dyn(self[k])) != null_type)
                    - message: keys under furrow.dev/ are reserved
                      rule: self.all(k, !k.startsWith('furrow.dev/'))
                type: object
              machineImage:
                description: MachineImage is the image that machines boot. Rolls.
                properties:
                  id:
                    description: ID is the cloud's own reference to the image.
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: 'must have no space at either end, and no invisible
                        or typographic character such as a no-break space, curly quotes
                        or a long dash: type it again'
                      rule: self.matches(r'^([!-~\pL\pM\pN]+( +[!-~\pL\pM\pN]+)*)?$')
                  name:
                    description: Name is the image's name.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must have no space at either end, and no invisible
                        or typographic character such as a no-break space, curly quotes
                        or a long dash: type it again'
                      rule: self.matches(r'^([!-~\pL\pM\pN]+( +[!-~\pL\pM\pN]+)*)?$')
                  version:
                    description: Version is the image's version.
                    maxLength: 128
                    type: string
                    x-kubernetes-validations:
                    - message: 'must have no space at either end, and no invisible
                        or typographic character such as a no-break space, curly quotes
                        or a long dash: type it again'
                      rule: self.matches(r'^([!-~\pL\pM\pN]+( +[!-~\pL\pM\pN]+)*)?$')
                type: object
                x-kubernetes-validations:
                - message: name or id is required
                  rule: (has(self.name) && self.name.size() > 0) || (has(self.id)
                    && self.id.size() > 0)
              machinePoolMachines:
                description: |-
                  MachinePoolMachines gives each machine a Machine of Cluster API, which a
                  MachineHealthCheck can select and whose deletion replaces that machine.
                  Changing this field replaces no machine.
                type: boolean
              machineType:
                description: MachineType is the cloud's instance type. Rolls.
                maxLength: 63
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: 'must have no space at either end, and no invisible or
                    typographic character such as a no-break space, curly quotes or
                    a long dash: type it again'
                  rule: self.matches(r'^([!-~\pL\pM\pN]+( +[!-~\pL\pM\pN]+)*)?$')
              maxSurge:
                anyOf:
                - type: integer
                - type: string
                default: 1
                description: |-
                  MaxSurge is how many machines the whole pool may have above its size,
                  terminating ones included: a count, or a percentage that rounds up.
                pattern: ^((100|[1-9]?[0-9])%|[0-9]+)$
                x-kubernetes-int-or-string: true
              maxUnavailable:
                anyOf:
                - type: integer
                - type: string
                default: 0
                description: |-
                  MaxUnavailable is how many machines the whole pool may be short of its
                  size: a count, or a percentage that rounds down (to 1 if maxSurge is 0).
                pattern: ^((100|[1-9]?[0-9])%|[0-9]+)$
                x-kubernetes-int-or-string: true
              maximum:
                description: Maximum is the most machines while the MachinePool has
                  that annotation.
                format: int32
                maximum: 10000
                minimum: 0
                type: integer
              minimum:
                description: |-
                  Minimum is the fewest machines while the MachinePool has the annotation
                  cluster.x-k8s.io/replicas-managed-by. Otherwise it has no effect.
                format: int32
                maximum: 10000
                minimum: 0
                type: integer
              nodeConditions:
                description: |-
                  NodeConditions are the conditions that make a node unhealthy when true.
                  The default is MCM's. One that a healthy node has true, such as Ready, is refused.
                items:
                  maxLength: 316
                  pattern: ^[A-Za-z0-9][-A-Za-z0-9_./]*$
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: set
                x-kubernetes-validations:
                - message: 'list only conditions that are true on a sick node, such
                    as DiskPressure: with Ready or the like, every healthy machine
                    would be replaced. A node that is not Ready always counts as sick'
                  optionalOldSelf: true
                  rule: self.all(c, !(c.endsWith('Ready') || c.endsWith('Healthy')
                    || c.endsWith('Available') || c in ['EtcdIsVoter', 'SysctlChanged'])
                    || c.endsWith('NotReady') || c.endsWith('UnReady') || c.endsWith('NotHealthy')
                    || c.endsWith('UnHealthy') || c.endsWith('NotAvailable') || c.endsWith('UnAvailable'))
                    || (oldSelf.hasValue() && self == oldSelf.value())
              nodeTemplate:
                description: NodeTemplate describes a node, so that an autoscaler
                  can scale from zero.
                properties:
                  capacity:
                    additionalProperties:
                      allOf:
                      - minItems: 1
                        minProperties: 1
                      - maxItems: 0
                        maxProperties: 0
                      maximum: 1000000000000000000
                      minimum: 0
                      not:
                        enum:
                        - true
                        - false
                      pattern: ^(?<a_quantity_such_as_4_or_500m_or_16Gi>\+?([0-9]{1,20}(\.[0-9]{0,20})?|\.[0-9]{1,20})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?)$
                      x-kubernetes-preserve-unknown-fields: true
                    description: Capacity is the node's resources, such as cpu, memory
                      and gpu.
                    type: object
                  virtualCapacity:
                    additionalProperties:
                      allOf:
                      - minItems: 1
                        minProperties: 1
                      - maxItems: 0
                        maxProperties: 0
                      maximum: 1000000000000000000
                      minimum: 0
                      not:
                        enum:
                        - true
                        - false
                      pattern: ^(?<a_quantity_such_as_4_or_500m_or_16Gi>\+?([0-9]{1,20}(\.[0-9]{0,20})?|\.[0-9]{1,20})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?)$
                      x-kubernetes-preserve-unknown-fields: true
                    description: |-
                      VirtualCapacity is extended resources that no kubelet reports. MCM puts
                      them on the Nodes, in place.
                    type: object
                type: object
              priority:
                description: Priority is handed to the autoscaler through status.machineDeployments.
                format: int32
                maximum: 2147483647
                minimum: -1000000000
                type: integer
              progressDeadline:
                default: 20m
                description: |-
                  ProgressDeadline is the time that a new machine has to become ready. A
                  roll halts when one takes longer.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be at least 1s
                  rule: '!self.matches(''^([0-9]{1,5}([.][0-9]+)?(d|h|m|s|ms)){1,5}$'')
                    || duration(self.replace(''d'', ''h'')) >= duration(''1s'')'
                - message: must be a length of time such as 90s, 1h30m or 30d, and
                    below 10000d
                  rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
              protection:
                description: Protection bounds the annotation furrow.dev/do-not-disrupt.
                properties:
                  annotations:
                    description: Annotations are honoured beside furrow.dev/do-not-disrupt,
                      such as karpenter.sh/do-not-disrupt.
                    items:
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                      type: string
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: set
                  maxTime:
                    description: |-
                      MaxTime is how long a machine that is due to leave may be protected. The
                      default is 24h, and 0s ignores the annotations.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time such as 90s, 1h30m or 30d,
                        and below 10000d
                      rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
                type: object
              providerConfig:
                description: |-
                  ProviderConfig holds the backend's own settings for this pool. At most
                  64 KiB. Rolls, by value: key order and spacing do not count.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              providerIDList:
                description: |-
                  ProviderIDList holds the sorted provider IDs of the pool's Nodes,
                  draining ones included. Furrow writes it. Leave it out of your manifests:
                  Cluster API deletes a Node that is dropped from it.
                items:
                  maxLength: 512
                  minLength: 1
                  type: string
                maxItems: 10000
                type: array
                x-kubernetes-list-type: atomic
              returnAfter:
                description: |-
                  ReturnAfter sends a machine that has run on a fallback for this long back
                  to a better choice, new one first. The default is never.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a length of time such as 90s, 1h30m or 30d, and
                    below 10000d
                  rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
              rollout:
                default: {}
                description: Rollout steers when and how machines are replaced.
                properties:
                  after:
                    description: After names pools that must be up to date before
                      this one rolls. No cycles.
                    items:
                      maxLength: 63
                      type: string
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: set
                  canary:
                    description: Canary replaces one machine and watches it before
                      the rest follow.
                    properties:
                      approval:
                        description: Approval is Automatic, the default, or Manual,
                          where the rest also wait for `furrow promote`.
                        enum:
                        - Automatic
                        - Manual
                        type: string
                      soak:
                        default: 10m
                        description: |-
                          Soak is how long the new node must stay Ready once the old one is gone.
                          By its end, the workloads that moved must have recovered.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a length of time such as 90s, 1h30m or
                            30d, and below 10000d
                          rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
                    type: object
                  forwardOnly:
                    description: |-
                      ForwardOnly says that machines of earlier revisions can no longer join, say
                      because their image is withdrawn. Every scale-up and repair then uses the
                      wanted revision, also in a zone that waits its turn and after a halt.
                    type: boolean
                  mode:
                    default: Automatic
                    description: |-
                      Mode is Automatic, where every field that rolls does so, or OnTrigger,
                      where only trigger rolls and the rest reaches new machines.
                    enum:
                    - Automatic
                    - OnTrigger
                    type: string
                  paused:
                    description: Paused lets no new replacement start. One under way
                      may finish.
                    type: boolean
                  trigger:
                    description: Trigger replaces the machines when it gets any new
                      text. Clearing it does not. Rolls.
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: 'must have no invisible character such as a no-break
                        space: type it again'
                      rule: '!self.replace('' '', '''').matches(r''[\p{Cf}\p{Z}]'')'
                  windows:
                    description: Windows are the times in which a replacement may
                      start. The default is always.
                    items:
                      description: Window is a recurring maintenance window.
                      properties:
                        duration:
                          description: Duration is how long the window stays open,
                            in elapsed time.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be at least 1s
                            rule: '!self.matches(''^([0-9]{1,5}([.][0-9]+)?(d|h|m|s|ms)){1,5}$'')
                              || duration(self.replace(''d'', ''h'')) >= duration(''1s'')'
                          - message: must be a length of time such as 90s, 1h30m or
                              30d, and below 10000d
                            rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
                        schedule:
                          description: Schedule is the window's start, as five cron
                            fields such as "0 22 * * MON-FRI".
                          maxLength: 128
                          pattern: ^\s*([-0-9A-Za-z*?,/]+\s+){4}[-0-9A-Za-z*?,/]+\s*$
                          type: string
                        timeZone:
                          default: UTC
                          description: TimeZone is the schedule's IANA time zone,
                            such as Europe/Berlin.
                          maxLength: 64
                          pattern: ^[A-Za-z][-+_/A-Za-z0-9]*$
                          type: string
                      required:
                      - duration
                      - schedule
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              startupGate:
                description: StartupGate keeps workloads off a new node until its
                  DaemonSets are ready.
                properties:
                  daemonSets:
                    description: DaemonSets must each have a Ready pod on the node,
                      if they select it.
                    items:
                      description: DaemonSetReference names a DaemonSet in the cluster
                        that the nodes join.
                      properties:
                        name:
                          description: Name is the DaemonSet's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        namespace:
                          description: Namespace is the DaemonSet's namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    maxItems: 16
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - namespace
                    - name
                    x-kubernetes-list-type: map
                required:
                - daemonSets
                type: object
              taints:
                description: Taints are put on the Nodes, in place.
                items:
                  description: Taint is a taint on the pool's Nodes.
                  properties:
                    effect:
                      description: Effect is NoSchedule, PreferNoSchedule or NoExecute.
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                    key:
                      description: Key is the taint's key.
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                      type: string
                      x-kubernetes-validations:
                      - message: 'MCM would put this taint back for ever: use startupGate'
                        rule: self != 'node.gardener.cloud/critical-components-not-ready'
                      - message: 'this taint says that a node is sick or about to
                          go, and every node of the pool would have it: use a key
                          of your own'
                        optionalOldSelf: true
                        rule: oldSelf.hasValue() || !(self in ['node.kubernetes.io/not-ready',
                          'node.kubernetes.io/unreachable', 'node.kubernetes.io/out-of-service',
                          'node.kubernetes.io/unschedulable', 'node.kubernetes.io/network-unavailable',
                          'ToBeDeletedByClusterAutoscaler'] || self.startsWith('node.kubernetes.io/')
                          && self.endsWith('-pressure') || self.startsWith('node.cloudprovider.kubernetes.io/')
                          || self.startsWith('aws-node-termination-handler/'))
                      - message: must have at most 253 characters before the slash
                        rule: self.indexOf('/') <= 253
                    value:
                      description: Value is the taint's value.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - key
                - effect
                x-kubernetes-list-type: map
              volume:
                description: Volume is the root volume. Rolls.
                properties:
                  encrypted:
                    description: |-
                      Encrypted asks for encryption at rest. Unset, a backend encrypts wherever
                      the cloud leaves a choice.
                    type: boolean
                  size:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Size is the volume's size, such as 50Gi.
                    pattern: ^(\+?([0-9]{1,20}(\.[0-9]{0,20})?|\.[0-9]{1,20})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?|[0-9.]+
                      ?[A-Za-z]{0,2}[Bb])$
                    x-kubernetes-int-or-string: true
                  type:
                    description: Type is the cloud's volume type.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: 'must have no space at either end, and no invisible
                        or typographic character such as a no-break space, curly quotes
                        or a long dash: type it again'
                      rule: self.matches(r'^([!-~\pL\pM\pN]+( +[!-~\pL\pM\pN]+)*)?$')
                type: object
                x-kubernetes-validations:
                - fieldPath: .size
                  message: must be above zero and have a unit without B, such as 50Gi
                    or 50G
                  rule: '!has(self.size) || (type(self.size) == int ? self.size >=
                    1048576 : !self.size.endsWith(''B'') && !self.size.endsWith(''b'')
                    && !self.size.startsWith(''-'') && (!self.size.startsWith(''0'')
                    || self.size.startsWith(''0.'')) && (self.size.size() > 3 || [''M'',
                    ''G'', ''T'', ''P'', ''i'', ''e9''].exists(unit, self.size.endsWith(unit))))'
            required:
            - machineImage
            - machineType
            type: object
            x-kubernetes-validations:
            - message: set both minimum and maximum, or neither
              rule: has(self.minimum) == has(self.maximum)
            - fieldPath: .minimum
              message: minimum must not be above maximum
              rule: '!has(self.minimum) || !has(self.maximum) || self.minimum <= self.maximum'
            - fieldPath: .maxSurge
              message: maxSurge and maxUnavailable must not both be zero
              rule: '!((type(self.maxSurge) == int ? self.maxSurge == 0 : self.maxSurge
                == ''0%'') && (type(self.maxUnavailable) == int ? self.maxUnavailable
                == 0 : self.maxUnavailable == ''0%''))'
            - fieldPath: .maxSurge
              message: must be between 0 and 10000, or a percentage
              rule: 'type(self.maxSurge) == int ? self.maxSurge >= 0 && self.maxSurge
                <= 10000 : true'
            - fieldPath: .maxUnavailable
              message: must be between 0 and 10000, or a percentage
              rule: 'type(self.maxUnavailable) == int ? self.maxUnavailable >= 0 &&
                self.maxUnavailable <= 10000 : true'
            - fieldPath: .maxSurge
              message: must be a count without quotes, such as 2, or a percentage
                of at most 100%
              rule: type(self.maxSurge) == int || (self.maxSurge.endsWith('%') &&
                (self.maxSurge.size() <= 3 || self.maxSurge == '100%'))
            - fieldPath: .maxUnavailable
              message: must be a count without quotes, such as 2, or a percentage
                of at most 100%
              rule: type(self.maxUnavailable) == int || (self.maxUnavailable.endsWith('%')
                && (self.maxUnavailable.size() <= 3 || self.maxUnavailable == '100%'))
            - fieldPath: .returnAfter
              message: returnAfter needs a maxSurge above zero, or a try that fails
                would cost a machine
              rule: '!has(self.returnAfter) || !(type(self.maxSurge) == int ? self.maxSurge
                == 0 : self.maxSurge == ''0%'')'
          status:
            description: Status is where the pool stands.
            properties:
              applied:
                description: Applied says which of the Worker's statuses speak about
                  this spec.
                properties:
                  hash:
                    description: Hash identifies the Worker and the pool's entry in
                      it.
                    type: string
                  workerGeneration:
                    description: WorkerGeneration is a generation of the Worker that
                      holds that entry.
                    format: int64
                    type: integer
                required:
                - hash
                - workerGeneration
                type: object
              blockers:
                description: Blockers are what the pool waits for, the most pressing
                  first.
                items:
                  description: Blocker is one thing that a pool waits for.
                  properties:
                    machine:
                      description: Machine names the Machine concerned, if there is
                        one.
                      type: string
                    message:
                      description: Message says what is waited for.
                      type: string
                    permissionDenied:
                      description: |-
                        PermissionDenied is true, with the reason CredentialsRefused, if the cloud
                        knows the credentials and they lack a permission.
                      type: boolean
                    reason:
                      description: Reason is the kind of wait.
                      type: string
                    remedy:
                      description: Remedy says what a person can do about it.
                      type: string
                    since:
                      description: Since is when the wait began.
                      format: date-time
                      type: string
                    until:
                      description: |-
                        Until is when the wait ends at the latest, where that is known. For a
                        blocked drain, it is when the drain is forced.
                      format: date-time
                      type: string
                  required:
                  - message
                  - reason
                  - since
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              changes:
                description: Changes are the fields in which outdated machines differ
                  from the pool.
                items:
                  description: Change is one field that a roll changes.
                  properties:
                    field:
                      description: Field is the field's path within the pool, such
                        as machineImage.version.
                      type: string
                    from:
                      description: From is the value that outdated machines have.
                      type: string
                    to:
                      description: To is the wanted value.
                      type: string
                  required:
                  - field
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: Conditions are the pool's Ready and RollingUpdate, and
                  Paused.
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
                description: ControlNamespace holds the Cluster's Worker and the pool's
                  Machines.
                type: string
              infrastructureMachineKind:
                description: InfrastructureMachineKind is FurrowMachine while the
                  pool has machinePoolMachines.
                type: string
              initialization:
                description: Initialization tells Cluster API to follow providerIDList.
                properties:
                  provisioned:
                    description: Provisioned never turns false again.
                    type: boolean
                type: object
              kubernetesVersion:
                description: |-
                  KubernetesVersion is the MachinePool's version when the pool was last
                  Ready with every machine up to date.
                type: string
              machineDeployments:
                description: MachineDeployments give an autoscaler its groups, in
                  the control namespace, and their bounds.
                items:
                  description: MachineDeploymentStatus is one group of machines, as
                    an autoscaler needs it.
                  properties:
                    avoidedUntil:
                      description: AvoidedUntil is set while Furrow launches nothing
                        here, after a notice or a lack of capacity.
                      format: date-time
                      type: string
                    capacityType:
                      description: CapacityType is OnDemand or Spot.
                      enum:
                      - OnDemand
                      - Spot
                      type: string
                    fallback:
                      description: Fallback is true for a group that serves one of
                        the pool's fallbacks.
                      type: boolean
                    machineType:
                      description: MachineType is the wanted instance type.
                      type: string
                    maximum:
                      description: |-
                        Maximum is the most replicas that an autoscaler should set. It is 0 for a
                        fallback, which only Furrow grows.
                      format: int32
                      type: integer
                    minimum:
                      description: Minimum is the fewest replicas that an autoscaler
                        should set.
                      format: int32
                      type: integer
                    name:
                      description: Name is the MachineDeployment's name.
                      type: string
                    onOthers:
                      description: OnOthers is how much of Maximum the zone's other
                        groups take up.
                      format: int32
                      type: integer
                    pool:
                      description: Pool is the pool that it belongs to.
                      type: string
                    priority:
                      description: Priority is the pool's priority, less one for each
                        step down its fallbacks.
                      format: int32
                      type: integer
                    zone:
                      description: Zone is its zone, if the pool has zones.
                      type: string
                  required:
                  - machineType
                  - maximum
                  - minimum
                  - name
                  - pool
                  - priority
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              machines:
                description: Machines counts the pool's machines.
                properties:
                  desired:
                    description: Desired is the wanted number of machines, without
                      Furrow's own surge.
                    format: int32
                    type: integer
                  outdated:
                    description: Outdated is the number of machines on another revision,
                      terminating ones included.
                    format: int32
                    type: integer
                  ready:
                    description: Ready is the number of machines in service.
                    format: int32
                    type: integer
                  terminating:
                    description: Terminating is the number of machines that are being
                      drained or deleted.
                    format: int32
                    type: integer
                  upToDate:
                    description: UpToDate is the number of ready machines on the wanted
                      revision.
                    format: int32
                    type: integer
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              omittedBlockers:
                description: OmittedBlockers is the number of blockers beyond the
                  ten that are listed.
                format: int32
                type: integer
              ready:
                description: |-
                  Ready repeats initialization.provisioned, for the releases of Cluster API
                  that read only this field. For the pool's health, see the Ready condition.
                type: boolean
              replicas:
                description: Replicas is the length of providerIDList, so it counts
                  surge and draining nodes.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
