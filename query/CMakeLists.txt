sectional_library(query)
sectional_precompile(sectional_query)
pkg_check_modules(JAVASCRIPTCORE REQUIRED IMPORTED_TARGET javascriptcoregtk-4.1)
pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
find_library(STEMMER stemmer REQUIRED)
target_link_libraries(sectional_query
  PUBLIC sectional_storage sectional_config
  PRIVATE PkgConfig::JAVASCRIPTCORE PkgConfig::SECCOMP PkgConfig::PCRE2 ${STEMMER} ICU::uc ICU::i18n spdlog::spdlog)
target_link_libraries(sectional_query PRIVATE ${MURMURHASH})

# The sandbox's JavaScript becomes a string literal.
file(READ js/runtime.js SANDBOX_RUNTIME)
configure_file(js/runtime.inc.in generated/runtime.inc @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS js/runtime.js)
target_include_directories(sectional_query PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
