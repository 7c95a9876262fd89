# Alerts for the Prometheus Operator. Without it, the value of spec is a plain rule file.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: furrow
  labels:
    app.kubernetes.io/name: furrow
spec:
  groups:
  - name: furrow
    rules:
    - alert: FurrowManagerAbsent
      expr: |-
        absent(furrow_roll_duration_seconds_count)
      for: 10m
      labels: {severity: critical}
      annotations:
        summary: "No Furrow manager is scraped."
        description: "No roll, halt or restart of MCM happens without a manager, and no other Furrow alert can fire."
        runbook_url: https://github.com/furrow-dev/furrow/blob/main/docs/monitoring.md#furrowmanagerabsent
    - alert: FurrowWorkerStalled
      expr: |-
        max by (worker_namespace, worker, reason) (furrow_worker_condition{type="Stalled"}) == 1
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: "Worker {{ $labels.worker_namespace }}/{{ $labels.worker }} needs a person: {{ $labels.reason }}."
        description: "Run: furrow why -n {{ $labels.worker_namespace }}"
        runbook_url: https://github.com/furrow-dev/furrow/blob/main/docs/monitoring.md#furrowworkerstalled
    - alert: FurrowWorkerNotObserved
      expr: |-
        max by (worker_namespace, worker) (furrow_worker_observed) == 0
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: "The manager does not act on the latest edit of Worker {{ $labels.worker_namespace }}/{{ $labels.worker }}."
        description: "Read the manager's log."
        runbook_url: https://github.com/furrow-dev/furrow/blob/main/docs/monitoring.md#furrowworkernotobserved
    - alert: FurrowMachineControllerUnhealthy
      expr: |-
        max by (worker_namespace, worker) (furrow_worker_condition{type="MachineControllerHealthy", reason=~"Stuck|NotRunning|RestartLimitReached"}) == 0
      for: 15m
      labels: {severity: critical}
      annotations:
        summary: "MCM of Worker {{ $labels.worker_namespace }}/{{ $labels.worker }} creates, repairs and deletes no machine."
        description: "Run: furrow why -n {{ $labels.worker_namespace }}"
        runbook_url: https://github.com/furrow-dev/furrow/blob/main/docs/monitoring.md#furrowmachinecontrollerunhealthy
    - alert: FurrowMachineControllerRestarting
      expr: |-
        sum by (worker_namespace, worker) (increase(furrow_machine_controller_restarts_total[6h])) > 2.5
      labels: {severity: warning}
      annotations:
        summary: "Furrow keeps restarting MCM of Worker {{ $labels.worker_namespace }}/{{ $labels.worker }}."
        description: "Run: kubectl get events --field-selector reason=MachineControllerRestarted -n {{ $labels.worker_namespace }}"
        runbook_url: https://github.com/furrow-dev/furrow/blob/main/docs/monitoring.md#furrowmachinecontrollerrestarting
    - alert: FurrowPoolShort
      expr: |-
        max by (worker_namespace, worker, pool) (furrow_pool_machines{state="ready"})
        < max by (worker_namespace, worker, pool) (furrow_pool_desired_machines)
        unless max by (worker_namespace, worker, pool) (furrow_pool_roll_age_seconds{reason="Rolling"})
      for: 30m
      labels: {severity: warning}
      annotations:
        summary: "Pool {{ $labels.pool }} of Worker {{ $labels.worker_namespace }}/{{ $labels.worker }} has fewer ready machines than it wants."
        description: "Run: furrow why -n {{ $labels.worker_namespace }}"
        runbook_url: https://github.com/furrow-dev/furrow/blob/main/docs/monitoring.md#furrowpoolshort
    - alert: FurrowRollStuck
      expr: |-
        max by (worker_namespace, worker, pool) (furrow_pool_roll_age_seconds{reason="Rolling"})
        unless max by (worker_namespace, worker, pool) (changes(furrow_pool_machines{state=~"outdated|up_to_date"}[1h])) > 0
        unless max by (worker_namespace, worker, pool) (furrow_pool_blockers{reason=~"WaitingForPool|CanarySoaking|WaitingForApproval|Protected|WaitingForHook|Deregistering|ZoneOutage"})
      for: 2h
      labels: {severity: warning}
      annotations:
        summary: "The roll of pool {{ $labels.pool }} of Worker {{ $labels.worker_namespace }}/{{ $labels.worker }} does not advance."
        description: "Run: furrow why -n {{ $labels.worker_namespace }}"
        runbook_url: https://github.com/furrow-dev/furrow/blob/main/docs/monitoring.md#furrowrollstuck
    - alert: FurrowSequenceStalled
      expr: |-
        max by (sequence, reason) (furrow_sequence_condition{type="Stalled"}) == 1
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: "RolloutSequence {{ $labels.sequence }} needs a person: {{ $labels.reason }}."
        description: "Run: furrow why sequence/{{ $labels.sequence }}"
        runbook_url: https://github.com/furrow-dev/furrow/blob/main/docs/monitoring.md#furrowsequencestalled
    - alert: FurrowDrainBlocked
      expr: |-
        max by (worker_namespace, worker, pool) (furrow_pool_blocker_age_seconds{reason="DrainBlocked"}) > 1800
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: "A pod holds up a drain in pool {{ $labels.pool }} of Worker {{ $labels.worker_namespace }}/{{ $labels.worker }}."
        description: "Run: furrow why -n {{ $labels.worker_namespace }}"
        runbook_url: https://github.com/furrow-dev/furrow/blob/main/docs/monitoring.md#furrowdrainblocked
    - alert: FurrowDrainOverdue
      expr: |-
        max by (worker_namespace, worker, pool) (furrow_pool_blocker_age_seconds{reason="DrainBlocked"}) > 7200
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: "A drain in pool {{ $labels.pool }} of Worker {{ $labels.worker_namespace }}/{{ $labels.worker }} has been blocked for two hours."
        description: "Run: furrow why -n {{ $labels.worker_namespace }}"
        runbook_url: https://github.com/furrow-dev/furrow/blob/main/docs/monitoring.md#furrowdrainoverdue
    - alert: FurrowHookWaiting
      expr: |-
        max by (worker_namespace, worker, pool) (furrow_pool_blocker_age_seconds{reason="WaitingForHook"}) > 3600
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: "A hook has held a node of pool {{ $labels.pool }} of Worker {{ $labels.worker_namespace }}/{{ $labels.worker }} for more than an hour."
        description: "Run: furrow why -n {{ $labels.worker_namespace }}"
        runbook_url: https://github.com/furrow-dev/furrow/blob/main/docs/monitoring.md#furrowhookwaiting
    - alert: FurrowZoneDown
      expr: |-
        max by (worker_namespace, worker) (furrow_pool_zone_down) == 1
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: "A zone of Worker {{ $labels.worker_namespace }}/{{ $labels.worker }} is down."
        description: "Run: furrow why -n {{ $labels.worker_namespace }}"
        runbook_url: https://github.com/furrow-dev/furrow/blob/main/docs/monitoring.md#furrowzonedown
    - alert: FurrowTargetUnreachable
      expr: |-
        max by (worker_namespace, worker) (furrow_pool_blockers{reason="TargetUnreachable"}) > 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: "Furrow cannot read the Nodes of Worker {{ $labels.worker_namespace }}/{{ $labels.worker }}."
        description: "Run: furrow why -n {{ $labels.worker_namespace }}"
        runbook_url: https://github.com/furrow-dev/furrow/blob/main/docs/monitoring.md#furrowtargetunreachable
    - alert: FurrowCloudRefuses
      expr: |-
        max by (worker_namespace, worker, pool, reason) (furrow_pool_blockers{reason=~"NoCapacity|QuotaExceeded|CredentialsRefused|InvalidConfiguration|CloudError"}) > 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: "The cloud refuses machines of pool {{ $labels.pool }} of Worker {{ $labels.worker_namespace }}/{{ $labels.worker }}: {{ $labels.reason }}."
        description: "Run: furrow why -n {{ $labels.worker_namespace }}"
        runbook_url: https://github.com/furrow-dev/furrow/blob/main/docs/monitoring.md#furrowcloudrefuses
    - alert: FurrowNoticesUnhealthy
      expr: |-
        max by (worker_namespace, worker) (furrow_worker_condition{type="NoticesHealthy"}) == 0
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: "Worker {{ $labels.worker_namespace }}/{{ $labels.worker }} receives no interruption notices."
        description: "Run: furrow why -n {{ $labels.worker_namespace }}"
        runbook_url: https://github.com/furrow-dev/furrow/blob/main/docs/monitoring.md#furrownoticesunhealthy
    - alert: FurrowAutoscalerUnhealthy
      expr: |-
        max by (worker_namespace, worker) (furrow_worker_condition{type="AutoscalerHealthy", reason!="ScaledToZero"}) == 0
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: "The autoscaler of Worker {{ $labels.worker_namespace }}/{{ $labels.worker }} does not work."
        description: "Run: furrow why -n {{ $labels.worker_namespace }}"
        runbook_url: https://github.com/furrow-dev/furrow/blob/main/docs/monitoring.md#furrowautoscalerunhealthy
    - alert: FurrowManyInterruptions
      expr: |-
        sum(increase(furrow_notices_total{kind="interruption"}[1h])) > 20
      labels: {severity: info}
      annotations:
        summary: "The cloud has taken more than 20 machines in an hour."
        description: "Spread the spot pools over more types and zones."
        runbook_url: https://github.com/furrow-dev/furrow/blob/main/docs/monitoring.md#furrowmanyinterruptions
    - alert: FurrowGuardHoldsLapse
      expr: |-
        sum(increase(furrow_guard_holds_total{step="lapsed"}[30m])) > 0
      labels: {severity: warning}
      annotations:
        summary: "The drain guard let a pod go with no Ready replacement."
        description: "Read the Events of the pod's Deployment."
        runbook_url: https://github.com/furrow-dev/furrow/blob/main/docs/monitoring.md#furrowguardholdslapse
