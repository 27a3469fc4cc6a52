#!/usr/bin/env bash
# packaging_test.sh BUILD_FOLDER
# Gets Attune as others do, outside the tree: from an archive, and from a git URL
# of the last commit. It needs root, to hide the toolchain.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
cp -r "$root/examples" examples

# build_examples FOLDER COMPILER [CMAKE_OPTIONS]
build_examples() {
  CXX=$2 cmake --log-level=WARNING -S examples -B "$1" "${@:3}"
  cmake --build "$1" --parallel "$(getconf _NPROCESSORS_ONLN)"
  "$1/engine_loop"
  "$1/layer_loop"
}

# use_installed PREFIX
use_installed() {
  unshare --mount bash -c 'if [[ -d $0 ]]; then mount -t tmpfs none "$0"; fi; exec "$@"' \
    "$root/.env" "$1/bin/attune" sweep --budget 1 --kv-dtype bf16 \
    --workload heads=32,kv_heads=8,head_dim=128,q_len=512 -o "$1-swept/tuned.jsonl"
  for compiler in g++ clang++; do
    build_examples "$1-$compiler" $compiler -DATTUNE_INSTALLED=ON -DCMAKE_PREFIX_PATH="$folder/$1"
  done
}

cpack --config "$1/CPackConfig.cmake" -B archive >/dev/null
mkdir unpacked
tar -xf archive/attune-*.tar.gz -C unpacked --strip-components=1
use_installed unpacked

git clone --quiet "file://$root" clone
CXX=clang++ cmake --log-level=WARNING -S clone -B clone/build \
  -DATTUNE_BUILD_TESTS=OFF -DATTUNE_BUILD_BENCH=OFF -DATTUNE_CUDA=OFF
cmake --build clone/build --parallel "$(getconf _NPROCESSORS_ONLN)"
cmake --install clone/build --prefix installed >/dev/null
use_installed installed

# The libraries alone look for no package but Highway.
build_examples fetched g++ -DATTUNE_GIT_URL="file://$root" -DTUNED_FOLDER="$folder/installed-swept"
[[ $(sed -n 's/_DIR:PATH=.*//p' fetched/CMakeCache.txt | grep -v FETCHCONTENT) == hwy ]]
