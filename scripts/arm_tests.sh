# Sourced by slow_tests.sh. The kernel tests on NEON and SVE, under emulation.
#
# Highway and GoogleTest are fetched and built for Arm. With no network, name
# their source folders in ATTUNE_HIGHWAY_SOURCE and ATTUNE_GTEST_SOURCE.

for tool in aarch64-linux-gnu-g++ qemu-aarch64; do
  type -P "$tool" >/dev/null ||
    fail "the Arm tests need $tool: apt-get install g++-aarch64-linux-gnu qemu-user"
done
type -P clang++ >/dev/null || fail "the Arm tests need clang++ 21 or later"

# Emulation is about a hundred times slower, so this keeps to fewer draws, and
# to the tests that say most about a target.
arm_draws=30
arm_tests='Targets.*:Property.AnyConfig*:Isolation.*:KvCache.*'
arm_tests+=':Accuracy.EveryRegisterTile/*:Concurrency.CallsShare*'
arm_tests+=':Int8.BothWithProbes/0:Int8.NeighboursOfFullSize*/0'

# build_for_arm FOLDER COMPILER
build_for_arm() {
  CXX=$2 CXXFLAGS=-Werror build "$root/$1" all \
    --toolchain "$root/cmake/aarch64.cmake" -DATTUNE_BUILD_TUNER=OFF \
    -DFETCHCONTENT_SOURCE_DIR_HWY="${ATTUNE_HIGHWAY_SOURCE:-}" \
    -DFETCHCONTENT_SOURCE_DIR_GTEST="${ATTUNE_GTEST_SOURCE:-}"
}

# test_on_arm FOLDER SVE_BITS REQUIRED_TARGETS
test_on_arm() {
  echo "Testing $1 with $2-bit SVE vectors"
  local qemu=(qemu-aarch64 -L /usr/aarch64-linux-gnu
    -cpu "max,sve-default-vector-length=$(($2 / 8))")
  ATTUNE_MAX_DRAWS=$arm_draws ATTUNE_REQUIRED_TARGETS=$3 \
    "${qemu[@]}" "$root/$1/kernel_tests" --gtest_brief=1 --gtest_filter="$arm_tests"
  "${qemu[@]}" "$root/$1/layer_tests" --gtest_brief=1
}

# It takes both compilers: Highway gives GCC 12 no NEON_BF16, and Clang 21 no
# SVE target but SVE2_128.
build_for_arm build-arm-clang clang++
test_on_arm build-arm-clang 128 "NEON NEON_BF16 SVE2_128"
build_for_arm build-arm-gcc aarch64-linux-gnu-g++
test_on_arm build-arm-gcc 128 "NEON SVE SVE2 SVE2_128"
test_on_arm build-arm-gcc 256 "SVE SVE2 SVE_256"
# Wider than a panel, so every vector is partly masked.
test_on_arm build-arm-gcc 1024 "SVE SVE2"
