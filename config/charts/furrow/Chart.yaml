apiVersion: v2
name: furrow
description: Runs the worker pools of Kubernetes clusters through Gardener's machine-controller-manager.
type: application
version: 0.1.0
appVersion: v0.1.0
# Admission policies and the preStop sleep are on by default from 1.30.
kubeVersion: ">=1.30.0-0"
