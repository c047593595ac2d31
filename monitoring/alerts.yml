# Alert rules for Prometheus. They expect the scrape job to be named `sectional`.
groups:
  - name: sectional
    rules:
      - alert: SectionalNodeDown
        expr: up{job="sectional"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} does not answer.'
          description: 'Start it. If it is gone for good, drain it.'
      - alert: SectionalWritesRefused
        expr: sectional_store_writable == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: 'The disk of {{ $labels.instance }} is full or has failed.'
          description: 'Make room. After a failure in its log, restart it.'
      - alert: SectionalDiskFilling
        expr: predict_linear(sectional_disk_free_bytes[6h], 86400) < 0 and sectional_disk_free_bytes < 0.4 * sectional_disk_size_bytes
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: 'The disk of {{ $labels.instance }} will be full within a day.'
          description: 'Make room, add expiry rules, or add nodes.'
      - alert: SectionalShardsUnwritable
        expr: max by (job) (sectional_cluster_shards{state="unwritable"}) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} shards take no writes.'
          description: 'Start the nodes that are down. `sectional status` names them.'
      - alert: SectionalShardsUnsettled
        expr: max by (job) (sectional_cluster_shards{state="unsettled"}) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} shards have lacked a copy, or been moving, for an hour.'
          description: 'See /_active_tasks and /{db}/_copies.'
      - alert: SectionalNotServing
        expr: sectional_cluster_lease == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} has no lease, and answers 503.'
          description: 'Check that it reaches etcd and the other nodes.'
      - alert: SectionalEtcdUnusable
        expr: max by (job, state) (sectional_cluster_etcd{state!="ok"}) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: 'etcd is {{ $labels.state }}, so no shard can fail over.'
          description: 'Mend etcd, and restart no node until then.'
      - alert: SectionalBackupFailing
        expr: sectional_backup_failing == 1
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: 'The backup of {{ $labels.instance }} is behind.'
          description: '/_backups has the reason.'
      - alert: SectionalServerErrors
        expr: sum by (job, instance) (rate(sectional_http_responses_total{code=~"5.."}[5m])) > 0.01 * sum by (job, instance) (rate(sectional_http_responses_total[5m]))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} fails over 1% of its requests.'
          description: 'See its log.'
      - alert: SectionalSlowPartitionRequests
        expr: histogram_quantile(0.99, sum by (job, instance, le) (rate(sectional_http_request_duration_seconds_bucket{scope="partition", route!~".*/_(changes|copy)"}[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'One in a hundred partition requests to {{ $labels.instance }} takes over a second.'
          description: 'Its log has the slow queries, each with an index to add.'
      - alert: SectionalOverloaded
        expr: rate(sectional_limit_refusals_total{limit=~"queue|connections|request_memory"}[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} refuses requests at its {{ $labels.limit }} limit.'
          description: 'See /_active_queries, or add nodes.'
      - alert: SectionalIndexBehind
        expr: min_over_time(sectional_index_lag_documents[10m]) > 10000
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: 'The index {{ $labels.index }} of {{ $labels.database }} is far behind.'
          description: '/_active_tasks shows its progress, and its _info any error.'
      - alert: SectionalReplicationCrashing
        expr: sectional_jobs{type="replication", state="crashing"} > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} replications keep failing on {{ $labels.instance }}.'
          description: '/_scheduler/docs has the errors.'
      - alert: SectionalFilesRunningOut
        expr: process_open_fds{job="sectional"} > 0.9 * process_max_fds
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} is near its limit on open files.'
          description: 'Raise the limit, and restart it.'
