# attune_unity(TARGET [SOURCES_TO_LEAVE_OUT...])
#
# Compiles the target's files in batches. Most of a file's time goes to headers
# and templates that all of them use, so this halves both the build and the lint.
# The names in unnamed namespaces must then differ within a target.
function(attune_unity target)
  # Clang's analyser looks into the files that one of this name includes.
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12 UNITY_BUILD_FILENAME_PREFIX UnifiedSource)
  if(ARGN)
    set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endfunction()
