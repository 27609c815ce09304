{{/* This is a pod's only container. It takes the arguments of keel.workload. */}}
{{- define "keel.container" -}}
{{- $image := .root.Values.image -}}
name: keel
image: "{{ $image.repository }}:{{ $image.tag | default .root.Chart.AppVersion }}"
imagePullPolicy: {{ $image.pullPolicy }}
{{- if eq .role "replica" }}
# Id 0 stands for the master in routes, so a replica's id is its pod's ordinal plus 1.
command:
  - sh
  - -c
  - exec keel "$@" --set "replication.failover.id=$((${POD_NAME##*-} + 1))"
  - keel
{{- else }}
command: [keel]
{{- end }}
args:
  - serve
  - -c
  - /etc/keel/keel.toml
  - --set
  - broker.advertise=$(POD_NAME).{{ include "keel.podDomain" .root }}
  {{- range .options.settings }}
  - --set
  - {{ quote . }}
  {{- end }}
env:
  - name: POD_NAME
    valueFrom:
      fieldRef: {fieldPath: metadata.name}
  {{- if ne .role "node" }}
  # The node reads this, and so do the commands that an operator runs in the pod.
  - name: NAMESRV_ADDR
    value: {{ include "keel.nameServers" .root | quote }}
  {{- end }}
ports:
  - {name: http, containerPort: 5557}
  {{- if ne .role "nameserver" }}
  - {name: broker, containerPort: 10911}
  {{- end }}
  {{- if eq .role "replica" }}
  - {name: replication, containerPort: 10912}
  {{- else }}
  - {name: nameserver, containerPort: 9876}
  - {name: remoting, containerPort: 8080}
  - {name: grpc, containerPort: 8081}
  {{- end }}
# A large store can take minutes to recover after a crash.
startupProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 900
livenessProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 10
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /readyz, port: http}
  periodSeconds: 3
  timeoutSeconds: 3
resources: {{ toJson .options.resources }}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: config, mountPath: /etc/keel, readOnly: true}
  - {name: secrets, mountPath: /etc/keel-secrets, readOnly: true}
  - {name: tmp, mountPath: /tmp}
  {{- if ne .role "nameserver" }}
  - {name: data, mountPath: /var/lib/keel}
  {{- end }}
  {{- range $index, $secret := .root.Values.extraSecrets }}
  - {name: extra-{{ $index }}, mountPath: /run/secrets/{{ $secret }}, readOnly: true}
  {{- end }}
{{- end }}
