apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "matchspool.name" . }}
  labels: {{- include "matchspool.labels" . | nindent 4 }}
data:
  matchspool.toml: {{ .Values.config | quote }}
  rules.toml: {{ .Values.rules | quote }}
