{{- include "keel.checks" . }}
{{- $broker := .Values.broker }}
{{- $nameServer := .Values.nameServer }}

{{- if .Values.brokerGroups }}
  {{- include "keel.workload" (dict "root" . "role" "nameserver" "component" "nameserver"
      "options" $nameServer "replicas" $nameServer.replicas "drainSeconds" $nameServer.drainSeconds) }}
  {{- range $name, $brokerGroup := .Values.brokerGroups }}
    {{- include "keel.workload" (dict "root" $ "role" "replica" "component" $name
        "options" $broker "replicas" $brokerGroup.replicas "drainSeconds" $broker.drainSeconds) }}
  {{- end }}
{{- else }}
  {{- /* The clients of one node have nowhere else to go, so draining would only delay it. */}}
  {{- include "keel.workload" (dict "root" . "role" "node" "component" "node"
      "options" $broker "replicas" 1 "drainSeconds" 0) }}
{{- end }}
