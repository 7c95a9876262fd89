# The dashboards, with the label that the sidecar of Grafana's chart looks for.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: furrow-system
configMapGenerator:
- name: furrow-dashboards
  files: [furrow-fleet.json, furrow-roll.json]
  options:
    disableNameSuffixHash: true
    labels: {grafana_dashboard: "1"}
