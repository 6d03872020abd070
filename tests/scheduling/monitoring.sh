# shellcheck shell=bash disable=SC2154 # tests/scheduling/run sets the variables
# The checks of the files for Prometheus, systemd, Kubernetes and NHC.

test_alert_rules() {
  needs promtool
  run 0 promtool check rules "$shipped/prometheus/alerts.yml"
  run 0 promtool test rules "$here/alerts_test.yml"
}

# The service's command line, as systemd would expand it.
run_service() {
  local words
  read -r -a words < <(sed -n 's/^ExecStart=xferbench //p' "$shipped/systemd/xferbench-metrics.service")
  run "$1" "$CHECK_PROGRAM" "${words[@]/\$\{METRICS_FILE\}/$PWD/xferbench.prom}"
}

test_node_exporter_serves_all_that_the_rules_use() {
  needs promtool prometheus-node-exporter curl
  needs_namespaces
  emulate n1 --machine "$scratch/odd-host.json" --plant gpu1/memory:slow=0.3
  run_service 1
  run 0 promtool check metrics <xferbench.prom
  prometheus-node-exporter --web.listen-address=127.0.0.1:9100 --collector.disable-defaults --collector.textfile \
    "--collector.textfile.directory=$PWD" 2>exporter.log &
  within 60 curl --silent --fail --noproxy '*' --output served http://127.0.0.1:9100/metrics
  says served '^node_textfile_scrape_error 0'
  says served '^xferbench_suspect\{.*command="healthcheck".*part="R0/gpu1/memory"'
  says served '^xferbench_run_outcome\{.*outcome="failed"\} 1'
  local metric
  while read -r metric; do says served "^$metric\{"; done < <(grep -o 'xferbench_\w*' "$shipped/prometheus/alerts.yml")

  # The rules take a file without this metric for one without a verdict.
  emulate n1 --plant gpu1:busy
  run_service 2
  lacks xferbench.prom '^xferbench_suspects'
  says xferbench.prom '^xferbench_run_passed'
}

test_systemd_units() {
  needs systemd-analyze
  # It insists on finding the program.
  sed "s|^ExecStart=xferbench|ExecStart=$build/xferbench|" "$shipped/systemd/xferbench-metrics.service" \
    >xferbench-metrics.service
  cp "$shipped/systemd/xferbench-metrics.timer" .
  run 0 systemd-analyze verify --man=no ./xferbench-metrics.service ./xferbench-metrics.timer
  lacks err xferbench-metrics
}

# The detector itself is in no distribution. This runs its command, and applies the rules that it has for a config.
test_node_problem_detector_command() {
  local config=$shipped/kubernetes/node-problem-detector.json words
  # shellcheck disable=SC2016 # jq's variable
  run 0 jq --exit-status 'def seconds: rtrimstr("s") | tonumber; . as $all | .rules[0] |
    .condition == $all.conditions[0].type and (.timeout | seconds) <= ($all.pluginConfig.timeout | seconds) and
    (.args[-1] | seconds) < (.timeout | seconds)' "$config"
  mapfile -t words < <(jq --raw-output '.rules[0].args[]' "$config")
  run 0 "$CHECK_PROGRAM" "${words[@]}"
  emulate n1 --plant gpu1/memory:slow=0.3
  run 1 "$CHECK_PROGRAM" "${words[@]}"
  says out '^FAIL n1 R0/gpu1/memory'
}

test_nhc_keeps_its_last_verdict_while_a_gpu_is_busy() {
  needs nhc
  mkdir scripts
  cp "${NHC_SCRIPTS:-/etc/nhc/scripts}/common.nhc" "$shipped/nhc/xferbench.nhc" scripts
  sed -n 's/^# *\(\* || .*\)/\1/p' scripts/xferbench.nhc >nhc.conf
  # shellcheck disable=SC2016 # for that script to expand
  printf '#!/bin/sh\necho "$2" >reason\n' >offline
  chmod +x offline
  export CHECK_STATE_FILE=$PWD/state
  local check=(nhc -c "$PWD/nhc.conf" -l - -t 120 "INCDIR=$PWD/scripts" "OFFLINE_NODE=$PWD/offline" ONLINE_NODE=true
    NHC_RM=slurm)
  emulate n1 --plant gpu1:busy
  run 0 "${check[@]}"
  emulate n1 --machine "$scratch/odd-host.json" --plant gpu1/memory:slow=0.3
  run 1 "${check[@]}"
  says reason 'R0/gpu1/memory'
  [ ! -e "$scratch/obeyed" ] || fail "a host name was run as a command"
  emulate n1 --plant gpu1:busy
  run 1 "${check[@]}"
  emulate n1
  run 0 "${check[@]}"
}
