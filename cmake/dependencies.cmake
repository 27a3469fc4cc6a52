# Each dependency is an installed package if there is one, and otherwise the
# pinned release. Keep the versions in step with environment.yml.
include(FetchContent)

# attune_dependency(PACKAGE GITHUB_REPOSITORY TAG [find_package arguments])
macro(attune_dependency package repository tag)
  FetchContent_Declare(${package}
    GIT_REPOSITORY https://github.com/${repository}.git
    GIT_TAG ${tag}
    GIT_SHALLOW ON
    SYSTEM
    FIND_PACKAGE_ARGS ${ARGN} CONFIG)
  FetchContent_MakeAvailable(${package})
endmacro()

# Lets the plain variables below override a fetched project's options.
set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)

find_package(Threads REQUIRED)

set(HWY_ENABLE_EXAMPLES OFF)
set(HWY_ENABLE_INSTALL OFF)
set(HWY_ENABLE_TESTS OFF)
attune_dependency(hwy google/highway 1.4.0 1.4)

add_library(attune_highway INTERFACE)
if(TARGET hwy::hwy)
  target_link_libraries(attune_highway INTERFACE hwy::hwy hwy::hwy_contrib)
else()
  target_link_libraries(attune_highway INTERFACE hwy hwy_contrib)
endif()
target_link_libraries(attune_highway INTERFACE Threads::Threads)
# These would add build time, and no instruction that the kernels use.
target_compile_definitions(attune_highway INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX10_2)")
