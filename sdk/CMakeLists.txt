add_library(mortise_sdk INTERFACE)
add_library(Mortise::sdk ALIAS mortise_sdk)
target_include_directories(mortise_sdk INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)

include(cmake/MortisePlugin.cmake)

# The build tree has the layout of an install, so the program finds its SDK at the same relative
# places in both.

# sdk_files(DESTINATION PATH...): installs files or folders, and links them into the build tree.
function(sdk_files destination)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${destination})
  foreach(path IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH path)
    cmake_path(GET path FILENAME name)
    file(CREATE_LINK ${path} ${PROJECT_BINARY_DIR}/${destination}/${name} SYMBOLIC)
    if(IS_DIRECTORY ${path})
      install(DIRECTORY ${path} DESTINATION ${destination})
    else()
      install(FILES ${path} DESTINATION ${destination})
    endif()
  endforeach()
endfunction()

# sdk_generated_file(DESTINATION TEMPLATE): the same for a file.in. These find the prefix from their
# own place, so they are never links.
function(sdk_generated_file destination template)
  cmake_path(GET template STEM LAST_ONLY name)
  configure_file(${template} ${PROJECT_BINARY_DIR}/${destination}/${name} @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${destination}/${name} DESTINATION ${destination})
endfunction()

sdk_files(include include/mortise)
sdk_files(share/mortise templates)
sdk_files(share/mortise/rust rust/Cargo.toml rust/src)
sdk_files(lib/cmake/Mortise cmake/MortisePlugin.cmake cmake/exports.map)
sdk_generated_file(lib/cmake/Mortise cmake/MortiseConfig.cmake.in)
sdk_generated_file(lib/pkgconfig pkgconfig/mortise.pc.in)
sdk_generated_file(lib/pkgconfig pkgconfig/mortise-harness.pc.in)

include(CMakePackageConfigHelpers)
set(version_file ${PROJECT_BINARY_DIR}/lib/cmake/Mortise/MortiseConfigVersion.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMajorVersion)
install(FILES ${version_file} DESTINATION lib/cmake/Mortise)
