{{- /* A manager that serves one namespace has no right to keep these policies itself, so the chart leaves them behind when it is uninstalled. */ -}}
{{- if .Values.watch.namespace }}
{{- range $path, $_ := .Files.Glob "generated/policy/{delete-*,forbid-deletion,kept/crds}.yaml" }}
{{- range $.Files.Get $path | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- $suffix := print "lasting" (trimPrefix "furrow" $object.metadata.name) }}
{{- if $object.spec.policyName }}
{{- $_ := set $object.spec "policyName" (print (include "furrow.name" $) "-" $suffix) }}
{{- end }}
---
{{ omit $object "metadata" | toYaml }}
{{ include "furrow.clusterMetadata" (list $ $suffix) }}
    furrow.dev/kept: "true"
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
{{- end }}
{{- end }}
{{- end }}
