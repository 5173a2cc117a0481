# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 15s

tests:
  - name: standbys take over quietly
    interval: 15s
    input_series:
      - {series: 'redoline_capture_leader{task="hr",instance="a"}', values: 1x8 stale}
      - {series: 'redoline_capture_leader{task="hr",instance="b"}', values: 0x9 1x30}
      - {series: 'redoline_apply_leader{task="hr",instance="a"}', values: 1x8 stale}
      - {series: 'redoline_apply_leader{task="hr",instance="b"}', values: 0x9 1x30}
      - {series: 'redoline_task_heartbeat_age_seconds{task="hr"}', values: 1x8 12 1x30}
    promql_expr_test:
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 2m30s}
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 3m}
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 8m}

  - name: capture dies, and the applier sees it
    interval: 15s
    input_series:
      - {series: 'redoline_capture_leader{task="hr"}', values: 1x4 stale}
      - {series: 'redoline_task_heartbeat_age_seconds{task="hr"}', values: 1x4 15+15x20}
    promql_expr_test:
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 1m30s}
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 2m30s, exp_samples: [{labels: '{alertname="RedolineCaptureDead"}', value: 1}]}

  - name: the only process dies
    interval: 15s
    input_series:
      - {series: 'redoline_capture_leader{task="hr"}', values: 1x4 stale}
      - {series: 'redoline_apply_leader{task="hr"}', values: 1x4 stale}
      - {series: 'redoline_task_heartbeat_age_seconds{task="hr"}', values: 1x4 stale}
      - {series: 'up{job="redoline"}', values: 1x4 0x30}
    promql_expr_test:
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 3m, exp_samples: [{labels: '{alertname="RedolineCaptureDead"}', value: 1}, {labels: '{alertname="RedolineApplierDead"}', value: 1}]}
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 7m, exp_samples: [{labels: '{alertname="RedolineCaptureDead"}', value: 1}, {labels: '{alertname="RedolineApplierDead"}', value: 1}, {labels: '{alertname="RedolineProcessDown"}', value: 1}]}

  - name: a gap stops the applier
    interval: 15s
    input_series:
      - {series: 'redoline_capture_gaps_total{task="hr"}', values: 0x4 1x30}
      - {series: 'redoline_task_stops{task="hr"}', values: 0x4 1x30}
      - {series: 'redoline_task_target_latency_seconds{task="hr"}', values: 1x4 15+15x60}
    promql_expr_test:
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 1m}
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 2m, exp_samples: [{labels: '{alertname="RedolineGap"}', value: 1}, {labels: '{alertname="RedolineApplierStopped"}', value: 1}]}
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 12m, exp_samples: [{labels: '{alertname="RedolineGap"}', value: 1}, {labels: '{alertname="RedolineApplierStopped"}', value: 1}, {labels: '{alertname="RedolineBehind"}', value: 1}]}

  - name: logs run out
    interval: 15s
    input_series:
      - {series: 'redoline_task_source_log_left_seconds{task="hr",basis="stated"}', values: 7260-15x20}
      - {series: 'redoline_task_kafka_left_seconds{task="hr"}', values: 86580-15x20}
    promql_expr_test:
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 1m}
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 2m, exp_samples: [{labels: '{alertname="RedolineSourceLogsExpiring"}', value: 1}]}
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 5m, exp_samples: [{labels: '{alertname="RedolineSourceLogsExpiring"}', value: 1}, {labels: '{alertname="RedolineKafkaExpiring"}', value: 1}]}

  - name: a slot fills up
    interval: 15s
    input_series:
      - {series: 'redoline_task_source_log_left_bytes{task="hr"}', values: 900-100x9}
      - {series: 'redoline_task_source_log_held_bytes{task="hr"}', values: 0+100x9}
    promql_expr_test:
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 1m30s}
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 2m15s, exp_samples: [{labels: '{alertname="RedolineSourceLogsExpiring"}', value: 1}]}

  - name: a Kafka transaction hangs, after one that capture closed
    interval: 15s
    input_series:
      - {series: 'redoline_task_kafka_stalls{task="hr"}', values: 0 1 0x5 1x20}
    promql_expr_test:
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 1m30s}
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 3m, exp_samples: [{labels: '{alertname="RedolineKafkaStalled"}', value: 1}]}

  - name: the others
    interval: 15s
    input_series:
      - {series: 'redoline_task_reachable{task="hr",server="target"}', values: 1x4 0x30}
      - {series: 'redoline_task_tables{task="hr",state="diverged"}', values: 0x4 1x30}
      - {series: 'redoline_task_oldest_open_seconds{task="hr"}', values: 7140+15x40}
      - {series: 'redoline_spill_free_bytes', values: 2e9x4 1e9x30}
    promql_expr_test:
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 1m}
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 7m, exp_samples: [{labels: '{alertname="RedolineUnreachable"}', value: 1}, {labels: '{alertname="RedolineRowsDiffer"}', value: 1}, {labels: '{alertname="RedolineOldTransaction"}', value: 1}, {labels: '{alertname="RedolineSpillSpaceLow"}', value: 1}]}
