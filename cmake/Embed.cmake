# sectional_embed(TARGET FUNCTION FOLDER) compiles every file in FOLDER and below, other than hidden ones, into TARGET.
# `http/openapi/embedded_files.hpp` declares FUNCTION, which lists them. This file is also the script that writes the source.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(sectional_embed target function folder)
    cmake_path(ABSOLUTE_PATH folder)
    file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*)
    list(FILTER names EXCLUDE REGEX "(^|/)\\.")
    list(TRANSFORM names PREPEND ${folder}/ OUTPUT_VARIABLE paths)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/generated/${function}.cpp)
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -DFOLDER=${folder} "-DNAMES=${names}" -DOUTPUT=${output}
              -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${paths} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      VERBATIM)
    target_sources(${target} PRIVATE ${output})
  endfunction()
  return()
endif()

set(entries "")
foreach(name IN LISTS NAMES)
  file(SIZE ${FOLDER}/${name} size)
  file(SHA256 ${FOLDER}/${name} digest)
  file(READ ${FOLDER}/${name} hex HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" bytes "${hex}")
  string(APPEND entries "    {R\"(${name})\", \"${digest}\", {\"${bytes}\", ${size}}},\n")
endforeach()
list(LENGTH NAMES count)

file(WRITE ${OUTPUT} "#include <array>

#include \"http/openapi/embedded_files.hpp\"

std::span<const sectional::EmbeddedFile> sectional::${FUNCTION}() {
  static constexpr std::array<EmbeddedFile, ${count}> kFiles{{
${entries}  }};
  return kFiles;
}
")
