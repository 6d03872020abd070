#!/bin/bash
# Usage: sbatch --partition=NAME [--nodes=COUNT] check-partition.sbatch [OPTION...]
#
# Runs `xferbench healthcheck OPTION...` on the nodes together, and prints the suspects at the end. Without
# --nodes it takes all that are free. The results are saved as xferbench-JOB.json and xferbench-JOB.html.

#SBATCH --job-name=xferbench
#SBATCH --output=xferbench-%j.out
#SBATCH --nodes=1-100000
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=15
#SBATCH --no-kill
set -u

if [ -z "${SLURM_JOB_ID:-}" ]; then
  echo "Submit this script with: sbatch --partition=NAME $0" >&2
  exit 2
fi
export XFERBENCH_TIME_LIMIT=${XFERBENCH_TIME_LIMIT:-780} # two minutes before the job's own limit
results=xferbench-$SLURM_JOB_ID

echo "Checking $SLURM_JOB_NUM_NODES node(s) of $SLURM_JOB_PARTITION: $SLURM_JOB_NODELIST"
# Without MPI, the check outlives a node that is lost, and names it.
srun --mpi=none --whole --cpu-bind=none --no-kill --kill-on-bad-exit=0 \
  "${CHECK_PROGRAM:-xferbench}" healthcheck --hide-env --json "$results.json" --html "$results.html" "$@"
