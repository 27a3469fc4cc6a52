# Sourced by ./run peers and ./run layer-peers, with their arguments.

install_environment "$root/bench/peers/environment.yml" "$root/.env-peers" "$root/build-peers" ||
  fail "the peers come from conda-forge; install micromamba, mamba or conda"
python=$root/.env-peers/bin/python3

case "$1 ${2:-}" in
  "peers "*)
    build "$root/build-peers" attune_peers "-DATTUNE_PEERS_PREFIX=$root/.env-peers" \
      -DATTUNE_CUDA=OFF -DATTUNE_BUILD_TESTS=OFF
    exec "$root/build-peers/attune_peers" "${@:2}"
    ;;
  "layer-peers check")
    build "$root/build" attune_layer_bridge
    exec "$python" "$root/bench/peers/check_layer.py" "$root/build/bench/libattune_layer_bridge.so"
    ;;
  "layer-peers time")
    build "$root/build" attune
    # PyTorch's threads spin between its calls, and sleep during Attune's. It
    # keeps the memory that it frees, so its calls fault none in.
    export KMP_BLOCKTIME=20 MALLOC_MMAP_THRESHOLD_=2000000000 MALLOC_TRIM_THRESHOLD_=2000000000
    export GLIBC_TUNABLES=glibc.malloc.hugetlb=1
    exec "$python" "$root/bench/peers/time_layer.py" "$root/build/attune" "${@:3}"
    ;;
  *) fail "layer-peers takes 'check', or 'time RESULTS'" ;;
esac
