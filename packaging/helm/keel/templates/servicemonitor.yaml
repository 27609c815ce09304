{{- $monitor := .Values.serviceMonitor }}
{{- if $monitor.enabled }}
{{- $name := include "keel.name" . }}
{{- $user := get .Values.users $monitor.user -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  labels: {{- merge (dict) $monitor.labels (include "keel.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  # Keel's alert rules expect the job to be called "keel".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "keel.selector" . | nindent 6 }}
      app.kubernetes.io/component: nodes
  endpoints:
    - port: http
      path: /metrics
      interval: {{ $monitor.interval }}
      {{- if $user }}
      basicAuth:
        username: {name: {{ $name }}-metrics, key: user}
        password: {{ toJson $user.secretRef }}
---
# The operator takes even the user's name only from a Secret.
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-metrics
  labels: {{- include "keel.labels" . | nindent 4 }}
data:
  user: {{ b64enc $monitor.user | quote }}
      {{- end }}
{{- end }}
