# With these defaults the chart runs one node, which only the Kubernetes cluster can reach.
# docs/kubernetes.md is the guide.

image:
  repository: keel
  # An empty tag means the chart's own version.
  tag: ""
  pullPolicy: IfNotPresent
  # These are the names of the Secrets that the registry needs.
  pullSecrets: []

# Each entry is a broker group whose replicas elect their master through etcd.
#   brokerGroups:
#     broker-a: {replicas: 3}
brokerGroups: {}

# The chart does not install etcd. Broker groups need one of version 3.4 or later.
etcd:
  # Write each member as host:port, or as https://host:port.
  endpoints: []
  # If etcd asks for a login, give the user and the Secret that holds its password.
  #   user: keel
  #   secretRef: {name: keel-etcd, key: password}

# The cluster's name is part of its keys in etcd. An empty name means NAMESPACE_RELEASE, so that
# several releases can share one etcd.
clusterName: ""

# The nodes prove a shared secret to each other. The chart generates it at the first install,
# unless you name a Secret here.
#   clusterSecretRef: {name: keel-cluster, key: secret}

# Each user has a Secret, and the rights of a [users.NAME] table in Keel's configuration.
#   users:
#     shop:
#       secretRef: {name: keel-users, key: shop}
#       publish: [orders]
users: {}

# Without users, whoever reaches Keel may do everything. The chart therefore refuses an outside
# address without users, unless this is true.
allowAnonymous: false

# This Service is the one address of all clients.
service:
  # The type is ClusterIP or LoadBalancer.
  type: ClusterIP
  # Remoting clients are told to dial this host, so a load balancer needs it. An empty host means
  # the Service's name inside the Kubernetes cluster.
  host: ""
  remotingPort: 8080
  grpcPort: 8081
  annotations: {}

# These values apply to the one node, or to every replica of every broker group.
broker:
  storage:
    size: 20Gi
    # An empty name means the default storage class.
    className: ""
  # A broker group acknowledges a send once this many replicas have it.
  minReplicas: 2
  # A stopping replica forwards requests for this long, because clients keep a route for 30 s.
  drainSeconds: 35
  # Keel sizes its buffers by the memory limit.
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 1Gi}
  # This TOML is added to the configuration. It suits new tables, such as [topics.orders].
  extraConfig: ""
  # Each entry is passed to --set. It suits the tables that the chart writes itself.
  #   settings: [storage.commitlog.retention=24h]
  settings: []

# The name servers are also the clients' access points. They run only beside broker groups.
nameServer:
  replicas: 2
  # A stopping name server serves for this long, while the Service takes it out of use.
  drainSeconds: 10
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 512Mi}
  extraConfig: ""
  settings: []

# Every pod gets each of these Secrets as the folder /run/secrets/NAME, for certificates and keys.
extraSecrets: []

# A ServiceMonitor needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}
  # If there are users, Prometheus logs in as this one, who needs `observe: true`.
  user: ""

# This must be the Kubernetes cluster's DNS domain. A broker that cannot resolve its own name exits.
clusterDomain: cluster.local

nodeSelector: {}
tolerations: []
