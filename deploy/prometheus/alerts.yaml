# For metrics scraped under the job "matchspool". docs/runbook.md has a section for each alert.
groups:
  - name: matchspool
    rules:
      - alert: MatchspoolDown
        expr: up{job="matchspool"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: A service does not answer}
      - alert: CollectorCannotStore
        expr: increase(matchspool_collector_commit_failures_total[5m]) > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: A collector cannot write its queue}
      - alert: CollectorBacklogOld
        expr: matchspool_collector_backlog_age_seconds > 300
        for: 5m
        labels: {severity: warning}
        annotations: {summary: A collector has held a batch for over five minutes}
      - alert: CollectorQueueFilling
        expr: matchspool_collector_backlog_bytes / matchspool_collector_quota_bytes > 0.8
        for: 5m
        labels: {severity: critical}
        annotations: {summary: A collector is near its disk quota}
      - alert: CollectorRefusing
        expr: sum by (reason) (increase(matchspool_collector_refused_total[10m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Collectors keep refusing senders}
      - alert: AggregatorCannotStore
        expr: matchspool_aggregator_up == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: An aggregator cannot write its state}
      - alert: AggregatorCannotSeal
        expr: matchspool_aggregator_segments_up == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: An aggregator cannot write its Parquet files}
      - alert: AggregatorStoreFilling
        expr: matchspool_aggregator_store_usage_bytes / matchspool_aggregator_store_limit_bytes > 0.75
        for: 15m
        labels: {severity: warning}
        annotations: {summary: An aggregator is near its disk quota}
      - alert: RowsQuarantined
        expr: delta(matchspool_collector_quarantined_rows[1h]) > 0 or delta(matchspool_aggregator_quarantined_rows[1h]) > 0
        labels: {severity: critical}
        annotations: {summary: A service found damaged data on its disk}
      - alert: DataLost
        expr: matchspool_collector_loss_unacknowledged > 0 or matchspool_aggregator_loss_unacknowledged > 0
        labels: {severity: critical}
        annotations: {summary: A service was damaged or restored and nobody has acknowledged it}
      # A series begins with its first loss, which increase() does not see. So a new series counts in full.
      - alert: RecordsDropped
        expr: sum by (project, reason) (
            (matchspool_ledger_dropped_total unless last_over_time(matchspool_ledger_dropped_total[1h] offset 15m))
            or increase(matchspool_ledger_dropped_total[15m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: Records were given up}
      - alert: LedgerUnbalanced
        expr: matchspool_ledger_unbalanced > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: The ledger does not add up}
      - alert: SinkBehind
        expr: max by (sink) (matchspool_sink_lag_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations: {summary: A sink has not taken an item for five minutes}
      - alert: SinkRefusing
        expr: max by (sink) (matchspool_sink_dead_letters) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: A sink has refused items}
      - alert: SinkDropping
        expr: max by (sink) (increase(matchspool_sink_dropped_total[15m])) > 0
        labels: {severity: critical}
        annotations: {summary: A sink is past its quota and losing items}
      - alert: GameServersCrashing
        expr: sum by (project, build) (
            (matchspool_crashes_total{fatal="true"} unless last_over_time(matchspool_crashes_total[1h] offset 15m))
            or increase(matchspool_crashes_total{fatal="true"}[15m])) >= 3
        labels: {severity: warning}
        annotations: {summary: A build keeps crashing}
      - alert: GameFramesOverBudget
        expr: sum by (project, build) (rate(matchspool_frames_over_budget_total[10m]))
          / sum by (project, build) (rate(matchspool_frames_total[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Over 5% of the frames of a build are over budget}
