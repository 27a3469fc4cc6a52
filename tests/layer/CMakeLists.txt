add_executable(layer_tests layer_test.cc ops_test.cc product_test.cc)
target_link_libraries(layer_tests PRIVATE attune_options attune::layer GTest::gtest_main)
add_test(NAME layer_tests COMMAND layer_tests)
