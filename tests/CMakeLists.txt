set(INSTALL_GTEST OFF)
attune_dependency(GTest google/googletest v1.18.0 1.12)

add_subdirectory(kernels)
add_subdirectory(layer)
add_library(find_neon_bf16 OBJECT find_neon_bf16.cc)
target_link_libraries(find_neon_bf16 PRIVATE attune_options attune_highway)
target_link_libraries(kernel_tests PRIVATE find_neon_bf16)
target_link_libraries(layer_tests PRIVATE find_neon_bf16)
if(ATTUNE_BUILD_TUNER)
  add_subdirectory(compare)
  add_subdirectory(header)
  add_subdirectory(report)
  add_subdirectory(tuner)
  if(ATTUNE_CUDA AND TARGET CUDA::nvrtc)
    add_subdirectory(cuda)
    set(with_cuda cuda)
  endif()
  if(ATTUNE_INSTALLS_LIBRARIES)
    add_test(NAME install_test
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh ${PROJECT_BINARY_DIR} ${with_cuda})
    set_tests_properties(install_test PROPERTIES
      ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS}")
  endif()
  find_package(Python3 3.11 COMPONENTS Interpreter QUIET)
  if(Python3_FOUND AND ATTUNE_CHARTS_PYTHON)
    add_test(NAME docs_test
      COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/docs_test.py)
    set_tests_properties(docs_test PROPERTIES ENVIRONMENT
      "ATTUNE=$<TARGET_FILE:attune>;PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/report")
  endif()
  # So that the linter sees it.
  add_library(own_kernel OBJECT ${PROJECT_SOURCE_DIR}/examples/own_kernel/cpu_kernel.cc)
  target_link_libraries(own_kernel PRIVATE attune_options attune::tuner)
endif()

# These spend their time in the libraries, and take twice as long to optimise.
foreach(target tuner_tests program_tests cuda_tests estimate_test lookup_tests)
  if(TARGET ${target})
    target_compile_options(${target} PRIVATE -O0)
  endif()
endforeach()
