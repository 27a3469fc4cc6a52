#!/usr/bin/env bash
# slurm_test.sh PROGRAM
# Runs scripts/sweep.sbatch on a one-node Slurm that it starts and stops. The
# cluster has a network and processes of its own, which takes root.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
program=$(realpath "$1")

if [[ ${2:-} != isolated ]]; then
  if ! type slurmctld slurmd munged ip >/dev/null; then
    echo "This test needs Debian's slurm-wlm, munge and iproute2" >&2
    exit 1
  fi
  # Whatever is left running ends with the namespace.
  exec unshare --net --uts --pid --fork --kill-child --mount-proc "$0" "$program" isolated
fi

hostname localhost
ip link set lo up
# Slurm resolves no name while 127.0.0.1 is the only address.
ip address add 127.0.0.2/8 dev lo
folder=$(mktemp -d)
clean_up() {
  (($? == 0)) || tail -n 20 "$folder"/*.{log,out} || true
  cat "$folder"/*.pid | xargs kill -KILL || true
  rm -rf "$folder"
}
trap clean_up EXIT
chmod 755 "$folder"
cd "$folder"

mungekey --create --keyfile=munge.key
munged --force --key-file=munge.key --socket="$folder/munge" --pid-file="$folder/munge.pid" \
  --log-file="$folder/munge.log" --seed-file="$folder/munge.seed"
export SLURM_CONF=$folder/slurm.conf
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthInfo=socket=$folder/munge
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
ReturnToService=2
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
NodeName=localhost NodeAddr=127.0.0.1 CPUs=1
PartitionName=all Nodes=localhost Default=YES
END
slurmctld
slurmd

for keys in 100 200 300; do echo "name=w$keys,heads=2,head_dim=32,kv_len=$keys"; done >workloads
submit() {
  timeout 200 sbatch --wait --array=1-2 "$root/scripts/sweep.sbatch" "$program" shards \
    --workloads workloads --kv-dtype f32 --budget 2
}
submit
names() { grep '"type":"winner"' "$1" | grep -o '"name":"[^"]*"' | cut -d'"' -f4 | xargs; }
[[ $(names shards/shard-1-of-2.jsonl) == "w100 w300" ]]
[[ $(names shards/shard-2-of-2.jsonl) == "w200" ]]
"$program" export shards/*.jsonl -o tuned.h
[[ $(grep -c '^    {"w[123]00"' tuned.h) == 3 ]]

submit
[[ $(cat slurm-*.out | grep -c '^Reused [1-9]') == 2 ]]
echo "The Slurm test passed"
