set(BENCHMARK_ENABLE_INSTALL OFF)
set(BENCHMARK_ENABLE_TESTING OFF)
attune_dependency(benchmark google/benchmark v1.9.5 1.8)

add_library(attune_subjects checked_trial.cc subjects.cc)
target_link_libraries(attune_subjects PUBLIC attune_arguments)

add_executable(attune_bench main.cc runner.cc)
target_link_libraries(attune_bench PRIVATE attune_subjects benchmark::benchmark)

add_executable(attune_ops_bench ops.cc overhead.cc)
target_link_libraries(attune_ops_bench PRIVATE attune_tuner benchmark::benchmark)

# For peers/check_layer.py.
add_library(attune_layer_bridge MODULE EXCLUDE_FROM_ALL peers/layer_bridge.cc)
target_link_libraries(attune_layer_bridge PRIVATE attune_options attune::layer)

set(ATTUNE_PEERS_PREFIX "" CACHE PATH
  "Where bench/peers/environment.yml is installed. Empty leaves the peers out.")
if(ATTUNE_PEERS_PREFIX)
  add_subdirectory(peers)
endif()

# For tuner/quality.py.
add_executable(attune_head_to_head EXCLUDE_FROM_ALL tuner/head_to_head.cc)
target_link_libraries(attune_head_to_head PRIVATE attune_tuner)
if(ATTUNE_BUILD_TESTS)
  set(ATTUNE_BENCH_HEADER ${PROJECT_BINARY_DIR}/tests/header/swept/tuned.h
    CACHE FILEPATH "The header that attune_lookup is built on")
  add_executable(attune_lookup EXCLUDE_FROM_ALL tuner/lookup.cc)
  target_compile_definitions(attune_lookup PRIVATE TUNED_HEADER="${ATTUNE_BENCH_HEADER}")
  target_link_libraries(attune_lookup PRIVATE attune_tuner benchmark::benchmark)
endif()
