# Each process of a task exports its redoline_task_ metrics, so these hold while one service is dead.
groups:
  - name: redoline
    rules:
      - alert: RedolineCaptureDead
        expr: |
          min by (task) (redoline_task_heartbeat_age_seconds) > 30
          or (max by (task) (max_over_time(redoline_capture_leader[7d])) == 1
            unless max by (task) (redoline_capture_leader) == 1
            unless max by (task) (redoline_task_heartbeat_age_seconds))
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: Nothing is capturing task {{ $labels.task }}, and the source's logs are expiring.
          remedy: Read the end of capture's log, and start it again.

      - alert: RedolineApplierDead
        expr: max by (task) (max_over_time(redoline_apply_leader[7d])) == 1 unless max by (task) (redoline_apply_leader) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Nothing is writing task {{ $labels.task }} to its target.
          remedy: Read the end of the applier's log, and start it again.

      - alert: RedolineApplierStopped
        expr: max by (task) (redoline_task_stops) > 0 or max by (task) (redoline_apply_stopped) > 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: Task {{ $labels.task }} has met something that it cannot replicate exactly.
          remedy: The status page and redoline status name the table and the way out.

      - alert: RedolineSourceLogsExpiring
        expr: |
          min by (task) (redoline_task_source_log_left_seconds) < 2 * 3600
          or min by (task) (redoline_task_source_log_left_bytes) < max by (task) (redoline_task_source_log_held_bytes) / 2
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: The source will soon delete a log that task {{ $labels.task }} needs.
          remedy: Have the source keep its logs for longer, now. Then see redoline status for what holds capture back.

      - alert: RedolineKafkaExpiring
        expr: min by (task) (redoline_task_kafka_left_seconds) < 24 * 3600
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Within a day, Kafka may delete changes that the target of task {{ $labels.task }} lacks.
          remedy: Raise retention.ms of the task's changes topic. Then see redoline status for what holds the applier back.

      - alert: RedolineKafkaStalled
        expr: max by (task) (redoline_task_kafka_stalls) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: An open Kafka transaction keeps the readers of task {{ $labels.task }} waiting.
          remedy: Run redoline status, which names it and the remedy. Abort it only if that says so.

      - alert: RedolineUnreachable
        expr: max by (task, server) (redoline_task_reachable) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Task {{ $labels.task }} cannot reach its {{ $labels.server }}.
          remedy: The log has the cause. Redoline goes on by itself once the server answers.

      - alert: RedolineRowsDiffer
        expr: max by (task) (redoline_task_tables{state="diverged"}) > 0 or max by (task) (redoline_validation_differences) > 0
        labels: {severity: critical}
        annotations:
          summary: The target of task {{ $labels.task }} differs from its source.
          remedy: Run redoline validate --repair.

      - alert: RedolineBehind
        expr: max by (task) (redoline_task_target_latency_seconds) > 300 or max by (task) (redoline_task_source_latency_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Task {{ $labels.task }} is {{ $value | humanizeDuration }} behind.
          remedy: The status page marks the slow stage.

      - alert: RedolineGap
        expr: sum by (task) (increase(redoline_capture_gaps_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A table of task {{ $labels.task }} changed in a way that the source's log does not show.
          remedy: Repair or reload the table that capture's log names. Tell the topic's other readers.

      - alert: RedolineOldTransaction
        expr: max by (task) (redoline_task_oldest_open_seconds) > 2 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A transaction at the source of task {{ $labels.task }} has been open for {{ $value | humanizeDuration }}.
          remedy: Find its id with redoline status, and have its owner end it.

      - alert: RedolineSpillSpaceLow
        expr: redoline_spill_free_bytes < 2^30
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has under 1 GiB left for large transactions."
          remedy: Free space in --spill-dir, or move it.

      - alert: RedolineProcessDown
        expr: up{job="redoline"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Prometheus cannot scrape {{ $labels.instance }}.
          remedy: Start the process again, or check the address and the token.
