# vl-convert brings Vega-Lite: the page's copy now, and SVGs when they are asked
# for. Without it the report has only its tables.
function(attune_has_vl_convert result python)
  execute_process(COMMAND ${python} -I -c "import vl_convert"
    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(ATTUNE_CHARTS_PYTHON python3 VALIDATOR attune_has_vl_convert
  DOC "A Python that has vl-convert, or OFF")

if(ATTUNE_CHARTS_PYTHON)
  set(python ${ATTUNE_CHARTS_PYTHON})
  execute_process(
    COMMAND ${python} -I ${CMAKE_CURRENT_SOURCE_DIR}/vega.py bundle
    OUTPUT_VARIABLE vega ENCODING UTF-8 COMMAND_ERROR_IS_FATAL ANY)
else()
  set(python "")
  set(vega "")
  message(NOTICE "No Python has vl-convert, so `report` will draw no charts")
endif()

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  charts/*.json page.css page.js vega.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
foreach(file IN LISTS files)
  file(READ ${file} text)
  string(APPEND assets "  if (name == \"${file}\") return R\"asset(${text})asset\";\n")
endforeach()
file(CONFIGURE OUTPUT assets.cc @ONLY CONTENT [[
#include "plots/assets.h"
std::string_view attune::plots::Asset(std::string_view name) {
  if (name == "python") return R"asset(@python@)asset";
  if (name == "vega.js") return R"asset(@vega@)asset";
@assets@  return {};
}
]])
set(assets_source ${CMAKE_CURRENT_BINARY_DIR}/assets.cc)
# The strings are longer than the standard promises to take.
set_source_files_properties(${assets_source} PROPERTIES COMPILE_OPTIONS -w)

add_library(attune_plots
  ${assets_source}
  axes.cc
  commits.cc
  failures.cc
  render.cc
  report.cc
  trade_offs.cc
  winners.cc)
target_link_libraries(attune_plots PUBLIC attune_tuner)
attune_unity(attune_plots)
