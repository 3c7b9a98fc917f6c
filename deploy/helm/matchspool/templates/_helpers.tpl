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
