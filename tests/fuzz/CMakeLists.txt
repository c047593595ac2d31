# Any build knows these sources, so that they are linted. Only the `fuzz` preset links them.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR})
if(NOT SECTIONAL_FUZZ)
  return()
endif()

# The parsers alone build in a fraction of the server's time.
set(parsers
  cli/backup/manifest cli/common/byte_size cli/common/console cli/common/progress_bar
  cli/records/csv_column cli/records/csv_layout cli/records/csv_reader cli/records/csv_rows cli/records/fields
  cli/records/decoding cli/records/input_file cli/records/json_reader cli/records/mongo_json
  net/multipart http/request/options http/message/target http/api/common/view_options
  query/aggregate/bucket query/aggregate/groups query/aggregate/request query/aggregate/tally
  query/expiry/expiry_rules query/reduce/number
  query/index/definition query/index/summary_node query/index/view_row
  query/mango/index/json_index query/mango/selector/value_ranges
  query/mango/parse/bookmark query/mango/selector/condition query/mango/selector/field_set query/mango/parse/find_request
  query/mango/parse/options query/mango/parse/projection query/mango/selector/regex query/mango/selector/selector
  query/search/analysis/analyzer query/search/bookmark query/search/parse/query_parser query/search/parse/query_scanner
  query/search/analysis/recipes query/search/index/rows query/search/match/scoring query/search/parse/sort_order
  query/search/parse/term_pattern query/search/analysis/tokenizers query/search/analysis/unicode
  query/search/index/row_summary query/search/parse/regex_pattern query/search/parse/regex_tree
  query/update/element_filter query/update/field_update query/update/operation query/update/patch
  query/update/path_tree query/update/values
  query/view/view_query
  server/backup/backup_frames server/backup/restoration server/catalog/sequence_token)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/)
list(TRANSFORM parsers APPEND .cpp)

pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
find_package(ZLIB REQUIRED)
find_package(Boost 1.81 REQUIRED COMPONENTS url)
add_executable(fuzz ${parsers})
target_link_libraries(fuzz PRIVATE fuzz_targets sectional_storage Boost::url PkgConfig::PCRE2 ${STEMMER} ${LIBCSV}
                      ICU::uc ICU::i18n ZLIB::ZLIB spdlog::spdlog)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
