# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: MatchspoolDown fires
    input_series:
      - {series: 'up{job="matchspool"}', values: 0x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: MatchspoolDown
        exp_alerts:
          - exp_labels: {job: "matchspool", severity: "critical"}
            exp_annotations: {summary: A service does not answer}
  - name: MatchspoolDown stays quiet
    input_series:
      - {series: 'up{job="matchspool"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: MatchspoolDown}
  - name: CollectorCannotStore fires
    input_series:
      - {series: 'matchspool_collector_commit_failures_total', values: 0+1x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: CollectorCannotStore
        exp_alerts:
          - exp_labels: {severity: "critical"}
            exp_annotations: {summary: A collector cannot write its queue}
  - name: CollectorCannotStore stays quiet
    input_series:
      - {series: 'matchspool_collector_commit_failures_total', values: 3x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: CollectorCannotStore}
  - name: CollectorBacklogOld fires
    input_series:
      - {series: 'matchspool_collector_backlog_age_seconds', values: 0+60x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: CollectorBacklogOld
        exp_alerts:
          - exp_labels: {severity: "warning"}
            exp_annotations: {summary: A collector has held a batch for over five minutes}
  - name: CollectorBacklogOld stays quiet
    input_series:
      - {series: 'matchspool_collector_backlog_age_seconds', values: 2x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: CollectorBacklogOld}
  - name: CollectorQueueFilling fires
    input_series:
      - {series: 'matchspool_collector_backlog_bytes', values: 90x30}
      - {series: 'matchspool_collector_quota_bytes', values: 100x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: CollectorQueueFilling
        exp_alerts:
          - exp_labels: {severity: "critical"}
            exp_annotations: {summary: A collector is near its disk quota}
  - name: CollectorQueueFilling stays quiet
    input_series:
      - {series: 'matchspool_collector_backlog_bytes', values: 50x30}
      - {series: 'matchspool_collector_quota_bytes', values: 100x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: CollectorQueueFilling}
  - name: CollectorRefusing fires
    input_series:
      - {series: 'matchspool_collector_refused_total{reason="unknown_key"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: CollectorRefusing
        exp_alerts:
          - exp_labels: {reason: "unknown_key", severity: "warning"}
            exp_annotations: {summary: Collectors keep refusing senders}
  - name: CollectorRefusing stays quiet
    input_series:
      - {series: 'matchspool_collector_refused_total{reason="unknown_key"}', values: 5x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: CollectorRefusing}
  - name: AggregatorCannotStore fires
    input_series:
      - {series: 'matchspool_aggregator_up', values: 0x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: AggregatorCannotStore
        exp_alerts:
          - exp_labels: {severity: "critical"}
            exp_annotations: {summary: An aggregator cannot write its state}
  - name: AggregatorCannotStore stays quiet
    input_series:
      - {series: 'matchspool_aggregator_up', values: 1x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: AggregatorCannotStore}
  - name: AggregatorCannotSeal fires
    input_series:
      - {series: 'matchspool_aggregator_segments_up', values: 0x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: AggregatorCannotSeal
        exp_alerts:
          - exp_labels: {severity: "warning"}
            exp_annotations: {summary: An aggregator cannot write its Parquet files}
  - name: AggregatorCannotSeal stays quiet
    input_series:
      - {series: 'matchspool_aggregator_segments_up', values: 1x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: AggregatorCannotSeal}
  - name: AggregatorStoreFilling fires
    input_series:
      - {series: 'matchspool_aggregator_store_usage_bytes', values: 95x30}
      - {series: 'matchspool_aggregator_store_limit_bytes', values: 100x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: AggregatorStoreFilling
        exp_alerts:
          - exp_labels: {severity: "warning"}
            exp_annotations: {summary: An aggregator is near its disk quota}
  - name: AggregatorStoreFilling stays quiet
    input_series:
      - {series: 'matchspool_aggregator_store_usage_bytes', values: 50x30}
      - {series: 'matchspool_aggregator_store_limit_bytes', values: 100x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: AggregatorStoreFilling}
  - name: RowsQuarantined fires
    input_series:
      - {series: 'matchspool_aggregator_quarantined_rows', values: 0x10 1x20}
    alert_rule_test:
      - eval_time: 25m
        alertname: RowsQuarantined
        exp_alerts:
          - exp_labels: {severity: "critical"}
            exp_annotations: {summary: A service found damaged data on its disk}
  - name: RowsQuarantined stays quiet
    input_series:
      - {series: 'matchspool_aggregator_quarantined_rows', values: 1x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: RowsQuarantined}
  - name: DataLost fires
    input_series:
      - {series: 'matchspool_aggregator_loss_unacknowledged', values: 1x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: DataLost
        exp_alerts:
          - exp_labels: {severity: "critical"}
            exp_annotations: {summary: A service was damaged or restored and nobody has acknowledged it}
  - name: DataLost stays quiet
    input_series:
      - {series: 'matchspool_collector_loss_unacknowledged', values: 1x10 0x20}
    alert_rule_test:
      - {eval_time: 25m, alertname: DataLost}
  - name: RecordsDropped and GameServersCrashing fire for a series that has just begun
    input_series:
      - {series: 'matchspool_ledger_dropped_total{project="a",reason="invalid"}', values: _x18 1x12}
      - {series: 'matchspool_crashes_total{project="a",build="7",fatal="true"}', values: _x18 3x12}
    alert_rule_test:
      - eval_time: 25m
        alertname: RecordsDropped
        exp_alerts:
          - exp_labels: {project: "a", reason: "invalid", severity: "warning"}
            exp_annotations: {summary: Records were given up}
      - eval_time: 25m
        alertname: GameServersCrashing
        exp_alerts:
          - exp_labels: {project: "a", build: "7", severity: "warning"}
            exp_annotations: {summary: A build keeps crashing}
  - name: RecordsDropped fires
    input_series:
      - {series: 'matchspool_ledger_dropped_total{project="a",reason="spool_full"}', values: 0+9x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: RecordsDropped
        exp_alerts:
          - exp_labels: {project: "a", reason: "spool_full", severity: "warning"}
            exp_annotations: {summary: Records were given up}
  - name: RecordsDropped stays quiet
    input_series:
      - {series: 'matchspool_ledger_dropped_total{project="a",reason="spool_full"}', values: 9x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: RecordsDropped}
  - name: LedgerUnbalanced fires
    input_series:
      - {series: 'matchspool_ledger_unbalanced', values: 1x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: LedgerUnbalanced
        exp_alerts:
          - exp_labels: {severity: "critical"}
            exp_annotations: {summary: The ledger does not add up}
  - name: LedgerUnbalanced stays quiet
    input_series:
      - {series: 'matchspool_ledger_unbalanced', values: 0x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: LedgerUnbalanced}
  - name: SinkBehind fires
    input_series:
      - {series: 'matchspool_sink_lag_seconds{sink="a"}', values: 0+60x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: SinkBehind
        exp_alerts:
          - exp_labels: {sink: "a", severity: "warning"}
            exp_annotations: {summary: A sink has not taken an item for five minutes}
  - name: SinkBehind stays quiet
    input_series:
      - {series: 'matchspool_sink_lag_seconds{sink="a"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: SinkBehind}
  - name: SinkRefusing fires
    input_series:
      - {series: 'matchspool_sink_dead_letters{sink="a"}', values: 2x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: SinkRefusing
        exp_alerts:
          - exp_labels: {sink: "a", severity: "warning"}
            exp_annotations: {summary: A sink has refused items}
  - name: SinkRefusing stays quiet
    input_series:
      - {series: 'matchspool_sink_dead_letters{sink="a"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: SinkRefusing}
  - name: SinkDropping fires
    input_series:
      - {series: 'matchspool_sink_dropped_total{sink="a"}', values: 0+5x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: SinkDropping
        exp_alerts:
          - exp_labels: {sink: "a", severity: "critical"}
            exp_annotations: {summary: A sink is past its quota and losing items}
  - name: SinkDropping stays quiet
    input_series:
      - {series: 'matchspool_sink_dropped_total{sink="a"}', values: 5x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: SinkDropping}
  - name: GameServersCrashing fires
    input_series:
      - {series: 'matchspool_crashes_total{project="a",build="1",fatal="true"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: GameServersCrashing
        exp_alerts:
          - exp_labels: {project: "a", build: "1", severity: "warning"}
            exp_annotations: {summary: A build keeps crashing}
  - name: GameServersCrashing stays quiet
    input_series:
      - {series: 'matchspool_crashes_total{project="a",build="1",fatal="false"}', values: 0+1x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: GameServersCrashing}
  - name: GameFramesOverBudget fires
    input_series:
      - {series: 'matchspool_frames_over_budget_total{project="a",build="1"}', values: 0+10x30}
      - {series: 'matchspool_frames_total{project="a",build="1"}', values: 0+100x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: GameFramesOverBudget
        exp_alerts:
          - exp_labels: {project: "a", build: "1", severity: "warning"}
            exp_annotations: {summary: Over 5% of the frames of a build are over budget}
  - name: GameFramesOverBudget stays quiet
    input_series:
      - {series: 'matchspool_frames_over_budget_total{project="a",build="1"}', values: 0+1x30}
      - {series: 'matchspool_frames_total{project="a",build="1"}', values: 0+100x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: GameFramesOverBudget}
