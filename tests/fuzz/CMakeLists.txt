# Any build knows these sources, so that they are linted. Only the `fuzz` preset links them.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR})
if(NOT SECTIONAL_FUZZ)
  return()
endif()

# The parsers alone build in a fraction of the server's time.
set(parsers
  cli/backup/manifest cli/console cli/progress_bar
  cli/records/csv_column cli/records/csv_layout cli/records/csv_reader cli/records/csv_rows cli/records/fields
  cli/records/input_file cli/records/json_reader
  http/options http/target http/view_options
  query/index/summary_node query/index/view_row
  query/mango/bookmark query/mango/condition query/mango/field_set query/mango/find_request
  query/mango/options query/mango/projection query/mango/regex query/mango/selector
  query/search/analyzer query/search/bookmark query/search/query_parser query/search/query_scanner
  query/search/recipes query/search/rows query/search/scoring query/search/sort_order
  query/search/term_pattern query/search/tokenizers query/search/unicode
  query/view/view_query
  server/backup_frames server/restoration server/sequence_token)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/)
list(TRANSFORM parsers APPEND .cpp)

pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
find_package(Boost 1.81 REQUIRED COMPONENTS url)
add_executable(fuzz ${parsers})
target_link_libraries(fuzz PRIVATE fuzz_targets sectional_storage Boost::url PkgConfig::PCRE2 ${STEMMER} ${LIBCSV}
                      ICU::uc ICU::i18n spdlog::spdlog)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
