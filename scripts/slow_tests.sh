# Sourced by ./run test --full, after the usual tests.

unset ATTUNE_FULL_TESTS

# test_build FOLDER TARGET TESTS_REGEX [CMAKE_OPTIONS]
test_build() {
  build "$root/$1" "$2" "${@:4}"
  ctest --test-dir "$root/$1" --output-on-failure --no-tests=error -R "$3"
}

# ASan cannot follow the harness's fibers. This is also the build with no toolkit.
ATTUNE_FUZZ_RUNS=10000 CXX=clang++ CXXFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -g1" \
  test_build build-asan all . -DATTUNE_CUDA=OFF -DCMAKE_CXX_FLAGS_RELEASE=-O1
CXX=clang++ CXXFLAGS="-fsanitize=thread -g1" \
  test_build build-tsan all . -DATTUNE_BUILD_TUNER=OFF -DCMAKE_CXX_FLAGS_RELEASE=-O1
CXX=clang++ CXXFLAGS=-Werror test_build build-clang all .

if [[ -d $root/build/tests/cuda ]]; then
  source "$root/scripts/tile_toolkit.sh"
  build "$root/build" tile_toolkit_tests
  "$root/build/tile_toolkit_tests"
fi

source "$root/scripts/arm_tests.sh"
"$root/tests/slurm_test.sh" "$root/build/attune"
"$root/tests/browser_test.sh" "$root/build/attune"
"$root/tests/packaging_test.sh" "$root/build"

# The usual build leaves these out.
"$root/run" peers --workload heads=4,kv_heads=2,head_dim=64,q_len=8,kv_len=64
"$root/run" layer-peers check
build "$root/build" attune_head_to_head
build "$root/build" attune_lookup
