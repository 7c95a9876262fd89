# What each panel shows, by legend, in the situations that test/e2e/scrapes records. Its fleet is three Workers named shop:
# in test (pools of 4 and 1) and eu (2) on a shard with two replicas, and in us (1) on another shard.
- dashboard: furrow-fleet
  # In the handover, the old and the new leader both report, and nothing may count twice.
  situations: [rolling, handover]
  offers: {namespace: [eu, test, us]}
  panels:
    Workers: {Workers: 3}
    Not Ready: {Not Ready: 3}
    Stalled: {Stalled: 0}
    Pools in a roll: {Pools in a roll: 3}
    Pools with a zone down: {Pools with a zone down: 0}
    Managers: {Managers: 3}
    Stalled Workers: {}
    Rolls: {test shop general Rolling: ">0", eu shop general WaitingForSequence: ">0", us shop general WaitingForSequence: ">0"}
    Machines: {desired: 8, ready: 8, up_to_date: 3, outdated: 5, terminating: 0, on_fallback: 0, kept: 0}
    Pools by blocker: {NodeNotJoined: 1, WaitingForSequence: 2}
    Oldest blockers: {test shop general NodeNotJoined: ">0", eu shop general WaitingForSequence: ">0", us shop general WaitingForSequence: ">0"}
    Sequences: {os staging rolling: 1, os production waiting: 2}
    Rolls finished: {Rolls finished: 0}
    Mean roll: {}
- dashboard: furrow-fleet
  situations: [settled, done]
  panels:
    Workers: {Workers: 3}
    Not Ready: {Not Ready: 0}
    Stalled: {Stalled: 0}
    Pools in a roll: {Pools in a roll: 0}
    Rolls: {}
    # The machine that halted the roll may be kept.
    Machines: {desired: 8, ready: 8, up_to_date: 8, outdated: 0, terminating: 0, on_fallback: 0, kept: ">=0"}
    Sequences: {os staging up_to_date: 1, os production up_to_date: 2}
- dashboard: furrow-fleet
  situations: [halted]
  panels:
    Stalled: {Stalled: 1}
    Stalled Workers: {test shop Halted: 1}
    Managers: {Managers: 2}
- dashboard: furrow-fleet
  situations: [halted]
  picked: {namespace: (eu|us)}
  panels:
    Workers: {Workers: 2}
    Not Ready: {Not Ready: 2}
    Stalled: {Stalled: 0}
    Stalled Workers: {}
    Pools in a roll: {Pools in a roll: 2}
    Machines: {desired: 3, ready: 3, up_to_date: 0, outdated: 3, terminating: 0, on_fallback: 0, kept: 0}
    Pools by blocker: {WaitingForSequence: 2}
- dashboard: furrow-fleet
  situations: [done]
  panels:
    Rolls finished: {Rolls finished: 3}
    Mean roll: {Mean roll: ">0"}
    Restarts of MCM: {Restarts of MCM: 0}
    Interruptions: {Interruptions: 0}
    Reconcile time: {worker: ">0", rolloutsequence: ">0", notices: ">0"}
    Reconcile errors: {worker: ">=0", rolloutsequence: ">=0", notices: ">=0"}
- dashboard: furrow-fleet
  situations: [stuck]
  panels:
    Restarts of MCM: {Restarts of MCM: 1}
- dashboard: furrow-roll
  situations: [rolling, handover]
  picked: &general {namespace: test, worker: shop, pool: general}
  offers: {namespace: [eu, test, us], worker: [shop], pool: [batch, general]}
  panels:
    State: {Rolling: ">0"}
    Progress: {Progress: 0.5}
    Age: {Age: ">0"}
    Missing machines: {Missing machines: 0}
    Old and new machines: {up_to_date: 2, outdated: 2, terminating: 0}
    Capacity: {desired: 4, ready: 4}
    Blockers: {NodeNotJoined: ">0"}
    The Worker's conditions: {Ready Rolling: 0, Reconciling Rolling: 1, RollingUpdate Rolling: 1, MachineControllerHealthy Responsive: 1}
- dashboard: furrow-roll
  situations: [halted]
  picked: *general
  panels:
    State: {Halted: ">0"}
- dashboard: furrow-roll
  situations: [settled, done]
  picked: *general
  panels:
    State: {}
    Progress: {}
    Old and new machines: {up_to_date: 4, outdated: 0, terminating: 0}
- dashboard: furrow-roll
  situations: [rolling]
  picked: {namespace: test, worker: shop, pool: batch}
  panels:
    State: {}
    Capacity: {desired: 1, ready: 1}
    Blockers: {}
- dashboard: furrow-roll
  situations: [rolling]
  picked: {namespace: eu, worker: shop, pool: general}
  offers: {pool: [general]}
  panels:
    State: {WaitingForSequence: ">0"}
    Progress: {Progress: 0}
    Capacity: {desired: 2, ready: 2}
- dashboard: furrow-roll
  situations: [stuck]
  picked: {namespace: us, worker: shop, pool: general}
  panels:
    Missing machines: {Missing machines: 1}
    Capacity: {desired: 2, ready: 1}
