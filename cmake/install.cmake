# The program, the libraries, their headers and find_package(attune), for
# `cmake --install` and `cpack`.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CPACK_GENERATOR TGZ)
set(CPACK_SYSTEM_NAME linux-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)

set(libraries attune_options attune_highway attune_kernels attune_layer attune_cuda)
set(linked hwy::hwy)
if(ATTUNE_BUILD_TUNER)
  # It brings its libraries along, but for the C library.
  set(bundled ${CMAKE_INSTALL_LIBDIR}/attune)
  file(RELATIVE_PATH from_program ${CMAKE_INSTALL_FULL_BINDIR}
    ${CMAKE_INSTALL_FULL_LIBDIR}/attune)
  set_target_properties(attune PROPERTIES INSTALL_RPATH $ORIGIN/${from_program})
  # The search for them misses the path that a conda compiler adds by itself.
  cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compiler_folder)
  cmake_path(REPLACE_FILENAME compiler_folder lib OUTPUT_VARIABLE compiler_libraries)
  set_target_properties(attune PROPERTIES BUILD_RPATH ${compiler_libraries})
  install(TARGETS attune EXPORT attune-targets RUNTIME_DEPENDENCY_SET needed)
  install(RUNTIME_DEPENDENCY_SET needed DESTINATION ${bundled}
    PRE_EXCLUDE_REGEXES "^lib(c|m|dl|rt|pthread)\\.so" "^ld-linux")
  list(APPEND libraries attune_tuner attune_arguments attune_plots attune_program)
  list(APPEND linked fmt::fmt)
  # A target that was found in tuner/ is not seen here.
  if(NOT TARGET fmt::fmt)
    find_package(fmt CONFIG)
  endif()
endif()

foreach(dependency IN LISTS linked)
  if(TARGET ${dependency})
    get_target_property(imported ${dependency} IMPORTED)
  endif()
  if(NOT TARGET ${dependency} OR NOT imported)
    message(STATUS "Installing Attune's libraries needs an installed ${dependency}")
    return()
  endif()
endforeach()

set(ATTUNE_INSTALLS_LIBRARIES ON)

# The public headers include others by their place in the sources.
set(sources ${CMAKE_INSTALL_INCLUDEDIR}/attune-sources)
install(DIRECTORY kernels DESTINATION ${sources}
  FILES_MATCHING PATTERN *.h PATTERN *.cuh)
set_target_properties(attune_kernels PROPERTIES EXPORT_NAME kernels)
set_target_properties(attune_layer PROPERTIES EXPORT_NAME layer)
set_target_properties(attune_cuda PROPERTIES EXPORT_NAME cuda)
foreach(library attune_kernels attune_cuda)
  target_include_directories(${library} INTERFACE
    $<INSTALL_INTERFACE:${sources}/kernels/include>)
endforeach()
if(ATTUNE_BUILD_TUNER)
  install(DIRECTORY tuner DESTINATION ${sources} FILES_MATCHING PATTERN *.h)
  set_target_properties(attune_program PROPERTIES EXPORT_NAME tuner)
  target_include_directories(attune_program INTERFACE
    $<INSTALL_INTERFACE:${sources}> $<INSTALL_INTERFACE:${sources}/tuner/include>)
endif()

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/attune)
install(TARGETS ${libraries} EXPORT attune-targets)
install(EXPORT attune-targets NAMESPACE attune:: DESTINATION ${package})
configure_package_config_file(cmake/attune-config.cmake.in attune-config.cmake
  INSTALL_DESTINATION ${package})
write_basic_package_version_file(attune-config-version.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/attune-config.cmake
  ${PROJECT_BINARY_DIR}/attune-config-version.cmake cmake/attune_tune.cmake
  DESTINATION ${package})
