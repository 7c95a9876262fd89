{{- /* These are templates, because Helm never upgrades what is in crds/. Deleting one would delete every machine, so all are kept. */ -}}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" "resources.gardener.cloud/keep-object" "true" }}
{{- $wanted := dict "furrow.dev" .Values.crds.furrow "machine.sapcloud.io" .Values.crds.mcm }}
{{- $_ := set $wanted "infrastructure.cluster.x-k8s.io" (and .Values.crds.furrow .Values.clusterAPI.enabled) }}
{{- range $path, $_ := .Files.Glob "generated/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- if get $wanted $crd.spec.group }}
---
{{ merge $crd (dict "metadata" (dict "annotations" $keep)) | toYaml }}
{{- end }}
{{- end }}
