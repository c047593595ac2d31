#include "query/design/misspellings.hpp"

#include <array>

#include "base/error.hpp"
#include "base/json/misspelled_members.hpp"
#include "base/near_miss.hpp"
#include "query/search/analysis/analyzer_members.hpp"

namespace sectional {
namespace {

JsonType type_of_section(std::string_view name) {
  if (name == "language" || name == "validate_doc_update") return JsonType::string;
  return name == "autoupdate" ? JsonType::boolean : JsonType::object;
}

/// Applications keep members of their own at the top, such as a date in `updated`. So a near miss counts there only if
/// its value has the type of the member that it resembles.
void check_top_level(JsonView body) {
  constexpr auto kSections = std::to_array<std::string_view>(
      {"views", "indexes", "options", "language", "filters", "updates", "validate_doc_update", "autoupdate"});
  std::size_t members = 0;
  for (const auto& member : body.members()) {
    const auto name = member.name.as_string();
    const auto meant = near_miss(name, kSections);
    if (meant && member.value.type() == type_of_section(*meant) && !body[*meant]) {
      refuse_near_miss("member", name, kSections);
    }
    if (++members == kMostSuspectNames) return;
  }
}

void check_index(const NamedIndex& index) {
  const JsonView source(index.source);
  if (is_view(index.kind)) {
    refuse_misspelled_members("member", source, {"map", "reduce", "options"});
    refuse_misspelled_members("option", source["options"], {"collation"});
    refuse_misspelled_members("member", source["map"], {"fields", "partial_filter_selector", "selector"});
    return;
  }
  if (index.kind == IndexKind::nouveau) {
    refuse_misspelled_members("member", source, {"index", "default_analyzer", "field_analyzers"});
    return;
  }
  refuse_misspelled_members("member", source, {"index", "analyzer"});
  search::refuse_misspelled_analyzer(source["analyzer"]);
  refuse_misspelled_members(
      "member", source["index"],
      {"fields", "partial_filter_selector", "selector", "default_analyzer", "default_field", "index_array_lengths"});
  refuse_misspelled_members("member", source["index"]["default_field"], {"enabled", "analyzer"});
  search::refuse_misspelled_analyzer(source["index"]["default_field"]["analyzer"]);
}

}  // namespace

void refuse_misspellings(const DesignDocument& design) {
  const JsonView body(design.body);
  check_top_level(body);
  const auto options = body["options"];
  refuse_misspelled_members("option", options, {"partitioned", "collation", "include_design", "local_seq"});
  if (const auto stray = body["partitioned"];
      stray.is_bool() && !options["partitioned"] && stray.is_true() != design.options.partitioned) {
    throw Error::bad_request("`partitioned` belongs in the design document's `options`.");
  }
  for (const auto& index : design.indexes) check_index(index);
}

}  // namespace sectional
