{{/* The prefix of every name. With "-webhook" it still fits a Service's 63 characters. */}}
{{- define "furrow.name" -}}
{{- $name := contains "furrow" .Release.Name | ternary .Release.Name (print "furrow-" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 55 | trimSuffix "-" -}}
{{- end -}}

{{- define "furrow.labels" -}}
app.kubernetes.io/name: furrow
app.kubernetes.io/instance: {{ include "furrow.name" . | quote }}
{{- end -}}

{{/* The metadata of a cluster-scoped object. Takes the root and the name's suffix. */}}
{{- define "furrow.clusterMetadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ include "furrow.name" $root }}-{{ last . }}
  labels:
    {{- include "furrow.labels" $root | nindent 4 }}
{{- end -}}

{{/* The same for an object in the release's namespace. */}}
{{- define "furrow.metadata" -}}
{{ include "furrow.clusterMetadata" . }}
  namespace: {{ (first .).Release.Namespace | quote }}
{{- end -}}

{{/* The same with further labels, by which another program finds the object. Takes the root, the suffix and the labels. */}}
{{- define "furrow.labelledMetadata" -}}
{{- $object := include "furrow.metadata" (initial .) | fromYaml -}}
{{- merge $object (dict "metadata" (dict "labels" (last .))) | toYaml -}}
{{- end -}}

{{/* For an object that the manager fills in. Gardener's resource manager would keep wiping it. Only gardenlet sets this value. */}}
{{- define "furrow.createOnly" -}}
{{- if .Values.gardener.version }}
  annotations:
    resources.gardener.cloud/ignore: "true"
{{- end }}
{{- end -}}

{{/* A role of the manager, with its binding. Takes root, suffix, kind, rules, and optionally the namespace to bind a ClusterRole in. */}}
{{- define "furrow.role" -}}
{{- $metadata := eq .kind "Role" | ternary "furrow.metadata" "furrow.clusterMetadata" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}
{{ include $metadata (list .root .suffix) }}
rules:
  {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if .namespace }}Role{{ else }}{{ .kind }}{{ end }}Binding
{{ include $metadata (list .root .suffix) }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ include "furrow.name" .root }}-{{ .suffix }}
subjects:
  - kind: ServiceAccount
    name: {{ include "furrow.name" .root }}-manager
    namespace: {{ .root.Release.Namespace | quote }}
{{- end -}}

{{/* Every role in a file under generated/, bound to this release. Takes root, file, and optionally namespace. */}}
{{- define "furrow.rolesOf" -}}
{{- range .root.Files.Get (print "generated/rbac/" .file) | splitList "\n---\n" }}
{{- $role := fromYaml . }}
{{- if $role.rules }}
{{- $namespace := eq $role.kind "ClusterRole" | ternary $.namespace "" }}
{{- include "furrow.role" (dict "root" $.root "suffix" (trimPrefix "furrow-" $role.metadata.name) "kind" $role.kind "rules" $role.rules "namespace" $namespace) }}
{{- end }}
{{- end }}
{{- end -}}

{{/* rolloutSequences.mode, with the manager's own default. */}}
{{- define "furrow.sequenceMode" -}}
{{- .Values.rolloutSequences.mode | default (empty .Values.watch.namespace | ternary "Grant" "None") -}}
{{- end -}}

{{/* watch.labelSelector, as --watch-label-selector takes it. */}}
{{- define "furrow.watchSelector" -}}
{{- $terms := list -}}
{{- range $key, $value := .Values.watch.labelSelector.matchLabels -}}
{{- $terms = append $terms (printf "%s=%s" $key $value) -}}
{{- end -}}
{{- range .Values.watch.labelSelector.matchExpressions -}}
{{- if has .operator (list "In" "NotIn") -}}
{{- $terms = append $terms (printf "%s %s (%s)" .key (lower .operator) (join "," .values)) -}}
{{- else -}}
{{- $terms = append $terms (eq .operator "Exists" | ternary .key (print "!" .key)) -}}
{{- end -}}
{{- end -}}
{{- join "," $terms -}}
{{- end -}}

{{/* The user's affinity, kept off Furrow's nodes. Terms are alternatives, so each gets the rule. */}}
{{- define "furrow.affinity" -}}
{{- $affinity := deepCopy .Values.affinity -}}
{{- if not .Values.allowManagedNodes -}}
{{- $terms := dig "nodeAffinity" "requiredDuringSchedulingIgnoredDuringExecution" "nodeSelectorTerms" list $affinity | default (list dict) -}}
{{- range $terms -}}
{{- $_ := set . "matchExpressions" (append (.matchExpressions | default list) (dict "key" "furrow.dev/worker" "operator" "DoesNotExist")) -}}
{{- end -}}
{{- $affinity = mergeOverwrite $affinity (dict "nodeAffinity" (dict "requiredDuringSchedulingIgnoredDuringExecution" (dict "nodeSelectorTerms" $terms))) -}}
{{- end -}}
{{- toYaml $affinity -}}
{{- end -}}

{{/* The manager runs from this image, and so does the server beside each Managed autoscaler. */}}
{{- define "furrow.image" -}}
{{- $tagged := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) -}}
{{- list $tagged .Values.image.digest | compact | join "@" -}}
{{- end }}
