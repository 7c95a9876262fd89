---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: machinesets.machine.sapcloud.io
spec:
  group: machine.sapcloud.io
  names:
    kind: MachineSet
    listKind: MachineSetList
    plural: machinesets
    shortNames:
    - mcs
    singular: machineset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - description: Number of desired replicas.
      jsonPath: .spec.replicas
      name: Desired
      type: integer
    - description: Number of actual replicas.
      jsonPath: .status.replicas
      name: Current
      type: integer
    - description: Number of ready replicas for this machine set.
      jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - description: |-
        CreationTimestamp is a timestamp representing the server time when this object was created. It is not guaranteed to be set in happens-before order across separate operations. Clients may not set this value. It is represented in RFC3339 form and is in UTC.
        Populated by the system. Read-only. Null for lists. More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#metadata
      jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              autoPreserveFailedMachineMax:
                format: int32
                type: integer
              machineClass:
                properties:
                  apiGroup:
                    type: string
                  kind:
                    type: string
                  name:
                    type: string
                type: object
              minReadySeconds:
                format: int32
                type: integer
              replicas:
                format: int32
                type: integer
              selector:
                properties:
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              template:
                properties:
                  metadata:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    properties:
                      class:
                        properties:
                          apiGroup:
                            type: string
                          kind:
                            type: string
                          name:
                            type: string
                        type: object
                      creationTimeout:
                        type: string
                      disableHealthTimeout:
                        type: boolean
                      drainTimeout:
                        type: string
                      healthTimeout:
                        type: string
                      inPlaceUpdateTimeout:
                        type: string
                      machinePreserveTimeout:
                        type: string
                      maxEvictRetries:
                        format: int32
                        type: integer
                      nodeConditions:
                        type: string
                      nodeTemplate:
                        properties:
                          metadata:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          spec:
                            properties:
                              configSource:
                                properties:
                                  configMap:
                                    properties:
                                      kubeletConfigKey:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        type: string
                                      resourceVersion:
                                        type: string
                                      uid:
                                        type: string
                                    required:
                                    - kubeletConfigKey
                                    - name
                                    - namespace
                                    type: object
                                type: object
                              externalID:
                                type: string
                              podCIDR:
                                type: string
                              podCIDRs:
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: set
                              podPreemptionPolicy:
                                properties:
                                  disableResizePreemption:
                                    items:
                                      type: string
                                    maxItems: 20
                                    type: array
                                    x-kubernetes-list-type: set
                                type: object
                              providerID:
                                type: string
                              taints:
                                items:
                                  properties:
                                    effect:
                                      type: string
                                    key:
                                      type: string
                                    timeAdded:
                                      format: date-time
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - effect
                                  - key
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              unschedulable:
                                type: boolean
                            type: object
                        type: object
                      providerID:
                        type: string
                    type: object
                type: object
            type: object
          status:
            properties:
              autoPreserveFailedMachineCount:
                format: int32
                type: integer
              availableReplicas:
                format: int32
                type: integer
              failedMachines:
                items:
                  properties:
                    lastOperation:
                      properties:
                        description:
                          type: string
                        errorCode:
                          type: string
                        lastUpdateTime:
                          format: date-time
                          type: string
                        state:
                          type: string
                        type:
                          type: string
                      type: object
                    name:
                      type: string
                    ownerRef:
                      type: string
                    providerID:
                      type: string
                  type: object
                type: array
              fullyLabeledReplicas:
                format: int32
                type: integer
              lastOperation:
                properties:
                  description:
                    type: string
                  errorCode:
                    type: string
                  lastUpdateTime:
                    format: date-time
                    type: string
                  state:
                    type: string
                  type:
                    type: string
                type: object
              machineSetCondition:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
              preservedFailedReplicas:
                format: int32
                type: integer
              readyReplicas:
                format: int32
                type: integer
              replicas:
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
