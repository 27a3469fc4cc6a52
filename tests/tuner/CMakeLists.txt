add_library(tuner_test_support support.cc)
target_link_libraries(tuner_test_support PUBLIC attune_tuner GTest::gtest_main)

add_executable(faulty_tuner faulty_tuner.cc)
target_link_libraries(faulty_tuner PRIVATE attune::tuner attune_tuner)

add_executable(tuner_tests
  case_folder.cc
  cli_test.cc
  cpu_test.cc
  faults_test.cc
  fuzz_test.cc
  layer_sweep_test.cc
  model_search_test.cc
  models_test.cc
  property_test.cc
  replay_test.cc
  results_test.cc
  scripted_backend.cc
  space_test.cc
  sweep_test.cc
  tune_test.cc
  verify_test.cc
  workload_test.cc
  wrong_kernel_test.cc)
attune_unity(tuner_tests)
target_link_libraries(tuner_tests PRIVATE tuner_test_support)
target_compile_definitions(tuner_tests PRIVATE
  ATTUNE_PROGRAM="$<TARGET_FILE:attune>"
  FAULTY_PROGRAM="$<TARGET_FILE:faulty_tuner>"
  RELEASED_DIR="${CMAKE_CURRENT_SOURCE_DIR}/released"
  ATTUNE_RESULTS_DIR="${PROJECT_SOURCE_DIR}/results")
add_dependencies(tuner_tests attune faulty_tuner)
add_test(NAME tuner_tests COMMAND tuner_tests)
