{{- $name := print (include "furrow.name" .) "-forbid-deletion" }}
{{- range .Files.Get "generated/forbid-deletion.yaml" | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- if $object.spec.policyName }}
{{- $_ := set $object.spec "policyName" $name }}
{{- end }}
---
{{ omit $object "metadata" | toYaml }}
{{ include "furrow.clusterMetadata" (list $ "forbid-deletion") }}
{{- end }}
