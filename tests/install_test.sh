#!/usr/bin/env bash
# install_test.sh BUILD_FOLDER [cuda]
# Unpacks CPack's archive outside the tree, and builds the examples against it.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

cd "$folder"
cpack --config "$1/CPackConfig.cmake" -B archive >/dev/null
mkdir attune
tar -xf archive/attune-*.tar.gz -C attune --strip-components=1
cp -r "$root/examples" examples

cmake --log-level=WARNING -S examples -B engine -DATTUNE_INSTALLED=ON \
  -DCMAKE_PREFIX_PATH="$folder/attune"
cmake --build engine --target engine_loop
engine/engine_loop | grep "exact match"

cmake --log-level=WARNING -S examples/own_kernel -B build -DCMAKE_PREFIX_PATH="$folder/attune"
cmake --build build --parallel
attune/bin/attune --version

shape=heads=2,head_dim=64,q_len=9,kv_len=300,cache=plain
build/tune_cpu_kernel list | grep "family simple"
build/tune_cpu_kernel sweep --threads 1 --strategy exhaustive --workload $shape -o own.jsonl
grep -q '"candidates":9,"rejected":0' own.jsonl
build/tune_cpu_kernel export --check own.h
cat >use.cc <<'END'
#include "own.h"
static_assert(attune::tuned::kEntries[0].config.family == "simple");
static_assert(attune::tuned::kEntries[0].config.Other("sums").number >= 1);
END
"${CXX:-c++}" -std=c++17 -fsyntax-only use.cc

# The kernel ignores windows, so every candidate must be rejected.
status=0
build/tune_cpu_kernel sweep --threads 1 --workload $shape,window=9 -o own.jsonl 2>log || status=$?
[[ $status == 1 ]]
grep "no candidate is correct" log

if [[ ${2:-} == cuda ]]; then
  XDG_CACHE_HOME=$folder build/tune_cuda_kernel sweep --backend cuda --dry-run \
    --arch sm_90a --workload heads=8,head_dim=64,q_len=99 | grep -c registers | grep -x 4
fi
