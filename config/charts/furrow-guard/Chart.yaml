apiVersion: v2
name: furrow-guard
description: Gets a Deployment's replacement pod Ready before a drain evicts the old one.
type: application
version: 0.1.0
appVersion: v0.1.0
# Anti-affinity with matchLabelKeys is on by default from 1.31.
kubeVersion: ">=1.31.0-0"
