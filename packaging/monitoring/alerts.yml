# Prometheus alert rules for Keel. docs/alerts.md has a runbook for each, under the alert's name.
# They expect one scrape job, called "keel", that has every node. The label node_id is the name of
# the broker group. Each `for` is long enough that a planned rolling restart fires nothing.
groups:
  - name: keel-availability
    rules:
      - alert: KeelNoBroker
        expr: absent(keel_master{job="keel"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus gets metrics from no Keel broker in the job "keel".

      - alert: KeelNoMaster
        expr: max by (cluster, node_id) (keel_master) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Broker group {{ $labels.node_id }} has no master.

      - alert: KeelSendsRefused
        expr: max by (cluster, node_id) (keel_refusing_sends and keel_master == 1) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Broker group {{ $labels.node_id }} refuses sends, since too few replicas are in sync.

      - alert: KeelBrokerGroupMissing
        expr: max by (cluster, broker_group) (keel_broker_group_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Broker group {{ $labels.broker_group }} has no master in the routes.

      - alert: KeelNodeDown
        expr: up{job="keel"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Prometheus cannot scrape {{ $labels.instance }}.

      - alert: KeelNotReady
        expr: keel_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The broker at {{ $labels.instance }} runs, but is not ready.

      - alert: KeelNameServerUnreachable
        expr: min by (cluster, address) (keel_name_server_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A broker cannot register with the name server at {{ $labels.address }}.

  # The rules on replicas drop the label instance, so that a change of master does not reset them.
  - name: keel-replication
    rules:
      - alert: KeelReplicaDown
        expr: max by (cluster, node_id, replica) (keel_replica_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Replica {{ $labels.replica }} of {{ $labels.node_id }} is not connected to its master.

      # This also covers a replica that keeps reconnecting, and so is never down for 5 minutes.
      - alert: KeelReplicaOutOfSync
        expr: |
          max by (cluster, node_id, replica) (keel_replica_in_sync) == 0
          and max by (cluster, node_id, replica) (max_over_time(keel_replica_up[5m])) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Replica {{ $labels.replica }} of {{ $labels.node_id }} does not catch up.

      - alert: KeelEtcdUnreachable
        expr: min by (cluster, node_id) (keel_etcd_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A replica of {{ $labels.node_id }} cannot use etcd, so a failover may not work.

      # Restarting three replicas takes up to three elections. Enabling TLS takes three such rounds.
      - alert: KeelFrequentElections
        expr: sum by (cluster, node_id) (increase(keel_plugin_elections_total[15m])) > 2
        for: 45m
        labels: {severity: warning}
        annotations:
          summary: The master of {{ $labels.node_id }} keeps changing.

  - name: keel-resources
    rules:
      # Sends are refused at the storage's `reserve`. If you raise that setting, raise this too.
      - alert: KeelDiskLow
        expr: keel_disk_free_bytes < 2 * 1024 ^ 3
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The disk of {{ $labels.instance }} has only {{ $value | humanize1024 }}B free.

      # The wait is longer than the range, so that one burst, such as a catch-up, does not fire it.
      - alert: KeelDiskFilling
        expr: predict_linear(keel_disk_free_bytes[30m], 6 * 3600) < 0
        for: 45m
        labels: {severity: warning}
        annotations:
          summary: At the present rate, the disk of {{ $labels.instance }} is full within 6 hours.

      - alert: KeelSlowSyncs
        expr: rate(keel_plugin_sync_seconds_total[5m]) / rate(keel_plugin_syncs_total[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A sync of the log takes {{ $value | humanizeDuration }} on {{ $labels.instance }}.

      # The transports are refused memory at seven eighths of the budget.
      - alert: KeelMemoryHigh
        expr: keel_memory_used_bytes / keel_memory_budget_bytes > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The node at {{ $labels.instance }} uses {{ $value | humanizePercentage }} of its memory budget.

      - alert: KeelCertificateExpiring
        expr: keel_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: The certificate {{ $labels.file }} on {{ $labels.instance }} expires within 14 days, or has expired.

  # Only a broker that has an archive exports these metrics.
  - name: keel-archive
    rules:
      - alert: KeelArchiveDown
        expr: keel_archive_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The broker at {{ $labels.instance }} cannot use its archive.

      # The range bridges the moments at which a call that timed out has just been started again.
      - alert: KeelArchiveSlow
        expr: max_over_time(keel_archive_longest_call_seconds[2m]) >= 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Calls of {{ $labels.instance }} to its archive get no answer for {{ $value | humanizeDuration }}.

      - alert: KeelArchiveBehind
        expr: max by (cluster, node_id) (keel_archive_waiting_seconds and keel_master == 1) >= 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The log of {{ $labels.node_id }} has waited {{ $value | humanizeDuration }} to be archived.

      - alert: KeelArchiveDamaged
        expr: max by (cluster, node_id) (keel_archive_damaged_objects) > 0
        labels: {severity: critical}
        annotations:
          summary: An object in the archive of {{ $labels.node_id }} is damaged or missing.

      - alert: KeelArchiveInherited
        expr: max by (cluster, node_id) (keel_archive_inherited_bytes) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Broker group {{ $labels.node_id }} was restored, and has not adopted its archive.

  - name: keel-messages
    rules:
      - alert: KeelConsumerLagging
        expr: |
          max by (cluster, consumer_group, topic) (rocketmq_consumer_lag_latency_milliseconds) / 1000
          > 15 * 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Consumer group {{ $labels.consumer_group }} is {{ $value | humanizeDuration }} behind on {{ $labels.topic }}.

      - alert: KeelDeadLetters
        expr: sum by (cluster, node_id) (increase(keel_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Messages on {{ $labels.node_id }} have used up their retries.

      # This count is kept in the log, and moves with the master, so increase() would miss losses.
      - alert: KeelMessagesExpired
        expr: |
          max by (cluster, node_id, consumer_group, topic) (keel_expired_unread_messages_total)
          > max by (cluster, node_id, consumer_group, topic)
            (max_over_time(keel_expired_unread_messages_total[1h] offset 15m))
        labels: {severity: critical}
        annotations:
          summary: Retention deleted messages of {{ $labels.topic }} that {{ $labels.consumer_group }} had not finished.
