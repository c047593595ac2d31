# Compiler settings for every target, and the build accelerators that are installed.

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror=return-type -Werror=unused-result)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 reports overlaps inside std::string's own operators (GCC bug 105329).
  add_compile_options(-Wno-restrict)
  # It takes every source of a unity build for a header, which should use no anonymous namespace.
  add_compile_options(-Wno-subobject-linkage)
endif()

if(SECTIONAL_SANITIZERS)
  add_compile_options(-fsanitize=${SECTIONAL_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # This check makes system calls that the sandbox refuses.
  add_compile_options(-fno-sanitize=vptr)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${SECTIONAL_SANITIZERS})
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # The base folder lets every checkout share one cache. Without the sloppiness, ccache skips precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
                                  CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

# Compiles a target's sources a folder at a time, since most of a file's time goes to the headers that it shares with
# its neighbours. So private names must differ within a folder. `-DSECTIONAL_UNITY=OFF` compiles each file alone.
function(sectional_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SECTIONAL_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Precompiles the standard headers that nearly every folder includes, and any that are named after the target.
function(sectional_precompile target)
  target_precompile_headers(${target} PRIVATE <algorithm> <atomic> <chrono> <condition_variable> <filesystem> <functional>
                            <future> <list> <map> <memory> <mutex> <optional> <set> <span> <variant> <vector> ${ARGN})
endfunction()

# Makes the library `sectional_NAME` from every source in the current folder and below.
function(sectional_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(sectional_${name} STATIC ${sources})
  target_include_directories(sectional_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  sectional_unity(sectional_${name})
endfunction()
