set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(cuda_harness SHARED
  harness/arithmetic.cc
  harness/async_writes.cc
  harness/barriers.cc
  harness/block.cc
  harness/cluster.cc
  harness/copy_groups.cc
  harness/driver.cc
  harness/fiber.cc
  harness/instructions.cc
  harness/machine.cc
  harness/mbarrier.cc
  harness/order.cc
  harness/register_pool.cc
  harness/shared_memory.cc
  harness/tensor_core.cc
  harness/tensor_map.cc
  harness/wgmma.cc)
target_compile_definitions(cuda_harness PUBLIC
  ATTUNE_HOPPER_MODEL="${CMAKE_CURRENT_SOURCE_DIR}/harness/hopper_model.h"
  ATTUNE_PTX_MODEL="${CMAKE_CURRENT_SOURCE_DIR}/harness/ptx_model.h")
target_include_directories(cuda_harness SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(cuda_harness
  PUBLIC attune_options attune::cuda
  PRIVATE ${CMAKE_DL_LIBS})

add_executable(cuda_tests
  backend_test.cc
  compile_test.cc
  conversions_test.cc
  emulator.cc
  experiment.cc
  harness_test.cc
  hopper_cases_test.cc
  hopper_compile_test.cc
  hopper_harness_test.cc
  hopper_kernel_test.cc
  hopper_mutation_test.cc
  hopper_property_test.cc
  kernel_test.cc
  plan_test.cc
  property_test.cc
  random_problems.cc
  ${PROJECT_SOURCE_DIR}/examples/own_kernel/cuda_kernel.cc)
set_source_files_properties(${PROJECT_SOURCE_DIR}/examples/own_kernel/cuda_kernel.cc
  PROPERTIES COMPILE_DEFINITIONS main=ExampleMain)
attune_unity(cuda_harness harness/driver.cc)
attune_unity(cuda_tests cute_test.cc tile/family_test.cc tile/plan_test.cc)
add_dependencies(cuda_tests attune)
target_link_libraries(cuda_tests PRIVATE
  cuda_harness tuner_test_support attune_highway attune::tuner)
target_compile_definitions(cuda_tests PRIVATE
  ATTUNE_PROGRAM="$<TARGET_FILE:attune>"
  HARNESS_LIBRARY="$<TARGET_FILE:cuda_harness>"
  HOST_COMPILER="${CMAKE_CXX_COMPILER}"
  KERNEL_CACHE="${CMAKE_CURRENT_BINARY_DIR}/kernel_cache"
  SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_test(NAME cuda_tests COMMAND cuda_tests)

# Only its headers are used.
find_path(CUTE_INCLUDE_DIR cute/atom/mma_atom.hpp)
if(CUTE_INCLUDE_DIR)
  target_sources(cuda_tests PRIVATE cute_test.cc)
  target_include_directories(cuda_tests SYSTEM PRIVATE ${CUTE_INCLUDE_DIR})
else()
  message(WARNING "Without CUTLASS, fragment layouts are not checked against CuTe")
endif()

# A user's build, on a header of made-up winners.
set(example ${PROJECT_SOURCE_DIR}/examples/cuda_serving.cu)
add_custom_command(OUTPUT cuda_serving
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -arch=sm_90a
    -Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror
    -I ${PROJECT_SOURCE_DIR}/kernels/include -I ${CMAKE_BINARY_DIR}/tests/header/made_up
    -MD -MF cuda_serving.d ${example}
    -o ${CMAKE_CURRENT_BINARY_DIR}/cuda_serving
  DEPENDS ${example} test_headers
  DEPFILE cuda_serving.d
  VERBATIM)
add_custom_target(cuda_example ALL DEPENDS cuda_serving)

add_subdirectory(self_check)
add_subdirectory(tile)
