{{- range $name := list "view" "edit" }}
{{- $rules := list }}
{{- range (printf "generated/user-roles/%s.yaml" $name | $.Files.Get | fromYaml).rules }}
{{- /* Whoever installs MCM's CRDs decides who reads those kinds. */}}
{{- if or $.Values.crds.mcm (not (has "machine.sapcloud.io" .apiGroups)) }}
{{- $rules = append $rules . }}
{{- end }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "furrow.clusterMetadata" (list $ $name) }}
    {{- if get $.Values.aggregateRoles $name }}
    rbac.authorization.k8s.io/aggregate-to-{{ $name }}: "true"
    {{- end }}
rules:
  {{- toYaml $rules | nindent 2 }}
{{- end }}
