{{/* Every object's name starts with this. */}}
{{- define "keel.name" -}}
{{ .Release.Name }}{{ if not (contains "keel" .Release.Name) }}-keel{{ end }}
{{- end }}

{{- define "keel.selector" -}}
app.kubernetes.io/name: keel
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "keel.labels" -}}
{{ include "keel.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* A Service's full name ends in this. */}}
{{- define "keel.domain" -}}
{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
{{- end }}

{{/* A pod's full name ends in this. */}}
{{- define "keel.podDomain" -}}
{{ include "keel.name" . }}-nodes.{{ include "keel.domain" . }}
{{- end }}

{{- define "keel.clientHost" -}}
{{ .Values.service.host | default (printf "%s.%s" (include "keel.name" .) (include "keel.domain" .)) }}
{{- end }}

{{/* The pods of this component serve the clients and the console. */}}
{{- define "keel.accessComponent" -}}
{{ if .Values.brokerGroups }}nameserver{{ else }}node{{ end }}
{{- end }}

{{/* Name servers never talk to each other, so every node must know each one by its own name. */}}
{{- define "keel.nameServers" -}}
{{- range until (int .Values.nameServer.replicas) }}
  {{- if . }};{{ end }}{{ include "keel.name" $ }}-nameserver-{{ . }}.{{ include "keel.podDomain" $ }}:9876
{{- end }}
{{- end }}
