add_library(attune_kernels
  problem.cc
  cpu/append.cc
  cpu/attention.cc
  cpu/buffer.cc
  cpu/config.cc
  cpu/device_name.cc
  cpu/key_statistics.cc
  cpu/kv_cache.cc
  cpu/merge_splits.cc
  cpu/plan.cc
  cpu/target_kernels.cc
  cpu/thread_pool.cc
  cpu/validate_call.cc
  cpu/workspace.cc
  oracle/attention.cc)
add_library(attune::kernels ALIAS attune_kernels)
target_compile_features(attune_kernels PUBLIC cxx_std_20)
target_include_directories(attune_kernels PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
set_target_properties(attune_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(attune_kernels PRIVATE attune_options attune_highway)
# Scratch and cache words are read as f32, bf16 and integers in turn.
target_compile_options(attune_kernels PRIVATE -fno-strict-aliasing)

# Headers alone. The user's nvcc compiles the variants that they choose.
add_library(attune_cuda INTERFACE)
add_library(attune::cuda ALIAS attune_cuda)
target_compile_features(attune_cuda INTERFACE cxx_std_20)
target_include_directories(attune_cuda INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
