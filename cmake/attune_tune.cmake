# attune_tune(<target> [BUDGET <seconds>] [KV_DTYPES <dtype>...]
#             [MODELS <name or config>...] [WORKLOADS <spec>...]
#             [WORKLOAD_FILES <file>...] [ARGS <flag of `attune sweep`>...])
#
# Sweeps before <target> is compiled, and puts tuned.h on its include path.
function(attune_tune target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" BUDGET
    "KV_DTYPES;MODELS;WORKLOADS;WORKLOAD_FILES;ARGS")
  if(given_UNPARSED_ARGUMENTS OR given_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "attune_tune cannot make sense of "
      "'${given_UNPARSED_ARGUMENTS}${given_KEYWORDS_MISSING_VALUES}'")
  endif()
  if(NOT TARGET attune::attune)
    message(FATAL_ERROR
      "attune_tune needs the program: set ATTUNE_BUILD_TUNER to ON before adding Attune")
  endif()
  if(CMAKE_CROSSCOMPILING)
    message(FATAL_ERROR "attune_tune cannot time another machine: sweep there, "
      "and include the header that it writes")
  endif()

  set(flags "")
  set(inputs "")
  if(DEFINED given_BUDGET)
    list(APPEND flags --budget=${given_BUDGET})
  endif()
  foreach(dtype IN LISTS given_KV_DTYPES)
    list(APPEND flags --kv-dtype=${dtype})
  endforeach()
  foreach(model IN LISTS given_MODELS)
    list(APPEND flags "--model=${model}")
    cmake_path(ABSOLUTE_PATH model)
    if(IS_DIRECTORY "${model}")
      cmake_path(APPEND model config.json)
    endif()
    if(EXISTS "${model}")
      list(APPEND inputs "${model}")
    endif()
  endforeach()
  foreach(spec IN LISTS given_WORKLOADS)
    list(APPEND flags "--workload=${spec}")
  endforeach()
  foreach(file IN LISTS given_WORKLOAD_FILES)
    cmake_path(ABSOLUTE_PATH file)
    list(APPEND flags "--workloads=${file}")
    list(APPEND inputs "${file}")
  endforeach()

  # A sweep that fails may still write a header, so only a good one's is used.
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_tuned")
  add_custom_command(OUTPUT "${folder}/include/tuned.h"
    COMMAND attune::attune sweep ${flags} ${given_ARGS} -o "${folder}/sweep.jsonl"
    COMMAND ${CMAKE_COMMAND} -E copy "${folder}/sweep.h" "${folder}/include/tuned.h"
    DEPENDS attune::attune ${inputs}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Tuning for ${target}"
    USES_TERMINAL VERBATIM)
  add_custom_target(${target}_tuned DEPENDS "${folder}/include/tuned.h")
  add_dependencies(${target} ${target}_tuned)
  target_include_directories(${target} PRIVATE "${folder}/include")
endfunction()
