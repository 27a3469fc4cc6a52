# How an engine uses Attune. See docs/building.md.
cmake_minimum_required(VERSION 4.4)
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
project(engine_loop LANGUAGES CXX)

set(TUNED_FOLDER "" CACHE PATH "The folder of a sweep's tuned.h. Empty tunes in the build.")
set(ATTUNE_GIT_URL "" CACHE STRING "Where to fetch Attune from")
option(ATTUNE_INSTALLED "Use an installed Attune" OFF)

if(NOT TUNED_FOLDER)
  set(ATTUNE_BUILD_TUNER ON)
elseif(NOT EXISTS "${TUNED_FOLDER}/tuned.h")
  message(FATAL_ERROR "${TUNED_FOLDER} holds no tuned.h")
endif()

if(ATTUNE_INSTALLED)
  find_package(attune REQUIRED)
elseif(ATTUNE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(attune GIT_REPOSITORY "${ATTUNE_GIT_URL}" GIT_TAG HEAD EXCLUDE_FROM_ALL)
  FetchContent_MakeAvailable(attune)
else()
  add_subdirectory(.. attune EXCLUDE_FROM_ALL)
endif()

add_executable(engine_loop engine_loop.cc)
target_link_libraries(engine_loop PRIVATE attune::kernels)
add_executable(layer_loop layer_loop.cc)
target_link_libraries(layer_loop PRIVATE attune::layer)

if(TUNED_FOLDER)
  target_include_directories(engine_loop PRIVATE ${TUNED_FOLDER})
  target_include_directories(layer_loop PRIVATE ${TUNED_FOLDER})
else()
  set(llama heads=32,kv_heads=8,head_dim=128)
  attune_tune(engine_loop BUDGET 3 KV_DTYPES bf16
    WORKLOADS ${llama},q_len=512 ${llama},kv_len=513)
  attune_tune(layer_loop BUDGET 3 KV_DTYPES bf16 WORKLOADS
    op=layer,model_dim=1152,heads=4,kv_heads=1,head_dim=256,kv_len=1k,window=512,cache=ring)
endif()
