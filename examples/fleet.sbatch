#!/bin/bash
# Runs one sweep on each node at once, and compares them to find the slow one. Submit it from a
# folder that every node sees:
#
#   sbatch --nodes=16 examples/fleet.sbatch [key=value ...]
#
# STEPSWEEP and CASE name another program and case. BASELINE is a run that all are compared with,
# which a fleet of one node needs.
#SBATCH --job-name=stepsweep-fleet
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=1
#SBATCH --exclusive
#SBATCH --time=1:00:00
set -uo pipefail

program=${STEPSWEEP:-$(PATH=build:bin:$PATH type -P stepsweep || echo stepsweep)}
out=results/fleet-$SLURM_JOB_ID

# A node that fails must not stop the others, nor the comparison of those.
# Without Slurm's variables, a sweep of several ranks keeps to its node, by mpirun.
# shellcheck disable=SC2016 # each node puts in its own name
own='out=$0/$SLURMD_NODENAME; unset "${!SLURM@}"; exec "$@" --out "$out"'
srun --whole --cpu-bind=none --mpi=none --kill-on-bad-exit=0 --wait=0 --label \
    bash -c "$own" "$out/runs" "$program" sweep "${CASE:-nightly}" "$@"
swept=$?

"$program" compare ${BASELINE:+"$BASELINE"} "$out/runs" --out "$out/compare" || exit
exit $swept
