add_executable(attune_peers
  block_pool.cc
  comparison.cc
  elements.cc
  form.cc
  form_search.cc
  kv_ring.cc
  main.cc
  onednn.cc
  peer_trial.cc
  pytorch.cc
  report.cc
  thread_turns.cc
  ${PROJECT_SOURCE_DIR}/tuner/cli/table.cc)
target_link_libraries(attune_peers PRIVATE attune_subjects attune_highway)

# The prefix has another fmt, so it stays out of CMake's search, and its headers
# come last.
target_compile_options(attune_peers PRIVATE
  -fopenmp "-idirafter${ATTUNE_PEERS_PREFIX}/include")
set(folder ${ATTUNE_PEERS_PREFIX}/lib)
foreach(library dnnl torch_cpu c10 omp)
  target_link_libraries(attune_peers PRIVATE "-Wl,${folder}/lib${library}.so")
endforeach()

# The toolchain has another OpenMP. The loader must find the peers' OpenMP first,
# or there would be two sets of workers, and then Attune's fmt.
file(CREATE_LINK ${folder}/libomp.so ${CMAKE_CURRENT_BINARY_DIR}/libomp.so SYMBOLIC)
target_link_libraries(attune_peers PRIVATE
  "-Wl,-rpath,${CMAKE_CURRENT_BINARY_DIR}:${fmt_DIR}/../..:${folder}")
