rule_files:
  - ../../scheduling/prometheus/alerts.yml
evaluation_interval: 30m

tests:
  - name: A suspect stays while the GPUs are busy, and goes with the next verdict
    interval: 1m
    input_series:
      - series: xferbench_suspect{job="node",instance="a",host="a",command="healthcheck",part="R0/gpu2"}
        values: _x50 1x50 stale
      - series: xferbench_suspects{job="node",instance="a",host="a",command="healthcheck"}
        values: 0x49 1x50 stale _x100 0x100
      - series: xferbench_suspects{job="node",instance="b",host="b",command="healthcheck"}
        values: 0x300
      - series: xferbench_run_outcome{job="node",instance="a",host="a",command="healthcheck",outcome="failed"}
        values: 0x49 1x50 0x200
    alert_rule_test:
      - { eval_time: 30m, alertname: XferbenchFaultyPart }
      - eval_time: 60m
        alertname: XferbenchFaultyPart
        exp_alerts: &faulty
          - exp_labels: { severity: critical, job: node, instance: a, host: a, command: healthcheck, part: R0/gpu2 }
            exp_annotations:
              summary: R0/gpu2 of a is faulty
              description: Run xferbench healthcheck on that host to see the evidence and the cure.
      - { eval_time: 60m, alertname: XferbenchCheckFailed }
      - { eval_time: 180m, alertname: XferbenchFaultyPart, exp_alerts: *faulty }
      - { eval_time: 240m, alertname: XferbenchFaultyPart }

  - name: A failure without a suspect
    interval: 1m
    input_series:
      - series: xferbench_run_outcome{job="node",instance="a",host="a",command="healthcheck",outcome="failed"}
        values: 0x10 1x60
    alert_rule_test:
      - { eval_time: 0m, alertname: XferbenchCheckFailed }
      - eval_time: 30m
        alertname: XferbenchCheckFailed
        exp_alerts:
          - exp_labels: { severity: critical, job: node, instance: a, host: a, command: healthcheck, outcome: failed }
            exp_annotations:
              summary: The check of a failed without naming a part
              description: Run xferbench healthcheck on that host to see why.

  - name: A link that passes, but has become slower
    interval: 5m
    input_series:
      - series: xferbench_link_bandwidth_bytes_per_second{host="a",command="healthcheck",check="Host to GPU",link="GPU 02"}
        values: 55x120 48x60
      - series: xferbench_link_passed{host="a",command="healthcheck",check="Host to GPU",link="GPU 02"}
        values: 1x180
    alert_rule_test:
      - { eval_time: 12h, alertname: XferbenchLinkSlowerThanBefore }
      - eval_time: 14h
        alertname: XferbenchLinkSlowerThanBefore
        exp_alerts:
          - exp_labels: { severity: warning, host: a, command: healthcheck, check: Host to GPU, link: GPU 02 }
            exp_annotations:
              summary: Host to GPU, GPU 02 of a has lost a tenth of its speed
              description: It still passes, but it has been under its median of the last week for three hours.

  - name: A host that is never tested, and whose file is never renewed
    interval: 30m
    input_series:
      - series: xferbench_run_passed{job="node",instance="a",host="a",command="healthcheck"}
        values: 0x400
      - series: xferbench_run_timestamp_seconds{job="node",instance="a",host="a",command="healthcheck"}
        values: 0x400
    alert_rule_test:
      - { eval_time: 6d, alertname: XferbenchNoVerdict }
      - eval_time: 8d
        alertname: XferbenchNoVerdict
        exp_alerts:
          - exp_labels: { severity: info, job: node, instance: a, host: a, command: healthcheck }
            exp_annotations:
              summary: a could not be tested for a week
              description: Its GPUs were always busy, the time limit is too short, or a setting is wrong.
      - { eval_time: 23h, alertname: XferbenchNotRunning }
      - eval_time: 25h
        alertname: XferbenchNotRunning
        exp_alerts:
          - exp_labels: { severity: warning, job: node, instance: a, host: a, command: healthcheck }
            exp_annotations:
              summary: The results of a are more than a day old
              description: Check the timer, and that the metrics file can be written.
