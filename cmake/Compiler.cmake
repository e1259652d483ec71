set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# Line tables are enough for stack traces and profiles, and cost little to build.
add_compile_options(-g1 -Wall -Wextra -Wno-missing-field-initializers)

if(MORTISE_SANITIZE)
  set(sanitizers ${MORTISE_SANITIZE})
  if(MORTISE_SANITIZE STREQUAL address)
    set(sanitizers address,undefined)
  endif()
  # Optimizing would cost more time in the build than it saves in the tests.
  set(CMAKE_C_FLAGS_RELEASE -O0)
  set(CMAKE_CXX_FLAGS_RELEASE -O0)
  add_compile_options(-fsanitize=${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${sanitizers})
else()
  set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
endif()

# share_common_headers(TARGET GROUP): the targets of a group, which must have the same flags, parse
# the standard headers once. Only sanitizer builds do, so the usual one still finds a missing
# include, and clang-tidy can read its commands.
function(share_common_headers target group)
  if(NOT MORTISE_SANITIZE)
    return()
  endif()
  get_property(first GLOBAL PROPERTY first_of_${group})
  if(first)
    target_precompile_headers(${target} REUSE_FROM ${first})
  else()
    set_property(GLOBAL PROPERTY first_of_${group} ${target})
    target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/common_headers.hpp)
  endif()
endfunction()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_C_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()
