# A toolchain file for 64-bit Arm Linux, on what scripts/arm_tests.sh installs.
# CXX names that GCC, or a Clang, which then uses its libraries.
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)
set(triple aarch64-conda-linux-gnu)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_SYSROOT ${root}/.env-arm/${triple}/sysroot)
set(CMAKE_C_COMPILER ${root}/.env-arm/bin/${triple}-gcc)
set(CMAKE_CXX_COMPILER_TARGET ${triple})
set(CMAKE_CXX_COMPILER_EXTERNAL_TOOLCHAIN ${root}/.env-arm)

# The host's packages are of no use.
set(CMAKE_FIND_ROOT_PATH ${root}/.env-arm-libs)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_EXE_LINKER_FLAGS_INIT -L${root}/.env-arm-libs/lib)
