# Runs a broker group of three replicas with failover on one machine:
#   docker compose -f packaging/compose.yaml up --wait
# It has no users, so its ports are published only on 127.0.0.1. docs/kubernetes.md is the guide.
name: keel

x-node: &node
  image: ${KEEL_IMAGE:-keel:0.2.0}
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  environment:
    NAMESRV_ADDR: access-point:9876
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:5557/readyz"]
    interval: 3s
    timeout: 3s
    start_period: 60s

x-replica: &replica
  <<: *node
  # The settings are all here, so that this file works without any other.
  entrypoint:
    - keel
    - serve
    - -c/dev/null
    - --set=broker.name=broker-a
    - --set=broker.drain_time=35s
    - --set=transport.remoting.listen=0.0.0.0:10911
    - --set=transport.http.listen=0.0.0.0:5557
    - --set=storage.commitlog.path=/var/lib/keel/data
    - --set=replication.failover.listen=0.0.0.0:10912
    - --set=replication.failover.etcd=["etcd:2379"]
    - --set=filter.tag={}
    - --set=filter.sql92={}
    - --set=filter.regex={}
    - --set=allocator.average={}
    - --set=allocator.circle={}
    - --set=allocator.consistent_hash={}
    - --set=allocator.rendezvous={}
    - --set=allocator.sticky={}
  # A replica needs its drain_time and 10 s more.
  stop_grace_period: 45s
  depends_on:
    etcd: {condition: service_healthy}
    access-point: {condition: service_started}

services:
  etcd:
    image: quay.io/coreos/etcd:v3.5.21
    restart: unless-stopped
    command:
      - etcd
      - --data-dir=/var/lib/etcd
      - --listen-client-urls=http://0.0.0.0:2379
      - --advertise-client-urls=http://etcd:2379
      - --auto-compaction-retention=1h
    volumes: ["etcd:/var/lib/etcd"]
    healthcheck:
      test: [CMD, etcdctl, endpoint, health]
      interval: 3s
      timeout: 6s
      start_period: 60s

  # This node is the name server, the clients' one address and the console.
  access-point:
    <<: *node
    entrypoint:
      - keel
      - serve
      - -c/dev/null
      - --set=transport.remoting.nameserver_listen=0.0.0.0:9876
      - --set=transport.remoting.proxy_listen=0.0.0.0:8080
      - --set=transport.remoting.proxy_advertise=${KEEL_ADVERTISE:-127.0.0.1}:8080
      - --set=transport.grpc.listen=0.0.0.0:8081
      - --set=transport.http.listen=0.0.0.0:5557
    stop_grace_period: 10s
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:8081:8081
      - 127.0.0.1:5557:5557

  replica-1:
    <<: *replica
    command: [--set=replication.failover.id=1, --set=broker.advertise=replica-1]
    volumes: ["replica-1:/var/lib/keel"]

  replica-2:
    <<: *replica
    command: [--set=replication.failover.id=2, --set=broker.advertise=replica-2]
    volumes: ["replica-2:/var/lib/keel"]

  replica-3:
    <<: *replica
    command: [--set=replication.failover.id=3, --set=broker.advertise=replica-3]
    volumes: ["replica-3:/var/lib/keel"]

volumes:
  etcd:
  replica-1:
  replica-2:
  replica-3:
