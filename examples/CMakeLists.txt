# How an engine uses Attune:
#   cmake -S examples -B build-example -DTUNED_FOLDER=results/MACHINE
#   cmake --build build-example && build-example/engine_loop
cmake_minimum_required(VERSION 4.4)
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
project(engine_loop LANGUAGES CXX)

set(TUNED_FOLDER "" CACHE PATH "The folder that holds tuned.h")
if(NOT EXISTS "${TUNED_FOLDER}/tuned.h")
  message(FATAL_ERROR "Set TUNED_FOLDER to the folder of a sweep's tuned.h")
endif()

add_subdirectory(.. attune)

add_executable(engine_loop engine_loop.cc)
target_include_directories(engine_loop PRIVATE ${TUNED_FOLDER})
target_link_libraries(engine_loop PRIVATE attune::kernels)
