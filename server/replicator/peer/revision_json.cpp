#include "server/replicator/peer/revision_json.hpp"

#include <algorithm>
#include <set>

#include "model/revision.hpp"

namespace sectional::replicator {
namespace {

bool has_in_history(JsonView document, const Revision& revision) {
  const auto history = document["_revisions"];
  const auto start = static_cast<std::uint64_t>(history["start"].as_integer().value_or(0));
  return start >= revision.generation && history["ids"].at(start - revision.generation).equals(revision.hash);
}

}  // namespace

bool is_revision(JsonView json) {
  return json["_id"].is_string() && json["_rev"].is_string() && json["_revisions"]["ids"].is_array();
}

bool covers(std::span<const std::string> documents, std::span<const std::string> revisions) {
  std::set<std::string> leaves;
  for (const auto& document : documents) leaves.insert(JsonView(document)["_rev"].as_string());
  return std::ranges::all_of(revisions, [&](const std::string& text) {
    if (leaves.contains(text)) return true;
    const auto revision = Revision::try_parse(text);
    const auto descends = [&](const std::string& document) { return has_in_history(JsonView(document), *revision); };
    return revision && std::ranges::any_of(documents, descends);
  });
}

}  // namespace sectional::replicator
