# Compiler settings for every target, and the build accelerators that are installed.

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror=return-type -Werror=unused-result)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 reports overlaps inside std::string's own operators (GCC bug 105329).
  add_compile_options(-Wno-restrict)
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
  # The base folder lets every checkout share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

# Makes the library `sectional_NAME` from every source in the current folder and below.
function(sectional_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(sectional_${name} STATIC ${sources})
  target_include_directories(sectional_${name} PUBLIC ${PROJECT_SOURCE_DIR})
endfunction()
