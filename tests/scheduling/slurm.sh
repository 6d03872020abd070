# shellcheck shell=bash disable=SC2154 # tests/scheduling/run sets the variables
# The checks with a real Slurm of two nodes, which each one starts in its own folder.

# start_slurm LINE...: with these further lines of slurm.conf.
start_slurm() {
  needs munged slurmctld slurmd srun
  needs_namespaces
  mkdir -p /run/munge state
  (umask 077 && head -c 64 /dev/urandom >munge.key)
  munged --foreground --force "--key-file=$PWD/munge.key" "--seed-file=$PWD/munge.seed" \
    "--pid-file=$PWD/munge.pid" 2>munge.log &
  within 60 munge --no-input --output /dev/null
  export SLURM_CONF=$PWD/slurm.conf
  printf '%s\n' ClusterName=test 'SlurmctldHost=localhost(127.0.0.1)' SlurmUser=root "StateSaveLocation=$PWD/state" \
    "SlurmdSpoolDir=$PWD/spool-%n" "SlurmdPidFile=$PWD/%n.pid" "SlurmctldPidFile=$PWD/controller.pid" \
    ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none SelectType=select/linear \
    SlurmdParameters=config_overrides SchedulerParameters=batch_sched_delay=0 MessageTimeout=30 \
    'NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.2 Port=17001 CPUs=2' \
    'NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.3 Port=17002 CPUs=2' \
    'PartitionName=gpus Nodes=n[1-2] Default=YES' "$@" >slurm.conf

  # Slurm gives its programs no environment. This one also counts its runs.
  cat >check-node <<EOF
#!/bin/bash
export SLURM_CONF=$SLURM_CONF CHECK_PROGRAM=$CHECK_PROGRAM CHECK_SETTINGS=$PWD/settings
"$shipped/slurm/check-node" 2>>"$PWD/\$SLURMD_NODENAME-check.log"
status=\$?
echo \$status >>"$PWD/\$SLURMD_NODENAME-runs"
exit \$status
EOF
  chmod +x check-node
  touch {n1,n2}-{runs,check.log}
  slurmctld -D >controller.log 2>&1 &
  within 60 grep -q 'Running as primary' controller.log
  slurmd -D -N n1 >n1.log 2>&1 &
  slurmd -D -N n2 >n2.log 2>&1 &
  within 60 node_is n1 '^idle\|'
  within 60 node_is n2 '^(idle|drained)\|'
}

# node_is NODE PATTERN: of "STATE|REASON".
node_is() { sinfo --noheader --Node "--nodes=$1" '--format=%T|%E' | tee "$1-state.log" | grep -qE -- "$2"; }
expect_node() { node_is "$@" || fail "$1 is $(<"$1-state.log"), and not $2"; }

# The script, as the health check of n1.
check_n1() { SLURMD_NODENAME=n1 run 0 ./check-node; }

test_slurm_drains_a_faulty_node_and_resumes_it() {
  emulate n2 --machine "$scratch/odd-host.json" --plant gpu1/memory:slow=0.3
  # shellcheck disable=SC2016 # for the script to expand
  echo "METRICS_FILE=$PWD/"'$SLURMD_NODENAME.prom' >settings
  start_slurm "HealthCheckProgram=$PWD/check-node" HealthCheckInterval=2 HealthCheckNodeState=IDLE
  within 90 node_is n2 '^drained\|xferbench: FAIL .* R0/gpu1/memory'
  grep -qF -- "$odd_name" n2-state.log || fail "the reason has lost the host's name"
  [ ! -e "$scratch/obeyed" ] || fail "a host name was run as a command"
  within 90 grep -q 'PASS n1' n1-check.log
  expect_node n1 '^idle\|none'
  emulate n2
  within 90 node_is n2 '^idle\|none'
  says n1.prom '^xferbench_run_passed'
  echo METRICS_FILE=/dev/full >settings
  within 90 grep -q 'cannot write' n1-check.log
  sleep 1
  expect_node n1 '^idle\|none'
}

test_slurm_changes_nothing_without_a_verdict_or_against_an_administrator() {
  start_slurm
  emulate n1 --plant gpu1:busy
  check_n1
  says n1-check.log 'could not test.*status 2'
  expect_node n1 '^idle\|none'
  emulate n1 --plant gpu1/memory:slow=0.3
  check_n1
  emulate n1 --plant gpu1:busy
  check_n1
  expect_node n1 '^drained\|xferbench: FAIL n1 R0/gpu1/memory'

  scontrol update NodeName=n1 State=DRAIN Reason='new cable, see xferbench: FAIL'
  emulate n1 --plant gpu1/memory:slow=0.3
  check_n1
  emulate n1
  check_n1
  says n1-check.log 'PASS n1'
  expect_node n1 '^drained\|new cable'
}

test_slurm_checks_after_a_job_and_not_during_one() {
  start_slurm "Epilog=$PWD/check-node"
  emulate n1 --plant gpu1/hostlink:slow=0.3
  run 0 srun --nodes=2 bash -c "SLURM_JOB_ID= ./check-node"
  expect_node n2 '\|none'
  within 90 node_is n1 '^drained\|xferbench: FAIL n1 R0/gpu1/hostlink'
  within 90 node_is n2 '^idle\|none'
  counts 2 n1-runs '^0$'
  counts 1 n1-check.log FAIL
  counts 1 n2-check.log PASS
}

test_sbatch_prints_the_suspects_of_a_partition() {
  start_slurm
  emulate n2 --plant R1/gpu0/hostlink:slow=0.3
  run 0 sbatch --partition=gpus "$shipped/slurm/check-partition.sbatch"
  within 120 bash -c 'scontrol show job 1 | grep -q "ExitCode=1:0"'
  says xferbench-1.out '^Checking 2 node\(s\) of gpus: n\[1-2\]'
  says xferbench-1.out '^FAIL n2 R1/gpu0/hostlink'
  run 0 jq --exit-status '[.suspects[] | [.host, .part]] == [["n2", "R1/gpu0/hostlink"]]' xferbench-1.json
}

# copies_on_two_ranks SRUN_OPTION...: the program itself, on this host's memory.
copies_on_two_ranks() {
  validates 2 srun --ntasks=2 "$@" "$build/xferbench" cmdline 64K '1 1 (C0->C0->C0)'
}

test_srun_without_mpi() {
  start_slurm
  copies_on_two_ranks --mpi=none --nodes=2
  says result.json '"rank_addresses"'
}

test_srun_with_mpi() {
  [ -e "$build/libxferbench_mpi.so" ] || skip "this build has no MPI module"
  start_slurm
  # The two nodes are one host to Open MPI, so both ranks run on the first.
  OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader copies_on_two_ranks --mpi=pmix --nodes=1
  lacks result.json '"rank_addresses"'
}
