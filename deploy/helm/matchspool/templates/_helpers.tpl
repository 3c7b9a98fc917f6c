{{/*
`helm upgrade --reuse-values` renders with the defaults of the chart that was installed. So the templates read a map
that chart 0.1.0 lacked as `(.Values.ingress).className`, which gives nothing instead of an error.
*/}}

{{/* Short enough for a pod's revision label, which adds "-aggregator" and a hash. */}}
{{- define "matchspool.name" -}}
{{ .Release.Name | trunc 41 | trimSuffix "-" }}
{{- end }}

{{- define "matchspool.secret" -}}
{{ .Values.existingSecret | default (include "matchspool.name" .) }}
{{- end }}

{{- define "matchspool.scheme" -}}
{{ if .Values.tls.secretName }}https{{ else }}http{{ end }}
{{- end }}

{{- define "matchspool.labels" -}}
app.kubernetes.io/name: matchspool
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* What differs between the two services. `probe` is the HTTP port; `secrets` are the only ones that it sees. */}}
{{- define "matchspool.roles" -}}
collector:
  ports: {grpc: 7410, http: 7411}
  probe: http
  secrets: [api-key, link-key, admin-token, namespace]
aggregator:
  ports: {intake: 7420, api: 7421}
  probe: api
  secrets: [link-key, admin-token, webhook-secret, namespace]
{{- end }}

{{/* The labels that select one service's pods. It takes a list of the root and the role. */}}
{{- define "matchspool.selector" -}}
{{ include "matchspool.labels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Not empty if the aggregator's Service reaches outside the cluster, and so goes without the intake. */}}
{{- define "matchspool.hidesIntake" -}}
{{ if and (ne .Values.aggregator.service.type "ClusterIP") (not .Values.aggregator.service.exposeIntake) }}true{{ end }}
{{- end }}

{{/* Where collectors forward. The headless Service has every port, and never reaches outside the cluster. */}}
{{- define "matchspool.forwardTo" -}}
{{- $host := print (include "matchspool.name" .) "-aggregator" }}
{{- if .Values.nats.url }}
{{- .Values.nats.url }}
{{- else if not (include "matchspool.hidesIntake" .) }}
{{- include "matchspool.scheme" . }}://{{ $host }}:7420
{{- else if and .Values.tls.secretName (not .Values.tls.namesPodsService) }}
{{- fail (printf "a %s has no intake port, so collectors dial %s-pods: add that name to the certificate and set tls.namesPodsService, or set aggregator.service.exposeIntake" .Values.aggregator.service.type $host) }}
{{- else }}
{{- include "matchspool.scheme" . }}://{{ $host }}-pods:7420
{{- end }}
{{- end }}

{{/* The Ingresses that are switched on: their values, with the role, port and paths that each leads to. */}}
{{- define "matchspool.ingresses" -}}
{{- $url := urlParse (.Values.publicUrl | default "") }}
{{- $basePath := .Values.basePath | default $url.path | trimSuffix "/" | default "/" }}
{{- $targets := dict
  "dashboard" (dict "role" "aggregator" "port" "api" "host" $url.hostname "paths" (list $basePath))
  "grpc" (dict "role" "collector" "port" "grpc" "paths" (list "/matchspool.v1.IngestService" "/opentelemetry.proto.collector.logs.v1.LogsService"))
  "http" (dict "role" "collector" "port" "http" "paths" (list "/v1" "/api/v1" "/index.php" "/openapi.json"))
}}
{{- $enabled := dict }}
{{- range $name, $target := $targets }}
{{- $values := get ($.Values.ingress | default dict) $name | default dict }}
{{- if $values.enabled }}
{{- $_ := set $enabled $name (merge (deepCopy $values) $target) }}
{{- end }}
{{- end }}
{{- toYaml $enabled }}
{{- end }}
