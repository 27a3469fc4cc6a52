set(BENCHMARK_ENABLE_INSTALL OFF)
set(BENCHMARK_ENABLE_TESTING OFF)
attune_dependency(benchmark google/benchmark v1.9.5 1.8)

add_library(attune_subjects checked_trial.cc subjects.cc)
target_link_libraries(attune_subjects PUBLIC attune_arguments)

add_executable(attune_bench main.cc runner.cc)
target_link_libraries(attune_bench PRIVATE attune_subjects benchmark::benchmark)

set(ATTUNE_PEERS_PREFIX "" CACHE PATH
  "Where bench/peers/environment.yml is installed. Empty leaves the peers out.")
if(ATTUNE_PEERS_PREFIX)
  add_subdirectory(peers)
endif()
