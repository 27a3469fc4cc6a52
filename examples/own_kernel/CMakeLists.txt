# A project of its own, on an installed Attune. See docs/own-kernel.md.
cmake_minimum_required(VERSION 4.4)
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
project(own_kernel LANGUAGES CXX)

find_package(attune REQUIRED)

add_executable(tune_cpu_kernel cpu_kernel.cc)
target_link_libraries(tune_cpu_kernel PRIVATE attune::tuner)

add_executable(tune_cuda_kernel cuda_kernel.cc)
target_link_libraries(tune_cuda_kernel PRIVATE attune::tuner)
