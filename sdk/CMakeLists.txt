add_library(mortise_sdk INTERFACE)
add_library(Mortise::sdk ALIAS mortise_sdk)
target_include_directories(mortise_sdk INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)

include(cmake/MortisePlugin.cmake)
