# Sourced by ./run peers. Installs the peers and builds build-peers/attune_peers.

install_environment "$root/bench/peers/environment.yml" "$root/.env-peers" "$root/build-peers" ||
  fail "the peers come from conda-forge; install micromamba, mamba or conda"
build "$root/build-peers" attune_peers "-DATTUNE_PEERS_PREFIX=$root/.env-peers" \
  -DATTUNE_CUDA=OFF -DATTUNE_BUILD_TESTS=OFF
