set(CLI11_BUILD_TESTS OFF)
set(CLI11_BUILD_EXAMPLES OFF)
attune_dependency(CLI11 CLIUtils/CLI11 v2.7.2 2.4)
attune_dependency(Eigen3 eigen-mirror/eigen 5.0.1)
attune_dependency(fmt fmtlib/fmt 12.2.0)
attune_dependency(nlohmann_json nlohmann/json v3.12.0 3.12)

string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(build_info ${CMAKE_CURRENT_BINARY_DIR}/build_info.cc)
add_custom_target(attune_build_info
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${build_info}
    -DVERSION=${PROJECT_VERSION}
    "-DCOMPILER=${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
    "-DFLAGS=${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}"
    -P ${PROJECT_SOURCE_DIR}/cmake/build_info.cmake
  BYPRODUCTS ${build_info}
  COMMENT "Checking the commit"
  VERBATIM)

file(READ tuned.h.in tuned_template)
file(READ tuned_products.h.in products)
string(REPLACE "%PRODUCT_LOOKUP%\n" "${products}" tuned_template "${tuned_template}")
file(CONFIGURE OUTPUT tuned_template.inc
  CONTENT "R\"header(@tuned_template@)header\"" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  tuned.h.in tuned_products.h.in)

add_library(attune_tuner
  ${build_info}
  checker.cc
  choice.cc
  files.cc
  findings.cc
  fixture.cc
  formats.cc
  git_order.cc
  header.cc
  history.cc
  inputs.cc
  job.cc
  json.cc
  json_limits.cc
  measure.cc
  own_tensors.cc
  peer_times.cc
  presets.cc
  quotas.cc
  race.cc
  random_values.cc
  recommend.cc
  results.cc
  results_set.cc
  results_writer.cc
  roster.cc
  row_checks.cc
  sampler.cc
  schedule.cc
  search.cc
  selection.cc
  settings_file.cc
  space.cc
  spec_fields.cc
  spelling.cc
  statistics.cc
  subprocess.cc
  supervisor.cc
  sweep.cc
  text.cc
  tune.cc
  watched_stage.cc
  workload.cc
  workload_spec.cc
  workloads_file.cc
  compare/builds.cc
  compare/checkout.cc
  compare/child.cc
  compare/comparison.cc
  compare/estimate.cc
  compare/match.cc
  compare/program.cc
  compare/recorded.cc
  compare/worker.cc
  cpu/backend.cc
  cpu/cache_guard.cc
  cpu/flash_family.cc
  cpu/kv_copies.cc
  cpu/layer_kv.cc
  cpu/library_kernel.cc
  cpu/limits.cc
  cpu/placement.cc
  cpu/reference_loop.cc
  cpu/stage.cc
  cpu/three_pass_family.cc
  layer/expected_rows.cc
  layer/layer_family.cc
  layer/layer_fixture.cc
  layer/product_family.cc
  layer/product_fixture.cc
  layer/weight_copies.cc
  models/hugging_face.cc
  models/model.cc
  replay/replay.cc
  replay/t4.cc
  surrogate/family_search.cc
  surrogate/features.cc
  surrogate/gaussian_process.cc
  surrogate/searcher.cc
  verify/case.cc
  verify/npy.cc
  verify/verify.cc)
add_dependencies(attune_tuner attune_build_info)
# One changes with each commit, and Highway includes the other for each target.
attune_unity(attune_tuner ${build_info} cpu/limits.cc)
target_include_directories(attune_tuner PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(attune_tuner
  PUBLIC attune_options attune::layer fmt::fmt
    $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
  PRIVATE attune_highway $<BUILD_INTERFACE:Eigen3::Eigen>)

add_subdirectory(cuda)

add_library(attune_arguments cli/arguments.cc)
target_include_directories(attune_arguments PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(attune_arguments
  PUBLIC attune_tuner $<BUILD_INTERFACE:CLI11::CLI11>)

add_library(attune_program
  cli/compare_command.cc
  cli/compare_output.cc
  cli/dry_run.cc
  cli/export_command.cc
  cli/info_command.cc
  cli/list_command.cc
  cli/main.cc
  cli/progress_bar.cc
  cli/replay_command.cc
  cli/report_command.cc
  cli/sweep_command.cc
  cli/sweep_summary.cc
  cli/table.cc
  cli/verify_command.cc
  cli/winner_table.cc)
add_library(attune::tuner ALIAS attune_program)
attune_unity(attune_program)
target_include_directories(attune_program PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(attune_program PUBLIC attune::kernels PRIVATE attune_arguments attune_plots)

add_executable(attune cli/attune.cc)
target_link_libraries(attune PRIVATE attune_options attune::tuner)
add_executable(attune::attune ALIAS attune)
