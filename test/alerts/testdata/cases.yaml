# Each case has one sample a minute, in Prometheus' test notation, and lists every alert that fires at the
# given minutes, by name and summary. controllers/internal/metrics holds these series to the ones that are served.
- name: a settled Worker
  series:
    furrow_worker_observed{worker_namespace="shop",worker="eu"}: 1+0x240
    furrow_worker_condition{worker_namespace="shop",worker="eu",type="Ready",reason="Available"}: 1+0x240
    furrow_worker_condition{worker_namespace="shop",worker="eu",type="MachineControllerHealthy",reason="Responsive"}: 1+0x240
    furrow_worker_condition{worker_namespace="shop",worker="eu",type="NoticesHealthy",reason="Receiving"}: 1+0x240
    furrow_pool_desired_machines{worker_namespace="shop",worker="eu",pool="web"}: 3+0x240
    furrow_pool_machines{worker_namespace="shop",worker="eu",pool="web",state="ready"}: 3+0x240
    furrow_pool_machines{worker_namespace="shop",worker="eu",pool="web",state="outdated"}: 0+0x240
    furrow_guard_holds_total{step="replaced"}: 0+1x240
    furrow_notices_total{kind="rebalance"}: 0+1x240
  firing: {240: []}
- name: a hibernated Worker
  series:
    furrow_worker_condition{worker_namespace="shop",worker="eu",type="MachineControllerHealthy",reason="ScaledToZero"}: 0+0x60
    furrow_worker_condition{worker_namespace="shop",worker="eu",type="AutoscalerHealthy",reason="ScaledToZero"}: 0+0x60
  firing: {60: []}
- name: the manager goes away
  series:
    furrow_roll_duration_seconds_count: 0+0x10 stale
  firing:
    15: []
    25: ["FurrowManagerAbsent: No Furrow manager is scraped."]
- name: a halt that is answered
  series:
    furrow_worker_condition{worker_namespace="shop",worker="eu",type="Stalled",reason="Halted"}: 1+0x10 stale
  firing:
    4: []
    6: ["FurrowWorkerStalled: Worker shop/eu needs a person: Halted."]
    12: []
- name: a sequence that a halt has closed, and one that soaks
  series:
    furrow_sequence_condition{sequence="os",type="Stalled",reason="Halted"}: 1+0x20 stale
    furrow_sequence_condition{sequence="gpu",type="Reconciling",reason="Soaking"}: 1+0x30
  firing:
    14: []
    16: ["FurrowSequenceStalled: RolloutSequence os needs a person: Halted."]
    22: []
- name: an edit that is not seen
  series:
    furrow_worker_observed{worker_namespace="shop",worker="eu"}: 0+0x20
  firing:
    9: []
    11: ["FurrowWorkerNotObserved: The manager does not act on the latest edit of Worker shop/eu."]
- name: MCM is stuck, and then does not start
  series:
    furrow_worker_condition{worker_namespace="shop",worker="eu",type="MachineControllerHealthy",reason="Stuck"}: 0+0x7 stale
    furrow_worker_condition{worker_namespace="shop",worker="eu",type="MachineControllerHealthy",reason="NotRunning"}: _x8 0+0x20
  firing:
    14: []
    16: ["FurrowMachineControllerUnhealthy: MCM of Worker shop/eu creates, repairs and deletes no machine."]
- name: MCM is restarted twice, and a third time
  series:
    furrow_machine_controller_restarts_total{worker_namespace="shop",worker="eu"}: 0+0x59 1+0x59 2+0x59 3+0x10
  firing:
    170: []
    185: ["FurrowMachineControllerRestarting: Furrow keeps restarting MCM of Worker shop/eu."]
- name: a zone is sold out
  series:
    furrow_pool_desired_machines{worker_namespace="shop",worker="eu",pool="web"}: 3+0x60
    furrow_pool_machines{worker_namespace="shop",worker="eu",pool="web",state="ready"}: 2+0x60
    furrow_pool_blockers{worker_namespace="shop",worker="eu",pool="web",reason="NoCapacity"}: 1+0x60
  firing:
    14: []
    31:
    - "FurrowCloudRefuses: The cloud refuses machines of pool web of Worker shop/eu: NoCapacity."
    - "FurrowPoolShort: Pool web of Worker shop/eu has fewer ready machines than it wants."
- name: a long roll within maxUnavailable, which then stops
  series:
    furrow_pool_roll_age_seconds{worker_namespace="shop",worker="eu",pool="web",reason="Rolling"}: 0+60x400
    furrow_pool_desired_machines{worker_namespace="shop",worker="eu",pool="web"}: 300+0x400
    furrow_pool_machines{worker_namespace="shop",worker="eu",pool="web",state="ready"}: 299+0x400
    furrow_pool_machines{worker_namespace="shop",worker="eu",pool="web",state="outdated"}: 300-1x200 100+0x199
  firing:
    370: []
    390: ["FurrowRollStuck: The roll of pool web of Worker shop/eu does not advance."]
- name: rolls that are meant to wait
  series:
    furrow_pool_roll_age_seconds{worker_namespace="shop",worker="eu",pool="web",reason="Paused"}: 0+60x240
    furrow_pool_roll_age_seconds{worker_namespace="shop",worker="eu",pool="db",reason="Rolling"}: 0+60x240
    furrow_pool_blockers{worker_namespace="shop",worker="eu",pool="db",reason="WaitingForPool"}: 1+0x240
  firing: {240: []}
