#!/usr/bin/env bash
# A bundle's ./run [ARCHIVE]. Checks and tunes the first GPU within 8 minutes,
# and packs all that it finds. Each step runs even if an earlier one has failed.
set -uo pipefail

bundle=$(cd "$(dirname "$0")" && pwd)
archive=${1:-attune-gpu-results-$(date -u +%Y%m%dT%H%M%S).tar.gz}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
out=$work/attune-gpu-results
mkdir "$out"
tar -cf "$archive" -T /dev/null || exit 2

# NVRTC is too large to carry. It comes from a toolkit, or with PyTorch.
python_cuda=$(timeout 5 python3 -c 'import nvidia; print(nvidia.__path__[0])' 2>/dev/null)
libraries=$bundle/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
libraries+=:${CUDA_HOME:-/usr/local/cuda}/lib64${python_cuda:+:$python_cuda/cu13/lib}
ours=(env "LD_LIBRARY_PATH=$libraries" "XDG_CACHE_HOME=${XDG_CACHE_HOME:-$work}")
attune=$bundle/bin/attune

# step NAME SECONDS COMMAND...
step() {
  local start=$SECONDS verdict=ok
  timeout --kill-after=2 "$2" "${@:3}" >"$out/$1.out" 2>"$out/$1.err" ||
    verdict="FAILED with status $?"
  echo "$1: $verdict, $((SECONDS - start)) s" | tee -a "$out/summary.txt"
}

step nvidia-smi 5 nvidia-smi -q
step info 10 "${ours[@]}" "$attune" info --backend cuda

# The checks time nothing that counts, so they run side by side.
step self-check 70 "${ours[@]}" "$bundle/bin/cuda_self_check" &
if [[ -n $(find "$bundle/cases" -name case.json) ]]; then
  step verify 70 "${ours[@]}" "$attune" verify --backend cuda "$bundle/cases" &
fi

# Sweeps check their candidates, so small ones serve as cases for every dtype.
shape=heads=6,kv_heads=2,head_dim=72
small=(sweep --backend cuda --budget 1 --threads 2 --trial-timeout 60)
portable=(--workload "$shape,q_len=70:1,kv_len=150:33,window=50,softcap=30"
  --workload "$shape,q_len=1,kv_len=700:5,cache=paged")
# The first has more tasks than an H100 has clusters, and the second is split.
hopper=(--set family=hopper --set cluster=2
  --workload "heads=72,kv_heads=36,head_dim=64,q_len=140,kv_len=333,window=200"
  --workload "heads=6,kv_heads=2,head_dim=128,q_len=70:1,kv_len=700:33,softcap=30")

# sanitize NAME TOOL SWEEP_ARGUMENTS...
sanitize() {
  step "$1" 70 "${ours[@]}" compute-sanitizer --error-exitcode 1 --tool "$2" \
    --kernel-name 'regex=^(Attend|AttendTiles|Merge|Append|Reset)$' \
    "$attune" "${small[@]}" -o "$work/$1.jsonl" "${@:3}" &
}

step dtypes 70 "${ours[@]}" "$attune" "${small[@]}" "${portable[@]}" \
  -o "$work/dtypes.jsonl" --kv-dtype bf16,f16,fp8,int8 &
sanitize memcheck memcheck "${portable[@]}" --kv-dtype bf16,fp8
sanitize racecheck racecheck "${portable[@]}" --set stages=3 --set block_d=64
sanitize synccheck synccheck "${portable[@]}"
is_hopper=$(grep -w sm_90a "$out/info.out")
if [[ -n $is_hopper ]]; then
  for tool in memcheck racecheck synccheck; do
    sanitize "hopper-$tool" "$tool" "${hopper[@]}"
  done
fi
wait

step sweep 260 "${ours[@]}" "$attune" sweep --backend cuda --suite scoreboard \
  --budget 230 -o "$out/scoreboard.jsonl"
cp "$out/scoreboard.h" "$work/tuned.h"
step workloads 5 "${ours[@]}" "$attune" list --backend cuda --suite scoreboard --json

# As an engine builds and calls the winners. Without nvcc, the peers run alone.
bridge=$work/attune_bridge.so
target=-arch=native
if [[ -n $is_hopper ]]; then target=-gencode=arch=compute_90a,code=sm_90a; fi
step bridge 55 nvcc -std=c++20 "$target" --split-compile=0 -shared -Xcompiler=-fPIC \
  -I "$bundle/kernels/include" -I "$work" "$bundle/attune_bridge.cu" -o "$bridge"
peers=("$out/workloads.out" -o "$out/scoreboard.peers.jsonl")
if [[ -f $bridge ]]; then peers+=(--attune "$bridge"); fi
step peers 60 python3 "$bundle/torch_attention.py" "${peers[@]}"

cat "$out"/{sweep,peers}.out
tar -C "$work" -czf "$archive" attune-gpu-results || exit 2
echo "Wrote $archive"
! grep -q FAILED "$out/summary.txt"
