#!/usr/bin/env bash
# A sweep as a Slurm job array, with a shard for each task:
#   sbatch --array=1-4 scripts/sweep.sbatch build/attune shards --model llama3-8b
#   build/attune export shards/*.jsonl -o tuned.h
# The first two arguments are the program and a folder that all nodes share. The
# rest go to `sweep`. A task that is requeued or submitted again resumes.
#SBATCH --job-name=attune
#SBATCH --array=1-4
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

if (($# < 2)); then
  echo "usage: sbatch --array=1-N sweep.sbatch PROGRAM FOLDER [SWEEP_FLAGS]" >&2
  exit 2
fi
# Set ATTUNE_SHARDS to submit only some tasks of an earlier array again.
shards=${ATTUNE_SHARDS:-$SLURM_ARRAY_TASK_COUNT}
exec "$1" sweep "${@:3}" --shard "$SLURM_ARRAY_TASK_ID/$shards" \
  -o "$2/shard-$SLURM_ARRAY_TASK_ID-of-$shards.jsonl"
