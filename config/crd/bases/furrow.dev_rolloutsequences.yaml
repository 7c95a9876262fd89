---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: rolloutsequences.furrow.dev
spec:
  group: furrow.dev
  names:
    kind: RolloutSequence
    listKind: RolloutSequenceList
    plural: rolloutsequences
    shortNames:
    - fseq
    singular: rolloutsequence
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.workers
      name: Workers
      type: integer
    - jsonPath: .status.upToDate
      name: Up-to-date
      type: integer
    - jsonPath: .status.rolling
      name: Rolling
      type: integer
    - jsonPath: .status.waiting
      name: Waiting
      type: integer
    - jsonPath: .status.halted
      name: Halted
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
        description: 'RolloutSequence orders the rolls of the Workers that name it.
          It edits none of them: it says when each may start.'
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
            description: Spec is the order in which the Workers should roll.
            properties:
              paused:
                description: Paused holds every roll of the sequence. A pool may still
                  go back to what it ran before.
                type: boolean
              stages:
                description: Stages roll in this order. A Worker is in the first one
                  that selects it.
                items:
                  description: Stage is a set of Workers that get new software together.
                  properties:
                    maxConcurrent:
                      anyOf:
                      - type: integer
                      - type: string
                      description: |-
                        MaxConcurrent is how many of the stage's Workers roll at once: a count,
                        or a percentage that rounds up. The default is all.
                      pattern: ^((100|[1-9]?[0-9])%|[0-9]+)$
                      x-kubernetes-int-or-string: true
                    name:
                      description: Name identifies the stage.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                    namespaceSelector:
                      description: |-
                        NamespaceSelector selects Workers by their namespace's labels. Whoever
                        can write a Worker there can hold the others' rolls, so it is required. {} selects all.
                      properties:
                        matchExpressions:
                          description: MatchExpressions must all hold.
                          items:
                            description: Requirement is one condition on a label.
                            properties:
                              key:
                                description: Key is the label's key.
                                maxLength: 317
                                type: string
                                x-kubernetes-validations:
                                - message: must be a valid label key, such as example.com/tier
                                  rule: self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                                    && self.indexOf('/') <= 253
                              operator:
                                description: Operator is In, NotIn, Exists or DoesNotExist.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: Values are those of In and NotIn.
                                items:
                                  description: LabelValue is the value of a label.
                                  maxLength: 63
                                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                  type: string
                                maxItems: 256
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - fieldPath: .values
                              message: In and NotIn need values, and Exists and DoesNotExist
                                take none
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && self.values.size() > 0)
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            nullable: true
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          description: MatchLabels must all be there, with these values.
                          maxProperties: 16
                          type: object
                          x-kubernetes-validations:
                          - message: every key must be a valid label key, such as
                              example.com/tier
                            rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                              && k.indexOf('/') <= 253)
                          - message: 'every key needs a value after a colon and a
                              space: write "" for an empty one'
                            rule: self.all(k, type(dyn(self[k])) != null_type)
                      type: object
                    soak:
                      description: |-
                        Soak is how long software must have run here, after the stage's last roll
                        to it, before the next stage may have it. The default is 0s.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a length of time such as 90s, 1h30m or 30d,
                          and below 10000d
                        rule: self != "" && self.matches('^([0-9]{1,4}([.][0-9]{1,9})?d)?([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){0,4}$')
                    workerSelector:
                      description: WorkerSelector narrows that by the Workers' own
                        labels.
                      properties:
                        matchExpressions:
                          description: MatchExpressions must all hold.
                          items:
                            description: Requirement is one condition on a label.
                            properties:
                              key:
                                description: Key is the label's key.
                                maxLength: 317
                                type: string
                                x-kubernetes-validations:
                                - message: must be a valid label key, such as example.com/tier
                                  rule: self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                                    && self.indexOf('/') <= 253
                              operator:
                                description: Operator is In, NotIn, Exists or DoesNotExist.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: Values are those of In and NotIn.
                                items:
                                  description: LabelValue is the value of a label.
                                  maxLength: 63
                                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                  type: string
                                maxItems: 256
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - fieldPath: .values
                              message: In and NotIn need values, and Exists and DoesNotExist
                                take none
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && self.values.size() > 0)
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            nullable: true
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          description: MatchLabels must all be there, with these values.
                          maxProperties: 16
                          type: object
                          x-kubernetes-validations:
                          - message: every key must be a valid label key, such as
                              example.com/tier
                            rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                              && k.indexOf('/') <= 253)
                          - message: 'every key needs a value after a colon and a
                              space: write "" for an empty one'
                            rule: self.all(k, type(dyn(self[k])) != null_type)
                      type: object
                  required:
                  - name
                  - namespaceSelector
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .maxConcurrent
                    message: 'must be above zero: to let no Worker roll, set paused'
                    rule: '!has(self.maxConcurrent) || (type(self.maxConcurrent) ==
                      int ? self.maxConcurrent > 0 : self.maxConcurrent != ''0%'')'
                  - fieldPath: .maxConcurrent
                    message: must be a count without quotes, such as 2, or a percentage
                      of at most 100%
                    rule: '!has(self.maxConcurrent) || type(self.maxConcurrent) ==
                      int || (self.maxConcurrent.endsWith(''%'') && (self.maxConcurrent.size()
                      <= 3 || self.maxConcurrent == ''100%''))'
                  - fieldPath: .maxConcurrent
                    message: must be at most 100000
                    rule: '!has(self.maxConcurrent) || type(self.maxConcurrent) !=
                      int || self.maxConcurrent <= 100000'
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: two stages have the same name
                  rule: self.all(s, self.exists_one(t, t.name == s.name))
            required:
            - stages
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status is where the stages stand, and which Workers may roll.
            properties:
              conditions:
                description: Conditions are Ready, and Reconciling and Stalled while
                  they are true.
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
              halted:
                description: Halted is the number with a halted pool.
                format: int32
                type: integer
              inactive:
                description: Inactive is the number that are hibernated, suspended
                  or being deleted. Nobody waits for them.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              retried:
                description: Retried is the last value of the annotation furrow.dev/retry
                  that was acted on.
                type: string
              rolling:
                description: Rolling is the number that roll in their turn, or go
                  back.
                format: int32
                type: integer
              software:
                description: Software says how far each image and Kubernetes version
                  has come.
                items:
                  description: SoftwareStatus says how far some software has come.
                  properties:
                    halt:
                      description: Halt closes the sequence for this software.
                      properties:
                        pool:
                          description: Pool names the pool.
                          type: string
                        since:
                          description: Since is when the sequence learned of the halt.
                          format: date-time
                          type: string
                        stage:
                          description: Stage is the Worker's stage.
                          type: string
                        worker:
                          description: Worker names the Worker, as namespace/name.
                          type: string
                      required:
                      - pool
                      - since
                      - stage
                      - worker
                      type: object
                    image:
                      description: Image is the image's name. An id differs by region,
                        so it stands here only for an image without a name.
                      type: string
                    kubernetesVersion:
                      description: KubernetesVersion is the kubelet's version.
                      type: string
                    trials:
                      description: Trials list the stages in which it runs, has run
                        or is about to. The last stage has none, since nobody waits
                        for it.
                      items:
                        description: Trial says how some software fares in one stage.
                        properties:
                          since:
                            description: Since is when the soak began.
                            format: date-time
                            type: string
                          stage:
                            description: Stage is the stage's name.
                            type: string
                          state:
                            description: State is Arriving, Soaking or Passed.
                            type: string
                          until:
                            description: Until is when the soak ends.
                            format: date-time
                            type: string
                          worker:
                            description: Worker names, as namespace/name, a Worker
                              that the next stage waits for.
                            type: string
                        required:
                        - stage
                        - state
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    version:
                      description: Version is the image's version, or the id of an
                        image that has a name and no version.
                      type: string
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              stages:
                description: Stages are in the order of the spec.
                items:
                  description: StageStatus is where one stage stands.
                  properties:
                    halted:
                      description: Halted is the number with a halted pool.
                      format: int32
                      type: integer
                    inactive:
                      description: Inactive is the number that are hibernated, suspended
                        or being deleted. Nobody waits for them.
                      format: int32
                      type: integer
                    longestTurn:
                      description: LongestTurn names, as namespace/name, the Worker
                        that asked first among those with a turn.
                      type: string
                    maxConcurrent:
                      description: MaxConcurrent is how many of its Workers may roll
                        at once.
                      format: int32
                      type: integer
                    members:
                      description: Members are its Workers, sorted.
                      items:
                        description: MemberID stands for a Worker in a sequence's
                          status, which has no room for a thousand names. Its form
                          may change.
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    name:
                      description: Name is the stage's name.
                      type: string
                    rolling:
                      description: Rolling is the number that roll in their turn,
                        or go back.
                      format: int32
                      type: integer
                    turns:
                      description: Turns are those of the Workers that may roll now,
                        sorted.
                      items:
                        description: Turn is one Worker's permission to roll, for
                          one of its tickets. Its form may change.
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    upToDate:
                      description: UpToDate is the number that have no roll due.
                      format: int32
                      type: integer
                    waiting:
                      description: Waiting is the number whose roll waits, for the
                        sequence or for a hold of their own.
                      format: int32
                      type: integer
                    workers:
                      description: Workers is the number of Workers that name the
                        sequence and are selected.
                      format: int32
                      type: integer
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              unplaced:
                description: Unplaced is the number of Workers that name the sequence,
                  and that no stage selects.
                format: int32
                type: integer
              upToDate:
                description: UpToDate is the number that have no roll due.
                format: int32
                type: integer
              waiting:
                description: Waiting is the number whose roll waits, for the sequence
                  or for a hold of their own.
                format: int32
                type: integer
              workers:
                description: Workers is the number of Workers that name the sequence
                  and are selected.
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
