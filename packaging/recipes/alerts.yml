groups:
  - name: stackpeek
    rules:
      - alert: Deadlock
        expr: stackpeek_service_deadlocks > 0
        annotations:
          summary: "{{ $labels.service }} on {{ $labels.instance }} is deadlocked"
      - alert: StuckThreads
        expr: stackpeek_service_stuck_threads{reason!="deadlock"} > 0
        for: 1m
        annotations:
          summary: "{{ $value }} threads of {{ $labels.service }} are stuck ({{ $labels.reason }})"
      - alert: StackpeekCannotLook
        expr: increase(stackpeek_service_snapshot_failures_total[10m]) > 0
        annotations:
          summary: "stackpeekd on {{ $labels.instance }} cannot read {{ $labels.service }}"
