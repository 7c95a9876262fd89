{{- range $path, $_ := .Files.Glob "generated/policy/*.yaml" }}
{{- range $.Files.Get $path | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- if $object.spec.policyName }}
{{- $_ := set $object.spec "policyName" (print (include "furrow.name" $) (trimPrefix "furrow" $object.spec.policyName)) }}
{{- end }}
---
{{ omit $object "metadata" | toYaml }}
{{ include "furrow.clusterMetadata" (list $ (trimPrefix "furrow-" $object.metadata.name)) }}
{{- end }}
{{- end }}
