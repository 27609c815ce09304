{{/*
This renders one StatefulSet with its ConfigMap and its disruption budget. Its arguments are:
  root          the chart's context
  role          node, nameserver or replica
  component     the end of its name, which for replicas is their broker group's name
  options       the values under broker or nameServer
  replicas, drainSeconds
*/}}
{{- define "keel.workload" }}
{{- $root := .root }}
{{- $values := $root.Values }}
{{- $name := printf "%s-%s" (include "keel.name" $root) .component }}
{{- if gt (len $name) 52 }}
  {{- fail (printf "The name %s is longer than the 52 characters that a StatefulSet allows. Shorten the name of the release or of the broker group." $name) }}
{{- end }}
{{- $selector := printf "%s\napp.kubernetes.io/component: %q" (include "keel.selector" $root) .component }}
{{- $config := include "keel.config" . }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- include "keel.labels" $root | nindent 4 }}
data:
  keel.toml: | {{- $config | nindent 4 }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "keel.labels" $root | nindent 4 }}
spec:
  replicas: {{ .replicas }}
  serviceName: {{ include "keel.name" $root }}-nodes
  # A replica is not ready until others run, so the pods cannot start one by one.
  podManagementPolicy: Parallel
  {{- if ne .role "node" }}
  # DNS may give a restarted pod's old address for 30 s, so the next restart waits that out.
  minReadySeconds: 35
  {{- end }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- $selector | nindent 8 }}
      annotations:
        # A changed configuration changes this, and so restarts the pods.
        checksum/config: {{ sha256sum $config | quote }}
    spec:
      terminationGracePeriodSeconds: {{ add .drainSeconds 10 }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      {{- with $values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      nodeSelector: {{ toJson $values.nodeSelector }}
      tolerations: {{ toJson $values.tolerations }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- $selector | nindent 20 }}
      containers:
        - {{ include "keel.container" . | nindent 10 | trim }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        - name: secrets
          projected:
            defaultMode: 288 # This is 0440, which only the pod's user and its fsGroup can read.
            sources: {{- include "keel.secretFiles" . | trim | nindent 14 }}
        - name: tmp
          emptyDir: {}
        {{- range $index, $secret := $values.extraSecrets }}
        - name: extra-{{ $index }}
          secret: {secretName: {{ quote $secret }}, defaultMode: 288}
        {{- end }}
  {{- if ne .role "nameserver" }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .options.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .options.storage.size }}}
  {{- end }}
{{- if gt (int .replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- include "keel.labels" $root | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- end }}
{{- end }}
