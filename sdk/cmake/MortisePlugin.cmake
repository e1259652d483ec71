# mortise_add_plugin(NAME SOURCES file... [LIBRARIES library...] [OUTPUT_NAME name])
#
# Builds NAME.so so that it can be unloaded again. One exported symbol and no GNU unique symbols
# keep the loader from pinning the image, and -z defs turns a missing symbol into a link error.
function(mortise_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin "" OUTPUT_NAME "SOURCES;LIBRARIES")
  add_library(${name} MODULE ${plugin_SOURCES})
  target_link_libraries(${name} PRIVATE Mortise::sdk ${plugin_LIBRARIES})
  set_target_properties(${name} PROPERTIES
    PREFIX ""
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    CXX_STANDARD 20)
  if(DEFINED plugin_OUTPUT_NAME)
    set_target_properties(${name} PROPERTIES OUTPUT_NAME ${plugin_OUTPUT_NAME})
  endif()
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>)
  target_link_options(${name} PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map"
    LINKER:-z,defs)
endfunction()
