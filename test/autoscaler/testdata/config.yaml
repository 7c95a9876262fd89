# The autoscaler's own pauses, shortened so that a story takes minutes.
autoscaler:
  extraArgs: [--scan-interval=3s, --scale-down-delay-after-add=10s, --scale-down-delay-after-failure=10s, --unremovable-node-recheck-timeout=5s, --v=2]
