#!/usr/bin/env bash
# A recipe on several nodes, from a shell in which `peerscope` works:
#
#   sbatch --nodes 2 --gpus-per-node 8 infra/train.sbatch qwen3-8b --workspace /shared/workspace
#
# The flow runs once, on the first node, and starts each stage's ranks on all nodes with srun.
# Every node must see the workspace and the Python environment under the same paths. A job that
# Slurm requeues goes on from its last checkpoint. The checks before training measure the first
# node, and take the others to be like it.

#SBATCH --job-name=peerscope-train
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=24:00:00
#SBATCH --requeue

set -euo pipefail

export SRUN_CPUS_PER_TASK="${SLURM_CPUS_ON_NODE:-1}"
exec peerscope train "$@" --set "launch.nodes=${SLURM_JOB_NUM_NODES:?Submit this with sbatch.}"
