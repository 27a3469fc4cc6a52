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
# Engines may include the headers from nvcc, which knows nothing after C++20.
target_compile_features(attune_kernels PUBLIC cxx_std_20)
target_include_directories(attune_kernels PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

# The ops around attention, and the whole layer.
add_library(attune_layer
  layer/layer.cc
  layer/ops.cc
  layer/product.cc
  layer/rotation.cc
  layer/sampling.cc
  layer/target_ops.cc
  layer/weights.cc
  oracle/layer.cc
  oracle/ops.cc)
add_library(attune::layer ALIAS attune_layer)
target_link_libraries(attune_layer PUBLIC attune_kernels)

foreach(library attune_kernels attune_layer)
  set_target_properties(${library} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(${library} PRIVATE attune_options attune_highway)
  # Scratch and cache words are read as f32, bf16 and integers in turn.
  target_compile_options(${library} PRIVATE -fno-strict-aliasing)
endforeach()

# Headers alone. The user's nvcc compiles the variants that they choose.
add_library(attune_cuda INTERFACE)
add_library(attune::cuda ALIAS attune_cuda)
target_compile_features(attune_cuda INTERFACE cxx_std_20)
target_include_directories(attune_cuda INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
