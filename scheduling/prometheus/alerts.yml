# Alerts on the metrics of `xferbench healthcheck --prometheus`. Name this file under rule_files.
groups:
  - name: xferbench
    rules:
      # A run that could not test has no suspects and clears none. So this holds the suspects of the last run
      # with a verdict, which is the last to have written xferbench_suspects.
      - alert: XferbenchFaultyPart
        expr: >-
          xferbench_suspect{command="healthcheck"}
          or
          max_over_time(timestamp(xferbench_suspect{command="healthcheck"})[7d:5m])
            >= on (job, instance) group_left ()
          max by (job, instance) (max_over_time(timestamp(xferbench_suspects{command="healthcheck"})[7d:5m]))
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.part }} of {{ $labels.host }} is faulty"
          description: Run xferbench healthcheck on that host to see the evidence and the cure.

      - alert: XferbenchCheckFailed
        expr: >-
          xferbench_run_outcome{command="healthcheck", outcome="failed"} == 1
          unless on (job, instance) xferbench_suspect{command="healthcheck"}
        labels:
          severity: critical
        annotations:
          summary: "The check of {{ $labels.host }} failed without naming a part"
          description: Run xferbench healthcheck on that host to see why.

      - alert: XferbenchLinkSlowerThanBefore
        expr: >-
          xferbench_link_bandwidth_bytes_per_second{command="healthcheck"}
            < 0.9 * quantile_over_time(0.5, xferbench_link_bandwidth_bytes_per_second{command="healthcheck"}[7d])
          and xferbench_link_passed{command="healthcheck"} == 1
        for: 3h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.check }}, {{ $labels.link }} of {{ $labels.host }} has lost a tenth of its speed"
          description: It still passes, but it has been under its median of the last week for three hours.

      - alert: XferbenchNoVerdict
        expr: >-
          xferbench_run_passed{command="healthcheck"}
          unless on (job, instance) xferbench_suspects{command="healthcheck"}
        for: 7d
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.host }} could not be tested for a week"
          description: Its GPUs were always busy, the time limit is too short, or a setting is wrong.

      - alert: XferbenchNotRunning
        expr: time() - xferbench_run_timestamp_seconds{command="healthcheck"} > 24 * 3600
        labels:
          severity: warning
        annotations:
          summary: "The results of {{ $labels.host }} are more than a day old"
          description: Check the timer, and that the metrics file can be written.
