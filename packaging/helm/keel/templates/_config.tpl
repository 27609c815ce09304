{{/* This is the keel.toml of one StatefulSet. It takes the arguments of keel.workload. */}}
{{- define "keel.config" -}}
{{- $root := .root }}
{{- $values := $root.Values }}
{{- $name := include "keel.name" $root -}}
[broker]
cluster = {{ $values.clusterName | default (printf "%s_%s" $root.Release.Namespace $root.Release.Name) | toJson }}
secret = { file = "/etc/keel-secrets/cluster" }
drain_time = "{{ .drainSeconds }}s"
{{- if eq .role "replica" }}
name = "{{ .component }}"
{{- end }}

[transport.remoting]
{{- if ne .role "nameserver" }}
listen = "0.0.0.0:10911"
{{- end }}
{{- if ne .role "replica" }}
nameserver_listen = "0.0.0.0:9876"
proxy_listen = "0.0.0.0:8080"
proxy_advertise = "{{ include "keel.clientHost" $root }}:{{ $values.service.remotingPort }}"

[transport.grpc]
listen = "0.0.0.0:8081"
{{- end }}

[transport.http]
listen = "0.0.0.0:5557"
{{- if ne .role "replica" }}
hosts = [
  "{{ $name }}-console",
  "{{ $name }}-console.{{ $root.Release.Namespace }}",
  "{{ $name }}-console.{{ $root.Release.Namespace }}.svc",
  "{{ $name }}-console.{{ include "keel.domain" $root }}",
]
{{- end }}

{{- if eq .role "node" }}

[replication.standalone]
{{- else if eq .role "replica" }}

[replication.failover]
listen = "0.0.0.0:10912"
min_replicas = {{ $values.broker.minReplicas }}
etcd = {{ toJson $values.etcd.endpoints }}
{{- with $values.etcd.user }}
etcd_user = {{ toJson . }}
etcd_password = { file = "/etc/keel-secrets/etcd" }
{{- end }}
{{- end }}

{{- if ne .role "nameserver" }}

[storage.commitlog]
path = "/var/lib/keel/data"

[filter.tag]
[filter.sql92]
[filter.regex]

[allocator.average]
[allocator.circle]
[allocator.consistent_hash]
[allocator.rendezvous]
[allocator.sticky]
{{- end }}

{{- range $user, $settings := $values.users }}

[users.{{ $user }}]
secret = { file = "/etc/keel-secrets/users/{{ $user }}" }
{{- if $settings.secondSecretRef }}
second_secret = { file = "/etc/keel-secrets/users/{{ $user }}.second" }
{{- end }}
{{- range $key, $value := omit $settings "secretRef" "secondSecretRef" }}
{{ $key }} = {{ toJson $value }}
{{- end }}
{{- end }}

{{- with .options.extraConfig }}

{{ . }}
{{- end }}
{{- end }}

{{/* This lists each file in /etc/keel-secrets with the Secret that it comes from. */}}
{{- define "keel.secretFiles" -}}
{{- $values := .root.Values }}
{{- $generated := dict "name" (printf "%s-cluster" (include "keel.name" .root)) "key" "secret" }}
{{- $files := dict "cluster" ($values.clusterSecretRef | default $generated) }}
{{- if and (eq .role "replica") $values.etcd.user }}
  {{- $_ := set $files "etcd" $values.etcd.secretRef }}
{{- end }}
{{- range $user, $settings := $values.users }}
  {{- $_ := set $files (printf "users/%s" $user) $settings.secretRef }}
  {{- with $settings.secondSecretRef }}
    {{- $_ := set $files (printf "users/%s.second" $user) . }}
  {{- end }}
{{- end }}
{{- range $path, $source := $files }}
- secret:
    name: {{ quote $source.name }}
    items: [{key: {{ quote $source.key }}, path: {{ quote $path }}}]
{{- end }}
{{- end }}
