add_executable(kernel_tests
  accuracy_test.cc
  allocation_test.cc
  balance_test.cc
  buffer_test.cc
  concurrency_test.cc
  cache_kinds_test.cc
  draw.cc
  errors_test.cc
  int8_test.cc
  isolation_test.cc
  kv_cache_test.cc
  oracle_test.cc
  plan_test.cc
  property_test.cc
  reference.cc
  scenario.cc
  softmax_state_test.cc
  targets_test.cc)
attune_unity(kernel_tests allocation_test.cc)
target_link_libraries(kernel_tests PRIVATE
  attune_options attune::layer attune_highway GTest::gtest_main)
add_test(NAME kernel_tests COMMAND kernel_tests)
