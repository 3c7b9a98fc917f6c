{{- if not .Values.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "matchspool.secret" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "matchspool.secret" . }}
  labels: {{- include "matchspool.labels" . | nindent 4 }}
  annotations:
    # It must last as long as the volumes: their player ids are hashed with its namespace.
    helm.sh/resource-policy: keep
data:
  {{- range list "api-key" "link-key" "admin-token" "namespace" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 40 | b64enc) | quote }}
  {{- end }}
  webhook-secret: {{ get $kept "webhook-secret" | default (print "whsec_" (randBytes 24) | b64enc) | quote }}
{{- end }}
