{{/* These refusals compare several values, so the schema could not explain them. */}}
{{- define "keel.checks" }}
{{- $service := .Values.service }}
{{- $isOutside := or (eq $service.type "LoadBalancer") $service.host }}
{{- if and $isOutside (not .Values.users) (not .Values.allowAnonymous) }}
  {{- fail "service gives Keel an outside address, but there are no users, so anyone could read and delete everything. Add users, or set allowAnonymous=true." }}
{{- end }}
{{- if and (eq $service.type "LoadBalancer") (not $service.host) }}
  {{- fail "A LoadBalancer needs service.host. Set it to the name or the address that clients dial." }}
{{- end }}
{{- if eq (int $service.remotingPort) (int $service.grpcPort) }}
  {{- fail "service.remotingPort and service.grpcPort are the same. Change one of them." }}
{{- end }}

{{- if and .Values.brokerGroups (not .Values.etcd.endpoints) }}
  {{- fail "Broker groups elect their master through etcd. List its members in etcd.endpoints." }}
{{- end }}
{{- if and .Values.etcd.endpoints (not .Values.brokerGroups) }}
  {{- fail "etcd.endpoints is set, but one node has no failover. Add brokerGroups, or remove etcd.endpoints." }}
{{- end }}
{{- range $name, $brokerGroup := .Values.brokerGroups }}
  {{- if has $name (list "node" "nameserver") }}
    {{- fail (printf "The chart uses the name %q itself. Give the broker group another name." $name) }}
  {{- end }}
  {{- if le (int $brokerGroup.replicas) (int $.Values.broker.minReplicas) }}
    {{- fail (printf "Broker group %s has %v replicas and broker.minReplicas is %v, so every restart would stop its sends. Give it more replicas." $name $brokerGroup.replicas $.Values.broker.minReplicas) }}
  {{- end }}
{{- end }}

{{- $monitor := .Values.serviceMonitor }}
{{- if and $monitor.enabled (or .Values.users $monitor.user) }}
  {{- $user := get .Values.users $monitor.user | default dict }}
  {{- if not (or $user.observe $user.admin) }}
    {{- fail "Prometheus needs a login. Set serviceMonitor.user to one of the users who has observe: true." }}
  {{- end }}
{{- end }}
{{- end }}