- name: rolls that wait for a job, an approval and a load balancer
  series:
    furrow_pool_roll_age_seconds{worker_namespace="shop",worker="eu",pool="jobs",reason="Rolling"}: 0+60x130
    furrow_pool_blockers{worker_namespace="shop",worker="eu",pool="jobs",reason="Protected"}: 1+0x130
    furrow_pool_blocker_age_seconds{worker_namespace="shop",worker="eu",pool="jobs",reason="Protected"}: 0+60x130
    furrow_pool_roll_age_seconds{worker_namespace="shop",worker="eu",pool="web",reason="Rolling"}: 0+60x130
    furrow_pool_blockers{worker_namespace="shop",worker="eu",pool="web",reason="WaitingForApproval"}: 1+0x130
    furrow_pool_blocker_age_seconds{worker_namespace="shop",worker="eu",pool="web",reason="WaitingForApproval"}: 0+60x130
    furrow_pool_roll_age_seconds{worker_namespace="shop",worker="eu",pool="edge",reason="Rolling"}: 0+60x130
    furrow_pool_blockers{worker_namespace="shop",worker="eu",pool="edge",reason="Deregistering"}: 1+0x130
    furrow_pool_blocker_age_seconds{worker_namespace="shop",worker="eu",pool="edge",reason="Deregistering"}: 0+60x130
  firing: {130: []}
- name: a Ready pool with a kept machine and one on a fallback
  series:
    furrow_pool_desired_machines{worker_namespace="shop",worker="eu",pool="web"}: 3+0x130
    furrow_pool_machines{worker_namespace="shop",worker="eu",pool="web",state="ready"}: 3+0x130
    furrow_pool_machines{worker_namespace="shop",worker="eu",pool="web",state="kept"}: 1+0x130
    furrow_pool_zone_down{worker_namespace="shop",worker="eu",pool="web"}: 0+0x130
    furrow_pool_blocker_age_seconds{worker_namespace="shop",worker="eu",pool="web",reason="MachineKept"}: 0+60x130
    furrow_pool_blocker_age_seconds{worker_namespace="shop",worker="eu",pool="web",reason="WaitingForReturn"}: 0+60x130
  firing: {130: []}
- name: a kept machine does not excuse a roll that stands still
  series:
    furrow_pool_roll_age_seconds{worker_namespace="shop",worker="eu",pool="web",reason="Rolling"}: 0+60x130
    furrow_pool_blockers{worker_namespace="shop",worker="eu",pool="web",reason="MachineKept"}: 1+0x130
  firing:
    130: ["FurrowRollStuck: The roll of pool web of Worker shop/eu does not advance."]
- name: a hook does not answer
  series:
    furrow_pool_roll_age_seconds{worker_namespace="shop",worker="eu",pool="db",reason="Rolling"}: 0+60x130
    furrow_pool_blockers{worker_namespace="shop",worker="eu",pool="db",reason="WaitingForHook"}: 1+0x130
    furrow_pool_blocker_age_seconds{worker_namespace="shop",worker="eu",pool="db",reason="WaitingForHook"}: 0+60x130
  firing:
    64: []
    130: ["FurrowHookWaiting: A hook has held a node of pool db of Worker shop/eu for more than an hour."]
- name: a zone of two pools is down, and comes back
  series:
    furrow_pool_zone_down{worker_namespace="shop",worker="eu",pool="web"}: 1+0x10 0+0x5
    furrow_pool_zone_down{worker_namespace="shop",worker="eu",pool="db"}: 1+0x10 0+0x5
  firing:
    4: []
    6: ["FurrowZoneDown: A zone of Worker shop/eu is down."]
    12: []
- name: a budget holds a drain
  series:
    furrow_pool_blocker_age_seconds{worker_namespace="shop",worker="eu",pool="web",reason="DrainBlocked"}: 0+60x130
    furrow_pool_blocker_age_seconds{worker_namespace="shop",worker="eu",pool="db",reason="Paused"}: 0+60x60
  firing:
    34: []
    37: ["FurrowDrainBlocked: A pod holds up a drain in pool web of Worker shop/eu."]
    127:
    - "FurrowDrainBlocked: A pod holds up a drain in pool web of Worker shop/eu."
    - "FurrowDrainOverdue: A drain in pool web of Worker shop/eu has been blocked for two hours."
- name: the target does not answer
  series:
    furrow_pool_blockers{worker_namespace="shop",worker="eu",pool="web",reason="TargetUnreachable"}: 1+0x20
  firing:
    14: []
    16: ["FurrowTargetUnreachable: Furrow cannot read the Nodes of Worker shop/eu."]
- name: the queue is refused
  series:
    furrow_worker_condition{worker_namespace="shop",worker="eu",type="NoticesHealthy",reason="QueueRefused"}: 0+0x20
  firing:
    9: []
    11: ["FurrowNoticesUnhealthy: Worker shop/eu receives no interruption notices."]
- name: the autoscaler crashes
  series:
    furrow_worker_condition{worker_namespace="shop",worker="eu",type="AutoscalerHealthy",reason="Crashing"}: 0+0x20
  firing:
    9: []
    11: ["FurrowAutoscalerUnhealthy: The autoscaler of Worker shop/eu does not work."]
- name: a wave of interruptions
  series:
    furrow_notices_total{kind="interruption"}: 0+0x60 0+1x30
  firing:
    75: []
    90: ["FurrowManyInterruptions: The cloud has taken more than 20 machines in an hour."]
- name: a hold lapses
  series:
    furrow_guard_holds_total{step="lapsed"}: 0+0x10 1+0x60
  firing:
    10: []
    12: ["FurrowGuardHoldsLapse: The drain guard let a pod go with no Ready replacement."]
    50: []
