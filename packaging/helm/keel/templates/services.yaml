{{- $name := include "keel.name" . -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "keel.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "keel.selector" . | nindent 4 }}
    app.kubernetes.io/component: {{ include "keel.accessComponent" . }}
  ports:
    - {name: remoting, port: {{ .Values.service.remotingPort }}, targetPort: remoting}
    - {name: grpc, port: {{ .Values.service.grpcPort }}, targetPort: grpc}
---
# The console has its own Service, so that a load balancer for clients does not expose it.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-console
  labels: {{- include "keel.labels" . | nindent 4 }}
spec:
  type: ClusterIP
  selector: {{- include "keel.selector" . | nindent 4 }}
    app.kubernetes.io/component: {{ include "keel.accessComponent" . }}
  ports:
    - {name: http, port: 5557, targetPort: http}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-nodes
  labels: {{- include "keel.labels" . | nindent 4 }}
    app.kubernetes.io/component: nodes
spec:
  clusterIP: None
  # The replicas must find each other before any of them can be ready.
  publishNotReadyAddresses: true
  selector: {{- include "keel.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 5557, targetPort: http}
