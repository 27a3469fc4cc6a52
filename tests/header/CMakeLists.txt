# Headers are exported at build time, by the program that has just been built.
set(swept ${CMAKE_CURRENT_BINARY_DIR}/swept)
set(made_up ${CMAKE_CURRENT_BINARY_DIR}/made_up)
set(example_shape heads=32,kv_heads=8,head_dim=128)
add_custom_command(OUTPUT ${swept}/tuned.h
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${swept}
  COMMAND attune sweep --budget 2 --kv-dtype bf16 -o ${swept}/sweep.jsonl
    --workload name=prefill,${example_shape},q_len=512
    --workload name=decode,${example_shape},kv_len=513
  COMMAND attune export ${swept}/sweep.jsonl -o ${swept}/tuned.h
  DEPENDS attune
  VERBATIM)
add_custom_command(OUTPUT ${made_up}/tuned.h
  COMMAND attune export ${CMAKE_CURRENT_SOURCE_DIR}/made_up.jsonl
    --max-error 0.01 -o ${made_up}/tuned.h
  DEPENDS attune made_up.jsonl
  VERBATIM)
# It has no entry for attention.
set(products ${CMAKE_CURRENT_BINARY_DIR}/products)
add_custom_command(OUTPUT ${products}/tuned.h
  COMMAND attune export ${CMAKE_CURRENT_SOURCE_DIR}/made_up.jsonl
    --name vector -o ${products}/tuned.h
  DEPENDS attune made_up.jsonl
  VERBATIM)
add_custom_target(test_headers
  DEPENDS ${swept}/tuned.h ${made_up}/tuned.h ${products}/tuned.h)

add_executable(engine_loop ${PROJECT_SOURCE_DIR}/examples/engine_loop.cc)
add_dependencies(engine_loop test_headers)
target_include_directories(engine_loop PRIVATE ${swept})
target_link_libraries(engine_loop PRIVATE attune_options attune::kernels)

add_executable(layer_loop ${PROJECT_SOURCE_DIR}/examples/layer_loop.cc)
add_dependencies(layer_loop test_headers)
target_include_directories(layer_loop PRIVATE ${products})
target_link_libraries(layer_loop PRIVATE attune_options attune::layer)
add_test(NAME layer_loop COMMAND layer_loop)

# As strict as a user's build may be, and with nothing of Attune's but the header.
add_executable(lookup_tests lookup_test.cc)
add_dependencies(lookup_tests test_headers)
set_target_properties(lookup_tests PROPERTIES CXX_STANDARD 17)
target_include_directories(lookup_tests PRIVATE ${made_up})
target_compile_options(lookup_tests PRIVATE
  -Wall -Wextra -Wpedantic -Wconversion -Wfloat-equal -Wshadow)
target_link_libraries(lookup_tests PRIVATE GTest::gtest_main)
add_test(NAME lookup_tests COMMAND lookup_tests)

if(ATTUNE_BUILD_BENCH)
  add_executable(program_tests program_test.cc)
  add_dependencies(program_tests attune_bench engine_loop)
  target_link_libraries(program_tests PRIVATE tuner_test_support)
  target_compile_definitions(program_tests PRIVATE
    BENCH_PROGRAM="$<TARGET_FILE:attune_bench>"
    EXAMPLE_PROGRAM="$<TARGET_FILE:engine_loop>"
    SWEPT_RESULTS="${swept}/sweep.jsonl"
    MADE_UP_RESULTS="${CMAKE_CURRENT_SOURCE_DIR}/made_up.jsonl")
  add_test(NAME program_tests COMMAND program_tests)
endif()
