---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: machinedeployments.machine.sapcloud.io
spec:
  group: machine.sapcloud.io
  names:
    kind: MachineDeployment
    listKind: MachineDeploymentList
    plural: machinedeployments
    shortNames:
    - mcd
    singular: machinedeployment
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - description: Total number of ready machines targeted by this machine deployment.
      jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - description: Number of desired machines.
      jsonPath: .spec.replicas
      name: Desired
      type: integer
    - description: Total number of non-terminated machines targeted by this machine
        deployment that have the desired template spec.
      jsonPath: .status.updatedReplicas
      name: Up-to-date
      type: integer
    - description: Total number of available machines (ready for at least minReadySeconds)
        targeted by this machine deployment.
      jsonPath: .status.availableReplicas
      name: Available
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
              minReadySeconds:
                format: int32
                type: integer
              paused:
                type: boolean
              progressDeadlineSeconds:
                format: int32
                type: integer
              replicas:
                format: int32
                type: integer
              revisionHistoryLimit:
                format: int32
                type: integer
              rollbackTo:
                properties:
                  revision:
                    format: int64
                    type: integer
                type: object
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
              strategy:
                properties:
                  inPlaceUpdate:
                    properties:
                      maxSurge:
                        anyOf:
                        - type: integer
                        - type: string
                        x-kubernetes-int-or-string: true
                      maxUnavailable:
                        anyOf:
                        - type: integer
                        - type: string
                        x-kubernetes-int-or-string: true
                      orchestrationType:
                        type: string
                    type: object
                  rollingUpdate:
                    properties:
                      maxSurge:
                        anyOf:
                        - type: integer
                        - type: string
                        x-kubernetes-int-or-string: true
                      maxUnavailable:
                        anyOf:
                        - type: integer
                        - type: string
                        x-kubernetes-int-or-string: true
                    type: object
                  type:
                    type: string
                type: object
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
            required:
            - template
            type: object
          status:
            properties:
              availableReplicas:
                format: int32
                type: integer
              collisionCount:
                format: int32
                type: integer
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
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
              unavailableReplicas:
                format: int32
                type: integer
              updatedReplicas:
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
