# Sourced by slow_tests.sh. The kernel tests on NEON and SVE, under emulation.
#
# GoogleTest is fetched and built for Arm. With no network, name its source
# folder in ATTUNE_GTEST_SOURCE.

type -P qemu-aarch64 >/dev/null || fail "the Arm tests need qemu: apt-get install qemu-user"
install_environment "$root/scripts/arm-toolchain.yml" "$root/.env-arm" "$root/build-arm-gcc" ||
  fail "the Arm toolchain comes from conda-forge; install micromamba, mamba or conda"
CONDA_SUBDIR=linux-aarch64 install_environment "$root/scripts/arm-libraries.yml" \
  "$root/.env-arm-libs" "$root/build-arm-clang"

# Emulation is about a hundred times slower, so this keeps to fewer draws, and
# to the tests that say most about a target.
arm_draws=30
arm_tests='Targets.*:Property.AnyConfig*:Isolation.*:KvCache.*'
arm_tests+=':Accuracy.EveryRegisterTile/*:Concurrency.CallsShare*'
arm_tests+=':Int8.BothWithProbes/0:Int8.NeighboursOfFullSize*/0'

# build_for_arm FOLDER COMPILER
build_for_arm() {
  PATH=$root/.env-arm/bin:$PATH CXX=$2 CXXFLAGS=-Werror build "$root/$1" all \
    --toolchain "$root/cmake/aarch64.cmake" -DATTUNE_BUILD_TUNER=OFF \
    -DFETCHCONTENT_SOURCE_DIR_GTEST="${ATTUNE_GTEST_SOURCE:-}"
}

# test_on_arm FOLDER SVE_BITS REQUIRED_TARGETS
test_on_arm() {
  echo "Testing $1 with $2-bit SVE vectors"
  local qemu=(qemu-aarch64 -L "$root/.env-arm/aarch64-conda-linux-gnu/sysroot"
    -E "LD_LIBRARY_PATH=$root/.env-arm-libs/lib"
    -cpu "max,sve-default-vector-length=$(($2 / 8))")
  ATTUNE_MAX_DRAWS=$arm_draws ATTUNE_REQUIRED_TARGETS=$3 \
    "${qemu[@]}" "$root/$1/kernel_tests" --gtest_brief=1 --gtest_filter="$arm_tests"
  "${qemu[@]}" "$root/$1/layer_tests" --gtest_brief=1
}

# Highway gives each compiler its own set of targets.
build_for_arm build-arm-clang clang++
test_on_arm build-arm-clang 128 "NEON NEON_BF16 SVE2_128"
build_for_arm build-arm-gcc aarch64-conda-linux-gnu-g++
test_on_arm build-arm-gcc 128 "NEON SVE SVE2 SVE2_128"
test_on_arm build-arm-gcc 256 "SVE SVE2 SVE_256"
# Wider than a panel, so every vector is partly masked.
test_on_arm build-arm-gcc 1024 "SVE SVE2"
