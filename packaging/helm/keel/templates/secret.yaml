{{- if not .Values.clusterSecretRef }}
{{- $name := printf "%s-cluster" (include "keel.name" .) }}
{{- /* An upgrade must keep the secret, or restarted nodes could not join the others. */}}
{{- $installed := lookup "v1" "Secret" .Release.Namespace $name -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "keel.labels" . | nindent 4 }}
data:
  secret: {{ dig "data" "secret" (randAlphaNum 48 | b64enc) $installed | quote }}
{{- end }}
